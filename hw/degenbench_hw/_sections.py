"""What only an ELF's sections tell. Loaders ignore them, so damaged ones count as stripped."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from degenbench_hw._executable import Section, Variable

_SECTION_HEADER = struct.Struct(">IIQQQQIIQQ")
_SYMBOL = struct.Struct(">IBBHQQ")
_SYMBOL_TABLE = 2
_WRITABLE, _LOADED, _CODE, _PER_THREAD = 1, 2, 4, 0x400
_DATA_OBJECT, _THREAD_LOCAL = 1, 6
_LONGEST_NAME = 4096


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Sections:
    """The sections of the file `data`, whose table lies at `table`."""

    def __init__(self, data: bytes, table: int, count: int, names: int) -> None:
        self._data, self._names = data, names
        rows = _whole(_SECTION_HEADER, data[table : table + count * _SECTION_HEADER.size])
        self._sections = [_Section(*row[:7]) for row in rows]
        self.loaded = tuple(
            Section(each.address, each.size, bool(each.flags & _CODE))
            for each in self._sections
            if each.flags & (_LOADED | _PER_THREAD) == _LOADED
        )
        self.objects: list[tuple[str, Variable]] = []
        self.functions: dict[str, int] = {}
        self.variables: dict[str, Variable] = {}
        for name, kind, section, value, size in self._symbols():
            if kind not in (_DATA_OBJECT, _THREAD_LOCAL):
                self.functions[name] = value
            elif kind == _DATA_OBJECT and size:
                self.objects.append((name, Variable(value, size)))
                if section.flags & _WRITABLE:
                    self.variables[name] = Variable(value, size)

    def contents(self, name: str) -> bytes:
        """Of the section with this name; nothing if there is none."""
        names = self._contents(self._names)
        found = (n for n, each in enumerate(self._sections) if _text(names, each.name) == name)
        return self._contents(next(found, len(self._sections)))

    def _contents(self, index: int) -> bytes:
        if index >= len(self._sections):
            return b""
        section = self._sections[index]
        return self._data[section.offset : section.offset + section.size]

    def _symbols(self) -> Iterator[tuple[str, int, _Section, int, int]]:
        sections = self._sections
        index = next((n for n, each in enumerate(sections) if each.kind == _SYMBOL_TABLE), None)
        if index is None:
            return
        names = self._contents(sections[index].link)
        for start, info, _, home, value, size in _whole(_SYMBOL, self._contents(index)):
            # Sony's linker repeats the names of imports in a section that is not loaded.
            is_loaded = home < len(sections) and sections[home].flags & _LOADED
            if is_loaded and (name := _text(names, start)):
                yield name, info & 15, sections[home], value, size


def _text(names: bytes, start: int) -> str:
    end = names.find(b"\0", start, start + _LONGEST_NAME)
    return names[start : max(start, end)].decode(errors="replace")


def _whole(row: struct.Struct, table: bytes) -> list[tuple[int, ...]]:
    return list(row.iter_unpack(table[: len(table) - len(table) % row.size]))
