"""Reading one recovered file beside its original."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from degenbench.formats import sha256_ranges
from degenbench.kit import Mismatch, Submission
from degenbench_kits.disk.shared.files import SECTOR
from degenbench_kits.disk.shared.ranges import Range, merged, total

_CHUNK = 1 << 20
# A copy of the wrong length fails anyway, so a far longer one need not be hashed.
_SPARE_BYTES = 1 << 20


@dataclass(frozen=True)
class Copy:
    """What was found of a recovered file."""

    wrong: list[Range]
    """Of the bytes that were compared, those that are missing or in a sector that differs."""
    right_bytes: int = 0
    size: int | None = None
    sha256: str | None = None
    is_blank_where_lost: bool = True
    trouble: str = ""
    """Why it could not be read."""


def compare(
    folder: Submission, path: str, original: Path, compared: list[Range], blank: list[Range]
) -> Copy:
    """Hold the ranges `compared` against the original, and the ranges `blank` against zeros."""
    most_bytes = original.stat().st_size + _SPARE_BYTES
    try:
        with folder.open(path, most_bytes=most_bytes) as copy, original.open("rb") as source:
            size = os.fstat(copy.fileno()).st_size
            wrong = merged(_differences(copy, source, compared))
            return Copy(
                wrong=wrong,
                right_bytes=total(compared) - total(wrong),
                size=size,
                sha256=sha256_ranges(copy, [(0, size)])[0],
                is_blank_where_lost=not any(data.strip(b"\0") for *_, data in _chunks(copy, blank)),
            )
    except Mismatch as mismatch:
        return Copy(wrong=compared, trouble=mismatch.hint)


def _chunks(file: BinaryIO, ranges: Iterable[Range]) -> Iterator[tuple[int, int, bytes]]:
    for start, end in ranges:
        for at in range(start, end, _CHUNK):
            size = min(_CHUNK, end - at)
            yield at, size, os.pread(file.fileno(), size, at)


def _differences(copy: BinaryIO, source: BinaryIO, ranges: Iterable[Range]) -> Iterator[Range]:
    for at, size, found in _chunks(copy, ranges):
        if found != (wanted := os.pread(source.fileno(), size, at)):
            for step in range(0, size, SECTOR):
                if found[step : step + SECTOR] != wanted[step : step + SECTOR]:
                    yield at + step, at + min(step + SECTOR, size)


def spelt(ranges: Iterable[Range]) -> list[str]:
    """Ranges for a message."""
    return [f"{start}-{end}" for start, end in ranges]
