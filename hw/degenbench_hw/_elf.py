"""Reading a PPU executable: what it loads, and where its functions are."""

import os
import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from degenbench import FormatError, UsageError
from degenbench.kit import StrPath, read_file

HEADER = struct.Struct(">16sHHIQQQIHHHHHH")
PROGRAM_HEADER = struct.Struct(">IIQQQQQQ")
PPC64, EXECUTABLE, LOADABLE = 21, 2, 1
RUN, WRITE, READ = 1, 2, 4

_SECTION_HEADER = struct.Struct(">IIQQQQIIQQ")
_SYMBOL = struct.Struct(">IBBHQQ")
_SYMBOL_TABLE, _DATA_OBJECT, _SPU = 2, 1, 23
_MOST_BYTES = 512 << 20
_LONGEST_NAME = 4096
_CONTAINERS = {
    b"SCE\0": "is a SELF, which is signed and usually encrypted; give the ELF it was made from",
    b"\x7fPKG": "is a PKG package; give the ELF that it was made from",
}
_OTHER_TYPES = {
    1: "is an object file; link it first",
    3: "is position-independent; link it with -static",
    0xFFA4: "is a PRX module, which has no fixed addresses",
}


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
class Executable:
    """A statically linked PPU program. Get one from `read_executable` or `compile_c`."""

    name: str
    data: bytes = field(repr=False)
    """The whole ELF file."""
    entry: int
    segments: tuple[Segment, ...]
    symbols: Mapping[str, int] = field(repr=False)
    """The symbols that may be functions. A stripped file has none."""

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
        if self._is_code(address):
            start = self._descriptor(self.entry)
            return Function(address, start.toc if start else 0)
        if found := self._descriptor(address):
            return found
        spans = ", ".join(f"{s.address:#x}-{s.end:#x}" for s in self.segments if s.executable)
        raise UsageError(
            f"{self.name} has neither code nor a function descriptor at {address:#x}; "
            f"its code lies at {spans or 'no address'}"
        )

    def _look_up(self, name: str) -> int:
        for spelling in (name, f".{name}"):
            if spelling in self.symbols:
                return self.symbols[spelling]
        # Disassemblers print addresses without 0x, and name functions after them.
        if number := re.fullmatch(r"(?i)(?:0x|\.?(?:sub|fun)_|(?=\d))([0-9a-f]{1,16})h?", name):
            return int(number[1], 16)
        cure = "check the name" if self.symbols else "it is stripped, so give an address"
        raise UsageError(f"{self.name} has no function {name!r}; {cure}")

    def _is_code(self, address: int) -> bool:
        runs = any(s.executable and s.address <= address < s.end for s in self.segments)
        # No instruction has the primary opcode 0, and a descriptor among the code starts with it.
        return runs and address % 4 == 0 and self.read(address, 1) >= b"\x04"

    def _descriptor(self, address: int) -> Function | None:
        """The PS3's descriptors have two 32-bit words, and those of ELFv1 two 64-bit ones."""
        raw = self.read(address, 16).ljust(16, b"\0")
        code, toc = struct.unpack_from(">II" if any(raw[:4]) else ">QQ", raw)
        return Function(code, toc) if self._is_code(code) else None


def read_executable(path: StrPath) -> Executable:
    """Read a big-endian 64-bit PowerPC ELF, as PS3 and Linux toolchains link them."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"{os.fspath(path)} is not a regular file")
    return parse(read_file(path, most_bytes=_MOST_BYTES), os.fspath(path))


def parse(data: bytes, name: str) -> Executable:
    """Read an ELF from memory. `name` stands for it in messages."""
    if problem := _foreign(data):
        raise UsageError(f"{name} {problem}")
    _, _, _, _, entry, programs, sections, _, _, _, count, _, section_count, _ = HEADER.unpack(
        _cut(data, 0, HEADER.size, name)
    )
    table = _cut(data, programs, count * PROGRAM_HEADER.size, name)
    segments: list[Segment] = []
    for kind, flags, offset, address, _, stored, size, _ in PROGRAM_HEADER.iter_unpack(table):
        if kind != LOADABLE or not size:
            continue
        if stored > size or address + size > 1 << 32:
            raise FormatError(f"the segment at {address:#x} does not fit 32 bits", programs, name)
        if size + sum(segment.size for segment in segments) > _MOST_BYTES:
            raise UsageError(f"{name} loads more than {_MOST_BYTES:,} bytes")
        contents = _cut(data, offset, stored, name)
        segments.append(Segment(address, size, contents, bool(flags & WRITE), bool(flags & RUN)))
    symbols = dict(_symbols(data, sections, section_count))
    return Executable(name, data, entry, tuple(segments), symbols)


def _foreign(data: bytes) -> str:
    if data[:4] != b"\x7fELF":
        return _CONTAINERS.get(data[:4], "is not an ELF file")
    if len(data) < HEADER.size:
        return "ends within its ELF header"
    _, kind, machine, *_ = HEADER.unpack_from(data)
    if machine == _SPU:
        return "is an SPU program, and only PPU code can be run"
    if (data[4:6], machine) != (b"\2\2", PPC64):
        return "is not for the PPU, which is a big-endian 64-bit PowerPC"
    return "" if kind == EXECUTABLE else _OTHER_TYPES.get(kind, "is not an executable")


def _cut(data: bytes, offset: int, size: int, name: str) -> bytes:
    if size and offset + size > len(data):
        raise FormatError("the file is cut short", len(data), name)
    return data[offset : offset + size]


def _symbols(data: bytes, table: int, count: int) -> Iterator[tuple[str, int]]:
    """Loaders ignore sections, so a file whose sections are damaged only counts as stripped."""
    headers = _whole(_SECTION_HEADER, data[table : table + count * _SECTION_HEADER.size])
    header = next((h for h in headers if h[1] == _SYMBOL_TABLE and h[6] < len(headers)), None)
    if header is None:
        return
    _, _, _, _, offset, size, link, *_ = header
    names = data[headers[link][4] :][: headers[link][5]]
    for start, info, _, section, value, _ in _whole(_SYMBOL, data[offset : offset + size]):
        end = names.find(b"\0", start, start + _LONGEST_NAME)
        if section and end > start and info & 15 != _DATA_OBJECT:
            yield names[start:end].decode(errors="replace"), value


def _whole(row: struct.Struct, table: bytes) -> list[tuple[int, ...]]:
    return list(row.iter_unpack(table[: len(table) - len(table) % row.size]))
