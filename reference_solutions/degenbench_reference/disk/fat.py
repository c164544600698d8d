"""FAT12, FAT16 and FAT32: the little of them that pytsk3 does not show, and their repairs."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from degenbench_reference.disk.image import SECTOR, Image
from degenbench_reference.disk.volume import Volume, is_power_of_two

BOOT_FIELDS = struct.Struct("<3s8sHBHBHHBH8xII")
FEWEST_IN_FAT16, FEWEST_IN_FAT32 = 4085, 65_525
ENTRY_BYTES = 32
DELETED = 0xE5

_ENTRY = struct.Struct("<11s3xI2xHIH")
_FIRST_ENTRY_NUMBER = 3
_CLUSTERS_AT_ONCE = 4096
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


@dataclass(frozen=True, slots=True)
class FatEntry:
    """A directory entry as it is stored."""

    short_name: bytes
    first_cluster: int
    written: int
    """The later of its creation and its last write, in a form that sorts."""


class Fat(Volume):
    """A blank sector of the first FAT reads as that of the second."""

    library_type = "TSK_FS_TYPE_FAT_DETECT"

    def __init__(self, image: Image, start: int, boot: Boot) -> None:
        sector = boot.sector_bytes
        size = (boot.few_sectors or boot.many_sectors) * sector
        self.cluster_bytes = sector * boot.per_cluster
        self._fat = boot.reserved * sector
        self._fat_bytes = (boot.short_fat or boot.long_fat) * sector
        self._has_second_fat = boot.fats > 1
        self._root = self._fat + boot.fats * self._fat_bytes
        self._data = self._root + -(-boot.root_entries * ENTRY_BYTES // sector) * sector
        self.clusters = (size - self._data) // self.cluster_bytes
        self._bits = 32 if not boot.short_fat else 12 if self.clusters < FEWEST_IN_FAT16 else 16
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

    def entry(self, number: int) -> FatEntry:
        """The entry behind one of the Sleuth Kit's inode numbers."""
        raw = self.read(self._root + (number - _FIRST_ENTRY_NUMBER) * ENTRY_BYTES, ENTRY_BYTES)
        name, created, high, modified, low = _ENTRY.unpack_from(raw)
        first = high << 16 | low if self._bits == 32 else low
        return FatEntry(name, first, max(created, modified))

    def offset_of(self, cluster: int) -> int:
        """The first cluster has the number 2."""
        return self._data + (cluster - 2) * self.cluster_bytes

    def clusters_from(self, first: int, end: int | None = None) -> Iterator[tuple[int, bool]]:
        """Each cluster from `first` on, and whether it is in use."""
        end = self.clusters + 2 if end is None else min(end, self.clusters + 2)
        mask, batch = (1 << min(self._bits, 28)) - 1, 64
        while first < end:
            last, base = min(first + batch, end), first * self._bits // 8
            table = self.read(self._fat + base, (last - first) * self._bits // 8 + 4)
            for cluster in range(first, last):
                at, shift = divmod(cluster * self._bits - 8 * base, 8)
                yield cluster, bool(int.from_bytes(table[at : at + 4], "little") >> shift & mask)
            first, batch = last, min(2 * batch, _CLUSTERS_AT_ONCE)

    def in_use(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Bad clusters and chains without a name count too."""
        first, last = ((at - self._data) // self.cluster_bytes + 2 for at in (start, end - 1))
        for cluster, is_used in self.clusters_from(max(first, 2), last + 1):
            if is_used:
                yield self.offset_of(cluster), self.offset_of(cluster + 1)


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
    if (volume := Fat(image, at, boot)).clusters > 0 and volume.has_a_fat():
        yield volume
    backup = int.from_bytes(stored[50:52], "little") * boot.sector_bytes
    if not boot.short_fat and 0 < backup <= at:
        volume = Fat(image, at - backup, boot)
        volume.repair(0, stored, "the boot sector is damaged; its backup was used")
        if volume.clusters > 0 and volume.has_a_fat():
            yield volume
