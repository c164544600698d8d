"""The members of each kind of archive, with names exactly as they are stored."""

import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from degenbench._errors import FormatError
from degenbench.formats._archives import sevenzip, zips
from degenbench.formats._archives.compression import next_data
from degenbench.formats._archives.intake import Data, Intake, Kind, Member, is_utf8
from degenbench.formats._archives.library import Header, Reader, reading
from degenbench.formats._archives.rar import crcs_to_verify
from degenbench.formats._archives.signatures import identify
from degenbench.formats._listings import hash_tar

_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "symlink"}
_TAR_KINDS: dict[str, Kind] = {
    "file": "file",
    "folder": "folder",
    "symlink": "symlink",
    "hardlink": "hardlink",
}

Checksum = Callable[[bytes, int], int]


def members_of(path: Path, form: str, intake: Intake) -> list[Member]:
    """Read a whole archive. Repeated names are all there, in the archive's order."""
    members = _READERS[form](path, intake)
    intake.flush()
    return members


def _iso(path: Path, intake: Intake) -> list[Member]:
    return _as_libarchive_names_them(path, ["format_iso9660"], intake)


def _rar(path: Path, intake: Intake) -> list[Member]:
    crcs = crcs_to_verify(path)
    return _as_libarchive_names_them(path, ["format_rar", "format_rar5"], intake, crcs)


def _seven_zip(path: Path, intake: Intake) -> list[Member]:
    sevenzip.checked_header(path)
    members = _as_libarchive_names_them(path, ["format_7zip"], intake)
    if any(member.link or not member.name.isascii() for member in members):
        sevenzip.amend(path, members)
    return members


def _as_libarchive_names_them(
    path: Path, supports: list[str], intake: Intake, crcs: Iterable[int] = ()
) -> list[Member]:
    members, expected = [], iter(crcs)
    with reading(path, supports) as reader:
        for header in reader.headers():
            crc = next(expected, None)
            member = _member(reader, header, intake, None if crc is None else (zlib.crc32, crc))
            if header.symlink and crc not in (None, zlib.crc32(header.symlink)):
                raise FormatError(f"{_shown(member)}: bad CRC", reader.position)
            member.is_utf8 = is_utf8(member.name)
            members.append(member)
    if next(expected, None) is not None:
        raise FormatError("a member is listed, but is not there", path.stat().st_size)
    return members


def _tar(path: Path, intake: Intake) -> list[Member]:
    """The native reader finds every cut and alters no name; libarchive only fetches data."""
    try:
        listed = hash_tar(path, concatenated=True, most_hole_bytes=intake.bytes_left)
    except FormatError as error:
        raise intake.too_large() if "more holes" in error.cause else error from None
    intake.admit(members=len(listed))
    rows, members = list(listed), []
    intake.admit(size=sum(row.size for row in rows if row.kind == "file"))
    with path.open("rb") as file:
        for row in rows:
            name, link = _bytes(row.path), _bytes(row.link or "")
            member = Member(name, _TAR_KINDS.get(row.kind, "special"), row.mode, row.mtime, link)
            member.data = Data(row.size, row.sha256 or "") if row.kind == "file" else None
            member.is_utf8 = not (name + link).isascii() and _pax_says_utf8(file, row.offset)
            members.append(member)
    if intake.store:
        wanted = [member.data for member in members]
        with reading(
            path, ["format_tar"], options=b"read_concatenated_archives,!mac-ext"
        ) as reader:
            for member, _ in _in_step(members, reader):
                if member.data:
                    member.data = _take(reader, member, member.data.size, intake, sparse=True)
        intake.flush()
        for row, member, data in zip(rows, members, wanted, strict=True):
            if member.data and data and member.data.sha256 != data.sha256:
                raise FormatError(f"{row.path} can be read in two ways", row.offset)
    return members


def _pax_says_utf8(file: BinaryIO, offset: int) -> bool:
    file.seek(offset)
    start = file.read(1 << 13)
    records = start[512:].partition(b"\0")[0]
    has_name = start[156:157] == b"x" and (b"path=" in records or b"sparse.name=" in records)
    return has_name and b"hdrcharset=BINARY" not in records and is_utf8(records)


