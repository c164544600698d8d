"""A ZIP's central directory. libarchive would alter its names, so `zipfile` reads them."""

import lzma
import stat
import struct
import zipfile
import zlib
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from degenbench._errors import FormatError
from degenbench.formats._archives.intake import Intake, Kind, Member, is_utf8

_ENCRYPTED, _UTF8 = 0x1, 0x800
_UNICODE_PATH = 0x7075
_WINDOWS_HOSTS = (0, 6, 10, 11, 14)
_LONGEST_TARGET = 4096
_DOCUMENT_MARKS = ("[Content_Types].xml", "META-INF/MANIFEST.MF", "mimetype")
_DAMAGE = (
    zipfile.BadZipFile,
    NotImplementedError,
    ValueError,
    EOFError,
    OverflowError,
    OSError,
    zlib.error,
    lzma.LZMAError,
)


def directory(path: Path, intake: Intake) -> list[tuple[Member, zipfile.ZipInfo]]:
    """The members in the order of their data. Files still lack their contents and times."""
    with path.open("rb") as file:
        starts_with_member = file.read(4) == b"PK\x03\x04"
        _require_one_volume(file)
        try:
            with zipfile.ZipFile(file) as archive:
                infos = sorted(archive.infolist(), key=lambda info: info.header_offset)
                _require_sound(infos, starts_with_member)
                listed = [(_member(archive, info), info) for info in infos]
        except FormatError:
            raise
        except _DAMAGE as error:
            cause = "its directory is missing" if "not a zip" in str(error) else error
            raise FormatError(f"damaged or truncated ZIP: {cause}", path.stat().st_size) from None
    intake.admit(len(infos), sum(info.file_size for info in infos))
    return listed


def ends_as_zip(path: Path) -> bool:
    """Whether a ZIP follows something else, such as the program that extracts it."""
    try:
        return zipfile.is_zipfile(path)
    except zipfile.BadZipFile:
        return False


def is_document(path: Path) -> bool:
    """Whether a ZIP is an office document, a book or a JAR, which people think of as one file."""
    try:
        with zipfile.ZipFile(path) as archive:
            return not set(archive.namelist()).isdisjoint(_DOCUMENT_MARKS)
    except _DAMAGE:
        return False


def _require_one_volume(file: BinaryIO) -> None:
    file.seek(max(file.seek(0, 2) - 22, 0))
    end = file.read()
    if end.startswith(b"PK\5\6") and end[4:6] not in (b"\0\0", b"\xff\xff"):
        raise FormatError("the ZIP is split; join it first: zip -s 0 FILE --out NEW", file.tell())


def _require_sound(infos: list[zipfile.ZipInfo], starts_with_member: bool) -> None:
    if starts_with_member and (not infos or infos[0].header_offset):
        raise FormatError("the ZIP's directory omits its first members; are two ZIPs joined?", 0)
    for info, following in pairwise(infos):
        if info.header_offset + info.compress_size >= following.header_offset:
            raise FormatError("members of the ZIP overlap", following.header_offset)
    for info in infos:
        if info.flag_bits & _ENCRYPTED:
            raise FormatError(f"{info.filename} is encrypted; decrypt it first", info.header_offset)


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Member:
    flagged = bool(info.flag_bits & _UTF8)
    stored = info.orig_filename.encode("utf-8" if flagged else "cp437")
    unicode_name = _unicode_path(info.extra, stored)
    from_windows = info.create_system in _WINDOWS_HOSTS
    mode = 0 if from_windows else info.external_attr >> 16
    kind: Kind = "folder" if stored.endswith(b"/") or stat.S_ISDIR(mode) else "file"
    if from_windows and info.external_attr & stat.FILE_ATTRIBUTE_DIRECTORY and not info.file_size:
        kind = "folder"
    member = Member(unicode_name or stored, kind, mode or None, None, from_windows=from_windows)
    member.is_utf8 = flagged or bool(unicode_name)
    if stat.S_ISLNK(mode):
        if max(info.file_size, info.compress_size) > _LONGEST_TARGET:
            raise FormatError(f"{info.filename} is too long for a link", info.header_offset)
        member.kind, member.link = "symlink", archive.read(info)
    return member


def _unicode_path(extra: bytes, stored: bytes) -> bytes | None:
    """Info-ZIP's second name, unless a tool has since renamed the member and left it stale."""
    at = 0
    while at + 4 <= len(extra):
        tag, size = struct.unpack_from("<HH", extra, at)
        field, at = extra[at + 4 : at + 4 + size], at + 4 + size
        if tag == _UNICODE_PATH and field[:5] == struct.pack("<BI", 1, zlib.crc32(stored)):
            return field[5:] if is_utf8(field[5:]) else None
    return None
