"""NTFS, by mkntfs and the library of NTFS-3G."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar

from degenbench_kits.disk.generate.volumes.programs import run
from degenbench_kits.disk.generate.volumes.volume import LABEL, Step, Volume
from degenbench_kits.disk.shared.files import SECTOR
from degenbench_kits.disk.shared.ranges import Range, runs_of

_SCRIPT = Path(__file__).with_name("ntfs_script.py")
_FROZEN_CLOCK = ("-f", "2023-11-14 22:13:20")
_LARGEST_LOG = 2 << 20
_SPACE_FOR_FOLDERS = 1 << 20


class Ntfs(Volume):
    """The log file lies in the middle of the volume, and our data behind it."""

    version_flags: ClassVar = {"mkntfs": "--version"}
    resident_bytes = 400

    @property
    def partition_type(self) -> int:
        """The type for NTFS and exFAT."""
        return 0x07

    def format(self, clusters: int, first_sector: int) -> None:
        """The serial number comes from the clock, so that stands still."""
        with self.path.open("wb") as file:
            file.truncate(2 * (clusters * self.cluster_bytes + _LARGEST_LOG + _SPACE_FOR_FOLDERS))
        run(
            self.path.parent,
            *("faketime", *_FROZEN_CLOCK, "mkntfs", "-q", "-F", "-Q", "-L", LABEL),
            *("-c", self.cluster_bytes, "-s", SECTOR, "-p", first_sector, "-H", 255, "-S", 63),
            self.path.name,
        )

    def apply(self, steps: Sequence[Step]) -> None:
        """NTFS-3G has no tool to delete or to make folders, so a script calls its library."""
        told = [{**asdict(step), "data": step.data.hex()} for step in steps]
        ended = run(
            self.path.parent,
            *("faketime", *_FROZEN_CLOCK, sys.executable, "-I", "-S", _SCRIPT, self.path.name),
            stdin=json.dumps({"cluster_bytes": self.cluster_bytes, "steps": told}),
            FAKETIME_NO_CACHE=1,
        )
        self._bitmap = int(ended.stdout, 16)

    def free(self) -> list[Range]:
        """As the last call of `apply` left $Bitmap."""
        clusters = (self.path.stat().st_size - SECTOR) // self.cluster_bytes
        return runs_of(cluster for cluster in range(clusters) if not self._bitmap >> cluster & 1)
