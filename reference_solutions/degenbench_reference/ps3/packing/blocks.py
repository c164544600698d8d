"""The building blocks of a compressed format, each in all the forms that are known."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from struct import unpack_from

SYMBOLS, _ENTRIES, _LONGEST_CODE = 512, 288, 16
PREDICTORS = ("add", "xor", "slope", "mean", "big", "little")

Event = tuple[int, int, int]
"""A field's number, its width and its value. A symbol is the field -1."""


@dataclass(frozen=True)
class Checksum:
    """A CRC of 16 bits by its table, or else two running sums."""

    table: tuple[int, ...]
    is_reflected: bool
    modulus: int
    first: int
    is_big: bool

    def of(self, data: bytes) -> bytes:
        """The end of a file."""
        state = self.first
        for byte in data:
            high, low = divmod(state, 256)
            if not self.table:
                low = (low + byte) % self.modulus
                state = (high + low) % self.modulus * 256 + low
            elif self.is_reflected:
                state = high ^ self.table[low ^ byte]
            else:
                state = low * 256 ^ self.table[high ^ byte]
        return state.to_bytes(2, "big" if self.is_big else "little")


def checksums(memory: bytes) -> Iterator[Checksum]:
    """A CRC's table shows in memory by being linear."""
    shapes = [(tuple[int, ...](), False, modulus) for modulus in (251, 255, 256)]
    for zero in re.finditer(rb"(?s)(?=\x00\x00(?!\x00\x00).{510})", memory):
        table = unpack_from(">256H", memory, zero.start())
        if all(table[n] == table[n & n - 1] ^ table[n & -n] for n in range(3, 256)):
            shapes += [(table, False, 1), (table, True, 1)]
    for shape, first, is_big in product(shapes, (0, 1, 0xFFFF), (False, True)):
        yield Checksum(*shape, first, is_big)


