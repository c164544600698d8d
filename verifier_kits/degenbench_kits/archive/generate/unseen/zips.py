"""ZIPs with the features of PKWARE's APPNOTE that common programs use."""

import stat
import struct
import time
import zlib
from collections.abc import Sequence
from dataclasses import replace

from degenbench_kits.archive.generate import names
from degenbench_kits.archive.generate.layers import Layer
from degenbench_kits.archive.generate.unseen.case import Case
from degenbench_kits.archive.generate.writers import Member

_SEE_ZIP64 = 0xFFFFFFFF
_SECONDS_FROM_1601 = 11_644_473_600
_ZONE = 3 * 3600

Stored = tuple[Member, bytes, bytes]
"""A file with the time of its DOS fields, the bytes of its name, and its extra fields."""


def _field(tag: int, data: bytes) -> bytes:
    return struct.pack("<HH", tag, len(data)) + data


def _stamped(file: Member, name: bytes, extra: bytes = b"") -> Stored:
    stamp = _field(0x5455, struct.pack("<Bi", 1, file.mtime))
    return replace(file, mtime=file.mtime + _ZONE), name, extra + stamp


def _zip(files: Sequence[Stored], *, on_unix: bool = True, is_streamed: bool = False) -> bytes:
    body, directory = b"", b""
    for file, name, extra in files:
        packed, crc = zlib.compress(file.data, wbits=-15), zlib.crc32(file.data)
        year, month, day, hour, minute, second = time.gmtime(file.mtime)[:6]
        when = hour << 11 | minute << 5 | second // 2, year - 1980 << 9 | month << 5 | day
        is_utf8 = not name.isascii() and name == file.name.encode()
        flags = 8 * is_streamed | 0x800 * is_utf8
        start = struct.pack("<5H", 45 if is_streamed else 20, flags, 8, *when)
        local = central = struct.pack("<3I", crc, len(packed), len(file.data))
        local_extra, descriptor = extra, b""
        if is_streamed:
            local = struct.pack("<3I", 0, _SEE_ZIP64, _SEE_ZIP64)
            local_extra = _field(1, bytes(16)) + extra
            descriptor = b"PK\7\x08" + struct.pack("<IQQ", crc, len(packed), len(file.data))
            central = struct.pack("<3I", crc, len(packed), _SEE_ZIP64)
            extra = _field(1, struct.pack("<Q", len(file.data))) + extra
        attributes = (stat.S_IFREG | file.mode) << 16 if on_unix else stat.FILE_ATTRIBUTE_ARCHIVE
        directory += b"PK\1\2" + bytes([45, 3 * on_unix]) + start + central
        directory += struct.pack("<HH6xII", len(name), len(extra), attributes, len(body))
        directory += name + extra
        body += b"PK\3\4" + start + local + struct.pack("<HH", len(name), len(local_extra))
        body += name + local_extra + packed + descriptor
    end = struct.pack("<4xHHII2x", len(files), len(files), len(directory), len(body))
    return body + directory + b"PK\5\6" + end


def unicode_paths(layer: Layer) -> Case:
    """Field 0x7075 has one true name. In a member that was renamed since, its CRC fails."""
    named, former = (layer.path(word) for word in layer.stream.sample(names.LEGACY["cp866"], 2))
    true, renamed = layer.file(named), layer.file(layer.path(layer.stream.choice(names.PLAIN)))

    def unicode_path(name: str) -> bytes:
        crc = zlib.crc32(name.encode("cp866"))
        return _field(0x7075, struct.pack("<BI", 1, crc) + name.encode())

    files = [
        _stamped(true, named.encode("cp866"), unicode_path(named)),
        _stamped(renamed, renamed.name.encode(), unicode_path(former)),
    ]
    return Case(_zip(files), [true, renamed], [true, replace(renamed, name=former)])


def ntfs_times(layer: Layer) -> Case:
    """From Windows: UTC is in field 0x000a if anywhere, and a name without a mark is in CP437."""
    exact = layer.file(layer.path(layer.stream.choice(names.LEGACY["cp437"])))
    plain = layer.file(layer.path(layer.stream.choice(names.PLAIN)))
    plain = replace(plain, mtime=plain.mtime // 2 * 2)
    ticks = (exact.mtime + _SECONDS_FROM_1601) * 10**7 + layer.stream.between(0, 9_000_000)
    times = _field(1, struct.pack("<3Q", ticks, ticks + 10**12, ticks - 10**12))
    local = replace(exact, mtime=exact.mtime + _ZONE)
    files = [
        (local, exact.name.encode("cp437"), _field(0x000A, bytes(4) + times)),
        (plain, plain.name.encode(), b""),
    ]
    return Case(_zip(files, on_unix=False), [exact, plain], [local, plain], has_modes=False)


def streamed(layer: Layer) -> Case:
    """Written to a pipe: sizes follow the data, and ZIP64 widens only one of them."""
    files = [layer.file() for _ in range(2)]
    data = _zip([_stamped(file, file.name.encode()) for file in files], is_streamed=True)
    return Case(data, files, [replace(file, data=b"") for file in files])
