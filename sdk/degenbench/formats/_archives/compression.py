"""Undoing one layer of compression, with its checksums and to its very end."""

import gzip
import zlib
from collections.abc import Generator
from pathlib import Path

from degenbench._errors import FormatError
from degenbench.formats._archives.intake import Intake
from degenbench.formats._archives.library import CHUNK, reading


def decompressed(path: Path, compression: str, intake: Intake) -> Generator[bytes, None, None]:
    """What the file holds, in chunks. Joined streams count as one."""
    size = path.stat().st_size
    pieces = _gunzip(path) if compression == "gzip" else _unfilter(path, compression)
    for position, chunk in pieces:
        intake.admit(size=len(chunk))
        intake.progress(position, size)
        yield chunk


def next_data(path: Path, position: int) -> int | None:
    """Where the zeros that pad a file from `position` on end, unless they reach its end."""
    with path.open("rb") as file:
        file.seek(position)
        while chunk := file.read(1 << 16):
            if rest := chunk.lstrip(b"\0"):
                return file.tell() - len(rest)
    return None


def _gunzip(path: Path) -> Generator[tuple[int, bytes], None, None]:
    # libarchive does not look at gzip's CRC.
    with path.open("rb") as file, gzip.open(file) as plain:
        try:
            while chunk := plain.read(CHUNK):
                yield file.tell(), chunk
        except EOFError:
            raise FormatError("truncated gzip data", file.tell()) from None
        except (gzip.BadGzipFile, zlib.error) as error:
            cause = "other data follows its end" if "Not a gzip" in str(error) else error
            raise FormatError(f"damaged gzip data: {cause}", file.tell()) from None


def _unfilter(path: Path, compression: str) -> Generator[tuple[int, bytes], None, None]:
    try:
        with reading(path, [f"filter_{compression}", "format_raw", "format_empty"]) as reader:
            for _ in reader.headers():
                for chunk in reader.chunks():
                    yield reader.position, chunk
            end = reader.position
        # libarchive takes a further stream with a damaged start for junk, and stops quietly.
        if (stray := next_data(path, end)) is not None:
            raise FormatError("other data follows its end", stray)
    except FormatError as error:
        raise FormatError(f"damaged {compression} data: {error.cause}", error.offset) from None
