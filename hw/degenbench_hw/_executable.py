"""A PPU executable: what it loads, and where its functions, variables and imports are."""

import re
import struct
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from degenbench import UsageError

# Disassemblers print addresses without 0x, and name functions and variables after them.
_ADDRESS = re.compile(r"(?i)(?:0x|\.?(?:sub|fun)_|(?=\d))([0-9a-f]{1,16})h?")


@dataclass(frozen=True)
class Segment:
    """A stretch of memory: `data`, and then zeros up to `size`."""

    address: int
    size: int
    data: bytes = field(repr=False)
    writable: bool = False
    executable: bool = False

    @property
    def end(self) -> int:
        """The first address beyond it."""
        return self.address + self.size


@dataclass(frozen=True)
class Function:
    """The address of a routine's first instruction, and the TOC pointer that it expects in r2."""

    address: int
    toc: int


@dataclass(frozen=True)
class Variable:
    """Where a global variable lies."""

    address: int
    size: int


@dataclass(frozen=True)
class Section:
    """A stretch of memory as the linker knew it."""

    address: int
    size: int
    is_code: bool


@dataclass(frozen=True)
class Import:
    """A function of a system library, which the console's loader would link."""

    name: str
    """Its symbol, or in a stripped file `library:0xNID`."""
    nid: int
    """The hash of its name, by which the loader finds it."""
    slot: int
    """The word that gets the address of its descriptor."""

    @property
    def c_name(self) -> str:
        """The name by which C source calls it."""
        return re.sub(r"\W|^(?=\d)", "_", self.name, flags=re.ASCII)


@dataclass(frozen=True)
class Executable:
    """A statically linked PPU program. Get one from `read_executable` or `compile_c`."""

    name: str
    data: bytes = field(repr=False)
    """The whole ELF file."""
    entry: int
    segments: tuple[Segment, ...]
    symbols: Mapping[str, int] = field(repr=False)
    """The symbols that may be functions. A stripped file has none."""
    variables: Mapping[str, Variable] = field(default_factory=dict, repr=False)
    """Those that are writable."""
    imports: tuple[Import, ...] = field(default=(), repr=False)
    thread_data: bytes = field(default=b"", repr=False)
    """What a thread's own variables start as."""
    constructors: tuple[int, ...] = ()
    """Their descriptors, in the order in which they run."""
    is_for_console: bool = False
    """Whether it has the header through which the console's loader finds imports."""
    sections: tuple[Section, ...] = field(default=(), repr=False)
    objects: tuple[tuple[str, Variable], ...] = field(default=(), repr=False)
    """Every variable and constant that has a symbol. Static ones may share a name."""

    @cached_property
    def toc(self) -> int:
        """The TOC pointer of a function that is known only by the address of its code."""
        start = self.descriptor(self.entry)
        if start is None or start.toc != start.address:
            return start.toc if start else 0
        # PSL1GHT's entry has no TOC. Its other descriptors have 64-bit words.
        tocs = Counter[int]()
        for segment in (segment for segment in self.segments if segment.writable):
            data = segment.data[-segment.address % 8 :]
            words = pairwise(struct.unpack_from(f">{len(data) // 8}Q", data))
            tocs.update(b for a, b in words if 0 < a < b < 1 << 32 and self.is_code(a))
        return max(tocs, key=tocs.__getitem__, default=0)

    @cached_property
    def pointer_bytes(self) -> int:
        """The size of a pointer and of a `long`: 4 with Sony's compilers, and otherwise 8.

        C that was lifted from Sony's keeps its layout, and says so with a variable.
        """
        start = self.descriptor(self.entry)
        is_sony = self.is_for_console and start and start.toc != start.address
        return 4 if is_sony or "pointers_32" in self.variables else 8

    @cached_property
    def starts(self) -> frozenset[int]:
        """The first instruction of each function that has a symbol."""
        # Code has labels too, whose names are no function's.
        named = (at for name, at in self.symbols.items() if re.fullmatch(r"\.?\w+", name))
        return frozenset(
            found.address if (found := self.descriptor(at)) else at for at in named if at
        )

    def read(self, address: int, size: int) -> bytes:
        """Up to `size` bytes as they are loaded, as far as one segment holds them."""
        for segment in self.segments:
            if segment.address <= address < segment.end:
                start, size = address - segment.address, min(size, segment.end - address)
                return segment.data[start : start + size].ljust(size, b"\0")
        return b""

    def function(self, where: str | int) -> Function:
        """Find a function by its symbol, or by the address of its code or of its descriptor."""
        address = where if isinstance(where, int) else self._look_up(where.strip())
        if self.is_code(address):
            return Function(address, self.toc)
        if found := self.descriptor(address):
            return found
        spans = ", ".join(f"{s.address:#x}-{s.end:#x}" for s in self.segments if s.executable)
        raise UsageError(
            f"{self.name} has neither code nor a function descriptor at {address:#x}; "
            f"its code lies at {spans or 'no address'}"
        )

    def with_symbols(self, places: Mapping[str, str | int]) -> "Executable":
        """With names for functions that have none, so that they can be called or replaced."""
        named = {name: self.function(where).address for name, where in places.items()}
        return replace(self, symbols={**self.symbols, **named})

    def has_function(self, name: str) -> bool:
        """Whether a function has this symbol."""
        return name in self.symbols or f".{name}" in self.symbols

    def is_code(self, address: int) -> bool:
        """Whether an instruction may lie there."""
        runs = any(s.executable and s.address <= address < s.end for s in self.segments)
        # No instruction has the primary opcode 0, and a descriptor among the code starts with it.
        return runs and address % 4 == 0 and self.read(address, 1) >= b"\x04"

    def descriptor(self, address: int) -> Function | None:
        """The function to which a function pointer with this value leads, if any."""
        raw = self.read(address, 16).ljust(16, b"\0")
        # The PS3's descriptors have two 32-bit words, and those of ELFv1 two 64-bit ones.
        code, toc = struct.unpack_from(">II" if any(raw[:4]) else ">QQ", raw)
        return Function(code, toc) if self.is_code(code) else None

    def _look_up(self, name: str) -> int:
        for spelling in (name, f".{name}"):
            if spelling in self.symbols:
                return self.symbols[spelling]
        if (address := address_in(name)) is not None:
            return address
        cure = "check the name" if self.symbols else "it is stripped, so give an address"
        raise UsageError(f"{self.name} has no function {name!r}; {cure}")


def address_in(text: str) -> int | None:
    """The address that a text spells in hexadecimal, if it does."""
    number = _ADDRESS.fullmatch(text)
    return int(number[1], 16) if number else None
