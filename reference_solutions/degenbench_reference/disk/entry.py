"""A name on a volume, where its data is said to lie, and what we come to know of that data."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from degenbench_reference.disk.report import Cause
from degenbench_reference.disk.spans import Spans

ORPHANS = "$OrphanFiles"
"""The folder for what has lost its own."""


class Run(NamedTuple):
    """Bytes of a file that lie in a row on the volume."""

    in_file: int
    at: int
    size: int


def overlaps(runs: Sequence[Run], start: int, size: int) -> Iterator[Run]:
    """The parts of a file's sorted runs that hold a range of it."""
    first = max(bisect_right(runs, start, key=lambda run: run.in_file) - 1, 0)
    for index in range(first, len(runs)):
        run = runs[index]
        low, high = max(run.in_file, start), min(run.in_file + run.size, start + size)
        if low < high:
            yield Run(low, run.at + low - run.in_file, high - low)
        elif run.in_file >= start + size:
            return


@dataclass(eq=False, slots=True)
class Entry:
    """A file, a folder or anything else that can own clusters."""

    parts: tuple[str, ...]
    inode: int
    deleted: bool
    is_file: bool = False
    """Whether it is a regular file of a user's, and so is to be saved."""
    size: int | None = None
    """None if nothing but the name is left."""
    written: int = 0
    """When it got its clusters, in any unit that sorts."""
    modified: int = 0
    runs: list[Run] = field(default_factory=list)
    upkeep: tuple[tuple[int, int], ...] = ()
    """Its other clusters: block maps, indexes and further streams."""
    direct_bytes: int = 0
    """On ext, how much of it can be found without the blocks in `upkeep`."""
    resident: bytes | None = None
    """Its data, if that lies within its metadata."""
    initialised: int | None = None
    """On NTFS and exFAT, the offset from which it reads as zeros whatever its clusters hold."""
    has_lost_chain: bool = False
    """On FAT and exFAT, whether `runs` has only its first cluster."""
    unit: int = 1
    """How many bytes are lost together; more than one in a compressed file."""
    mapped: Spans[None] = field(default_factory=Spans)
    """The bytes that its metadata accounts for, holes included."""
    lost: Spans[Cause] = field(default_factory=Spans)
    guessed: Spans[None] = field(default_factory=Spans)
    salvaged: dict[int, bytes] = field(default_factory=dict)
    """Sectors that were found elsewhere than in `runs`, by their offset in the file."""
    notes: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        """Its path on the volume."""
        return "/".join(self.parts)

    def note(self, text: str) -> None:
        """Add a remark, once."""
        if text not in self.notes:
            self.notes += (text,)

    def places(self) -> list[tuple[int, int]]:
        """All that it takes up on the volume."""
        return [*((run.at, run.at + run.size) for run in self.runs), *self.upkeep]

    def surviving_bytes(self) -> int:
        """How many of its bytes are not lost."""
        return sum(end - start for start, end in self.lost.gaps(0, self.size or 0))

    def lose(self, start: int, end: int, cause: Cause) -> None:
        """Give up bytes, as far as they lie within the file."""
        start, end = start - start % self.unit, end + -end % self.unit
        self.lost.add(start, min(end, self.size or 0), cause)
