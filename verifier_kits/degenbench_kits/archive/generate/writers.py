"""Writing archives exactly as planned. Libraries would mend the names and members that we want."""

import bz2
import gzip
import io
import lzma
import stat
import struct
import tarfile
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from degenbench_kits.archive.variant import Compression, Form

Kind = Literal["file", "folder", "symlink", "hardlink"]

_TYPE_BITS = {
    "file": stat.S_IFREG,
    "hardlink": stat.S_IFREG,
    "folder": stat.S_IFDIR,
    "symlink": stat.S_IFLNK,
}
_TAR_TYPES = {"file": b"0", "hardlink": b"1", "symlink": b"2", "folder": b"5"}
_ZSTD_BLOCK = 1 << 17
_DICTIONARY = 1 << 16
_SENDERS_ZONE = 2 * 3600


@dataclass(frozen=True)
class Member:
    """One record to write. `link` is a symbolic link's text, or a hard link's first name."""

    name: str
    kind: Kind = "file"
    mode: int = 0o644
    mtime: int = 1_000_000_000
    data: bytes = b""
    link: str = ""
    is_flagged: bool = False
    """In a ZIP of legacy names, this one is UTF-8 and says so."""


def pack(form: Form, members: Sequence[Member], encoding: str = "utf-8") -> bytes:
    """An archive of the members, in their order."""
    if form == "7z":
        return _seven_zip(members)
    if form == "zip":
        return _zip(members, encoding)
    if form == "cpio":
        return _cpio(members, encoding)
    return _tar(members, encoding, is_pax=form == "pax")


def compress(compression: Compression, data: bytes) -> bytes:
    """One layer of compression, free of clocks."""
    if compression == "gzip":
        return gzipped(data, level=6)
    if compression == "bzip2":
        return bz2.compress(data, 1)
    return lzma.compress(data, preset=0) if compression == "xz" else _zstd(data)


def gzipped(data: bytes, level: int) -> bytes:
    """At level 0, the same bytes with any zlib."""
    buffer = io.BytesIO()
    with gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=level, mtime=0) as file:
        file.write(data)
    return buffer.getvalue()


def _zstd(data: bytes) -> bytes:
    """A frame of raw blocks (RFC 8878), which needs no encoder."""
    frame = bytearray(b"\x28\xb5\x2f\xfd\x80\x38" + struct.pack("<I", len(data)))
    for start in range(0, len(data) or 1, _ZSTD_BLOCK):
        block = data[start : start + _ZSTD_BLOCK]
        is_last = start + _ZSTD_BLOCK >= len(data)
        frame += (len(block) << 3 | is_last).to_bytes(3, "little") + block
    return bytes(frame)


def _tar(members: Sequence[Member], encoding: str, *, is_pax: bool) -> bytes:
    blocks = bytearray()
    for member in members:
        info = tarfile.TarInfo(member.name)
        info.type, info.linkname, info.size = _TAR_TYPES[member.kind], member.link, len(member.data)
        info.mode, info.mtime = member.mode, member.mtime
        blocks += info.tobuf(
            tarfile.PAX_FORMAT if is_pax else tarfile.GNU_FORMAT, encoding, "strict"
        )
        blocks += padded(member.data, 512)
    return bytes(blocks + bytes(1024))


def _cpio(members: Sequence[Member], encoding: str) -> bytes:
    """The `newc` flavour, in which only the last name of a file has its data."""
    last_names = {member.link: member for member in members if member.kind == "hardlink"}
    further_names = Counter(member.link for member in members if member.kind == "hardlink")
    firsts: dict[str, tuple[int, bytes]] = {}
    records = bytearray()
    for number, member in enumerate([*members, Member("TRAILER!!!", mode=0, mtime=0)], start=1):
        first = member.link if member.kind == "hardlink" else member.name
        if member.kind != "hardlink":
            firsts[first] = number, member.data or member.link.encode(encoding)
        inode, data = firsts[first]
        data = data if last_names.get(first, member) is member else b""
        name = member.name.encode(encoding) + b"\0"
        fields = [inode, _TYPE_BITS[member.kind] | member.mode, 0, 0, 1 + further_names[first]]
        fields += [member.mtime, len(data), 0, 0, 0, 0, len(name), 0]
        header = b"070701" + b"".join(b"%08X" % field for field in fields)
        records += padded(header + name, 4) + padded(data, 4)
    return padded(bytes(records), 512)


