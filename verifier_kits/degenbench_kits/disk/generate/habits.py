"""Ordinary uses of files, after which an inode no longer tells who wrote a block and when."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from degenbench.kit import Stream
from degenbench_kits.disk.generate.contents import File, exposed, make_data
from degenbench_kits.disk.shared.files import JOURNAL_MAGIC, Fate, Habit
from degenbench_kits.disk.variant import DiskVariant

# One descriptor block must hold the tags of a file's transaction.
_MOST_JOURNALLED_BLOCKS = 96
_REUSED: tuple[Fate, ...] = ("replaced", "overwritten", "overwritten_by_deleted")
_VICTIMS: dict[Habit, tuple[Fate, ...]] = {
    "preallocated": ("overwritten",),
    "backdated": ("overwritten_by_deleted",),
    "journalled": _REUSED,
    "appended": _REUSED,
    "touched": _REUSED,
    "defragmented": _REUSED,
}


@dataclass(frozen=True)
class Illusion:
    """What a solver believes of some blocks if it overlooks a habit."""

    habit: Habit
    blocks: list[int]
    written: int | None
    """When they were written, if they were."""
    seems: int | None
    """When that seems to have been. None if it seems another file's doing."""


def assign(files: list[File], variant: DiskVariant, block_bytes: int, stream: Stream) -> None:
    """Give each drawn habit a file whose losses it bears on."""
    drawn = stream.sample(list(dict.fromkeys(variant.habit)), stream.between(*variant.habits))
    for habit, fates in _VICTIMS.items():
        if habit not in drawn:
            continue
        free = stream.shuffled(file for file in files if file.fate in fates and not file.habit)
        if habit == "defragmented":
            free.sort(key=lambda file: not file.gaps)
        if habit == "journalled":
            free.sort(key=lambda file: not file.path.endswith(".dat"))
            _plant_magic(free[0], block_bytes, stream)
        free[0].habit = habit
    if "swapped" in drawn:
        plain = stream.shuffled(file for file in exposed(files) if file.fate not in _REUSED)
        kinds = ([f for f in plain if f.path.endswith(suffix)] for suffix in (".csv", ".dat"))
        one, other = max(kinds, key=len)[:2]
        # Of one size and kind, so that only the folders' history tells them apart.
        other.data = make_data(PurePosixPath(one.path).suffix, len(one.data), stream)
        one.habit = other.habit = "swapped"


def _plant_magic(file: File, block_bytes: int, stream: Stream) -> None:
    """The journal must escape a block that begins as its own do."""
    size = min(len(file.data), _MOST_JOURNALLED_BLOCKS * block_bytes)
    at = stream.between(1, size // block_bytes - 1) * block_bytes
    file.path = str(PurePosixPath(file.path).with_suffix(".dat"))
    file.data = stream.bytes(at) + JOURNAL_MAGIC + stream.bytes(size - at - len(JOURNAL_MAGIC))
