"""The names in a 7z header. libarchive composes them (NFC), which can make two files one."""

import io
import lzma
import re
import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from degenbench._base.errors import FormatError
from degenbench.formats._archives.intake import Member

_START = 32
_MOST_HEADER_BYTES = 1 << 30
_END, _HEADER, _STREAMS, _FILES, _PACK, _UNPACK, _SUBSTREAMS = 0, 1, 4, 5, 6, 7, 8
_SIZES, _CRCS, _COUNTS, _NAMES, _ENCODED = 9, 10, 13, 17, 23
_COPY, _LZMA, _LZMA2 = b"\0", b"\x03\x01\x01", b"\x21"
# By the ids of 7-Zip's Methods.txt, as libarchive prints them.
_CODERS = {
    "3": "the Delta filter",
    "a": "the ARM64 filter",
    "b": "the RISC-V filter",
    "20302": "the Swap2 filter",
    "20304": "the Swap4 filter",
    "3030103": "the BCJ filter",
    "303011b": "the BCJ2 filter",
    "3030205": "the PowerPC filter",
    "3030401": "the IA-64 filter",
    "3030501": "the ARM filter",
    "3030701": "the ARM Thumb filter",
    "3030805": "the SPARC filter",
    "40109": "Deflate64",
    "4f71101": "zstd",
    "4f71102": "Brotli",
    "4f71104": "LZ4",
}


def what_is_lacking(complaint: str) -> str | None:
    """Say in words that libarchive has no password or lacks a coder, if that is its complaint."""
    if re.search(r"is encrypted, but|Crypto codec", complaint):
        return "the 7z is encrypted; decrypt it first"
    if complaint.endswith("Lzma library error: Invalid options"):
        return "the 7z uses a filter that this liblzma lacks, such as RISC-V; unpack it with 7z"
    if found := re.search(r"(?:codec ID:|Unsupported filter) ([0-9a-f]+)( for \w+)?$", complaint):
        coder = _CODERS.get(found[1], f"the coder {found[1]}")
        where = " for that compression" if found[2] else ""
        return f"the 7z uses {coder}, which this libarchive lacks{where}; unpack it with 7z"
    return None


def checked_header(path: Path) -> tuple[int, bytes]:
    """The header's offset and bytes. libarchive overlooks some damage to what points to it."""
    with path.open("rb") as file:
        start, file_size = file.read(_START), file.seek(0, io.SEEK_END)
        if len(start) < _START or struct.pack("<I", zlib.crc32(start[12:])) != start[8:12]:
            raise FormatError("the start of the 7z is damaged or truncated", 0)
        offset, size, crc = struct.unpack("<QQI", start[12:])
        if _START + offset + size > file_size:
            raise FormatError("truncated 7z: its header is missing", file_size)
        file.seek(_START + offset)
        if zlib.crc32(header := file.read(min(size, _MOST_HEADER_BYTES))) != crc:
            raise FormatError("bad CRC in the 7z header", _START + offset)
    return _START + offset, header


def amend(path: Path, members: list[Member]) -> None:
    """Give the members their names as stored, and verify links, which libarchive does not."""
    offset, stored = checked_header(path)
    with path.open("rb") as file:
        try:
            header = _Header(stored)
            if header.number() == _ENCODED:
                header = _Header(_decode(file, header.streams()))
                header.expect(_HEADER)
            for member, name in zip(members, header.names(), strict=True):
                member.name = name.encode()
        except (ValueError, IndexError, lzma.LZMAError) as error:
            raise FormatError(f"cannot read the 7z names: {error}", offset) from None
    for member in members:
        if member.link and header.crcs and zlib.crc32(member.link) not in header.crcs:
            raise FormatError(f"{member.name.decode()}: bad CRC", offset)


@dataclass
class _Streams:
    offset: int = 0
    packed_sizes: list[int] = field(default_factory=list)
    coders: list[tuple[bytes, bytes]] = field(default_factory=list)
    """The id and the properties of each."""
    sizes: list[int] = field(default_factory=list)
    has_crc: list[bool] = field(default_factory=list)
    """One for each folder, as 7z calls a chain of coders."""


