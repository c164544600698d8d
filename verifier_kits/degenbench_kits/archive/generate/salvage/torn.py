"""A self-extracting ZIP that was streamed, edited in place, and then cut within its directory."""

import stat
import struct
import time
import zlib
from dataclasses import replace

from degenbench.kit import Stream
from degenbench_kits.archive.generate.layers import Layer
from degenbench_kits.archive.generate.writers import Member, pack

_STUBS = (b'#!/bin/sh\nexec unzip "$0"\n', b"MZ\x90\0", b"\x7fELF\2\1\1\0")


def torn_zip(layer: Layer, last: Member) -> tuple[bytes, dict[str, bytes]]:
    """The bytes and the readings. `last` is a ZIP, whose end record tools take for this one's."""
    stream = layer.stream
    listed = [layer.keep(layer.file()) for _ in range(stream.between(5, 8))]
    unlisted = [layer.keep(layer.file()) for _ in range(stream.between(2, 4))]
    unlisted = [*stream.shuffled([*unlisted, *(m for group in layer.groups for m in group)]), last]
    # Each member as it was stored, and its entry in the directory unless it was removed.
    slots: list[tuple[Member, Member | None]] = [(member, member) for member in listed]
    if stream.chance(0.7):
        slots[0] = replace(listed[0], name=layer.path()), listed[0]
    # The last that is listed comes after these, and so shows that they were passed over.
    for removed in [layer.file(listed[1].name), layer.file(), layer.file()][: stream.between(2, 3)]:
        slots.insert(stream.between(2, len(slots) - 1), (removed, None))
    slots = [*((m, m) for m in layer.folders), *slots, *((m, m) for m in unlisted)]

    body, entries = bytearray(), []
    descriptor = stream.choice((b"PK\7\10", b""))
    for member, entry in slots:
        method = 8 if member.data and member is not last and stream.chance(0.5) else 0
        data = zlib.compress(member.data, wbits=-15) if method else member.data
        sums = struct.pack("<3I", zlib.crc32(member.data), len(data), len(member.data))
        if entry:
            fields, name_and_extra = _fields(entry, method, sums)
            place = struct.pack("<6xII", _mode(entry) << 16, len(body))
            entries.append(b"PK\1\2\x1e\3" + fields + place + name_and_extra)
        body += b"PK\3\4" + b"".join(_fields(member, method, bytes(12))) + data + descriptor + sums
    whole = len(entries) - len(unlisted)
    directory = b"".join(entries[:whole]) + entries[whole][: stream.between(5, 40)]
    readings = {
        "right": pack("pax", [entry for _, entry in slots if entry]),
        "inner_directory_trusted": last.data,
        "local_headers_trusted": pack("pax", [member for member, _ in slots]),
        "surviving_directory_only": pack("pax", [*layer.folders, *listed]),
    }
    return _stub(stream) + body + directory, readings


def _stub(stream: Stream) -> bytes:
    return stream.choice(_STUBS) + stream.token(stream.between(300, 3000)).encode() + b"\n"


def _mode(member: Member) -> int:
    return member.mode | (stat.S_IFDIR if member.kind == "folder" else stat.S_IFREG)


def _fields(member: Member, method: int, sums: bytes) -> tuple[bytes, bytes]:
    """What both kinds of header have. ASi's Unix field lets a mode outlast the directory."""
    name = (member.name + "/" * (member.kind == "folder")).encode()
    unix = struct.pack("<HIHH", _mode(member), 0, 1000, 1000)
    extra = struct.pack("<HHBI", 0x5455, 5, 1, member.mtime)
    extra += struct.pack("<HHI", 0x756E, 4 + len(unix), zlib.crc32(unix)) + unix
    year, month, day, hour, minute, second = time.gmtime(member.mtime)[:6]
    dos_time = (hour << 11 | minute << 5 | second // 2, year - 1980 << 9 | month << 5 | day)
    fields = struct.pack("<5H", 20, 0x808, method, *dos_time) + sums
    return fields + struct.pack("<2H", len(name), len(extra)), name + extra
