"""Drawing a call's arguments from a string of bytes.

Any bytes give arguments that fit the types, and fewer or smaller bytes give simpler ones. So the
same cutting and changing serves to vary and to shrink the inputs of every routine.
"""

import math
import struct
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from degenbench_hw._types import Array, CType, Float, Integer, Pointer, Struct

Choices = Mapping[str, Sequence[object]]
"""The only values that the parameters and members of these names take."""

_SPARE_BYTES, _SEED_BYTES, _LONGEST_TEXT = 256, 32, 40
_MOST_BYTES, _MOST_ELEMENTS, _MOST_LINKS = 255, 16, 4
_MOST_COUNTED = 32 << 20
_EDGE_FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, math.pi, math.inf, -math.inf, math.nan, 1e-40, 3e38)


class Source:
    """Hands out `data` in turn. Beyond its end it appends what `invent` gives for a size."""

    def __init__(self, data: bytes, invent: Callable[[int], bytes] = bytes) -> None:
        self.data, self._invent, self._used = data, invent, 0

    def take(self, size: int) -> bytes:
        """The next bytes."""
        start, self._used = self._used, self._used + size
        if (lacking := self._used - len(self.data)) > 0:
            self.data += self._invent(lacking)
        return self.data[start : self._used]

    def below(self, limit: int) -> int:
        """A number that grows with the bytes that it is drawn from."""
        size = max(1, -(-(limit - 1).bit_length() // 8))
        return int.from_bytes(self.take(size), "big") * limit >> 8 * size

    def rest(self) -> bytes:
        """All that is left."""
        start, self._used = self._used, len(self.data)
        return self.data[start:]


def main_input(parameters: Mapping[str, CType], choices: Choices) -> str | None:
    """The buffer that holds a sample file: the last constant one of bytes, or else the first."""
    buffers = {
        name: kind
        for name, kind in parameters.items()
        if isinstance(kind, Pointer) and kind.is_bytes and name not in choices
        if kind.length is None or kind.length.names
    }
    constant = [name for name, kind in buffers.items() if kind.is_constant]
    return constant[-1] if constant else next(iter(buffers), None)


class Drawer:
    """Draws the values of one call. A `long` gets one that fits `long_bytes`."""

    def __init__(self, source: Source, choices: Choices, long_bytes: int) -> None:
        self._source, self._choices, self._long_bytes = source, choices, long_bytes
        self._open: list[Struct] = []
        self._spare = _SPARE_BYTES + 2 * len(source.data)

    def arguments(self, parameters: Mapping[str, CType]) -> dict[str, Any]:
        """The main input takes whatever bytes the others have left, and its length follows."""
        main = main_input(parameters, self._choices)
        buffers = {
            name: kind
            for name, kind in parameters.items()
            if isinstance(kind, Pointer) and kind.is_bytes and name not in self._choices
        }
        values = self._scope(parameters, leaving=buffers.keys())
        seeds = {name: self._seed(kind) for name, kind in buffers.items() if name != main}
        if main:
            seeds[main], length = self._source.rest(), buffers[main].length
            if length and length.is_one_name and self._is_free(length.names[0], parameters):
                values[length.names[0]] = min(len(seeds[main]), _most(parameters[length.names[0]]))
        values |= {name: self._bytes(buffers[name], seed, values) for name, seed in seeds.items()}
        return {name: values[name] for name in parameters}

    def _is_free(self, count: str, scope: Mapping[str, CType]) -> bool:
        """Whether nothing that is drawn already depends on this count."""
        return count not in self._choices and all(each.is_bytes for each in _counted(count, scope))

    def _scope(self, scope: Mapping[str, CType], leaving: Any = ()) -> dict[str, Any]:
        values: dict[str, Any] = {}
        counts = [name for name in scope if _counted(name, scope)]
        for name in dict.fromkeys([*counts, *scope]):
            if choices := self._choices.get(name):
                values[name] = choices[self._source.below(len(choices))]
            elif name in counts:
                is_long = all(
                    p.is_bytes and p.length and len(p.length.names) == 1
                    for p in _counted(name, scope)
                )
                most = min(_MOST_BYTES if is_long else _MOST_ELEMENTS, _most(scope[name]))
                values[name] = self._source.below(most + 1)
            elif name not in leaving:
                values[name] = self._value(scope[name], values)
        return values

    def _value(self, kind: CType, scope: Mapping[str, Any]) -> Any:
        match kind:
            case Integer():
                return self._integer(kind)
            case Float():
                return self._float(kind)
            case Array(element=Integer(size=1)):
                return self._source.take(kind.count)
            case Array():
                return [self._value(kind.element, {}) for _ in range(kind.count)]
            case Pointer():
                return self._pointee(kind, scope)
        self._open.append(kind)
        values = self._scope({name: member for name, member, _ in kind.fields(8)})
        self._open.pop()
        return values

    def _pointee(self, pointer: Pointer, scope: Mapping[str, Any]) -> Any:
        target, count = pointer.target, _count(pointer, scope)
        if pointer.is_bytes:
            is_counted = count is not None and pointer.is_constant
            seed = self._source.take(min(count or 0, _MOST_BYTES)) if is_counted else None
            return self._bytes(pointer, self._seed(pointer) if seed is None else seed, scope)
        if target is None or (isinstance(target, Struct) and target.members is None):
            return target and bytes(_SPARE_BYTES)
        if target in self._open:
            # A list or a tree ends where a pointer is null.
            depth = self._open.count(target)
            if depth >= _MOST_LINKS or not self._source.below(3):
                return None
            count = None if count is None else min(count, 2) if depth > 1 else count
        if count is None:
            return self._value(target, {})
        slack = _MOST_ELEMENTS * bool(pointer.length and pointer.length.has_slack)
        return [self._value(target, {}) for _ in range(max(count, slack))]

    def _seed(self, pointer: Pointer) -> bytes:
        longest = _LONGEST_TEXT if pointer.is_text else _SEED_BYTES
        return self._source.take(self._source.below(longest + 1))

    def _bytes(self, pointer: Pointer, seed: bytes, scope: Mapping[str, Any]) -> bytes:
        """A buffer of the right length that starts with `seed`."""
        count = _count(pointer, scope)
        if count is None and pointer.is_text:
            text = seed.partition(b"\0")[0]
            return text if pointer.is_constant else (text + b"\0").ljust(self._spare, b"\xee")
        if count is None or (pointer.length and pointer.length.has_slack):
            count = max(count or len(seed), _SPARE_BYTES)
        if pointer.is_constant and seed:
            seed *= -(-count // len(seed))
        return seed[:count].ljust(count, b"\0" if pointer.is_constant else b"\xee")

    def _integer(self, kind: Integer) -> int:
        if kind.choices:
            return kind.choices[self._source.below(len(kind.choices))]
        size = kind.size or self._long_bytes
        (mode,), bits = self._source.take(1), 8 * size
        raw = int.from_bytes(self._source.take(size), "big")
        edge = (1 << (raw >> 2) % (bits + 1)) + raw % 4 - 2
        short = raw >> (mode >> 3) * bits // 32
        # Round numbers meet the ties of rounding, and the carries, that random bits seldom do.
        round_ = (raw & 7) << (raw >> 3) % (bits // 2)
        value = (raw & 0xFF, raw, edge, short, raw & 0xF, raw, round_, round_)[mode % 8]
        value = -value if mode % 8 != 1 and mode >> 3 & 3 == 3 else value
        half = kind.is_signed << bits - 1
        return (value + half) % (1 << bits) - half

    def _float(self, kind: Float) -> float:
        (mode,), raw = self._source.take(1), self._source.take(kind.size)
        number = int.from_bytes(raw[:4], "big", signed=True)
        whole = float(struct.unpack(">f" if kind.size == 4 else ">d", raw)[0])
        edges = (*_EDGE_FLOATS, *((5e-324, sys.float_info.max) if kind.size == 8 else ()))
        edge, unit = edges[raw[-1] % len(edges)], number / 2**31
        return (
            float(number >> 26),
            unit,
            8 * unit,
            edge,
            (number >> 22) / 4,
            1000 * unit,
            whole,
            whole,
        )[mode % 8]


def _counted(count: str, scope: Mapping[str, CType]) -> list[Pointer]:
    pointers = (each for each in scope.values() if isinstance(each, Pointer))
    return [each for each in pointers if each.length and count in each.length.names]


def _count(pointer: Pointer, scope: Mapping[str, Any]) -> int | None:
    if pointer.length is None:
        return None
    known = {
        name: value if isinstance(value := scope[name], int) else 0 for name in pointer.length.names
    }
    return min(
        max(pointer.length.compute(known), 0), _MOST_COUNTED if pointer.is_bytes else 1 << 12
    )


def _most(count: CType) -> int:
    """The largest length that a parameter or member can give."""
    kind = count.target if isinstance(count, Pointer) else count
    assert isinstance(kind, Integer)
    return (1 << 8 * (kind.size or 4) - kind.is_signed) - 1
