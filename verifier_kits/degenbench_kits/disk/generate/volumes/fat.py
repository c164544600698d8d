"""FAT16 and FAT32, by dosfstools and mtools."""

import struct
from collections.abc import Sequence
from itertools import groupby
from typing import ClassVar

from degenbench_kits.disk.generate.volumes.programs import run
from degenbench_kits.disk.generate.volumes.volume import FORMATTED_AT, LABEL, Step, Volume
from degenbench_kits.disk.shared.files import SECTOR, Structure
from degenbench_kits.disk.shared.ranges import Range, runs_of, without

# With space for the FATs, since the count of clusters is what makes a FAT a FAT16 or a FAT32.
_FEWEST_CLUSTERS = {"fat16": 4200, "fat32": 66_800}
_SPACE_FOR_FOLDERS = 256
_LAST_GIVEN_OUT_AT = SECTOR + 492
_FIRST_CLUSTER_AT = 26
_END_OF_CHAIN = 0xFFFF
_BAD_CLUSTER = {2: b"\xf7\xff", 4: b"\xf7\xff\xff\x0f"}


class Fat(Volume):
    """Clusters are hidden by marking them as bad."""

    version_flags: ClassVar = {"mkfs.fat": "--help", "mcopy": "--version"}

    @property
    def partition_type(self) -> int:
        """The types for LBA."""
        return 0x0E if self.kind == "fat16" else 0x0C

    def format(self, clusters: int, first_sector: int) -> None:
        """Make the file system, and read back the geometry that mkfs chose."""
        clusters = max(clusters + _SPACE_FOR_FOLDERS, _FEWEST_CLUSTERS[self.kind])
        run(
            self.path.parent,
            "mkfs.fat",
            *("-C", "--invariant", "-i", self._serial[:4].hex(), "-n", LABEL),
            *("-F", self.kind[3:], "-s", self.cluster_bytes // SECTOR, "-h", first_sector),
            *(self.path.name, clusters * self.cluster_bytes // 1024),
        )
        with self.path.open("rb") as file:
            fields = struct.unpack("<14xHxHHxH8xII", file.read(40))
        reserved, root_entries, few_sectors, short_fat, many_sectors, long_fat = fields
        self._entry_bytes = int(self.kind[3:]) // 8
        self._fat_bytes = (short_fat or long_fat) * SECTOR
        self._fats = reserved * SECTOR, reserved * SECTOR + self._fat_bytes
        self._data: int = self._fats[1] + self._fat_bytes + 32 * root_entries
        self._clusters = ((few_sectors or many_sectors) * SECTOR - self._data) // self.cluster_bytes

    def apply(self, steps: Sequence[Step]) -> None:
        """One call of mtools for each step, but only one for a row of new folders."""
        for action, group in groupby(steps, key=lambda step: step.action):
            row = list(group)
            if action == "mkdir":
                self._mtools(row[0], "mmd", *(f"::{step.path}" for step in row))
                continue
            for step in row:
                if action in ("reveal", "fill"):
                    self._mark(step.runs, bytes(self._entry_bytes))
                if action in ("create", "fill"):
                    self._copy_in(step)
                if action == "delete":
                    self._mtools(step, "mdel", f"::{step.path}")
                if action in ("hide", "delete"):
                    self._mark(step.runs, _BAD_CLUSTER[self._entry_bytes])

    def link(self, name: str, size: int, clusters: Sequence[int]) -> None:
        """Enter an 8.3 name in FAT16's root folder, with clusters in any order. Writes no data.

        mtools would only take them in ascending order.
        """
        self.apply([Step("create", FORMATTED_AT, name)])
        for cluster, following in zip(clusters, [*clusters[1:], _END_OF_CHAIN], strict=True):
            self._mark([(cluster, cluster + 1)], struct.pack("<H", following))
        stem, suffix = name.split(".")
        with self.path.open("r+b") as file:
            root = file.seek(self._fats[1] + self._fat_bytes)
            entry = file.read(self._data - root).index(f"{stem:8}{suffix:3}".encode())
            file.seek(root + entry + _FIRST_CLUSTER_AT)
            file.write(struct.pack("<HI", clusters[0], size))

    def free(self) -> list[Range]:
        """The clusters whose entry in the FAT is 0."""
        with self.path.open("rb") as file:
            file.seek(self._fats[0])
            entries = memoryview(file.read((self._clusters + 2) * self._entry_bytes))
        numbers = entries.cast("H") if self._entry_bytes == 2 else entries.cast("I")
        used = [cluster for cluster, entry in enumerate(numbers) if entry]
        return without([(0, len(numbers))], runs_of(used))

    def offset_of(self, cluster: int) -> int:
        """The first cluster has the number 2."""
        return self._data + (cluster - 2) * self.cluster_bytes

    def place_of(self, structure: Structure) -> Range:
        """The first FAT ends where the second begins."""
        return self._fats if structure == "first_fat" else super().place_of(structure)

    def _copy_in(self, step: Step) -> None:
        if self.kind == "fat32" and step.action == "fill":
            # mtools goes on from the cluster it last gave out, which may lie between the runs.
            with self.path.open("r+b") as file:
                file.seek(_LAST_GIVEN_OUT_AT)
                file.write(struct.pack("<I", step.runs[0][0] - 1))
        self.path.with_name("data").write_bytes(step.data)
        self._mtools(step, "mcopy", "-D", "o", "data", f"::{step.path}")

    def _mtools(self, step: Step, name: str, *arguments: str) -> None:
        image = ("-i", self.path.name)
        run(self.path.parent, name, *image, *arguments, SOURCE_DATE_EPOCH=step.when)

    def _mark(self, runs: Sequence[Range], entry: bytes) -> None:
        with self.path.open("r+b") as file:
            for fat in self._fats:
                for start, end in runs:
                    file.seek(fat + start * len(entry))
                    file.write(entry * (end - start))
