"""NTFS: the boot sector, its backup, the MFT and the cluster bitmap."""

import struct
from collections.abc import Iterator

from degenbench_reference.disk.entry import Run
from degenbench_reference.disk.image import SECTOR, Image
from degenbench_reference.disk.ntfs.records import DATA, Record, read_record
from degenbench_reference.disk.volume import Unreadable, Volume, is_power_of_two, set_bits

_BOOT = struct.Struct("<3x8sHB26xQQQb")
_LARGEST_CLUSTER = 2 << 20
_CHUNK = 1 << 20


class Ntfs(Volume):
    """Its bitmap is a file, so whoever lists the volume supplies `bitmap`."""

    def __init__(self, image: Image, start: int, boot: bytes) -> None:
        _, sector, per_cluster, sectors, mft, mirror, per_record = _BOOT.unpack_from(boot)
        super().__init__(image, start, (sectors + 1) * sector, "ntfs")
        self.cluster_bytes: int = sector * (
            per_cluster if per_cluster <= 128 else 1 << 256 - per_cluster
        )
        self._record_bytes = per_record * self.cluster_bytes if per_record > 0 else 1 << -per_record
        self._mft_starts = mft * self.cluster_bytes, mirror * self.cluster_bytes
        self.bitmap: list[Run] = []

    def open(self) -> None:
        """Find the MFT by its own record, or by the copy of that in the mirror."""
        sizes = self.cluster_bytes, self._record_bytes
        if sizes[0] > _LARGEST_CLUSTER or not is_power_of_two(sizes[1], SECTOR, 1 << 16):
            raise Unreadable("it claims clusters of {:,} bytes and records of {:,}".format(*sizes))
        for at in self._mft_starts:
            record = read_record(self.read(at, self._record_bytes), self.cluster_bytes)
            for data in record.all_of(DATA)[:1] if record else ():
                if data.runs and data.runs[0].at == self._mft_starts[0]:
                    self._mft = data
                    if at != self._mft_starts[0]:
                        self.notes.append("the MFT's first record is damaged; its mirror was used")
                    return
        raise Unreadable("the first record of its MFT is damaged, in the mirror too")

    def records(self) -> Iterator[tuple[int, Record]]:
        """Every record that can be read, by its number. The others are reported."""
        runs, step, damaged = list(self._mft.runs), self._record_bytes, 0
        size = min(self._mft.initialised, self.size, self.image.size)
        at = 0
        while at + step <= (end := min(size, at + _CHUNK, runs[-1].in_file + runs[-1].size)):
            chunk = self.read_runs(runs, at, (end - at) // step * step)
            for offset in range(0, len(chunk), step):
                stored = chunk[offset : offset + step]
                if record := read_record(stored, self.cluster_bytes):
                    # The runs of a fragmented MFT go on in further records.
                    if record.is_in_use and record.base and not record.base.number:
                        runs = sorted([*runs, *(r for a in record.all_of(DATA) for r in a.runs)])
                    yield (at + offset) // step, record
                else:
                    damaged += any(stored) and at + offset > 0
            at += len(chunk)
        if damaged:
            self.lose_names(f"{damaged:,} records of the MFT are damaged")
        used = [(r.at, r.at + min(r.size, size - r.in_file)) for r in runs]
        if sum(run.size for run in runs) < self._mft.initialised or self.lacks_any(used):
            self.lose_names("part of the MFT is unreadable")

    def in_use(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """As $Bitmap has it."""
        size = self.cluster_bytes
        first, last = start // size, -(-min(end, self.size) // size)
        if first < last:
            bits = self.read_runs(self.bitmap, first // 8, -(-last // 8) - first // 8)
            yield from ((bit * size, (bit + 1) * size) for bit in set_bits(bits, first, last))


def ntfs_at(image: Image, at: int) -> Iterator[Ntfs]:
    """The volumes of which the sector at `at` may be the first, or its backup in the last."""
    boot = image.read(at, SECTOR)
    name, sector, per_cluster, sectors, *_ = _BOOT.unpack_from(boot)
    if name != b"NTFS    " or not is_power_of_two(sector, SECTOR, 4096) or not per_cluster:
        return
    yield Ntfs(image, at, boot)
    if 0 <= (start := at - sectors * sector) < at:
        volume = Ntfs(image, start, boot)
        volume.notes.append("the boot sector is damaged; its backup was used")
        yield volume
