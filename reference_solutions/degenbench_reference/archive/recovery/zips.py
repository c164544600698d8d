"""Reading a ZIP from its local headers, and from whatever is left of its directory."""

import re
import stat
import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from degenbench import FormatError, UsageError
from degenbench_reference.archive.recovery.recovered import MOST_BYTES, Member, Recovered, as_tar

_LOCAL, _LISTED, _END, _DESCRIPTOR = b"PK\3\4", b"PK\1\2", b"PK\5\6", b"PK\7\10"
_BOUNDARY = re.compile(rb"PK(?:\x03\x04|\x01\x02|\x07\x08)|\Z")
# A local header with a version below 10.0, and a method below 256.
_FIRST = re.compile(rb"PK\x03\x04[\x00-\x63]....\x00", re.S)
_ENCRYPTED, _STREAMED, _UTF8 = 1, 8, 0x800
_TIMESTAMP, _ASI_UNIX, _ZIP64 = 0x5455, 0x756E, 1


class _Header(NamedTuple):
    member: Member
    flags: int
    method: int
    crc: int
    size: int
    end: int


def has_zip(data: bytes) -> bool:
    """Whether a member of a ZIP starts anywhere."""
    return bool(_FIRST.search(data))


def salvage_zip(data: bytes, encoding: str | None = None) -> Recovered:
    """Every member whose CRC holds, but for those that the directory shows to be removed."""
    if not (first := _FIRST.search(data)):
        raise FormatError("no member of a ZIP is in this file", 0)
    stored, left_out, end = _walk(data, first.start(), encoding)
    listed, is_whole = _directory(data, end, encoding)
    notes = [] if is_whole else ["the directory is damaged, so later members may be missing"]
    members = [member for member in _as_listed(stored, listed, is_whole, notes) if member]
    if unknown := sum(not member.mode for member in members):
        notes.append(f"members without a recorded mode, given 644 or 755: {unknown:,}")
    if not members:
        raise FormatError("no member of this ZIP can be read whole", first.start())
    return Recovered(as_tar(map(_with_mode, members)), tuple(left_out), tuple(notes))


def _with_mode(member: Member) -> Member:
    if member.path.endswith("/"):
        return replace(member, mode=stat.S_IFDIR | (member.mode & 0o777 or 0o755))
    return replace(member, mode=member.mode or 0o644)


def _walk(
    data: bytes, at: int, encoding: str | None
) -> tuple[dict[int, Member | None], list[tuple[str, str]], int]:
    """The members by offset (None if damaged), those left out, and where the last one ends.

    It never searches for the next header, which might be one of a ZIP that is stored in this one.
    """
    stored: dict[int, Member | None] = {}
    left_out, room = [], MOST_BYTES
    while data.startswith(_LOCAL, at) and (header := _header(data, at + 4, 26, encoding)):
        if (extent := _extent(data, header)) is None:
            left_out.append((header.member.path, "its end is lost, and so is all that follows"))
            return stored, left_out, len(data)
        crc, size, following = extent
        plain = _unpacked(header, data[header.end : header.end + size], room)
        if plain is None or zlib.crc32(plain) != crc:
            stored[at] = None
            left_out.append((header.member.path, "damaged, encrypted, or not stored or Deflate"))
        else:
            stored[at], room = replace(header.member, data=plain), room - len(plain)
        at = following
    if len(data) - at >= 4 and not data.startswith((_LISTED, _END), at):
        left_out.append((f"all from byte {at:,}", "no whole header is there"))
    return stored, left_out, at


