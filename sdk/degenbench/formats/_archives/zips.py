"""A ZIP's members: their names as stored, their metadata, and their verified data."""

import stat
import struct
import time
import zlib
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from degenbench._base.errors import FormatError
from degenbench.formats._archives import zip_data
from degenbench.formats._archives.intake import Intake, Kind, Member, is_utf8, verified
from degenbench.formats._archives.zip_directory import Record, extra_fields, locate, records

_LOCAL = struct.Struct("<4s2xH18xHH")
_LOCAL_MARK = b"PK\3\4"
_ENCRYPTED, _UTF8, _ENCRYPTED_DIRECTORY = 0x1, 0x800, 0x2000
_UNICODE_PATH, _TIMESTAMP, _OLD_UNIX = 0x7075, 0x5455, 0x5855
_NTFS, _NTFS_TIMES, _SECONDS_FROM_1601 = 0x000A, 0x0001, 11_644_473_600
_WINDOWS_HOSTS = (0, 6, 10, 11, 14)
_LONGEST_TARGET = 4096
_DOCUMENT_MARKS = {b"[Content_Types].xml", b"META-INF/MANIFEST.MF", b"mimetype"}


def members(path: Path, intake: Intake) -> list[Member]:
    """In the order of their data."""
    file_size, found = path.stat().st_size, []
    with path.open("rb", buffering=1 << 16) as file:
        listed = _sound_records(file)
        intake.admit(len(listed), sum(record.size for record in listed))
        # A writer that flags one legacy name as UTF-8 has flagged all of them.
        flag_holds = all(is_utf8(record.name) for record in listed if record.flags & _UTF8)
        local_times: dict[int, int] = {}
        for record in listed:
            member = _member(record, flag_holds)
            extra = _local_extra(file, record)
            member.mtime = _mtime(record, extra, local_times)
            if member.kind == "file":
                member.data = intake.take(_contents(file, record, intake, file_size))
            elif member.kind == "symlink":
                member.link = b"".join(_contents(file, record, intake, file_size))
            intake.progress(record.offset, file_size)
            found.append(member)
    intake.progress(file_size, file_size)
    return found


def ends_as_zip(path: Path) -> bool:
    """Whether a ZIP follows something else, such as the program that extracts it."""
    with path.open("rb") as file:
        return locate(file) is not None


def is_document(path: Path) -> bool:
    """Whether a ZIP is an office document, a book or a JAR, which people think of as one file."""
    try:
        with path.open("rb") as file:
            return any(record.name in _DOCUMENT_MARKS for record in records(file))
    except FormatError:
        return False


def _sound_records(file: BinaryIO) -> list[Record]:
    mark, flags, _, _ = _LOCAL.unpack(file.read(_LOCAL.size).ljust(_LOCAL.size))
    if mark == _LOCAL_MARK and flags & _ENCRYPTED and flags & _ENCRYPTED_DIRECTORY:
        raise FormatError("the ZIP is encrypted, with its names; decrypt it first", 0)
    listed = records(file)
    if mark == _LOCAL_MARK and (not listed or listed[0].offset):
        raise FormatError("the ZIP's directory omits its first members; are two ZIPs joined?", 0)
    for record, following in pairwise(listed):
        if record.offset + record.packed_size >= following.offset:
            raise FormatError("members of the ZIP overlap", following.offset)
    for record in listed:
        if record.flags & _ENCRYPTED:
            raise FormatError(f"{_shown(record)} is encrypted; decrypt it first", record.offset)
    return listed


def _member(record: Record, flag_holds: bool) -> Member:
    from_windows = record.host in _WINDOWS_HOSTS
    mode = 0 if from_windows else record.attributes >> 16
    kind: Kind = "folder" if record.name.endswith(b"/") or stat.S_ISDIR(mode) else "file"
    if from_windows and record.attributes & stat.FILE_ATTRIBUTE_DIRECTORY and not record.size:
        kind = "folder"
    if stat.S_ISLNK(mode):
        if record.size > _LONGEST_TARGET:
            raise FormatError(f"{_shown(record)} is too long for a link", record.offset)
        kind = "symlink"
    unicode_name = _unicode_path(record)
    member = Member(unicode_name or record.name, kind, mode or None, None)
    member.is_utf8 = bool(unicode_name or (flag_holds and record.flags & _UTF8))
    member.from_windows = from_windows
    return member


def _unicode_path(record: Record) -> bytes | None:
    """Info-ZIP's second name, unless a tool has since renamed the member and left it stale."""
    field = record.extra.get(_UNICODE_PATH)
    if field and field[:5] == struct.pack("<BI", 1, zlib.crc32(record.name)):
        return field[5:] if is_utf8(field[5:]) else None
    return None


def _local_extra(file: BinaryIO, record: Record) -> dict[int, bytes]:
    """Leaves `file` at the member's data."""
    file.seek(record.offset)
    mark, _, name_size, extra_size = _LOCAL.unpack(file.read(_LOCAL.size).ljust(_LOCAL.size))
    if mark != _LOCAL_MARK:
        raise FormatError(f"{_shown(record)} is listed, but is not there", record.offset)
    return extra_fields(file.read(name_size + extra_size)[name_size:])


def _mtime(record: Record, local_extra: dict[int, bytes], local_times: dict[int, int]) -> int:
    for extra in filter(None, (local_extra, record.extra)):
        if len(field := extra.get(_TIMESTAMP, b"")) >= 5 and field[0] & 1:
            return int.from_bytes(field[1:5], "little")
        if len(field := extra.get(_OLD_UNIX, b"")) >= 8:
            return int.from_bytes(field[4:8], "little")
    for extra in (local_extra, record.extra):
        times = _NTFS in extra and extra_fields(extra[_NTFS][4:]).get(_NTFS_TIMES)
        if times and len(times) >= 8 and (ticks := int.from_bytes(times[:8], "little")):
            return ticks // 10**7 - _SECONDS_FROM_1601
    if (dos := record.dos_time) not in local_times:
        day = 1980 + (dos >> 25), dos >> 21 & 15, dos >> 16 & 31
        clock = dos >> 11 & 31, dos >> 5 & 63, (dos & 31) * 2
        local_times[dos] = int(time.mktime((*day, *clock, 0, 0, -1)))
    return local_times[dos]


def _contents(file: BinaryIO, record: Record, intake: Intake, file_size: int) -> Iterable[bytes]:
    start = file.tell()
    if (data := zip_data.at_once(file, record)) is not None:
        return [data]
    file.seek(start)
    return verified(
        zip_data.chunks(file, record),
        _shown(record),
        record.size,
        (zlib.crc32, record.crc),
        intake.tracker(file.tell, file_size),
    )


def _shown(record: Record) -> str:
    return record.name.decode(errors="backslashreplace")
