"""What the generator asks of a file system."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from degenbench.kit import Stream
from degenbench_kits.disk.shared.files import SECTOR, FileSystem, Structure
from degenbench_kits.disk.shared.ranges import Range

LABEL = "STATION"
FORMATTED_AT = 1_700_000_000
# A block group of ext has space for only 8 MiB in blocks of 1 KiB.
_MOST_IN_SMALL_CLUSTERS = 1 << 20


@dataclass(frozen=True)
class Step:
    """One thing that happens to a volume, at the Unix time `when`.

    `hide` makes the clusters in `runs` look used, and `reveal` undoes that. With all free space
    hidden, `fill` reveals just the `runs` that an empty file is to get, so the tool has no choice;
    `delete` hides them again. Only a journalled volume knows `touch`, `swap`, a second `fill` of
    one file, and the fields after `data`.
    """

    action: Literal["mkdir", "create", "fill", "delete", "hide", "reveal", "touch", "swap"]
    when: int
    path: str = ""
    runs: Sequence[Range] = ()
    data: bytes = b""
    times: Mapping[str, int] = field(default_factory=dict)
    """Times of the inode to set, by their names."""
    vacated: Sequence[Range] = ()
    """The clusters that the file leaves."""
    reserved: int = 0
    """How many clusters at the end of `runs` it takes without writing to them."""
    logs_data: bool = False
    other: str = ""
    """The path with which it swaps."""


class Volume(ABC):
    """A file system in the file `path`, alone in a folder that it may use for scratch files."""

    version_flags: ClassVar[dict[str, str]]
    resident_bytes: ClassVar[int] = 0
    """A file of up to this size gets no cluster."""

    def __init__(self, path: Path, kind: FileSystem, bulk: int, stream: Stream) -> None:
        """`bulk` is how many bytes it must hold beside the files that we draw."""
        self.path = path
        self.kind = kind
        # FAT32 needs 65,525 clusters, so larger ones would only make the image larger.
        sizes = (1024, 2048, 4096) if bulk < _MOST_IN_SMALL_CLUSTERS else (4096,)
        self.cluster_bytes = SECTOR if kind == "fat32" else stream.choice(sizes)
        self._serial = stream.bytes(16)

    @property
    @abstractmethod
    def partition_type(self) -> int:
        """Its number in a DOS partition table."""

    @abstractmethod
    def format(self, clusters: int, first_sector: int) -> None:
        """Make the file system, with so many free clusters in a row behind all its metadata."""

    @abstractmethod
    def apply(self, steps: Sequence[Step]) -> None:
        """Take the steps in order."""

    @abstractmethod
    def free(self) -> list[Range]:
        """The clusters that nothing uses."""

    def offset_of(self, cluster: int) -> int:
        """Where a cluster begins in the volume."""
        return cluster * self.cluster_bytes

    def map_positions(self, clusters: int) -> list[int]:
        """Which of a file's clusters will hold its block map, if it has so many for its data."""
        return []

    def place_of(self, structure: Structure) -> Range:
        """The bytes of a structure."""
        return 0, SECTOR
