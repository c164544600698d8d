"""Writing records as a file, and noting the places where one could break or just keep a rule."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from degenbench.kit import Stream
from degenbench_chains.codec.generate.formats import MOST_PAYLOAD, VARINT_BYTES, Format, Record


class Item(NamedTuple):
    """So many records: `literal`, a `run` with its step, or a `copy` with its distance less one."""

    kind: str
    length: int
    argument: int = 0


class Spot(NamedTuple):
    """Where a rule applies, and other bytes for that place, at its limit or beyond."""

    rule: str
    start: int
    end: int
    others: Sequence[bytes]


@dataclass
class Writer:
    """Writes each part in the fewest bytes, unless it has a stream to draw `liberties` from."""

    format: Format
    records: Sequence[Record]
    trend: bool
    liberties: Stream | None = None
    data: bytearray = field(default_factory=bytearray)
    spots: list[Spot] = field(default_factory=list)

    def __post_init__(self) -> None:
        names = sorted({record[-1] for record in self.records})
        self._names = self.liberties.shuffled(names) if self.liberties else names

    def file(self, items: Iterable[Item]) -> bytes:
        """The whole file."""
        form, count, at = self.format, len(self.records), 0
        for byte in form.layout.magic:
            self._byte(byte, "magic", byte ^ 32)
        self.data.append(form.revision)
        self._put(self.number(count, 2), "count", *(self.number(n, 2) for n in (count + 1, 0xFFFF)))
        if form.has("trends"):
            self._byte(form.trend_flag * self.trend, "flags", form.trend_flag ^ 255, 255)
        if form.has("names"):
            self._table()
        for item in items:
            if form.has_items:
                self._tag(item, at)
            for each in range(at, at + item.length) if item.kind == "literal" else ():
                self._literal(each)
            at += item.length
        if form.has("checksum"):
            total = form.checksum(bytes(self.data))
            self._put(self._fixed(total, 2), "sum", *(self._fixed(total ^ n, 2) for n in (1, 256)))
        return bytes(self.data)

    def literal_bytes(self, at: int) -> int:
        """The cost of that record as a literal."""
        start, spots = len(self.data), len(self.spots)
        self._literal(at)
        size = len(self.data) - start
        del self.data[start:], self.spots[spots:]
        return size

    def number(self, value: int, width: int) -> bytes:
        """A varint, or in a revision without them so many bytes."""
        return self._varint(value) if self.format.has("varints") else self._fixed(value, width)

    def _table(self) -> None:
        form, last = self.format, b""
        self._byte(len(self._names), "entries", form.slots, form.slots + 1)
        for text in map(form.layout.name_text, self._names):
            kept = 0
            if last and form.shares_prefixes:
                kept = max(n for n in range(len(text) + 1) if last[:n] == text[:n])
                self._byte(kept, "prefix", form.layout.name_bytes, form.layout.name_bytes + 1)
            self._name(text, kept)
            last = text

    def _tag(self, item: Item, at: int) -> None:
        form = self.format

        def tag(code: int, payload: int) -> int:
            return code << 6 | payload if form.kind_is_high else payload << 2 | code

        code, payload = form.kinds[item.kind], item.length - form.shortest[item.kind]
        if not at:
            rule, others = "first tag", [tag(other, 0) for other in range(4) if other != code]
        elif at + item.length == len(self.records):
            rule, others = f"last {item.kind}", [tag(code, min(payload + 1, MOST_PAYLOAD))]
        else:
            rule, others = "tag", [tag(other, payload) for other in range(4) if other != code]
        self._byte(tag(code, payload), rule, *others)
        if item.kind != "literal":
            limits = (self.number(min(value, 255), 1) for value in (at - 1, at))
            self._put(self.number(item.argument, 1), item.kind, *limits)

    def _literal(self, at: int) -> None:
        form, layout, record = self.format, self.format.layout, self.records[at]
        expected, absent = form.expected(self.records, at, self.trend), 0
        if form.has("masks"):
            for bit, index in enumerate(form.fields):
                members = layout.small if index == layout.packed else [index]
                is_expected = all(record[each] == expected[each] for each in members)
                absent |= (is_expected and not self._takes_liberty()) << bit
            spare = 255 << len(form.fields) & 255 if self._takes_liberty() else 0
            self._byte((absent | spare) ^ form.mask_flip, "mask", 0, 255)
        for bit, index in enumerate(form.fields):
            if absent >> bit & 1:
                continue
            if index == layout.packed:
                self._packed(record)
            else:
                self._member(index, record[index], expected[index])

    def _packed(self, record: Record) -> None:
        layout, group, bits = self.format.layout, 0, 0
        for index in self.format.packing:
            group |= record[index] << bits
            bits += layout.members[index].bits
        width = layout.packed_bytes
        self._put(self._fixed(group, width), "packed", self._fixed(group | 1 << bits, width))

    def _member(self, index: int, value: int, expected: int) -> None:
        form, member = self.format, self.format.layout.members[index]
        is_difference = index in form.differences
        signed = member.signed(value - expected * is_difference)
        if index == form.layout.name and form.has("names"):
            self._byte(self._names.index(value), "index", len(self._names))
        elif index == form.layout.name:
            self._name(form.layout.name_text(value), 0)
        elif member.bits:
            self._byte(value, member.name, 1 << member.bits)
        elif form.has("varints"):
            signed = member.signed(-signed) if form.negates else signed
            is_folded = is_difference or member.is_signed
            data = self._varint(signed << 1 ^ -(signed < 0) if is_folded else value)
            ones = [bytes([form.more | 0x7F]) * n for n in (VARINT_BYTES - 1, VARINT_BYTES)]
            self._put(data, "varint", *(each + bytes([form.more ^ 0xFF]) for each in ones))
        elif is_difference and -128 <= signed < 128 and signed & 255 != form.escape:
            self._byte(signed & 255, "difference", form.escape - 1, form.escape + 1)
        else:
            self.data += bytes([form.escape] * is_difference) + self._fixed(value, member.width)

    def _name(self, text: bytes, kept: int) -> None:
        room, rest = self.format.layout.name_bytes - kept, text[kept:]
        if self.format.counts_names:
            too_long, with_zero = bytes([room + 1]) + b"x" * (room + 1), b"\2\0x"
            self._put(bytes([len(rest)]) + rest, "name", too_long, with_zero, b"\0")
        else:
            self._put((rest + b"\0")[:room], "name", b"\xe9" * room, b"\0")

    def _varint(self, value: int) -> bytes:
        order, groups = self.format.group_order, [value & 0x7F]
        while value := value >> 7:
            value -= order == "offset"
            groups.append(value & 0x7F)
        if order != "offset" and len(groups) < VARINT_BYTES and self._takes_liberty():
            groups.append(0)
        *first, last = groups if order == "low" else reversed(groups)
        return bytes(
            [*(group | self.format.more for group in first), last | self.format.more ^ 128]
        )

    def _fixed(self, value: int, width: int) -> bytes:
        return (value % (1 << 8 * width)).to_bytes(width, "big" if self.format.is_big else "little")

    def _byte(self, value: int, rule: str, *others: int) -> None:
        self._put(bytes([value]), rule, *(bytes([other]) for other in others))

    def _put(self, data: bytes, rule: str, *others: bytes) -> None:
        self.spots.append(Spot(rule, len(self.data), len(self.data) + len(data), others))
        self.data += data

    def _takes_liberty(self) -> bool:
        return self.liberties is not None and self.liberties.chance(0.1)
