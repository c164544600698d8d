"""Unpack TARs, ZIPs and cpios within each other, in memory: `python3 program.py ARCHIVE FOLDER`.

It is delivered as a task's extractor, and so uses only the standard library.
"""

import bz2
import calendar
import gzip
import io
import lzma
import math
import os
import re
import stat
import struct
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

_BLOCK = 512
_TAR_KINDS = {b"2": stat.S_IFLNK, b"5": stat.S_IFDIR, b"D": stat.S_IFDIR}
_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b\x08": gzip.decompress,
    b"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.decompress,
    b"\xfd7zXZ\0": lzma.decompress,
}
_CPIO = re.compile(rb"070707[0-7]{70}|07070[12][0-9A-Fa-f]{104}")
_SECONDS_FROM_1601 = 11_644_473_600


class Member(NamedTuple):
    """`mode` has its type bits, and `data` is also a symbolic link's target."""

    name: bytes
    mode: int
    mtime: int
    data: bytes
    same_as: bytes | None = None


def _text(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _number(field: bytes) -> int:
    """Octal, or GNU's base 256."""
    if field[0] == 0xFF:
        return int.from_bytes(field, "big", signed=True)
    if field[0] == 0x80:
        return int.from_bytes(field[1:], "big")
    return int(_text(field).strip() or b"0", 8)


def _is_tar(data: bytes) -> bool:
    """By the checksum, since the oldest format has no signature."""
    stated = re.fullmatch(rb" *([0-7]+)[ \0]*", data[148:156])
    return bool(stated and int(stated[1], 8) == sum(data[:148] + b" " * 8 + data[156:_BLOCK]))


def _pax_records(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    while data:
        size = int(data.partition(b" ")[0])
        key, _, value = data[: size - 1].partition(b" ")[2].partition(b"=")
        yield key, value
        data = data[max(size, 1) :]


def _with_holes(stored: bytes, regions: list[int], size: int) -> bytes:
    data, read = bytearray(size), io.BytesIO(stored).read
    for offset, length in zip(regions[::2], regions[1::2], strict=True):
        data[offset : offset + length] = read(length)
    return bytes(data)


def _gnu_map(head: bytes, read: Callable[[int], bytes]) -> list[int]:
    """Four regions fit in the header, and 21 in each block that extends it."""
    fields, goes_on = head[386:482], head[482]
    while goes_on:
        block = read(_BLOCK)
        fields, goes_on = fields + block[:504], block[504]
    return [_number(fields[at : at + 12]) for at in range(0, len(fields), 12) if fields[at]]


def _pax_sparse(stored: bytes, size: int) -> bytes:
    """Version 1.0, whose map precedes the data in blocks of its own."""
    *numbers, rest = stored.split(b"\n", 1 + 2 * int(stored.partition(b"\n")[0]))
    start = len(stored) - len(rest)
    return _with_holes(stored[start + -start % _BLOCK :], list(map(int, numbers[1:])), size)


def _tar(archive: bytes) -> Iterator[Member]:
    read = io.BytesIO(archive).read
    shared: dict[bytes, bytes] = {}
    own: dict[bytes, bytes] = {}
    while head := read(_BLOCK):
        if not any(head):
            shared = {}
            continue
        if not _is_tar(head):
            raise ValueError("a TAR header is damaged")
        flag, values = head[156:157], {k: v for k, v in (shared | own).items() if v}
        regions = _gnu_map(head, read) if flag == b"S" else None
        size = _number(head[124:136])
        size = size if flag in b"xgLK" else int(values.get(b"size", size))
        data = read(size + -size % _BLOCK)[:size]
        if flag in b"xg":
            (own if flag == b"x" else shared).update(_pax_records(data))
            continue
        if flag in b"LK":
            own[b"path" if flag == b"L" else b"linkpath"] = _text(data)
            continue
        own, name = {}, _text(head[:100])
        # Only POSIX has a prefix there. GNU keeps times and the sparse map in its place.
        if head[257:263] == b"ustar\0" and head[345]:
            name = _text(head[345:500]) + b"/" + name
        name = values.get(b"GNU.sparse.name") or values.get(b"path", name)
        link = values.get(b"linkpath", _text(head[157:257]))
        mtime = _number(head[136:148])
        if b"mtime" in values:
            mtime = math.floor(Decimal(values[b"mtime"].decode()))
        if regions is not None:
            data = _with_holes(data, regions, _number(head[483:495]))
        elif values.get(b"GNU.sparse.major") == b"1":
            data = _pax_sparse(data, int(values[b"GNU.sparse.realsize"]))
        elif b"GNU.sparse.size" in values:
            raise ValueError("sparse files of versions 0.0 and 0.1 are not supported")
        kind = stat.S_IFDIR if name.endswith(b"/") else _TAR_KINDS.get(flag, stat.S_IFREG)
        if flag not in b"346V":
            mode, same_as = kind | _number(head[100:108]) & 0o777, link if flag == b"1" else None
            yield Member(name, mode, mtime, link if flag == b"2" else data, same_as)


def _fields(extra: bytes) -> dict[int, bytes]:
    fields = {}
    while len(extra) >= 4:
        tag, size = struct.unpack_from("<HH", extra)
        fields[tag], extra = extra[4 : 4 + size], extra[4 + size :]
    return fields


def _zip(data: bytes) -> Iterator[Member]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for info in archive.infolist():
            fields, name = _fields(info.extra), info.orig_filename.encode()
            stored = name if info.flag_bits & 0x800 else info.orig_filename.encode("cp437")
            if fields.get(0x7075, b"")[:5] == struct.pack("<BI", 1, zlib.crc32(stored)):
                name = fields[0x7075][5:]
            mtime = calendar.timegm(info.date_time)
            if len(stamp := fields.get(0x5455, b"")) >= 5 and stamp[0] & 1:
                mtime = int.from_bytes(stamp[1:5], "little", signed=True)
            elif times := _fields(fields.get(0x000A, b"")[4:]).get(1):
                mtime = int.from_bytes(times[:8], "little") // 10**7 - _SECONDS_FROM_1601
            mode = info.external_attr >> 16 if info.create_system == 3 else 0
            kind = stat.S_IFDIR if name.endswith(b"/") else stat.S_IFMT(mode) or stat.S_IFREG
            yield Member(name, kind | (mode or 0o755), mtime, archive.read(info))


def _cpio(data: bytes) -> Iterator[Member]:
    names_of: dict[object, list[Member]] = {}
    at = 0
    while header := _CPIO.match(data, at):
        if data.startswith(b"070707", at):
            fields = struct.unpack("6x" + "6s" * 7 + "11s6s11s", header[0])
            minor, inode, mode, _, _, links, _, mtime, name_size, size = (int(f, 8) for f in fields)
            major, unit = 0, 1
        else:
            values, unit = struct.unpack(">13I", bytes.fromhex(header[0][6:].decode())), 4
            inode, mode, _, _, links, mtime, size, major, minor, _, _, name_size, _ = values
        start = header.end() + name_size
        name, start = data[header.end() : start - 1], start + -start % unit
        if name == b"TRAILER!!!":
            break
        identity = (major, minor, inode) if links > 1 and stat.S_ISREG(mode) else at
        names_of.setdefault(identity, []).append(Member(name, mode, mtime, data[start:][:size]))
        at = start + size + -size % unit
    else:
        raise ValueError("a cpio header is damaged")
    for names in names_of.values():
        yield (full := max(names, key=lambda member: len(member.data)))
        yield from (other._replace(same_as=full.name) for other in names if other is not full)


def members_of(data: bytes) -> list[Member] | None:
    """Those of an archive under any layers of compression, or None for other data."""
    if _is_tar(data):
        return list(_tar(data))
    for mark, decompress in _DECOMPRESSORS.items():
        if re.match(mark, data):
            return members_of(decompress(data))
    if data.startswith(b"PK\3\4"):
        return list(_zip(data))
    return list(_cpio(data)) if _CPIO.match(data) else None


def _place(root: bytes, name: bytes) -> bytes | None:
    """Where a name leads, unless that is outside."""
    steps = [step for step in name.split(b"/") if step not in (b"", b".")]
    if not steps or b".." in steps:
        return None
    folder = os.path.realpath(os.path.join(root, *steps[:-1]))
    return os.path.join(folder, steps[-1]) if _is_within(root, folder) else None


def _is_within(root: bytes, path: bytes) -> bool:
    return (os.path.realpath(path) + b"/").startswith(root + b"/")


def unpack(members: list[Member], root: bytes) -> None:
    """Write the members in order. Where a link leads is clear only once all of them are there."""
    os.makedirs(root, exist_ok=True)
    written: dict[bytes, Member] = {}
    for member in members:
        first = _place(root, member.same_as) if member.same_as else None
        path = _place(root, member.name)
        if path is None or path == first or (member.same_as and first not in written):
            continue
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if os.path.islink(path) or os.path.isfile(path):
            os.unlink(path)
        written[path] = written[first] if first else member
        if first:
            os.link(first, path, follow_symlinks=False)
        elif stat.S_ISDIR(member.mode):
            os.makedirs(path, exist_ok=True)
        elif stat.S_ISLNK(member.mode):
            os.symlink(member.data, path)
        else:
            with open(path, "wb") as file:
                file.write(member.data)
    outside = {path for path in written if not _is_within(root, path)}
    # The deepest first, since a folder's mode may lock it.
    for path, member in sorted(written.items(), reverse=True):
        if path in outside:
            os.unlink(path)
        elif stat.S_ISREG(member.mode) and (inner := members_of(member.data)):
            os.unlink(path)
            unpack(inner, path)
        elif not stat.S_ISLNK(member.mode):
            os.utime(path, (member.mtime, member.mtime))
            os.chmod(path, member.mode & 0o777)


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as delivery:
        found = members_of(delivery.read())
    if found is None:
        sys.exit(f"{sys.argv[1]} is no TAR, ZIP or cpio")
    unpack(found, os.path.realpath(os.fsencode(sys.argv[2])))
