"""C's types, and how a PPU compiler lays them out. `wide` is the size of a pointer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Integer:
    """A `size` of 0 stands for that of a pointer, as with `long`."""

    size: int
    is_signed: bool
    is_text: bool = False
    choices: tuple[int, ...] = ()
    """The values of an enumeration or a `bool`."""


@dataclass(frozen=True)
class Float:
    """`float` or `double`."""

    size: int


@dataclass(frozen=True)
class Array:
    """An array within a structure or another array, or an AltiVec vector."""

    element: "CType"
    count: int
    is_vector: bool = False


@dataclass(frozen=True)
class Length:
    """How many elements a pointer leads to, in terms of the parameters or members beside it."""

    names: tuple[str, ...]
    compute: Callable[[Mapping[str, int]], int]
    is_one_name: bool = False
    has_slack: bool = False
    """Whether it was only guessed to belong to this pointer, which therefore gets more room."""


@dataclass(frozen=True)
class Pointer:
    """`target` is None for a pointer to a function."""

    target: "CType | None"
    is_constant: bool = False
    length: Length | None = None
    function: "FunctionType | None" = field(default=None, compare=False)
    """The type of that function."""

    @property
    def is_bytes(self) -> bool:
        """Whether what it leads to is held as `bytes`."""
        return isinstance(self.target, Integer) and self.target.size == 1

    @property
    def is_text(self) -> bool:
        """Whether it leads to plain `char`."""
        return isinstance(self.target, Integer) and self.target.is_text


@dataclass(eq=False)
class Struct:
    """A structure or a union. It is filled in later, so that it can point to itself."""

    name: str
    is_union: bool = False
    members: "dict[str, CType] | None" = field(default=None, repr=False)

    def fields(self, wide: int) -> "list[tuple[str, CType, int]]":
        """Each member's name, type and offset. A union is taken for its largest member."""
        members, fields, end = list((self.members or {}).items()), [], 0
        if self.is_union:
            members = [max(members, key=lambda member: size_of(member[1], 8))]
        for name, kind in members:
            start = end + -end % alignment_of(kind, wide)
            fields.append((name, kind, start))
            end = start + size_of(kind, wide)
        return fields


CType = Integer | Float | Array | Pointer | Struct
VOID = Integer(1, is_signed=False, choices=(0,))
"""As a pointer's target it stands for bytes."""


@dataclass(frozen=True)
class FunctionType:
    """`returns` is `VOID` for a function that returns nothing."""

    parameters: Mapping[str, CType]
    returns: CType
    is_variadic: bool = False


def size_of(kind: CType, wide: int) -> int:
    """`sizeof`."""
    match kind:
        case Integer() | Float():
            return kind.size or wide
        case Pointer():
            return wide
        case Array():
            return kind.count * size_of(kind.element, wide)
    ends = [start + size_of(member, wide) for _, member, start in kind.fields(wide)]
    if kind.is_union:
        ends = [size_of(member, wide) for member in (kind.members or {}).values()]
    return (end := max(ends, default=0)) + -end % alignment_of(kind, wide)


def alignment_of(kind: CType, wide: int) -> int:
    """`_Alignof`."""
    match kind:
        case Array(is_vector=False):
            return alignment_of(kind.element, wide)
        case Struct():
            return max((alignment_of(m, wide) for m in (kind.members or {}).values()), default=1)
    return size_of(kind, wide)


def has_pointers(kind: CType | None) -> bool:
    """Whether a value of this type holds an address."""
    match kind:
        case Array():
            return has_pointers(kind.element)
        case Struct():
            return any(has_pointers(member) for _, member, _ in kind.fields(8))
    return isinstance(kind, Pointer)
