"""The members of each kind of archive, with names exactly as they are stored."""

import stat
import zlib
from collections.abc import Iterable
from pathlib import Path

from degenbench._base.errors import FormatError
from degenbench.formats._archives import sevenzip, tars, zips
from degenbench.formats._archives.intake import Checksum, Intake, Kind, Member, is_utf8, verified
from degenbench.formats._archives.library import Header, Reader, doubt, reading
from degenbench.formats._archives.rar import crcs_to_verify
from degenbench.formats._archives.signatures import identify
from degenbench.formats._archives.trailers import next_data

_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "symlink"}


def members_of(path: Path, form: str, intake: Intake) -> list[Member]:
    """Read a whole archive. Repeated names are all there, in the archive's order."""
    members = _READERS[form](path, intake)
    intake.flush()
    return members


def _iso(path: Path, intake: Intake) -> list[Member]:
    return _as_libarchive_names_them(path, ["format_iso9660"], intake)


def _rar(path: Path, intake: Intake) -> list[Member]:
    crcs = crcs_to_verify(path, intake.notes)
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
    try:
        with reading(path, supports) as reader:
            for header in reader.headers():
                crc = next(expected, None)
                member = _member(reader, header, intake, None if crc is None else (zlib.crc32, crc))
                if header.symlink and crc not in (None, zlib.crc32(header.symlink)):
                    raise FormatError(f"{_shown(member)}: bad CRC", reader.position)
                member.is_utf8 = is_utf8(member.name)
                members.append(member)
    except FormatError as error:
        cause = sevenzip.what_is_lacking(error.cause) or error.cause + doubt()
        raise FormatError(cause, error.offset) from None
    if next(expected, None) is not None:
        raise FormatError("a member is listed, but is not there", path.stat().st_size)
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
                start = next_data(file, reader.position)
            file.seek(start or 0)
            if start is not None and identify(file.read(110)) != "cpio":
                raise FormatError("other data follows the end of the cpio archive", start)
    return members


def _cpio_checksum(fields: bytes) -> Checksum | None:
    """The sum of the `crc` flavour, at which libarchive does not look."""
    if fields.startswith(b"070702") and identify(fields) == "cpio":
        return (lambda chunk, total: (total + sum(chunk)) % 2**32), int(fields[102:], 16)
    return None


def _member(reader: Reader, header: Header, intake: Intake, checksum: Checksum | None) -> Member:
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
        tracker = intake.tracker(lambda: reader.position, reader.file_size)
        chunks = verified(reader.chunks(), _shown(member), size, checksum, tracker)
        member.data = intake.take(chunks)
    return member


def _shown(member: Member) -> str:
    return member.name.decode(errors="backslashreplace")


_READERS = {
    "tar": tars.members,
    "zip": zips.members,
    "7z": _seven_zip,
    "cpio": _cpio,
    "rar": _rar,
    "iso": _iso,
}
