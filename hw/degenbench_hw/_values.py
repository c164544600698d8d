"""Python values as C has them in memory, and back.

Integers and floats are themselves, a structure is a dict, an array of bytes is `bytes` and any
other a list. A pointer is what it leads to, or None.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from degenbench import UsageError
from degenbench_hw._frame import Buffer
from degenbench_hw._types import VOID, Array, CType, Float, Integer, Pointer, Struct, size_of

Read = Callable[[int, int], bytes]
"""Gives up to so many bytes of the guest's memory, and none where there is none."""

_MOST_FOLLOWED, _MOST_DEPTH = 10_000, 100
_MOST_BYTES = 1 << 20


class Address(int):
    """A pointer that is passed as it is, such as one that a set-up call returned."""


class Single(float):
    """The value of a `float`, as opposed to a `double`."""


@dataclass(frozen=True)
class Reference:
    """A pointer that is not followed, since what it leads to is told elsewhere or is unknown."""

    place: str

    def __repr__(self) -> str:
        return self.place


@dataclass(frozen=True)
class Block:
    """A buffer among a call's arguments, under the expression that leads to it."""

    path: str
    pointer: Pointer
    count: int | None
    """None for a pointer to a single value."""
    buffer: Buffer


class Encoder:
    """Lays out one call's values, and notes the `blocks` that their pointers lead to."""

    def __init__(self, wide: int) -> None:
        self._wide = wide
        self.blocks: list[Block] = []

    def block(self, pointer: Pointer, value: Any, path: str) -> Buffer:
        """The buffer that `pointer` leads to, with `value` in it."""
        if isinstance(pointer.target, Struct) and pointer.target.members is None:
            pointer = Pointer(VOID, pointer.is_constant)
        if (target := pointer.target) is None:
            raise UsageError(f"{path} points to a function, so it takes None or an Address")
        value = value.encode() if isinstance(value, str) else value
        is_single = not isinstance(value, bytes | list | tuple) or (
            isinstance(target, Array) and pointer.length is None
        )
        buffer = Buffer(b"")
        self.blocks.append(Block(path, pointer, None if is_single else len(value), buffer))
        kind = target if is_single else Array(target, len(value))
        inner = f"(*{path})" if is_single else path
        buffer.data = self.encode(kind, value, inner, buffer) + b"\0" * pointer.is_text
        return buffer

    def encode(self, kind: CType, value: Any, path: str, owner: Buffer, start: int = 0) -> bytes:
        """The bytes of a value that lies at `start` in `owner`, which gets its links."""
        size = size_of(kind, self._wide)
        match kind, value:
            case Integer(), int():
                return (value % (1 << 8 * size)).to_bytes(size, "big")
            case Float(), int() | float():
                return packed(value, size)
            case Pointer(), None | Address():
                return int(value or 0).to_bytes(size, "big")
            case Pointer(), _:
                owner.links.append((start, size, self.block(kind, value, _plain(path))))
                return bytes(size)
            case Array(), bytes() if len(value) <= size:
                return value.ljust(size, b"\0")
            case Array(), list() | tuple() if len(value) <= kind.count:
                step = size_of(kind.element, self._wide)
                return b"".join(
                    self.encode(kind.element, each, f"{path}[{n}]", owner, start + n * step)
                    for n, each in enumerate(value)
                ).ljust(size, b"\0")
            case Struct(), Mapping() if value.keys() <= {f[0] for f in kind.fields(self._wide)}:
                data = b""
                for name, member, offset in kind.fields(self._wide):
                    data = data.ljust(offset, b"\0")
                    if name in value:
                        inner = f"{path}.{name}"
                        data += self.encode(member, value[name], inner, owner, start + offset)
                return data.ljust(size, b"\0")
        raise UsageError(f"{_plain(path)} cannot hold {value!r:.80}")


