"""The byte level of a file format: keystreams, checksums and numbers, in C and for writing."""

from dataclasses import dataclass
from typing import Literal, Self

from degenbench.kit import Stream
from degenbench_kits.ps3.generate.templates import piece, table

WORD = 0xFFFF_FFFF
Order = Literal["big", "little"]


@dataclass(frozen=True)
class Keystream:
    """Scrambles the body. The C piece of the same kind undoes it."""

    kind: str
    a: int
    b: int
    shift: int
    pad: bytes

    @classmethod
    def draw(cls, stream: Stream) -> Self:
        """Any kind, with constants of its own."""
        kind = stream.choice(("lcg", "xorshift", "feedback", "pad"))
        a, b = (stream.between(1 << 16, WORD) | 1 for _ in range(2))
        return cls(kind, a, b, stream.between(7, 20), stream.bytes(16))

    def code(self) -> str:
        """The C that unscrambles `byte`."""
        return piece(f"keystream {self.kind}", a=self.a, b=self.b, shift=self.shift)

    def tables(self) -> str:
        """The constants that the C needs."""
        return table("pad", self.pad) if self.kind == "pad" else ""

    def scramble(self, byte: int, key: int) -> tuple[int, int]:
        """The byte to store, and the next key."""
        if self.kind == "lcg":
            key = key * self.a + self.b & WORD
            return byte ^ key >> self.shift & 0xFF, key
        if self.kind == "xorshift":
            key ^= key << self.shift & WORD
            key ^= key >> 17
            key ^= key << 5 & WORD
            return byte ^ key & 0xFF, key
        if self.kind == "feedback":
            stored = byte + (key >> self.shift) & 0xFF
            return stored, key * self.a + stored & WORD
        return byte ^ self.pad[key >> self.shift & 15], key + self.a & WORD


@dataclass(frozen=True)
class Checksum:
    """Covers the header and the body, either as stored or as unscrambled."""

    kind: str
    a: int
    shift: int
    first: int
    width: int
    order: Order
    of_stored: bool

    @classmethod
    def draw(cls, stream: Stream) -> Self:
        """Any kind, with constants of its own."""
        kind = stream.choice(("rotate", "fletcher", "crc", "nibbles", "multiply"))
        width = 2 if kind == "fletcher" else stream.choice((2, 4))
        a = stream.between(0, WORD) | 0x8000_0001
        first = stream.between(1, 0xFE if kind == "fletcher" else WORD)
        return cls(
            kind, a, stream.between(1, 9), first, width, draw_order(stream), stream.chance(0.5)
        )

    def code(self) -> str:
        """The C that adds `byte` to the sum."""
        return piece(f"checksum {self.kind}", a=self.a, shift=self.shift)

    def tables(self) -> str:
        """The constants that the C needs."""
        steps = (self._divide(nibble, 4) for nibble in range(16))
        return table("nibbles", steps) if self.kind == "nibbles" else ""

    def add(self, byte: int, total: int) -> int:
        """The sum after one more byte."""
        if self.kind == "rotate":
            return (total << self.shift | total >> 32 - self.shift) + byte & WORD
        if self.kind == "fletcher":
            low = ((total & 0xFF) + byte) % 255
            return ((total >> 8) + low) % 255 << 8 | low
        if self.kind == "multiply":
            return (total ^ byte) * self.a & WORD
        return self._divide(total ^ byte, 8)

    def _divide(self, value: int, bits: int) -> int:
        for _ in range(bits):
            value = value >> 1 ^ self.a * (value & 1)
        return value


