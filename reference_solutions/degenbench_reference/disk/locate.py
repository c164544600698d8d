"""Finding the file systems in an image, with or without a partition table or boot sectors."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from degenbench_reference.disk import ext, library
from degenbench_reference.disk.fat import fats_at
from degenbench_reference.disk.fat16_geometry import fat16_at
from degenbench_reference.disk.image import SECTOR, Image
from degenbench_reference.disk.ntfs import ntfs_at
from degenbench_reference.disk.volume import Volume

Opened = tuple[Volume, Any]
Probe = Callable[[Image, int], Iterator[Volume]]

_CHUNK = 1 << 20
# A sector is probed if it has these bytes at this offset.
_SIGNS: list[tuple[int, bytes, Probe]] = [
    (SECTOR - 2, b"\x55\xaa", ntfs_at),
    (SECTOR - 2, b"\x55\xaa", fats_at),
    (ext.MAGIC_AT, b"\x53\xef", ext.ext_at),
    (0, b"\xf8\xff", fat16_at),
]
_NOT_READ = {
    "exFAT": (3, b"EXFAT   "),
    "BitLocker": (3, b"-FVE-FS-"),
    "LUKS": (0, b"LUKS\xba\xbe"),
    "LVM": (SECTOR, b"LABELONE"),
    "XFS": (0, b"XFSB"),
    "APFS": (32, b"NXSB"),
    "HFS+": (1024, b"H+\0\4"),
    "Btrfs": (65_600, b"_BHRfS_M"),
    "swap space": (4086, b"SWAPSPACE2"),
}


def find_volumes(image: Image, notes: list[str]) -> list[Opened]:
    """Every volume that opens. What could not be read is added to `notes`."""
    found: list[Opened] = []
    for start, end in library.partitions(image) or [(0, image.size)]:
        place = "the image" if (start, end) == (0, image.size) else f"the partition at {start:,}"
        foreign = (
            n for n, (at, sign) in _NOT_READ.items() if image.read(start + at, len(sign)) == sign
        )
        if name := next(foreign, None):
            notes.append(f"{place} holds {name}, which is not read")
        elif volumes := _search(image, start, min(end, image.size)):
            found += volumes
        else:
            notes.append(f"{place} holds no FAT, ext or NTFS file system that can be opened")
    return found


def _search(image: Image, start: int, end: int) -> list[Opened]:
    """A sound volume is found in the first sectors, and its inside is never searched."""
    found: dict[int, Opened] = {}
    at = start
    while at < end:
        following = at + _CHUNK
        for volume in _candidates(image, at, min(following, end)):
            is_new = volume.start >= start and volume.start not in found
            if is_new and (opened := library.open_file_system(volume)):
                if volume.start != start and not volume.is_guessed:
                    volume.notes.append("no partition table leads to it; it was found by searching")
                found[volume.start] = volume, opened
                following = max(at + SECTOR, volume.start + volume.surely_ends_after)
                break
        at = following
    return [found[offset] for offset in sorted(found)]


def _candidates(image: Image, start: int, end: int) -> Iterator[Volume]:
    chunk = image.read(start, end - start)
    hits = sorted(
        (index, order)
        for order, (offset, sign, _) in enumerate(_SIGNS)
        for match in re.finditer(re.escape(sign[:1]), chunk[offset::SECTOR])
        if chunk.startswith(sign, (index := match.start()) * SECTOR + offset)
    )
    for index, order in hits:
        yield from _SIGNS[order][2](image, start + index * SECTOR)
