"""NTFS: the boot sector, its backup, and the cluster bitmap."""

import struct
from collections.abc import Callable, Iterator

from degenbench_reference.disk.image import SECTOR, Image
from degenbench_reference.disk.volume import Volume, is_power_of_two, set_bits

BITMAP_RECORD = 6
FIRST_USER_RECORD = 24

_BOOT = struct.Struct("<3x8sHB26xQQ")


class Ntfs(Volume):
    """Its bitmap is a file, so whoever opens the volume supplies `read_bitmap`."""

    library_type = "TSK_FS_TYPE_NTFS"

    def __init__(self, image: Image, start: int, size: int, cluster_bytes: int) -> None:
        super().__init__(image, start, size, "ntfs")
        self.cluster_bytes = cluster_bytes
        self.read_bitmap: Callable[[int, int], bytes] = lambda offset, size: b""

    def in_use(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """As $Bitmap has it."""
        size = self.cluster_bytes
        first, last = start // size, -(-min(end, self.size) // size)
        if first < last:
            bits = self.read_bitmap(first // 8, -(-last // 8) - first // 8)
            yield from ((bit * size, (bit + 1) * size) for bit in set_bits(bits, first, last))


def ntfs_at(image: Image, at: int) -> Iterator[Ntfs]:
    """The volumes of which the sector at `at` may be the first, or its backup in the last."""
    boot = image.read(at, SECTOR)
    name, sector, per_cluster, sectors, mft = _BOOT.unpack_from(boot)
    if name != b"NTFS    " or not is_power_of_two(sector, SECTOR, 4096) or not per_cluster:
        return
    cluster_bytes = sector * (per_cluster if per_cluster <= 128 else 1 << 256 - per_cluster)
    for start in (at, at - sectors * sector):
        if start >= 0 and image.read(start + mft * cluster_bytes, 4) == b"FILE":
            volume = Ntfs(image, start, (sectors + 1) * sector, cluster_bytes)
            if start != at:
                volume.repair(0, boot, "the boot sector is damaged; its backup was used")
            yield volume