def _zip(members: Sequence[Member], encoding: str) -> bytes:
    body, directory = bytearray(), bytearray()
    for member in members:
        is_utf8 = encoding == "utf-8" or member.is_flagged
        name = (member.name + "/" * (member.kind == "folder")).encode(
            "utf-8" if is_utf8 else encoding
        )
        data = member.data or member.link.encode(encoding)
        method = 8 if member.data else 0
        packed = zlib.compress(data, wbits=-15) if method else data
        # The DOS time has no zone, so the time that counts is in an extended timestamp.
        extra = struct.pack("<HHBI", 0x5455, 5, 1, member.mtime)
        year, month, day, hour, minute, second = time.gmtime(member.mtime + _SENDERS_ZONE)[:6]
        dos_time = (hour << 11 | minute << 5 | second // 2, year - 1980 << 9 | month << 5 | day)
        flags = 0x800 if is_utf8 and not name.isascii() else 0
        shared = struct.pack("<5H", 20, flags, method, *dos_time)
        shared += struct.pack("<3I", zlib.crc32(data), len(packed), len(data))
        shared += struct.pack("<2H", len(name), len(extra))
        attributes = (_TYPE_BITS[member.kind] | member.mode) << 16
        directory += b"PK\1\2\x1e\3" + shared + struct.pack("<6xII", attributes, len(body))
        directory += name + extra
        body += b"PK\3\4" + shared + name + extra + packed
    count = len(members)
    end = b"PK\5\6" + struct.pack("<4xHHII2x", count, count, len(directory), len(body))
    return bytes(body + directory + end)


def _seven_zip(members: Sequence[Member]) -> bytes:
    """Files and folders, in one solid LZMA2 stream under a plain header."""
    contents = [member.data for member in members if member.data]
    solid = b"".join(contents)
    settings = {"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": _DICTIONARY}
    packed = lzma.compress(solid, lzma.FORMAT_RAW, filters=[settings])
    streams = b"\x06\0\x01\x09" + _number(len(packed)) + b"\0"
    streams += b"\x07\x0b\x01\0\x01\x21\x21\x01\x08\x0c" + _number(len(solid)) + b"\0"
    streams += b"\x08\x0d" + _number(len(contents))
    streams += b"\x09" + b"".join(_number(len(data)) for data in contents[:-1])
    streams += b"\x0a\x01" + b"".join(struct.pack("<I", zlib.crc32(data)) for data in contents)
    times = ((m.mtime + 11_644_473_600) * 10**7 for m in members)
    modes = ((_TYPE_BITS[m.kind] | m.mode) << 16 | 0x10 * (m.kind == "folder") for m in members)
    properties = {
        0x0E: _bits([not member.data for member in members]),
        0x0F: _bits([member.kind == "file" for member in members if not member.data]),
        0x11: b"\0" + "".join(f"{member.name}\0" for member in members).encode("utf-16-le"),
        0x14: b"\x01\0" + b"".join(struct.pack("<Q", ticks) for ticks in times),
        0x15: b"\x01\0" + b"".join(struct.pack("<I", mode | 0x8000) for mode in modes),
    }
    header = b"\x01\x04" + streams + b"\0\0\x05" + _number(len(members))
    for tag, value in properties.items():
        header += bytes([tag]) + _number(len(value)) + value if value else b""
    header += b"\0\0"
    start = struct.pack("<QQI", len(packed), len(header), zlib.crc32(header))
    return (
        b"7z\xbc\xaf\x27\x1c\0\4" + struct.pack("<I", zlib.crc32(start)) + start + packed + header
    )


def _number(value: int) -> bytes:
    """7z's integers: each leading one of the first byte stands for one more byte."""
    more = next(count for count in range(8) if value < 1 << 7 * (count + 1))
    high, low = divmod(value, 1 << 8 * more)
    return bytes([0xFF00 >> more & 0xFF | high]) + low.to_bytes(more, "little")


def _bits(flags: list[bool]) -> bytes:
    rows = (flags[start : start + 8] for start in range(0, len(flags), 8))
    return bytes(sum(flag << 7 - index for index, flag in enumerate(row)) for row in rows)


def padded(data: bytes, unit: int) -> bytes:
    """The data, with zeros up to a multiple of `unit`."""
    return data + bytes(-len(data) % unit)
