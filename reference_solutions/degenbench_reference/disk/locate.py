"""Finding the file systems in an image, with or without a partition table or boot sectors."""

import re
from collections.abc import Callable, Iterator

from degenbench_reference.disk.ext.volume import MAGIC_AT, ext_at
from degenbench_reference.disk.fat.exfat import exfats_at
from degenbench_reference.disk.fat.geometry import fat16_at
from degenbench_reference.disk.fat.volume import fats_at
from degenbench_reference.disk.image import SECTOR, Image
from degenbench_reference.disk.ntfs.volume import ntfs_at
from degenbench_reference.disk.partitions import read_partitions
from degenbench_reference.disk.volume import Unreadable, Volume

Probe = Callable[[Image, int], Iterator[Volume]]

_CHUNK = 1 << 20
_NOTHING = "holds no FAT, exFAT, ext or NTFS file system that can be opened"
# A sector is probed if it has these bytes at this offset.
_SIGNS: list[tuple[int, bytes, Probe]] = [
    (SECTOR - 2, b"\x55\xaa", ntfs_at),
    (SECTOR - 2, b"\x55\xaa", fats_at),
    (3, b"EXFAT   ", exfats_at),
    (MAGIC_AT, b"\x53\xef", ext_at),
    (0, b"\xf8\xff", fat16_at),
]
_NOT_READ = {
    "ReFS": (3, b"ReFS\0\0\0\0"),
    "F2FS": (1024, b"\x10\x20\xf5\xf2"),
    "BitLocker": (3, b"-FVE-FS-"),
    "LUKS": (0, b"LUKS\xba\xbe"),
    "LVM": (SECTOR, b"LABELONE"),
    "XFS": (0, b"XFSB"),
    "APFS": (32, b"NXSB"),
    "HFS+": (1024, b"H+\0\4"),
    "Btrfs": (65_600, b"_BHRfS_M"),
    "swap space": (4086, b"SWAPSPACE2"),
}


def find_volumes(image: Image, notes: list[str]) -> list[Volume]:
    """Every volume that opens. What could not be read is added to `notes`."""
    found: list[Volume] = []
    partitions = read_partitions(image)
    # exFAT's boot code fills the place of a table.
    if any(exfats_at(image, 0)):
        partitions = [(start, end) for start, end in partitions if start < image.size]
    for start, end in partitions:
        place = f"the partition at byte {start:,}"
        if name := _foreign_at(image, start):
            notes.append(f"{place} holds {name}, which is not read")
        elif volumes := _search(image, start, min(end, image.size), notes):
            found += volumes
        else:
            notes.append(f"{place} {_NOTHING}")
    if found:
        return found
    # A table that leads nowhere may be a stale one, or a boot sector's code.
    if name := _foreign_at(image, 0):
        notes.append(f"the image holds {name}, which is not read")
    elif not any(_foreign_at(image, start) for start, _ in partitions):
        found = _search(image, 0, image.size, notes)
        notes += [] if found else [f"the image {_NOTHING}"]
    return found


def _foreign_at(image: Image, start: int) -> str | None:
    """What a search must keep out of, since it would find pieces of volumes there."""
    for name, (offset, sign) in _NOT_READ.items():
        if image.read(start + offset, len(sign)) == sign:
            return name
    return None


def _search(image: Image, start: int, end: int, notes: list[str]) -> list[Volume]:
    """A sound volume is found in the first sectors, and its inside is never searched."""
    found: dict[int, Volume] = {}
    at, refusal = start, ""
    while at < end:
        following = at + _CHUNK
        for volume in _candidates(image, at, min(following, end)):
            if volume.start < start or volume.start in found:
                continue
            try:
                volume.open()
            except Unreadable as cause:
                if volume.start == start and not refusal:
                    refusal = f"the {volume.name} volume at byte {start:,} cannot be read: {cause}"
                continue
            if volume.start != start and not volume.is_guessed:
                volume.notes.append("no partition table leads to it; it was found by searching")
            found[volume.start] = volume
            following = max(at + SECTOR, volume.start + volume.surely_ends_after)
            break
        at = following
    if refusal and start not in found:
        notes.append(refusal)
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