class Decoder:
    """Reads values. Pointers into `blocks` become references, and others are followed.

    `long_bytes` is how much of a `long` counts: where two programs differ, what both can hold.
    """

    def __init__(
        self, wide: int, long_bytes: int, read: Read, blocks: Sequence[tuple[int, Block]] = ()
    ) -> None:
        self._wide, self._long_bytes, self._read, self._blocks = wide, long_bytes, read, blocks
        self._followed: dict[int, str] = {}
        self._depth = 0

    def contents(self, block: Block, data: bytes) -> Any:
        """What a block holds now."""
        assert block.pointer.target is not None
        if block.count is None:
            return self.decode(block.pointer.target, data, f"(*{block.path})")
        if block.pointer.is_text:
            # The terminator is our addition, and shows only if it was overwritten.
            return data.removesuffix(b"\0")
        return self.decode(Array(block.pointer.target, block.count), data, block.path)

    def decode(self, kind: CType, data: bytes, path: str, scope: Mapping[str, Any] = {}) -> Any:
        """The value at the start of `data`. `scope` has the values that its length may name."""
        data = data[: size_of(kind, self._wide)]
        match kind:
            case Integer():
                counted = data[-(kind.size or self._long_bytes) :]
                return int.from_bytes(counted, "big", signed=kind.is_signed)
            case Float():
                (number,) = struct.unpack(">f" if kind.size == 4 else ">d", data)
                return Single(number) if kind.size == 4 else number
            case Pointer():
                return self.follow(kind, int.from_bytes(data, "big"), _plain(path), scope)
            case Array(element=Integer(size=1)):
                return data
            case Array():
                step = size_of(kind.element, self._wide)
                return [
                    self.decode(kind.element, data[n * step : (n + 1) * step], f"{path}[{n}]")
                    for n in range(kind.count)
                ]
        fields, values = kind.fields(self._wide), dict[str, Any]()
        for name, member, start in sorted(fields, key=lambda each: isinstance(each[1], Pointer)):
            values[name] = self.decode(member, data[start:], f"{path}.{name}", values)
        return {name: values[name] for name, _, _ in fields}

    def follow(self, pointer: Pointer, address: int, path: str, scope: Mapping[str, Any]) -> Any:
        """What a pointer with this address leads to."""
        if not address:
            return None
        for start, block in self._blocks:
            if 0 <= address - start <= len(block.buffer.data) and block.pointer.target:
                step = size_of(block.pointer.target, self._wide) or 1
                index, rest = divmod(address - start, step)
                return Reference(f"&{block.path}[{index}]" + f" + {rest}" * bool(rest))
        if address in self._followed:
            return Reference(self._followed[address])
        is_spent = len(self._followed) >= _MOST_FOLLOWED or self._depth >= _MOST_DEPTH
        if is_spent or (kind := self._pointee(pointer, address, scope)) is None:
            return Reference("a pointer")
        size = size_of(kind, self._wide)
        if size > _MOST_BYTES or len(data := self._read(address, size)) < size:
            return Reference("an invalid pointer")
        # Compilers share equal strings and constants, so those are not told apart by address.
        if isinstance(pointer.target, Struct):
            self._followed[address] = path
        self._depth += 1
        value = self.decode(kind, data, path if isinstance(kind, Array) else f"(*{path})")
        self._depth -= 1
        return value

    def _pointee(self, pointer: Pointer, address: int, scope: Mapping[str, Any]) -> CType | None:
        target, length = pointer.target, pointer.length
        if target is None or (isinstance(target, Struct) and target.members is None):
            return None
        if length and not length.has_slack:
            is_known = all(isinstance(scope.get(name), int) for name in length.names)
            return Array(target, max(length.compute(scope), 0)) if is_known else None
        if pointer.is_text:
            return Array(target, len(read_string(self._read, address)))
        return None if pointer.is_bytes else target


def read_string(read: Read, address: int) -> bytes:
    """The bytes up to a zero, or to the end of the memory."""
    text = b""
    while b"\0" not in text and len(text) < _MOST_BYTES:
        if not (more := read(address + len(text), max(len(text), 128))):
            break
        text += more
    return text.partition(b"\0")[0]


def packed(number: float, size: int) -> bytes:
    """A number as a `float` or a `double`, which may round it to infinity."""
    try:
        return struct.pack(">f" if size == 4 else ">d", number)
    except OverflowError:
        return packed(float("inf" if number > 0 else "-inf"), size)


def _plain(path: str) -> str:
    """`(*a).b` as `a->b`."""
    while path.startswith("(*") and ")." in path:
        head, _, tail = path[2:].partition(").")
        path = f"{head}->{tail}"
    return path
