"""exFAT: the boot sector, its backup, and the allocation bitmap."""

import struct
from collections.abc import Iterator
from functools import cached_property

from degenbench_reference.disk.fat.clusters import ENTRY_BYTES, FIRST_CLUSTER, Clustered
from degenbench_reference.disk.image import Image

BITMAP, UPCASE_TABLE = 0x81, 0x82

_BOOT = struct.Struct("<3x8s61xQIIIII6xHBB")
_NAME = b"EXFAT   "
_BACKUP_SECTOR = 12
_FAT_BEGINS = b"\xf8\xff\xff\xff"
_SYSTEM_ENTRY = struct.Struct("<BB18xIQ")
_SEARCHED_FOR_BITMAP = 1 << 20


class Exfat(Clustered):
    """A file in one piece has no chain here, so a bitmap says which clusters are taken."""

    def __init__(self, image: Image, start: int, boot: bytes) -> None:
        _, sectors, fat, fat_sectors, heap, clusters, root, flags, shift, per_cluster = (
            _BOOT.unpack_from(boot)
        )
        self._active = flags & 1
        self._fat, self._bits = fat + self._active * fat_sectors << shift, 32
        self._data, self.cluster_bytes = heap << shift, 1 << shift + per_cluster
        self.clusters, self.root_cluster = min(clusters, sectors - heap >> per_cluster), root
        super().__init__(image, start, sectors << shift, "exfat")

    def is_used(self, cluster: int) -> bool:
        """As the bitmap has it."""
        at, bit = divmod(cluster - FIRST_CLUSTER, 8)
        return at < len(self._bitmap) and bool(self._bitmap[at] >> bit & 1)

    def count_used(self) -> int:
        """As the bitmap has it."""
        bits = int.from_bytes(self._bitmap, "little")
        return bits.bit_count() - (bits >> self.clusters).bit_count()

    @cached_property
    def _bitmap(self) -> bytes:
        root = self.read_runs(self.chain(self.root_cluster), 0, _SEARCHED_FOR_BITMAP)
        for kind, flags, cluster, _ in _SYSTEM_ENTRY.iter_unpack(root):
            if kind == BITMAP and flags & 1 == self._active:
                size = min(-(-self.clusters // 8), self.image.size // ENTRY_BYTES)
                return self.read_runs(self.chain(cluster), 0, size)
        self.notes.append("the allocation bitmap is gone")
        return b""

    def has_a_fat(self) -> bool:
        """Whether a FAT begins where the boot sector says. A backup's would lie elsewhere."""
        return self.read(self._fat, len(_FAT_BEGINS)) == _FAT_BEGINS


def exfats_at(image: Image, at: int) -> Iterator[Exfat]:
    """The volumes of which the sector at `at` may be the boot sector, or its backup."""
    boot = image.read(at, _BOOT.size)
    name, *_, shift, per_cluster = _BOOT.unpack(boot)
    if name != _NAME or not 9 <= shift <= 12 or shift + per_cluster > 25:
        return
    backup = _BACKUP_SECTOR << shift
    if (volume := Exfat(image, at, boot)).clusters <= 0:
        return
    if volume.has_a_fat() or image.read(at + backup + 3, len(_NAME)) == _NAME:
        yield volume
    if at >= backup and (volume := Exfat(image, at - backup, boot)).has_a_fat():
        volume.notes.append("the boot sector is damaged; its backup was used")
        yield volume
