"""gzip files. Only the CRC at the end proves one, so the look of its text guides the search."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from degenbench_reference.disk.carving.sectors import SECTOR, Data, after

if TYPE_CHECKING:
    from zlib import _Decompress

SIGNATURE = b"\x1f\x8b\x08"

_GZIP = 31
_BLANK = bytes(SECTOR)
_SHAPE = bytes.maketrans(b"123456789", b"000000000")
_NUMBER = re.compile(rb"\d{1,18}")
_MOST_SECTORS_TRIED = 1_000_000
_MOST_SECTORS_JOINED = 4096
_AT_ONCE = 4096


@dataclass
class _Partial:
    """The file as far as one sector, with the sectors that are still to be tried after it."""

    offset: int
    stream: "_Decompress"
    text: bytes
    """Its last whole line, and the unfinished one after that."""
    options: Iterator[int]


@dataclass(frozen=True)
class _Look:
    """What the lines of the first sector have in common."""

    shapes: set[bytes]
    step: int | None = None
    """By how much the first number of a line exceeds that of the one before."""

    def fits(self, text: bytes) -> bool:
        *lines, rest = text.translate(_SHAPE).split(b"\n")
        return (
            self.shapes.issuperset(lines)
            and any(shape.startswith(rest) for shape in self.shapes)
            and (self.step is None or _steps(text.split(b"\n")[:-1]) <= {self.step})
        )


def join(image: Data, start: int) -> bytes | None:
    """The file that begins there: any in one piece, and in several if its lines have one shape."""
    stream, offset = zlib.decompressobj(_GZIP), start
    try:
        while not stream.eof and offset < len(image):
            stream.decompress(piece := image[offset : offset + _AT_ONCE])
            offset += len(piece)
    except zlib.error:
        pass
    return image[start : offset - len(stream.unused_data)] if stream.eof else _search(image, start)


def _search(image: Data, start: int) -> bytes | None:
    """A wrong sector decodes to lines of other shapes, or, if of the same file, out of sequence."""
    stream = zlib.decompressobj(_GZIP)
    try:
        text = stream.decompress(image[start : start + SECTOR])
    except zlib.error:
        return None
    lines = text.split(b"\n")[:-1]
    shapes = {line.translate(_SHAPE) for line in lines}
    if len(lines) <= 2 * len(shapes):
        return None
    steps = _steps(lines[1:])
    # The count may skip further on, so shapes alone are tried too.
    for step in (*steps, None) if len(steps) == 1 else (None,):
        first = _Partial(start, stream, _tail(text), after(image, start + SECTOR))
        if data := _depth_first(image, first, _Look(shapes, step)):
            return data
    return None


def _steps(lines: list[bytes]) -> set[int]:
    numbers = (int(found[0]) for line in lines if (found := _NUMBER.search(line)))
    return {later - earlier for earlier, later in pairwise(numbers)}


def _tail(text: bytes) -> bytes:
    return b"\n".join(text.rsplit(b"\n", 2)[-2:])


def _depth_first(image: Data, first: _Partial, look: _Look) -> bytes | None:
    path, used = [first], {first.offset}
    for _ in range(_MOST_SECTORS_TRIED):
        last = path[-1]
        if (offset := next(last.options, None)) is None:
            used.remove(path.pop().offset)
        elif offset not in used and (longer := _extended(image, last, offset, look)):
            path.append(longer)
            used.add(offset)
            if longer.stream.eof:
                data = b"".join(image[it.offset : it.offset + SECTOR] for it in path)
                return data[: len(data) - len(longer.stream.unused_data)]
        if not 0 < len(path) < _MOST_SECTORS_JOINED:
            break
    return None


def _extended(image: Data, last: _Partial, offset: int, look: _Look) -> _Partial | None:
    sector = image[offset : offset + SECTOR]
    if sector == _BLANK and offset != last.offset + SECTOR:
        return None
    stream = last.stream.copy()
    try:
        text = last.text + stream.decompress(sector)
    except zlib.error:
        return None
    if look.fits(text):
        return _Partial(offset, stream, _tail(text), after(image, offset + SECTOR))
    return None
