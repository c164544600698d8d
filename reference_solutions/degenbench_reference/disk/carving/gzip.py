"""gzip files. Only the CRC at the end proves one, so the look of its text guides the search."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from degenbench_reference.disk.carving.sectors import SECTOR, Data, after

if TYPE_CHECKING:
    from zlib import _Decompress

SIGNATURE = b"\x1f\x8b\x08"

_GZIP = 31
_SHAPE = bytes.maketrans(b"123456789", b"000000000")
_MOST_SECTORS_TRIED = 500_000
_MOST_SECTORS_JOINED = 4096
_AT_ONCE = 4096


@dataclass
class _Partial:
    """The file as far as one sector, with the sectors that are still to be tried after it."""

    offset: int
    stream: "_Decompress"
    line: bytes
    """The shape of its unfinished last line."""
    options: Iterator[int]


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
    """Depth first. A wrong sector decodes to lines of shapes that the first sector has none of."""
    stream = zlib.decompressobj(_GZIP)
    try:
        *lines, line = (
            stream.decompress(image[start : start + SECTOR]).translate(_SHAPE).split(b"\n")
        )
    except zlib.error:
        return None
    shapes, path = set(lines), [_Partial(start, stream, line, after(image, start + SECTOR))]
    for _ in range(_MOST_SECTORS_TRIED if len(lines) > 2 * len(shapes) else 0):
        last = path[-1]
        if (offset := next(last.options, None)) is None:
            path.pop()
        elif longer := _extended(image, last, offset, shapes):
            path.append(longer)
            if longer.stream.eof:
                data = b"".join(image[it.offset : it.offset + SECTOR] for it in path)
                return data[: len(data) - len(longer.stream.unused_data)]
        if not 0 < len(path) < _MOST_SECTORS_JOINED:
            break
    return None


def _extended(image: Data, last: _Partial, offset: int, shapes: set[bytes]) -> _Partial | None:
    if (
        not (sector := image[offset : offset + SECTOR]).strip(b"\0")
        and offset != last.offset + SECTOR
    ):
        return None
    stream = last.stream.copy()
    try:
        *lines, line = (last.line + stream.decompress(sector).translate(_SHAPE)).split(b"\n")
    except zlib.error:
        return None
    if shapes.issuperset(lines) and any(shape.startswith(line) for shape in shapes):
        return _Partial(offset, stream, line, after(image, offset + SECTOR))
    return None
