"""The names and shapes of the family's files."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictStr, model_validator

from degenbench.kit import Document, Value
from degenbench_kits.disk.shared.ranges import Range, merged, total
from degenbench_kits.disk.shared.striping import Striping

IMAGE = "disk.img"
MAP = "disk.map"
REQUEST = "public/request.json"
TRUTH = "private/truth.json"
ORIGINALS = "private/originals"

RECOVERED = "recovered"
REPORT = "report.json"

SECTOR = 512
JOURNAL_MAGIC = b"\xc0\x3b\x39\x98"

FileSystem = Literal["fat16", "fat32", "ext2", "ext4", "ntfs"]
Table = Literal["none", "intact", "zeroed"]
Structure = Literal["intact", "boot_sector", "first_fat"]
Members = Literal["none", "whole", "missing", "stale"]
Lvm = Literal["none", "intact", "removed", "moved"]
Fate = Literal["kept", "deleted", "overwritten", "overwritten_by_deleted", "replaced"]
Habit = Literal[
    "appended", "touched", "backdated", "preallocated", "defragmented", "journalled", "swapped"
]
Cause = Literal["reused", "bad_sector", "truncated"]
Status = Literal["intact", "partial", "lost"]


def status_of(size: int, lost: list[Range]) -> Status:
    """The word for a file that lacks these merged ranges."""
    if not lost:
        return "intact"
    return "lost" if total(lost) == size else "partial"


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


# What a solver writes is read leniently where only the spelling can differ.
Offset = Annotated[int, Field(ge=0, lt=1 << 63), BeforeValidator(_not_boolean)]
RelativePath = Annotated[
    StrictStr, AfterValidator(lambda text: text.removeprefix("./").removeprefix("/"))
]


class Wanted(Value):
    """One file to recover."""

    path: str
    size: int


class Request(Document):
    """The files that the disk's owner wants back."""

    files: tuple[Wanted, ...]


class Loss(Value):
    """Bytes of a file that the generator destroyed."""

    start: int
    end: int
    cause: Cause


class Original(Wanted):
    """A wanted file, and what became of it."""

    sha256: str
    fate: Fate
    extents: tuple[Range, ...]
    """Where in the image or the array it was written; nowhere if it lives in its NTFS record."""
    losses: tuple[Loss, ...]
    zeros: tuple[Range, ...]
    """Whole sectors that the file itself fills with zeros."""
    habit: Habit | None = None

    @property
    def lost(self) -> list[Range]:
        """All that is gone, whatever the cause."""
        return merged((loss.start, loss.end) for loss in self.losses)


class Array(Value):
    """The RAID 5 array that held the volume."""

    striping: Striping
    images: tuple[str | None, ...]
    """Those of its members in their order, with None for one that is missing."""
    stale: int | None
    lvm: Lvm
    misreadings: dict[str, dict[str, list[Range]]]
    """What each file seems to have lost, under each mistaken idea of the array's past."""


class Truth(Document):
    """What the generator wrote and destroyed.

    The solver never sees it. The checker takes from it which bytes of each file survive, and the
    trials which mistakes this image can expose.
    """

    file_system: FileSystem
    cluster_bytes: int
    volume_start: int
    table: Table
    structure: Structure
    truncated: bool
    files: tuple[Original, ...]
    array: Array | None = None
    is_reformatted: bool = False
    """Whether another file system lies over this one, so that the files must be carved."""

    @property
    def images(self) -> list[str]:
        """The names of the images that the solver gets."""
        return sorted(filter(None, self.array.images)) if self.array else [IMAGE]


class ReportedRange(Value):
    """Bytes of a file, from `start` up to but not including `end`."""

    start: Offset
    end: Offset

    @model_validator(mode="before")
    @classmethod
    def _from_a_pair(cls, value: object) -> object:
        match value:
            case [start, end]:
                return {"start": start, "end": end}
        return value


class ReportedFile(Value):
    """What a solver says of one file."""

    path: RelativePath
    status: Annotated[Status, BeforeValidator(_lower)]
    lost: list[ReportedRange] = Field(default_factory=list, fail_fast=True)
    sha256: Annotated[StrictStr | None, BeforeValidator(_lower)] = None


class Report(Value):
    """The contents of `report.json`."""

    files: tuple[ReportedFile, ...] = Field(fail_fast=True)
