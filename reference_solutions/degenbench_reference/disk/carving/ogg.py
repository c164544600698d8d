"""A logger's Ogg streams, whose pages all have one size and are shorter than a sector."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator

from degenbench_reference.disk.carving.sectors import SECTOR, Data

_HEAD = struct.Struct("<4sxBQII4xB")
_LAST = 4


def streams_in(image: Data) -> Iterator[list[bytes | None]]:
    """The sectors of each stream whose last page is left, with None for those that are gone.

    A page's number places its sector. Streams may share a serial number, but not their clock.
    """
    sectors: dict[tuple[int, int, int], dict[int, int]] = defaultdict(dict)
    sizes: dict[tuple[int, int, int], int] = {}
    for found in re.finditer(b"OggS\0", image):
        at, inside = found.start(), found.start() % SECTOR
        if inside + _HEAD.size + 2 > SECTOR:
            continue
        _, flags, clock, serial, number, segments = _HEAD.unpack_from(image, at)
        held = sum(image[at + _HEAD.size : at + _HEAD.size + segments])
        size = _HEAD.size + segments + held
        stream = serial, size, clock - number * held
        sectors[stream][number * size // SECTOR] = at - inside
        if flags & _LAST:
            sizes[stream] = (number + 1) * size
    for stream, size in sizes.items():
        places = (sectors[stream].get(at // SECTOR) for at in range(0, size, SECTOR))
        yield [
            None if place is None else image[place : place + min(SECTOR, size - n * SECTOR)]
            for n, place in enumerate(places)
        ]
