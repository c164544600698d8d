"""An image as a row of sectors, in which the next fragment of a file is looked for."""

import mmap
import re
from collections.abc import Iterator

SECTOR = 512
FARTHEST_JUMP = 16 << 20
"""How far from one fragment's end the next may begin, in either direction."""

Data = bytes | mmap.mmap


def starts_of(image: Data, signature: bytes) -> Iterator[int]:
    """The offsets of the sectors that begin so."""
    found = (each.start() for each in re.finditer(re.escape(signature), image))
    return (offset for offset in found if offset % SECTOR == 0)


def after(image: Data, offset: int) -> Iterator[int]:
    """Where a file may go on whose fragment ends here: at once, then onwards, then backwards."""
    yield from range(offset, min(offset + FARTHEST_JUMP, len(image)), SECTOR)
    yield from range(offset - 2 * SECTOR, max(offset - FARTHEST_JUMP, -1), -SECTOR)
