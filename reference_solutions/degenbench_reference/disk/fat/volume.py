"""FAT12, FAT16 and FAT32: boot sectors, their backups, and the two FATs."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from degenbench_reference.disk.entry import Run
from degenbench_reference.disk.fat.clusters import ENTRY_BYTES, Clustered
from degenbench_reference.disk.image import SECTOR, Image
from degenbench_reference.disk.volume import is_power_of_two

BOOT_FIELDS = struct.Struct("<3s8sHBHBHHBH8xII")
FEWEST_IN_FAT16, FEWEST_IN_FAT32 = 4085, 65_525
LOW_WORD = 1 << 16
DELETED = 0xE5

_BAD_CLUSTER = {12: 0xFF7, 16: 0xFFF7, 32: 0x0FFFFFF7}
_BLANK = bytes(SECTOR)
_MENDED = "the second FAT fills gaps in the first"


class Boot(NamedTuple):
    """The `BOOT_FIELDS`. Sizes are in sectors, each in a 16-bit field or else in a 32-bit one."""

    jump: bytes
    maker: bytes
    sector_bytes: int
    per_cluster: int
    reserved: int
    fats: int
    root_entries: int
    few_sectors: int
    medium: int
    short_fat: int
    many_sectors: int
    long_fat: int


class Fat(Clustered):
    """A blank sector of the first FAT reads as that of the second."""

    def __init__(self, image: Image, start: int, boot: Boot, root_cluster: int = 0) -> None:
        sector = boot.sector_bytes
        size = (boot.few_sectors or boot.many_sectors) * sector
        self.cluster_bytes = sector * boot.per_cluster
        self._fat = boot.reserved * sector
        self._fat_bytes = (boot.short_fat or boot.long_fat) * sector
        self._has_second_fat = boot.fats > 1
        root = self._fat + boot.fats * self._fat_bytes
        self.fixed_root = Run(0, root, boot.root_entries * ENTRY_BYTES)
        self.root_cluster = 0 if boot.short_fat else root_cluster
        self._data = root + -(-boot.root_entries * ENTRY_BYTES // sector) * sector
        self.clusters = (size - self._data) // self.cluster_bytes
        self._bits = 32 if not boot.short_fat else 12 if self.clusters < FEWEST_IN_FAT16 else 16
        self.clusters = min(self.clusters, self._fat_bytes * 8 // self._bits - 2)
        super().__init__(image, start, size, f"fat{self._bits}")

    def read(self, offset: int, size: int) -> bytes:
        """Exactly `size` bytes."""
        low, high = max(offset, self._fat), min(offset + size, self._fat + self._fat_bytes)
        if low >= high or not self._has_second_fat:
            return super().read(offset, size)
        data = bytearray(super().read(offset, size))
        for at in range(low - low % SECTOR, high, SECTOR):
            if super().read(at, SECTOR) == _BLANK:
                first, end = max(at, low), min(at + SECTOR, high)
                spare = super().read(first + self._fat_bytes, end - first)
                data[first - offset : end - offset] = spare
                if any(spare) and _MENDED not in self.notes:
                    self.notes.append(_MENDED)
        return bytes(data)

    def has_a_fat(self) -> bool:
        """Whether a FAT begins where the boot sector says. A backup's would lie elsewhere."""
        head = self.read(self._fat, 3)
        return head[0] >= 0xF0 and head[1] == 0xFF and head[2] & 0x0F == 0x0F

    def is_used(self, cluster: int) -> bool:
        """A free cluster has no link."""
        return bool(self.link(cluster))

    def count_used(self) -> int:
        """Those that are neither free nor bad."""
        bad = _BAD_CLUSTER[self._bits]
        return sum(len(links) - links.count(0) - links.count(bad) for links in self._pages())


def fats_at(image: Image, at: int) -> Iterator[Fat]:
    """The volumes of which the sector at `at` may be the boot sector, or its backup."""
    stored = image.read(at, SECTOR)
    boot = Boot(*BOOT_FIELDS.unpack_from(stored))
    if not (
        is_power_of_two(boot.sector_bytes, SECTOR, 4096)
        and is_power_of_two(boot.per_cluster, 1, 128)
        and boot.reserved
        and 1 <= boot.fats <= 2
    ):
        return
    root, backup = struct.unpack_from("<44xI2xH", stored)
    if (volume := Fat(image, at, boot, root)).clusters > 0 and volume.has_a_fat():
        yield volume
    backup *= boot.sector_bytes
    if not boot.short_fat and 0 < backup <= at:
        volume = Fat(image, at - backup, boot, root)
        volume.notes.append("the boot sector is damaged; its backup was used")
        if volume.clusters > 0 and volume.has_a_fat():
            yield volume
