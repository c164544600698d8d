"""Data after the end of a stream or a TAR: a signature is harmless, a damaged sequel is not."""

import re
from pathlib import Path
from typing import BinaryIO

from degenbench._base.errors import FormatError
from degenbench.formats._archives.intake import Intake
from degenbench.formats._archives.signatures import COMPRESSIONS, identify

_LONGEST_TRAILER = 1 << 20
_TAR_FIELDS = rb"ustar|[0-7 ]{6}[0-7 \0]{2}[0-7 \0]{16}[0-7 ]{11}[ \0][0-7 ]{11}[ \0]"


def next_data(file: BinaryIO, position: int) -> int | None:
    """Where the zeros that pad a file from `position` on end, unless they reach its end."""
    file.seek(position)
    while chunk := file.read(1 << 12):
        if rest := chunk.lstrip(b"\0"):
            return file.tell() - len(rest)
    return None


def pass_over(path: Path, end: int, form: str, intake: Intake) -> None:
    """Note what follows the offset `end`, or raise if files may be lost in it."""
    with path.open("rb") as file:
        if (start := next_data(file, end)) is None:
            return
        size = file.seek(0, 2) - start
        file.seek(start)
        trailer = file.read(_LONGEST_TRAILER)
        is_long = next_data(file, file.tell()) is not None
        file.seek(0)
        magic = file.read(4)
    what = "the TAR" if form == "tar" else f"the {form} data"
    if is_long or identify(trailer) or _is_sequel(trailer, form, magic):
        cause = f"{size:,} bytes follow the end of {what}, and may be a damaged or joined archive"
        raise FormatError(cause, start)
    intake.notes.append(
        f"{size:,} bytes after the end of {what}, perhaps a signature, were ignored"
    )


def _is_sequel(trailer: bytes, form: str, magic: bytes) -> bool:
    """Whether it starts almost as the file does, or has a further stream or member in it."""
    if form == "tar":
        # Data before a second end marker is that of a member whose header was wiped.
        return trailer.endswith(bytes(1024)) or bool(re.search(_TAR_FIELDS, trailer))
    start = trailer[: len(magic)]
    alike = sum(one == other for one, other in zip(start, magic, strict=False))
    if magic.startswith(start) or alike >= len(magic) - 1:
        return True
    return form in COMPRESSIONS and bool(re.search(COMPRESSIONS[form], trailer, re.S))