class _Header(io.BytesIO):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.crcs: set[int] = set()
        """All that have been passed so far."""

    def number(self) -> int:
        first = self.read(1)[0]
        more = 8 - (first ^ 0xFF).bit_length()
        return int.from_bytes(self.read(more), "little") | (first & 0x7F >> more) << 8 * more

    def numbers(self, count: int) -> list[int]:
        return [self.number() for _ in range(count)]

    def comes(self, tag: int) -> bool:
        before = self.tell()
        if self.number() == tag:
            return True
        self.seek(before)
        return False

    def expect(self, tag: int) -> None:
        if not self.comes(tag):
            raise ValueError("the header has an unknown layout")

    def names(self) -> list[str]:
        if self.comes(_STREAMS):
            self.streams()
        self.expect(_FILES)
        self.number()
        while not self.comes(_NAMES):
            self.read(self.numbers(2)[1])
        return self.read(self.number())[1:].decode("utf-16-le").split("\0")[:-1]

    def streams(self) -> _Streams:
        found = _Streams()
        if self.comes(_PACK):
            found.offset, count = self.numbers(2)
            found.packed_sizes = self.numbers(count) if self.comes(_SIZES) else []
            self._crcs(count)
            self.expect(_END)
        if self.comes(_UNPACK):
            _, folders, _ = self.numbers(3)
            outputs = sum(self._folder(found) for _ in range(folders))
            found.sizes = self.numbers(1 + outputs)[1:]
            found.has_crc = self._crcs(folders)
            self.expect(_END)
        if self.comes(_SUBSTREAMS):
            folders = len(found.has_crc)
            counts = self.numbers(folders) if self.comes(_COUNTS) else [1] * folders
            if self.comes(_SIZES):
                self.numbers(sum(max(count - 1, 0) for count in counts))
            pairs = zip(counts, found.has_crc, strict=True)
            self._crcs(sum(count for count, known in pairs if count != 1 or not known))
            self.expect(_END)
        self.expect(_END)
        return found

    def _folder(self, found: _Streams) -> int:
        """Note its coders, and return how many outputs they have."""
        inputs = outputs = 0
        for _ in range(self.number()):
            flags = self.read(1)[0]
            coder = self.read(flags & 0x0F)
            taken, given = self.numbers(2) if flags & 0x10 else (1, 1)
            inputs, outputs = inputs + taken, outputs + given
            found.coders.append((coder, self.read(self.number()) if flags & 0x20 else b""))
        packed = inputs - (outputs - 1)
        self.numbers(2 * (outputs - 1) + (packed if packed > 1 else 0))
        return outputs

    def _crcs(self, count: int) -> list[bool]:
        if not self.comes(_CRCS):
            return [False] * count
        bits = b"\xff" * count if self.number() else self.read((count + 7) // 8)
        defined = [bool(bits[index // 8] & 0x80 >> index % 8) for index in range(count)]
        self.crcs.update(int.from_bytes(self.read(4), "little") for known in defined if known)
        return defined


def _decode(file: BinaryIO, streams: _Streams) -> bytes:
    ((coder, properties),), size = streams.coders, streams.sizes[0]
    file.seek(_START + streams.offset)
    packed = file.read(streams.packed_sizes[0])
    if coder == _COPY:
        return packed
    if coder not in (_LZMA, _LZMA2) or size > _MOST_HEADER_BYTES:
        raise ValueError("the header is too large, or compressed in an unusual way")
    settings = {"id": lzma.FILTER_LZMA2, "dict_size": max(size, 4096)}
    if coder == _LZMA:
        bits = properties[0]
        settings |= {"id": lzma.FILTER_LZMA1, "lc": bits % 9, "lp": bits // 9 % 5, "pb": bits // 45}
    return lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[settings]).decompress(packed, size)
