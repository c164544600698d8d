"""An image as a row of sectors, in which the next fragment of a file is looked for."""

import mmap
import re
from collections.abc import Iterator
from functools import cache

SECTOR = 512
FARTHEST_JUMP = 16 << 20
"""How far from one fragment's end the next may begin, in either direction."""

_USUAL_CLUSTER = 2048

Data = bytes | mmap.mmap


def starts_of(image: Data, signature: bytes) -> Iterator[int]:
    """The offsets of the sectors that begin so."""
    found = (each.start() for each in re.finditer(re.escape(signature), image))
    return (offset for offset in found if offset % SECTOR == 0)


def after(image: Data, offset: int) -> Iterator[int]:
    """Where a file may go on whose fragment ends here, the likeliest places first."""
    size = len(image)
    return (offset + jump for jump in _jumps() if 0 <= offset + jump < size)


@cache
def _jumps() -> list[int]:
    """Short ones first, either way. Most are by whole clusters, so others count as longer."""
    jumps = range(FARTHEST_JUMP, -FARTHEST_JUMP, -SECTOR)
    return sorted(jumps, key=lambda jump: abs(jump) * (4 if jump % _USUAL_CLUSTER else 1))
