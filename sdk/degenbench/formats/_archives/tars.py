"""A TAR's members. The native reader finds every cut, and alters no name."""

import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from degenbench._base.errors import FormatError
from degenbench.formats._archives.intake import Data, Intake, Kind, Member, is_utf8
from degenbench.formats._archives.library import CHUNK
from degenbench.formats._archives.trailers import next_data, pass_over
from degenbench.formats._listings import hash_tar
from degenbench_native import TarMember

_BLOCK = 512
_KINDS: dict[str, Kind] = {
    "file": "file",
    "folder": "folder",
    "symlink": "symlink",
    "hardlink": "hardlink",
}
_EXTENDED_TYPES = b"xXgLKSV"


def members(path: Path, intake: Intake) -> list[Member]:
    """Those of all the TARs that are joined in the file."""
    try:
        listed = _listing(path, intake)
    except FormatError as error:
        raise intake.too_large() if "more holes" in error.cause else error from None
    intake.admit(members=len(listed))
    rows, found = list(listed), []
    intake.admit(size=sum(row.size for row in rows if row.kind == "file"))
    with path.open("rb") as file:
        for row in rows:
            name, link = _bytes(row.path), _bytes(row.link or "")
            member = Member(name, _KINDS.get(row.kind, "special"), row.mode, row.mtime, link)
            member.is_utf8 = not (name + link).isascii() and _pax_says_utf8(file, row.offset)
            if row.kind == "file" and intake.store:
                member.data = intake.take(_contents(file, row))
                intake.progress(row.offset, rows[-1].offset)
            elif row.kind == "file":
                member.data = Data(row.size, row.sha256 or "")
            found.append(member)
    intake.flush()
    for row, member in zip(rows, found, strict=True):
        if member.data and member.data.sha256 != row.sha256:
            raise FormatError(f"{row.path} can be read in two ways", row.offset)
    return found


def _listing(path: Path, intake: Intake) -> Sequence[TarMember]:
    """An end marker may be short, absent or followed by junk, as long as each member is whole."""
    try:
        return hash_tar(path, concatenated=True, most_hole_bytes=intake.bytes_left)
    except FormatError as error:
        end = error.offset - error.offset % _BLOCK
        with path.open("rb") as file:
            is_cut = error.cause.startswith("truncated") and next_data(file, end) is None
        if error.cause.startswith("data after"):
            pass_over(path, end, "tar", intake)
        elif is_cut and "a member" not in error.cause:
            intake.notes.append(
                "the TAR's end marker is short or absent: each member is whole, but more may have "
                "been cut off"
            )
        else:
            raise
    return hash_tar(path, concatenated=True, most_hole_bytes=intake.bytes_left, end=end)


def _contents(file: BinaryIO, row: TarMember) -> Iterator[bytes]:
    """`tarfile` finds the data behind extended headers, and fills in holes."""
    file.seek(row.offset)
    read = file.read
    try:
        if file.read(_BLOCK)[156] in _EXTENDED_TYPES:
            file.seek(row.offset)
            tar = tarfile.TarFile(fileobj=file)
            # A volume's label belongs to no member.
            info = next(info for info in iter(tar.next, None) if info.type != b"V")
            read = tarfile.ExFileObject(tar, info).read
        for done in range(0, row.size, CHUNK):
            yield read(min(CHUNK, row.size - done))
    except (tarfile.TarError, ValueError, StopIteration, RecursionError) as error:
        raise FormatError(f"{row.path} can be read in two ways: {error}", row.offset) from None


def _pax_says_utf8(file: BinaryIO, offset: int) -> bool:
    file.seek(offset)
    start = file.read(1 << 13)
    records = start[_BLOCK:].partition(b"\0")[0]
    has_name = start[156:157] == b"x" and (b"path=" in records or b"sparse.name=" in records)
    return has_name and b"hdrcharset=BINARY" not in records and is_utf8(records)


def _bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")