def _header(data: bytes, at: int, length: int, encoding: str | None) -> _Header | None:
    """The fields that both kinds of header share, or None if it is cut."""
    if at + length > len(data):
        return None
    fields = struct.unpack_from("<2x4H3I2H", data, at)
    flags, method, clock, date, crc, size, _, name_size, extra_size = fields
    name_end = at + length + name_size
    if name_end + extra_size > len(data):
        return None
    extras = dict(_extras(data[name_end : name_end + extra_size]))
    if _ZIP64 in extras:
        raise UsageError("a ZIP with ZIP64 fields cannot be salvaged")
    if len(stamp := extras.get(_TIMESTAMP, b"")) >= 5 and stamp[0] & 1:
        mtime = int.from_bytes(stamp[1:5], "little")
    else:
        day = 1980 + (date >> 9), date >> 5 & 15, date & 31
        mtime = int(time.mktime((*day, clock >> 11, clock >> 5 & 63, clock % 32 * 2, 0, 0, -1)))
    mode = int.from_bytes(extras.get(_ASI_UNIX, b"")[4:6], "little")
    name = _decoded(data[at + length : name_end], "utf-8" if flags & _UTF8 else encoding)
    return _Header(Member(name, mode, mtime), flags, method, crc, size, name_end + extra_size)


def _decoded(name: bytes, encoding: str | None) -> str:
    with suppress(UnicodeDecodeError):
        return name.decode(encoding or "utf-8")
    if encoding:
        raise UsageError(f"the name {name!r} is not in {encoding}")
    return name.decode("cp437")


def _extras(block: bytes) -> Iterator[tuple[int, bytes]]:
    while len(block) >= 4:
        tag, size = struct.unpack_from("<HH", block)
        yield tag, block[4 : 4 + size]
        block = block[4 + size :]


def _extent(data: bytes, header: _Header) -> tuple[int, int, int] | None:
    """The CRC, the stored size and the next offset. A descriptor is known by its own distance."""
    if not header.flags & _STREAMED:
        end = header.end + header.size
        return (header.crc, header.size, end) if end <= len(data) else None
    for found in _BOUNDARY.finditer(data, header.end):
        is_signed = found[0] == _DESCRIPTOR
        end, sums = (found.start(), found.end()) if is_signed else (found.start() - 12,) * 2
        if end >= header.end and sums + 12 <= len(data):
            crc, size = struct.unpack_from("<II", data, sums)
            if size == end - header.end:
                return crc, size, sums + 12
    return None


def _unpacked(header: _Header, packed: bytes, room: int) -> bytes | None:
    if header.flags & _ENCRYPTED or header.method not in (0, 8):
        return None
    try:
        plain = zlib.decompressobj(-15).decompress(packed, room + 1) if header.method else packed
    except zlib.error:
        return None
    if len(plain) > room:
        raise UsageError(f"salvage is limited to {MOST_BYTES >> 20} MiB of unpacked data")
    return plain


def _directory(data: bytes, at: int, encoding: str | None) -> tuple[dict[int, Member], bool]:
    """The surviving entries by the offset that they state, and whether those are all."""
    listed = {}
    while data.startswith(_LISTED, at) and (header := _header(data, at + 6, 40, encoding)):
        comment, attributes, offset = struct.unpack_from("<H4xII", data, at + 32)
        is_unix = data[at + 5] == 3
        listed[offset] = replace(header.member, mode=attributes >> 16 if is_unix else 0)
        at = header.end + comment
    return listed, data.startswith((_END, b"PK\6\6"), at)


def _as_listed(
    stored: dict[int, Member | None], listed: dict[int, Member], is_whole: bool, notes: list[str]
) -> Iterator[Member | None]:
    """The directory has the last word on names and modes. A stub may have moved all offsets."""
    shifts = (start - min(listed) for start in stored) if listed else iter(())
    shift = next((s for s in shifts if all(offset + s in stored for offset in listed)), None)
    if shift is None:
        if listed:
            notes.append("the directory does not fit the members, and was not used")
        yield from stored.values()
        return
    # Only a directory in the order of storage shows, by a part of it, what it passes over.
    passed = max(listed) if list(listed) == sorted(listed) else -1
    for start, member in stored.items():
        if member and (entry := listed.get(start - shift)):
            yield replace(member, path=entry.path, mode=entry.mode or member.mode)
        elif member and (is_whole or start - shift < passed):
            notes.append(f"passed over a stored {member.path}, as the directory does")
        else:
            yield member
