"""ext2 and ext4, by e2fsprogs."""

import os
import re
import uuid
from collections.abc import Iterator, Sequence
from typing import ClassVar

from degenbench import DegenbenchError
from degenbench_kits.disk.generate.volumes.programs import run
from degenbench_kits.disk.generate.volumes.volume import FORMATTED_AT, LABEL, Step, Volume
from degenbench_kits.disk.shared.files import Structure
from degenbench_kits.disk.shared.ranges import Range, merged

_EXT2 = "none,sparse_super,large_file,filetype,dir_index,ext_attr"
_FEATURES = {
    "ext2": _EXT2,
    "ext4": f"{_EXT2},has_journal,extent,huge_file,flex_bg,metadata_csum,64bit,extra_isize",
}
_DIRECT_BLOCKS = 12
_SPACE_FOR_METADATA = 256
_SMALLEST_JOURNAL = 1024
_INODES = 640


class Ext(Volume):
    """Two block groups: the first has the inodes, the second the backup superblock and the data."""

    version_flags: ClassVar = {"mke2fs": "-V"}

    @property
    def partition_type(self) -> int:
        """The type for Linux."""
        return 0x83

    def format(self, clusters: int, first_sector: int) -> None:
        """Every feature is named, so that the machine's mke2fs.conf has no say."""
        group = max(clusters + -clusters % 8, _SMALLEST_JOURNAL) + _SPACE_FOR_METADATA
        identity = uuid.UUID(bytes=self._serial, version=4)
        journal = f"size={_SMALLEST_JOURNAL * self.cluster_bytes >> 20},location=8"
        self.path.touch()
        run(
            self.path.parent,
            "mke2fs",
            *("-q", "-F", "-L", LABEL, "-U", identity, "-O", _FEATURES[self.kind], "-m", 0),
            *("-b", self.cluster_bytes, "-g", group, "-N", _INODES, "-I", 256),
            *("-E", f"hash_seed={identity},root_owner=0:0,nodiscard,lazy_itable_init=0"),
            *(("-J", journal) if self.kind == "ext4" else ()),
            *(self.path.name, 2 * group),
            MKE2FS_CONFIG=os.devnull,
            E2FSPROGS_FAKE_TIME=FORMATTED_AT,
        )

    def apply(self, steps: Sequence[Step]) -> None:
        """One script for debugfs, which exits with 0 whatever happens."""
        script = "".join(
            f"{line}\n" for n, step in enumerate(steps) for line in self._tell(n, step)
        )
        ended = run(
            self.path.parent,
            *("debugfs", "-w", "-f", "-", self.path.name),
            stdin=script,
            E2FSPROGS_FAKE_TIME=FORMATTED_AT,
        )
        if complaints := ended.stderr.splitlines()[1:]:
            raise DegenbenchError(f"debugfs failed: {complaints[0]}")

    def free(self) -> list[Range]:
        """As dumpe2fs lists them for each group."""
        listing = run(self.path.parent, "dumpe2fs", self.path.name).stdout
        lists = " ".join(re.findall(r"(?m)^  Free blocks: (.*)$", listing))
        pairs = re.findall(r"(\d+)(?:-(\d+))?", lists)
        return merged((int(first), int(last or first) + 1) for first, last in pairs)

    def map_positions(self, clusters: int) -> list[int]:
        """On ext2 each indirect block precedes its data, and the double one the second of them."""
        if self.kind != "ext2":
            return []
        positions: list[int] = []
        for index, first in enumerate(range(_DIRECT_BLOCKS, clusters, self.cluster_bytes // 4)):
            at = first + len(positions)
            positions += [at, at + 1] if index == 1 else [at]
        return positions

    def place_of(self, structure: Structure) -> Range:
        """The superblock stands for the boot sector."""
        return 1024, 2048

    def _tell(self, number: int, step: Step) -> Iterator[str]:
        folder, _, name = step.path.rpartition("/")
        yield f"set_current_time @{step.when}"
        yield f'cd "/{folder}"'
        if step.action == "mkdir":
            yield f'mkdir "{name}"'
        if step.action in ("fill", "delete"):
            yield f'rm "{name}"'
        if step.action in ("reveal", "fill"):
            yield from (f"freeb {start} {end - start}" for start, end in step.runs)
        if step.action in ("create", "fill"):
            # debugfs cannot add to a file. The new one gets the lowest free inode: the same again.
            source = self.path.with_name(f"data-{number}")
            source.write_bytes(step.data)
            source.chmod(0o644)
            yield f'write {source.name} "{name}"'
        if step.action in ("hide", "delete"):
            yield from (f"setb {start} {end - start}" for start, end in step.runs)
