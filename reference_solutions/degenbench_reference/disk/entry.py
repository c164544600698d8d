"""A name on a volume, where its data is said to lie, and what we come to know of that data."""

from dataclasses import dataclass, field
from typing import NamedTuple

from degenbench_reference.disk.report import Cause
from degenbench_reference.disk.spans import Spans


class Run(NamedTuple):
    """Bytes of a file that lie in a row on the volume."""

    in_file: int
    at: int
    size: int


@dataclass(eq=False, slots=True)
class Entry:
    """A file, a folder or anything else that can own clusters."""

    parts: tuple[str, ...]
    inode: int
    deleted: bool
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
    needs_library: bool = False
    """Whether its runs alone do not give its bytes."""
    unit: int = 1
    """How many bytes are lost together; more than one in a compressed file."""
    mapped: Spans[None] = field(default_factory=Spans)
    """The bytes that its metadata accounts for, holes included."""
    lost: Spans[Cause] = field(default_factory=Spans)
    guessed: Spans[None] = field(default_factory=Spans)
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