@dataclass(frozen=True)
class Filter:
    """It treats only whole multiples of `grain` bytes."""

    predictor: str
    stride: int
    grain: int

    def apply(self, data: bytes) -> bytes:
        """What a chunk must store for the decoder to give `data`."""
        stored, step, width = bytearray(data), self.stride, 1 + (self.predictor in PREDICTORS[4:])
        start = step * (2 if self.predictor in ("slope", "mean") else 1)
        for at in range(start, len(data) // self.grain * self.grain, width):
            value, near, far = (
                int.from_bytes(
                    data[n : n + width], "little" if self.predictor == "little" else "big"
                )
                for n in (at, at - step, max(at - 2 * step, 0))
            )
            guess = {"slope": 2 * near - far, "mean": (near + far + 1) // 2}.get(
                self.predictor, near
            )
            rest = value ^ near if self.predictor == "xor" else (value - guess) % 256**width
            stored[at : at + width] = rest.to_bytes(
                width, "little" if self.predictor == "little" else "big"
            )
        return bytes(stored)


def filters(stride: int) -> Iterator[Filter]:
    """Those that leave so many bytes at the start as they are."""
    for predictor, is_vector in product(PREDICTORS, (False, True)):
        lag, width = 1 + (predictor in ("slope", "mean")), 1 + (predictor in PREDICTORS[4:])
        if stride and stride % lag == 0 and stride % width == 0:
            yield Filter(predictor, stride // lag, 16 if is_vector else width)


@dataclass(frozen=True)
class Matches:
    """How lengths and distances are written."""

    shortest: int
    long_bits: int
    near_bits: int
    far_bits: int
    far_value: int
    repeats: int

    def events(self, length: int, distance: int) -> list[Event]:
        """One match."""
        beyond = length - self.shortest
        events = [(-1, 0, 256 + min(beyond, 15))] + [(0, self.long_bits, beyond - 15)] * (
            beyond > 14
        )
        events += [(1, 1, 0)] * self.repeats
        if distance > 1 << self.near_bits:
            return [*events, (2, 1, self.far_value), (3, self.far_bits, distance - 1)]
        return [*events, (2, 1, 1 - self.far_value), (4, self.near_bits, distance - 1)]


MATCHES = [
    Matches(*form) for form in product((2, 3), (4, 5, 6), (4, 5, 6), (10, 11), (0, 1), (0, 1))
]


@dataclass(frozen=True)
class Huffman:
    """A canonical code, and how its bits lie in the bytes."""

    entries: tuple[tuple[int, int], ...]
    """The symbol and the length of each code, in order."""
    is_inverted: int
    low_bit_first: int

    @cached_property
    def codes(self) -> dict[int, str]:
        """Each symbol's bits as they are stored. Of several codes, the first is the shortest."""
        codes, used = dict[int, str](), 0
        for symbol, length in self.entries:
            codes.setdefault(symbol, f"{used ^ 0xFFFF * self.is_inverted:016b}"[:length])
            used += 1 << _LONGEST_CODE - length
        return codes

    def write(self, events: Sequence[Event]) -> bytes:
        """A chunk's payload."""
        order = -1 if self.low_bit_first else 1
        bits = "".join(
            self.codes[value] if field < 0 else f"{value:0{width}b}"[::order]
            for field, width, value in events
        )
        octets = (bits[at : at + 8].ljust(8, "0") for at in range(0, len(bits), 8))
        return bytes(int(octet[::order], 2) for octet in octets)


def code_tables(memory: bytes) -> list[tuple[tuple[int, int], ...]]:
    """Counts for 32 lengths, and then the symbols. They show in memory by Kraft's equality."""
    found = []
    shape = rb"(?s)(?=\x00\x00(?!\x00{32})(?:[\x00\x01].){16}\x00{30}.{%d})" % (2 * _ENTRIES)
    for table in re.finditer(shape, memory):
        counts = unpack_from(f">{1 + _LONGEST_CODE}H", memory, table.start())
        room = sum(count << _LONGEST_CODE - length for length, count in enumerate(counts))
        if (sum(counts), room) == (_ENTRIES, 1 << _LONGEST_CODE):
            symbols = unpack_from(f">{_ENTRIES}H", memory, table.start() + 64)
            lengths = (length for length, count in enumerate(counts) for _ in range(count))
            if set(symbols) >= set(range(272)):
                found.append(tuple(zip(symbols, lengths, strict=True)))
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class RangeCoder:
    """An adaptive binary coder, with carries as in LZMA or without as in PAQ."""

    carries: int
    precision: int
    rate: int
    lower_bit: int
    context_bits: int

    def write(self, literals: bytes) -> bytes:
        """The code of a first chunk that has no matches."""
        chances: dict[tuple[int, int], int] = {}
        # `low` keeps all of its digits, so that a carry takes care of itself.
        low, span, digits = 0, 0xFFFF_FFFF, 4
        for previous, byte in zip(b"\0" + literals, literals, strict=False):
            group = previous >> 8 - self.context_bits
            tree = (((group, 256 + byte >> n + 1), byte >> n & 1) for n in range(7, -1, -1))
            for node, bit in (((-1, 0), 0), *tree):
                chance = chances.get(node, 1 << self.precision - 1)
                part = (span >> self.precision) * chance
                if bit == self.lower_bit:
                    span, chance = part, chance + ((1 << self.precision) - chance >> self.rate)
                else:
                    part += not self.carries
                    low, span, chance = low + part, span - part, chance - (chance >> self.rate)
                chances[node] = chance
                while (span if self.carries else low ^ low + span) < 1 << 24:
                    low, span, digits = low << 8, span << 8 | 255 * (not self.carries), digits + 1
        return low.to_bytes(digits, "big")


RANGE_CODERS = [
    RangeCoder(*form) for form in product((0, 1), (11, 12, 15), (4, 5), (0, 1), range(3))
]
