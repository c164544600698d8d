"""The kinds of field in a record. Each gives the C that reads it, and writes values for it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise

from degenbench.kit import Stream
from degenbench_kits.ps3.generate.coding import (
    WORD,
    Fixed,
    Number,
    Writer,
    any_value,
    draw_order,
    extend,
)
from degenbench_kits.ps3.generate.templates import lines, piece, table

Values = dict[str, int]
"""Members of a record or of the context, by name. Text counts as one big-endian number."""


@dataclass(frozen=True)
class Member:
    """A member of `struct record`."""

    name: str
    size: int
    is_text: bool = False

    def declaration(self) -> str:
        """Its line in the struct."""
        if self.is_text:
            return f"uint8_t {self.name}[{self.size}];"
        return f"uint{8 * self.size}_t {self.name};"


@dataclass(frozen=True)
class Field(ABC):
    """One stretch of an encoded record."""

    name: str

    def members(self) -> list[Member]:
        """What it fills in the record."""
        return [Member(self.name, 4)]

    def tables(self) -> str:
        """The constants that its C needs."""
        return ""

    @abstractmethod
    def code(self) -> str:
        """The C that reads it."""

    @abstractmethod
    def write(self, writer: Writer, tag: int, context: Values) -> Values:
        """Add it to a file, and return what a decoder must make of it."""


@dataclass(frozen=True)
class Plain(Field):
    """A number: unsigned, in two's complement, or zigzag with the sign in its lowest bit."""

    number: Number
    sign: str

    def members(self) -> list[Member]:
        """A short unsigned number keeps its size."""
        short = self.sign == "none" and self.number.bits <= 16
        return [Member(self.name, self.number.bits // 8 if short else 4)]

    def code(self) -> str:
        """The C that reads it."""
        return piece("field number", name=self.name, read=self.number.read(), value=self._value())

    def write(self, writer: Writer, tag: int, context: Values) -> Values:
        """Any value is allowed."""
        value = any_value(writer.stream, self.number)
        self.number.write(writer, value)
        if self.sign == "zigzag":
            return {self.name: value >> 1 ^ -(value & 1)}
        return {self.name: extend(value, self.number.bits) if self.sign == "extend" else value}

    def _value(self) -> str:
        return {
            "none": "value",
            "extend": f"extend(value, {self.number.bits})",
            "zigzag": "value >> 1 ^ -(value & 1)",
        }[self.sign]


@dataclass(frozen=True)
class Delta(Plain):
    """A step from the last value, which the context keeps. With a `limit`, the sum saturates."""

    limit: int

    def members(self) -> list[Member]:
        """The sum."""
        return [Member(self.name, 4)]

    def code(self) -> str:
        """The C that reads it."""
        clamp = piece("clamp", name=self.name, limit=self.limit) if self.limit else ""
        read = self.number.read()
        return piece("field delta", name=self.name, read=read, value=self._value(), clamp=clamp)

    def write(self, writer: Writer, tag: int, context: Values) -> Values:
        """Also moves the context on."""
        total = extend(
            context[self.name] + super().write(writer, tag, context)[self.name] & WORD, 32
        )
        context[self.name] = max(-self.limit, min(total, self.limit)) if self.limit else total
        return {self.name: context[self.name]}


@dataclass(frozen=True)
class Packed(Field):
    """Bit fields in one number. `cuts` run from 0 to its width; the one at `signed` has a sign."""

    number: Fixed
    cuts: tuple[int, ...]
    signed: int

    def members(self) -> list[Member]:
        """One for each bit field, of the smallest size that holds it."""
        sizes = (1 if bits <= 8 else 2 if bits <= 16 else 4 for _, _, bits in self._parts())
        return [Member(name, size) for (name, _, _), size in zip(self._parts(), sizes, strict=True)]

    def code(self) -> str:
        """The C that reads it."""
        statements = [f"TRY({self.number.read()});"]
        for name, shift, bits in self._parts():
            value = f"value >> {shift} & {(1 << bits) - 1:#x}"
            value = f"extend({value}, {bits})" if shift == self.signed else value
            statements.append(piece("field bits", name=name, value=value))
        return lines(statements)

    def write(self, writer: Writer, tag: int, context: Values) -> Values:
        """Any value is allowed."""
        whole, values = 0, {}
        for name, shift, bits in self._parts():
            value = any_value(writer.stream, bits)
            whole |= value << shift
            values[name] = extend(value, bits) if shift == self.signed else value
        self.number.write(writer, whole)
        return values

    def _parts(self) -> list[tuple[str, int, int]]:
        return [(f"{self.name}_{low}", low, high - low) for low, high in pairwise(self.cuts)]


@dataclass(frozen=True)
class Scaled(Field):
    """A bounded number in other units."""

    number: Fixed
    limit: int
    factor: int
    divisor: int

    def code(self) -> str:
        """The C that reads it."""
        return piece("field scaled", **vars(self), read=self.number.read())

    def write(self, writer: Writer, tag: int, context: Values) -> Values:
        """A slip goes over the limit."""
        value = writer.within(0, self.limit, 0xFFFF)
        self.number.write(writer, value)
        return {self.name: value * self.factor // self.divisor}


@dataclass(frozen=True)
class Lookup(Field):
    """An index into a table of the executable."""

    values: tuple[int, ...]

    def tables(self) -> str:
        """The table."""
        return table(f"{self.name}_values", self.values)

    def code(self) -> str:
        """The C that reads it."""
        return piece("field lookup", name=self.name, length=len(self.values))

    def write(self, writer: Writer, tag: int, context: Values) -> Values:
        """A slip goes beyond the table."""
        index = writer.within(0, len(self.values) - 1)
        writer.write(bytes([index]))
        return {self.name: self.values[index % len(self.values)]}


@dataclass(frozen=True)
class Optional(Field):
    """A number that is there only if a bit of the record's tag says so."""

    number: Number
    mask: int
    default: int

    def code(self) -> str:
        """The C that reads it."""
        return piece("field optional", **vars(self), read=self.number.read())

    def write(self, writer: Writer, tag: int, context: Values) -> Values:
        """Any value is allowed."""
        if not tag & self.mask:
            return {self.name: self.default}
        self.number.write(writer, value := any_value(writer.stream, self.number))
        return {self.name: value}


@dataclass(frozen=True)
class Text(Field):
    """Bytes after their count, padded to `length` in the record."""

    length: int
    padding: int

    def members(self) -> list[Member]:
        """An array."""
        return [Member(self.name, self.length, is_text=True)]

    def code(self) -> str:
        """The C that reads it."""
        return piece("field text", **vars(self))

    def write(self, writer: Writer, tag: int, context: Values) -> Values:
        """A slip makes it too long."""
        text = writer.stream.bytes(writer.within(0, self.length))
        writer.write(bytes([len(text)]) + text)
        return {self.name: int.from_bytes(text.ljust(self.length, bytes([self.padding])), "big")}


def draw_fields(stream: Stream, count: int, varint: Number | None) -> list[Field]:
    """The first has a byte order and a sign to get wrong; the second is a varint, if any is."""
    wide = Fixed(stream.between(2, 3), draw_order(stream))
    fields = [_number_or_delta(stream, "field0", wide, "extend")]
    if varint:
        fields.append(_number_or_delta(stream, "field1", varint, stream.choice(("none", "zigzag"))))
    kinds = ["packed", "scaled", "lookup", "optional", "text", "number"]
    for kind in (stream.shuffled(kinds) + stream.shuffled(kinds))[: count - len(fields)]:
        fields.append(_draw_field(stream, kind, f"field{len(fields)}", varint))
    return fields


def _number_or_delta(stream: Stream, name: str, number: Number, sign: str) -> Field:
    if sign == "none" or stream.chance(0.5):
        return Plain(name, number, sign)
    return Delta(name, number, sign, stream.choice((0, stream.between(100, 30_000))))


def _draw_field(stream: Stream, kind: str, name: str, varint: Number | None) -> Field:
    fixed = Fixed(stream.between(1, 4), draw_order(stream))
    if kind == "packed":
        number = Fixed(stream.between(2, 4), fixed.order)
        inner = sorted(stream.sample(range(2, number.bits - 1), stream.between(1, 3)))
        return Packed(name, number, (0, *inner, number.bits), stream.choice((0, *inner)))
    if kind == "scaled":
        ratio = stream.between(2, 1000), stream.choice((3, 7, 10, 60, 100, 360))
        return Scaled(name, Fixed(2, fixed.order), stream.between(300, 60_000), *ratio)
    if kind == "lookup":
        return Lookup(name, tuple(stream.between(0, WORD) for _ in range(stream.between(5, 14))))
    if kind == "optional":
        mask, default = 1 << stream.between(0, 5), stream.between(1, 999)
        return Optional(name, stream.choice((fixed, varint or fixed)), mask, default)
    if kind == "text":
        return Text(name, stream.between(3, 8), stream.choice(b"\0 "))
    return _number_or_delta(stream, name, fixed, stream.choice(("none", "extend")))