class Writer:
    """A file in the making.

    A slip is a deliberate breach of one rule of the format, which the decoder must refuse. `slips`
    is its chance at each rule, and a file gets at most one.
    """

    def __init__(
        self, stream: Stream, keystream: Keystream | None, checksum: Checksum | None, slips: float
    ) -> None:
        self.stream = stream
        self.data = bytearray()
        self.slipped = False
        self.scrambled = False
        self.key = 0
        self.sum = checksum.first if checksum else 0
        self._keystream, self._checksum, self._slips = keystream, checksum, slips

    def slip(self) -> bool:
        """Whether to break the rule at hand. All else stays right, so a lax decoder reads on."""
        if self.slipped or not self._slips:
            return False
        self.slipped = self.stream.chance(self._slips)
        return self.slipped

    def write(self, data: bytes) -> None:
        """Add bytes, through the keystream and the checksum."""
        for byte in data:
            stored = byte
            if self._keystream and self.scrambled:
                stored, self.key = self._keystream.scramble(byte, self.key)
            if self._checksum:
                self.sum = self._checksum.add(
                    stored if self._checksum.of_stored else byte, self.sum
                )
            self.data.append(stored)

    def within(self, lowest: int, highest: int, most: int = 0xFF) -> int:
        """A value that is often at the edge of its range; after a slip, often just beyond it."""
        stream = self.stream
        if self.slip():
            beyond = [highest + 1, highest + 1, stream.between(highest + 1, most)]
            return stream.choice(beyond + [lowest - 1, 0] * (lowest > 0))
        return stream.choice((lowest, highest, *[stream.between(lowest, highest)] * 4))


@dataclass(frozen=True)
class Fixed:
    """A number of `width` bytes."""

    width: int
    order: Order

    @property
    def bits(self) -> int:
        """How many it can hold."""
        return 8 * self.width

    def read(self) -> str:
        """The C call that reads it into `value`."""
        if self.width == 1:
            return "next_byte(reader, &value)"
        return f"{self.order}_endian(reader, {self.width}, &value)"

    def write(self, writer: Writer, value: int) -> None:
        """Add it to a file."""
        writer.write(value.to_bytes(self.width, self.order))


@dataclass(frozen=True)
class Varint:
    """A number whose length depends on its size. A format has one style of them."""

    style: str
    longest: int
    """Bytes, in the styles with seven bits in each."""
    highest: int
    """The highest number that stands for itself, in the style with a prefix."""

    @classmethod
    def draw(cls, stream: Stream) -> Self:
        """Any style, with limits of its own."""
        style = stream.choice(("leb128", "vlq", "prefix"))
        return cls(style, stream.between(3, 5), stream.between(0xC0, 0xF8))

    @property
    def bits(self) -> int:
        """How many it can hold."""
        return 32 if self.style == "prefix" else min(7 * self.longest, 32)

    def read(self) -> str:
        """The C call that reads it into `value`."""
        return "varint(reader, &value)"

    def code(self) -> str:
        """The function behind that call."""
        return piece(f"varint {self.style}", longest=self.longest, highest=self.highest)

    def write(self, writer: Writer, value: int) -> None:
        """Add it to a file, now and then in more bytes than it needs."""
        stream, prefixed = writer.stream, self.style == "prefix"
        longest = 4 if prefixed else self.longest
        length = max(1, -(-value.bit_length() // (8 if prefixed else 7)))
        if writer.slip():
            length = longest + 1
        elif stream.chance(0.15):
            length = stream.between(length, longest)
        elif prefixed and value <= self.highest:
            return writer.write(bytes([value]))
        if prefixed:
            return writer.write(bytes([self.highest + length]) + value.to_bytes(length, "big"))
        groups = [value >> 7 * index & 0x7F for index in range(length)]
        *more, last = groups if self.style == "leb128" else reversed(groups)
        return writer.write(bytes([*(group | 0x80 for group in more), last]))


Number = Fixed | Varint


def draw_order(stream: Stream) -> Order:
    """Mostly the PPU's own."""
    return "big" if stream.chance(0.7) else "little"


def any_value(stream: Stream, number: Number | int) -> int:
    """A value for a number, or of so many bits. Half of them are where decoders go wrong."""
    bits = number if isinstance(number, int) else number.bits
    if isinstance(number, Varint) and number.style == "prefix" and stream.chance(0.15):
        return number.highest + stream.between(-1, 1)
    size = stream.choice((bits, stream.between(1, bits)))
    if stream.chance(0.5):
        return stream.between(0, (1 << size) - 1)
    return stream.choice((0, (1 << size) - 1, 1 << size - 1, (1 << size - 1) - 1))


def extend(value: int, bits: int) -> int:
    """The signed number that `bits` bits stand for."""
    return value - (value >> bits - 1 << bits)
