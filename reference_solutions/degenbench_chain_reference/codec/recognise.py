"""Finding a revision's rules from files whose records are known.

The files are parsed under guesses, each made when it is first needed. Where the bytes contradict
the records, the latest guess gives way to its next option. Only this generator's formats are known.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, TypeVar

from degenbench import DegenbenchError

T = TypeVar("T")
Rules = dict[str, Any]
"""What was guessed, by name. A rule that no sample depends on is missing."""

GROUP = -1
"""Stands among the fields for the one-byte members, where they are packed together."""
VARINTS = ("", "low", "high", "offset")
SUMS = ("", "rotate", "multiply", "crc")
_SUM_CONSTANTS = (range(1, 16), range(3, 256, 2), (0x1021, 0x8005, 0x3D65, 0x0589, 0x8BB7, 0xA097))
_FIRST_SUMS = (0, 1, 0x1505, 0x1D0F, 0xFFFF)
_EITHER = (False, True)


class Member(NamedTuple):
    """A member of the record. The last is the name."""

    offset: int
    width: int
    is_signed: bool


class Sample(NamedTuple):
    """A file, and its records as they lie in memory."""

    file: bytes
    records: bytes


class _Contradiction(Exception):
    pass


def members_of(declaration: str) -> list[Member]:
    """Those of the `struct record` in a text."""
    members, offset = [], 0
    for unsigned, bits, size in re.findall(r"(u?)int(\d+)_t \w+;|char \w+\[(\d+)\];", declaration):
        width = int(size) if size else int(bits) // 8
        members.append(Member(offset, width, bool(bits) and not unsigned))
        offset += width
    return members


def recognise(members: Sequence[Member], samples: Sequence[Sample]) -> Rules:
    """Rules under which every sample gives its records."""
    summing = next(_checksums([sample.file for sample in samples]), {})
    cut = [(file[:-2] if summing else file, _split(members, records)) for file, records in samples]
    guesses = _Guesses({"start": samples[0].file[:4], **summing})
    # Members with equal values could come in any order, and each order would have to be refuted.
    cut.sort(key=lambda pair: (len({0, *pair[1][0]}), len(pair[1])), reverse=True)
    while True:
        try:
            for file, records in cut:
                _Parser(members, guesses, file, records).check()
        except _Contradiction:
            guesses.revise()
        else:
            return guesses.rules


def _split(members: Sequence[Member], data: bytes) -> list[list[int]]:
    starts = range(0, len(data), members[-1].offset + members[-1].width)
    return [[int.from_bytes(data[at + m.offset :][: m.width]) for m in members] for at in starts]


def _checksums(files: list[bytes]) -> Iterator[Rules]:
    for kind, constants in zip(SUMS[1:], _SUM_CONSTANTS, strict=True):
        for constant, first, is_big in product(constants, _FIRST_SUMS, _EITHER):
            stored = (int.from_bytes(file[-2:], "big" if is_big else "little") for file in files)
            due = (_sum(kind, constant, first, file[:-2]) for file in files)
            if all(map(int.__eq__, stored, due)):
                yield {"sum": kind, "sum_constant": constant, "first_sum": first, "is_big": is_big}


def _sum(kind: str, constant: int, total: int, data: bytes) -> int:
    for byte in data:
        if kind == "crc":
            for bit in reversed(range(8)):
                total = (2 * total ^ constant * (total >> 15 ^ byte >> bit & 1)) % 65536
        else:
            mixed = total * constant if kind == "multiply" else total * 0x10001 >> 16 - constant
            total = (mixed + byte) % 65536
    return total


class _Guesses:
    def __init__(self, known: Rules) -> None:
        self.rules = known
        self._untried: list[tuple[str, list[Any]]] = []

    def __call__(self, name: str, options: Iterable[T]) -> T:
        if name not in self.rules:
            _expect(bool(untried := list(options)))
            self.rules[name] = untried.pop(0)
            self._untried.append((name, untried))
        value: T = self.rules[name]
        return value

    def revise(self) -> None:
        while self._untried and not self._untried[-1][1]:
            del self.rules[self._untried.pop()[0]]
        if not self._untried:
            raise DegenbenchError("no format that the oracle knows explains the samples")
        name, untried = self._untried[-1]
        self.rules[name] = untried.pop(0)


@dataclass
class _Parser:
    members: Sequence[Member]
    guess: _Guesses
    file: bytes
    records: list[list[int]]
    at: int = 4
    trend: bool = False
    table: Sequence[bytes] = ()

    def check(self) -> None:
        _expect(self._number(2) == len(self.records))
        if self.guess("has_flags", _EITHER) and (flags := self._byte()):
            _expect(flags == self.guess("trend_flag", [flags] * (flags.bit_count() == 1)))
            self.trend = True
        if self.guess("has_table", _EITHER):
            self._table()
        done = 0
        while done < len(self.records):
            if self.guess("has_tags", _EITHER):
                done = self._item(done)
            else:
                self._literal(done)
                done += 1
        _expect(self.at == len(self.file))

    def _table(self) -> None:
        table = list[bytes]()
        for _ in range(self._byte()):
            shares = bool(table) and self.guess("shares", _EITHER)
            table.append(self._text(table[-1][: self._byte()] if shares else b""))
        _expect({int.from_bytes(name) for name in table} >= {each[-1] for each in self.records})
        self.table = table

    def _item(self, start: int) -> int:
        tag = self._byte()
        code, payload = (
            divmod(tag, 64) if self.guess("code_is_high", _EITHER) else (tag % 4, tag // 4)
        )
        taken = [self.guess.rules.get(f"code {other}") for other in range(4)]
        kind = self.guess(f"code {code}", (k for k in ("literal", "run", "copy") if k not in taken))
        end = (
            start + payload + self.guess(f"least {kind}", (1,) if kind == "literal" else (1, 2, 3))
        )
        _expect(end <= len(self.records))
        argument = 0 if kind == "literal" else self._number(1)
        for at in range(start, end):
            if kind == "literal":
                self._literal(at)
            elif kind == "run":
                time, *rest = self.records[at - 1]
                _expect(at > 0 and self.records[at] == [(time + argument) % 2**32, *rest])
            else:
                _expect(argument < at and self._residual(at) == self._residual(at - 1 - argument))
        return end

    def _literal(self, at: int) -> None:
        flip = self.guess("mask_flip", (None, 0, 255))
        absent = 0 if flip is None else self._byte() ^ flip
        left, place = list(range(len(self.members))), 0
        small = [index for index in left if self.members[index].width == 1]
        while left:
            field = self.guess(f"field {place}", left + [GROUP] * ({*small} <= {*left}))
            own = small if field == GROUP else [field]
            if absent >> place & 1:
                _expect(all(self.records[at][each] == self._expected(at, each) for each in own))
            elif field == GROUP:
                self._group(self.records[at], small)
            else:
                _expect(self._wrap(field, self._member(at, field)) == self.records[at][field])
            left, place = [index for index in left if index not in own], place + 1

    def _group(self, record: list[int], small: list[int]) -> None:
        group = self._fixed(self.guess("group_bytes", (1, 2)))
        for index in filter(record.__getitem__, small):
            bits = record[index] << self.guess(f"shift {index}", range(16))
            _expect(group & bits == bits)
            group -= bits
        _expect(not group)

    def _member(self, at: int, index: int) -> int:
        member = self.members[index]
        if member is self.members[-1]:
            if not self.guess.rules["has_table"]:
                return int.from_bytes(self._text(b""))
            _expect((entry := self._byte()) < len(self.table))
            return int.from_bytes(self.table[entry])
        if member.width == 1:
            return self._byte()
        is_difference = self._is_difference(index)
        base = self._expected(at, index) if is_difference else 0
        if self.guess.rules["varints"] and (is_difference or member.is_signed):
            half, odd = divmod(self._number(0), 2)
            return base + self.guess("sign", (1, -1)) * (~half if odd else half)
        if is_difference and (byte := self._byte()) != self.guess("escape", (0x7F, 0x80, 0x81)):
            return base + byte - 256 * (byte > 127)
        return self._number(member.width)

    def _is_difference(self, index: int) -> bool:
        is_wide = index < len(self.members) - 1 and self.members[index].width > 1
        return is_wide and self.guess(f"difference {index}", _EITHER)

    def _expected(self, at: int, index: int) -> int:
        last = self.records[at - 1][index] if at else 0
        if self.trend and at > 1 and self._is_difference(index):
            return self._wrap(index, 2 * last - self.records[at - 2][index])
        return last

    def _residual(self, at: int) -> list[int]:
        return [
            self._wrap(n, value - self._expected(at, n)) if self._is_difference(n) else value
            for n, value in enumerate(self.records[at])
        ]

    def _wrap(self, index: int, value: int) -> int:
        return value % (1 << 8 * self.members[index].width)

    def _text(self, text: bytes) -> bytes:
        room = self.members[-1].width
        if self.guess("is_counted", _EITHER):
            _expect((length := self._byte()) <= room - len(text))
            text += self._take(length)
        else:
            while len(text) < room and self.file[self.at : self.at + 1] != b"\0":
                text += self._take(1)
            self.at += len(text) < room
        return text.ljust(room, b"\0")

    def _number(self, width: int) -> int:
        if not (style := self.guess("varints", VARINTS)):
            return self._fixed(width)
        more, groups = self.guess("more", (1, 0)), [self._byte()]
        while groups[-1] >> 7 == more:
            _expect(len(groups) < 5)
            groups.append(self._byte())
        places = enumerate(groups if style == "low" else reversed(groups))
        return sum(byte % 128 + (style == "offset" and n > 0) << 7 * n for n, byte in places)

    def _fixed(self, width: int) -> int:
        is_big = width > 1 and self.guess("is_big", _EITHER)
        return int.from_bytes(self._take(width), "big" if is_big else "little")

    def _byte(self) -> int:
        return self._take(1)[0]

    def _take(self, count: int) -> bytes:
        self.at += count
        _expect(self.at <= len(self.file))
        return self.file[self.at - count : self.at]


def _expect(holds: bool) -> None:
    if not holds:
        raise _Contradiction
