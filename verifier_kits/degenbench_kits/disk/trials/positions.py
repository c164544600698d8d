"""Solvers that join a reformatted card's files with no checksum, no inflating and no clock.

Each is told every file's first and last cluster and its true losses, so only the joining is wrong.
"""

import re

from degenbench_kits.disk.shared.files import Original, Truth
from degenbench_kits.disk.shared.ranges import Range
from degenbench_kits.disk.trials.recoveries import Places

# A PNG chunk's length, or an Ogg page's serial number, sequence number and length.
_HEADER = re.compile(rb"(.{4})IDAT|OggS.{10}(.{8}).{4}(.{3})", re.DOTALL)


def in_disk_order(file: Original) -> list[Range]:
    """Know which clusters are the file's, and take them as they lie."""
    first, *middle, last = file.extents
    return [first, *sorted(middle), last]


def by_lengths(image: bytes, truth: Truth) -> Places:
    """Of the clusters whose headers fit a place in the file, take the last on the disk."""
    size = truth.cluster_bytes

    def headers(start: int) -> tuple[object, ...]:
        found = _HEADER.finditer(image, start, start + size)
        return tuple((each.start() - start, each.groups()) for each in found)

    starts = [start for file in truth.files for start, _ in file.extents]
    last_with = {headers(at): at for at in range(min(starts), max(starts) + 1, size)}

    def places(file: Original) -> list[Range]:
        if file.path.endswith(".gz"):
            return in_disk_order(file)
        first, *middle, last = file.extents
        chosen = (last_with[headers(start)] for start, _ in middle)
        return [first, *((start, start + size) for start in chosen), last]

    return places