def _zip_members(path: Path, intake: Intake) -> list[Member]:
    listed = zips.directory(path, intake)
    members = [member for member, _ in listed]
    if members:
        with reading(path, ["format_zip_seekable"], options=b"zip:!mac-ext") as reader:
            for index, (member, header) in enumerate(_in_step(members, reader)):
                member.mtime, info = header.mtime, listed[index][1]
                if member.kind == "file":
                    crc = (zlib.crc32, info.CRC)
                    member.data = _take(reader, member, info.file_size, intake, checksum=crc)
    return members


def _cpio(path: Path, intake: Intake) -> list[Member]:
    members: list[Member] = []
    start: int | None = 0
    with path.open("rb") as file:
        while start is not None:
            with reading(path, ["format_cpio"], start=start) as reader:
                for header in reader.headers():
                    file.seek(reader.header_position)
                    checksum = _cpio_checksum(file.read(110)) if header.size else None
                    members.append(_member(reader, header, intake, checksum))
                start = next_data(path, reader.position)
            file.seek(start or 0)
            if start is not None and identify(file.read(110)) != "cpio":
                raise FormatError("other data follows the end of the cpio archive", start)
    return members


def _cpio_checksum(fields: bytes) -> tuple[Checksum, int] | None:
    """The sum of the `crc` flavour, at which libarchive does not look."""
    if fields.startswith(b"070702") and identify(fields) == "cpio":
        return (lambda chunk, total: (total + sum(chunk)) % 2**32), int(fields[102:], 16)
    return None


def _member(
    reader: Reader,
    header: Header,
    intake: Intake,
    checksum: tuple[Checksum, int] | None = None,
) -> Member:
    if not header.name:
        raise FormatError("a member has no readable name", reader.position)
    kind = _KINDS.get(stat.S_IFMT(header.mode), "special")
    size = max(header.size, 0) if kind == "file" else 0
    intake.admit(members=1, size=size)
    member = Member(header.name, kind, header.mode, header.mtime, header.symlink or b"")
    if header.hardlink and kind != "folder":
        member.kind, member.link = "hardlink", header.hardlink
    # In cpio it is the last of a file's names that brings the data.
    if member.kind == "file" or size:
        member.data = _take(reader, member, size, intake, checksum=checksum)
    return member


def _in_step(members: list[Member], reader: Reader) -> Iterator[tuple[Member, Header]]:
    """Pair our listing with libarchive's, whose names are of no use."""
    headers = reader.headers(names_matter=False)
    for member in members:
        if (header := next(headers, None)) is None:
            raise FormatError(f"{_shown(member)} is listed, but is not there", reader.position)
        yield member, header
    if next(headers, None):
        raise FormatError("there are more members than are listed", reader.position)


def _take(
    reader: Reader,
    member: Member,
    size: int,
    intake: Intake,
    *,
    checksum: tuple[Checksum, int] | None = None,
    sparse: bool = False,
) -> Data:
    """Take in a member's data, which must have the size and the checksum that were declared."""

    def checked() -> Iterator[bytes]:
        seen = total = 0
        for chunk in reader.chunks(size if sparse else 0):
            if (seen := seen + len(chunk)) > size:
                break
            total = checksum[0](chunk, total) if checksum else 0
            intake.progress(reader.position, reader.file_size)
            yield chunk
        if seen != size:
            raise FormatError(f"its data is not the declared {size:,} bytes", reader.position)
        if checksum and total != checksum[1]:
            raise FormatError("bad CRC", reader.position)

    try:
        return intake.take(checked())
    except FormatError as error:
        raise FormatError(f"{_shown(member)}: {error.cause}", error.offset) from None


def _bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def _shown(member: Member) -> str:
    return member.name.decode(errors="backslashreplace")


_READERS = {
    "tar": _tar,
    "zip": _zip_members,
    "7z": _seven_zip,
    "cpio": _cpio,
    "rar": _rar,
    "iso": _iso,
}
