"""Reading a PPU executable from its ELF file."""

import hashlib
import os
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from degenbench import FormatError, UsageError
from degenbench.kit import StrPath, read_file
from degenbench_hw._executable import Executable, Import, Segment
from degenbench_hw._sections import Sections

HEADER = struct.Struct(">16sHHIQQQIHHHHHH")
PROGRAM_HEADER = struct.Struct(">IIQQQQQQ")
PPC64, EXECUTABLE, LOADABLE = 21, 2, 1
RUN, WRITE, READ = 1, 2, 4
SLOT_SUFFIX = ".stub_entry"
"""Ends the symbol of an import's slot, with Sony's linker and with `compile_c`."""

_THREAD_LOCAL, _LIBRARY_PARAMETERS, _SPU = 7, 0x6000_0002, 23
_PARAMETERS = struct.Struct(">24xII")
_LIBRARY = struct.Struct(">B5xH8xIII")
_NID_SUFFIX = bytes.fromhex("6759659904250490566427499489741a")
_MOST_BYTES = 512 << 20
_MOST_THREAD_BYTES = 512 << 10
_MOST_LIBRARIES, _MOST_IMPORTS = 256, 4096
_CONTAINERS = {
    b"SCE\0": "is a SELF, which is signed and usually encrypted; give the ELF it was made from",
    b"\x7fPKG": "is a PKG package; give the ELF that it was made from",
}
_OTHER_TYPES = {
    1: "is an object file; link it first",
    3: "is position-independent; link it with -static",
    0xFFA4: "is a PRX module, which has no fixed addresses",
}


def read_executable(path: StrPath) -> Executable:
    """Read a big-endian 64-bit PowerPC ELF, as PS3 and Linux toolchains link them."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"{os.fspath(path)} is not a regular file")
    return parse(read_file(path, most_bytes=_MOST_BYTES), os.fspath(path))


def parse(data: bytes, name: str) -> Executable:
    """Read an ELF from memory. `name` stands for it in messages."""
    if problem := _foreign(data):
        raise UsageError(f"{name} {problem}")
    *_, entry, programs, sections_at, _, _, _, count, _, section_count, names = HEADER.unpack(
        _cut(data, 0, HEADER.size, name)
    )
    table = _cut(data, programs, count * PROGRAM_HEADER.size, name)
    segments: list[Segment] = []
    thread_data, parameters = b"", None
    for kind, flags, offset, address, _, stored, size, _ in PROGRAM_HEADER.iter_unpack(table):
        if kind == _LIBRARY_PARAMETERS:
            parameters = address
        elif kind == _THREAD_LOCAL:
            if max(size, stored) > _MOST_THREAD_BYTES:
                raise UsageError(f"{name} has more than {_MOST_THREAD_BYTES:,} thread-local bytes")
            thread_data = _cut(data, offset, stored, name).ljust(size, b"\0")
        if kind != LOADABLE or not size:
            continue
        if stored > size or address + size > 1 << 32:
            raise FormatError(f"the segment at {address:#x} does not fit 32 bits", programs, name)
        if size + sum(segment.size for segment in segments) > _MOST_BYTES:
            raise UsageError(f"{name} loads more than {_MOST_BYTES:,} bytes")
        contents = _cut(data, offset, stored, name)
        segments.append(Segment(address, size, contents, bool(flags & WRITE), bool(flags & RUN)))
    sections = Sections(data, sections_at, section_count, names)
    loaded = Executable(
        name,
        data,
        entry,
        tuple(segments),
        sections.functions,
        sections.variables,
        thread_data=thread_data,
        is_for_console=parameters is not None,
        sections=sections.loaded,
        objects=tuple(sections.objects),
    )
    imports = _named_imports(loaded) if parameters is None else _listed_imports(loaded, parameters)
    return replace(loaded, imports=tuple(imports), constructors=_constructors(loaded, sections))


def nid_of(name: str) -> int:
    """The number by which the console's loader knows an import of this name."""
    return int.from_bytes(hashlib.sha1(name.encode() + _NID_SUFFIX).digest()[:4], "little")


def _listed_imports(loaded: Executable, parameters: int) -> Iterator[Import]:
    def unpack(layout: struct.Struct, address: int) -> tuple[int, ...]:
        return layout.unpack(loaded.read(address, layout.size).ljust(layout.size, b"\0"))

    # Until it is linked, a slot holds the address of the stub through which its import is called.
    stubs = {address: name[1:] for name, address in loaded.symbols.items() if name[0] == "."}
    (place, end), libraries = unpack(_PARAMETERS, parameters), list[list[int]]()
    while place < end and len(libraries) < _MOST_LIBRARIES:
        size, *library = unpack(_LIBRARY, place)
        libraries.append(library)
        place = place + size if size else end
    for count, name, nids, slots in libraries:
        prefix = loaded.read(name, 64).partition(b"\0")[0].decode(errors="replace")
        # PSL1GHT counts a library's imports only in a step after linking.
        following = min((each[-1] for each in libraries if each[-1] > slots), default=1 << 32)
        size = 4 * count or min(following - slots, 4 * _MOST_IMPORTS)
        rows = zip(*(_words(loaded.read(at, size), 4) for at in (nids, slots)), strict=False)
        for index, (nid, stub) in enumerate(takewhile(lambda row: loaded.is_code(row[1]), rows)):
            yield Import(stubs.get(stub, f"{prefix}:{nid:#010x}"), nid, slots + 4 * index)


def _named_imports(loaded: Executable) -> Iterator[Import]:
    for symbol, slot in loaded.symbols.items():
        if (name := symbol.removesuffix(SLOT_SUFFIX)) != symbol:
            spelt = re.search(r"_(0x[0-9a-f]{8})$", name)
            yield Import(name, int(spelt[1], 16) if spelt else nid_of(name), slot)


def _constructors(loaded: Executable, sections: Sections) -> tuple[int, ...]:
    old, new = (
        _words(sections.contents(name), loaded.pointer_bytes) for name in (".ctors", ".init_array")
    )
    # The older list runs backwards, and lies between the marks -1 and 0.
    return tuple(each for each in [*reversed(old), *new] if loaded.descriptor(each))


def _words(data: bytes, size: int) -> list[int]:
    return [int.from_bytes(data[at : at + size], "big") for at in range(0, len(data), size)]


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
