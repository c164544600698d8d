"""The parameters of a `disk` task, and its presets."""

from typing import get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Variant, WorkedQuestions
from degenbench_kits.disk.shared.files import FileSystem, Habit, Lvm, Members, Structure, Table

_MOST_FILES = 40
_MOST_TRANSACTIONS = 120
_FEWEST_ON_AN_ARRAY = 12
SMALLEST_FILE = 16 << 10
_LARGEST_FILE = 128 << 10


class DiskVariant(Variant):
    """Each seed draws one entry from each list, and its own counts from the spans."""

    file_system: Choices[FileSystem] = Field(
        get_args(FileSystem), description="Any of fat16, fat32, ext2, ext4 and ntfs."
    )
    partition_table: Choices[Table] = Field(
        get_args(Table), description="Any of none, intact and zeroed."
    )
    structure: Choices[Structure] = Field(
        get_args(Structure),
        description="Any of intact, boot_sector (zeroed; on ext the superblock) and first_fat.",
    )
    file_bytes: Span = Field((16_384, 49_152), description="The size of a wanted file.")
    kept: Span = Field((3, 5), description="Wanted files that were never deleted.")
    deleted: Span = Field((1, 3), description="Deleted files whose space is still free.")
    overwritten: Span = Field((1, 2), description="Deleted files partly reused by a live one.")
    overwritten_by_deleted: Span = Field(
        (1, 1), description="Deleted files partly reused by one that was deleted in turn."
    )
    replaced: Span = Field((1, 1), description="Deleted files whose inode and space were reused.")
    fragmented: Span = Field((2, 4), description="Files that lie around older ones.")
    bad_sectors: Span = Field((1, 3), description="Files with sectors that could not be read.")
    zero_filled: Span = Field((1, 2), description="Files that hold whole sectors of zeros.")
    truncated: Span = Field((1, 1), description="Files that the end of the image cuts or omits.")
    journal_only: bool = Field(
        False, description="Whether ext4 wipes deleted inodes, leaving copies in its journal."
    )
    array: Choices[Members] = Field(
        ("none",), description="Any of none, or RAID 5 that is whole, missing or stale in a member."
    )
    members: Span = Field((3, 5), description="The disks of an array.")
    lvm: Choices[Lvm] = Field(
        ("none",), description="On an array, any of none, intact, removed and moved (and removed)."
    )
    habit: Choices[Habit] = Field(
        get_args(Habit),
        description="Any of appended, touched, backdated, preallocated, defragmented, journalled "
        "and swapped.",
    )
    habits: Span = Field((0, 0), description="On an array, how many entries of habit a seed draws.")
    reformatted: float = Field(
        0,
        ge=0,
        le=1,
        description="Chance of a card that was formatted again, in place of the above.",
    )
    carved: Span = Field((9, 12), description="On such a card, the wanted files.")
    worked_questions: WorkedQuestions = False

    def structures_of(self, file_system: FileSystem) -> list[Structure]:
        """The entries of `structure` that this file system can have."""
        return [s for s in self.structure if s != "first_fat" or file_system.startswith("fat")]

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        surviving = (self.kept, self.deleted, self.overwritten, self.overwritten_by_deleted)
        fewest = sum(low for low, _ in surviving)
        most = sum(high for _, high in (*surviving, self.replaced))
        reused = self.overwritten[1] + self.overwritten_by_deleted[1] + self.replaced[1]
        transactions = 2 * (1 + most + reused + self.fragmented[1])
        has_array = set(self.array) != {"none"}
        return {
            "journal_only needs file_system=ext4": (
                not self.journal_only or set(self.file_system) == {"ext4"}
            ),
            "the journal cannot hold the history of so many files and fragments": (
                not self.journal_only or transactions <= _MOST_TRANSACTIONS
            ),
            "an array needs journal_only, partition_table=none, structure=intact, truncated=0 and "
            "zero_filled=0; start from the preset expert": not has_array
            or (
                self.journal_only
                and {*self.partition_table, *self.structure} == {"none", "intact"}
                and self.truncated[1] == self.zero_filled[1] == 0
            ),
            f"an array needs at least {_FEWEST_ON_AN_ARRAY} files": (
                not has_array or fewest >= _FEWEST_ON_AN_ARRAY
            ),
            "habits need an array in every seed": not self.habits[1] or "none" not in self.array,
            "habits cannot exceed the number of different entries of habit": (
                self.habits[1] <= len(set(self.habit))
            ),
            "habits need overwritten and overwritten_by_deleted of at least 1, six of them and "
            "replaced together, and three of kept and deleted": not self.habits[1]
            or (
                min(self.overwritten[0], self.overwritten_by_deleted[0]) >= 1
                and self.overwritten[0] + self.overwritten_by_deleted[0] + self.replaced[0] >= 6
                and self.kept[0] + self.deleted[0] >= 3
            ),
            "carved must be from 3 to 24": self.carved[0] >= 3 and self.carved[1] <= 24,
            "an array has 3 to 5 members": self.members[0] >= 3 and self.members[1] <= 5,
            "lvm needs an array in every seed": (
                set(self.lvm) == {"none"} or "none" not in self.array
            ),
            f"file_bytes must lie between {SMALLEST_FILE:,} and {_LARGEST_FILE:,}": (
                self.file_bytes[0] >= SMALLEST_FILE and self.file_bytes[1] <= _LARGEST_FILE
            ),
            f"there must be 1 to {_MOST_FILES} files, not counting replaced ones towards the 1": (
                fewest >= 1 and most <= _MOST_FILES
            ),
            f"fragmented, bad_sectors, zero_filled and truncated cannot exceed {fewest} files": (
                max(self.fragmented[1], self.bad_sectors[1], self.zero_filled[1], self.truncated[1])
                <= fewest
            ),
            "only FAT has a first_fat; change file_system, or add another structure": all(
                map(self.structures_of, self.file_system)
            ),
        }


_CHANGES: dict[str, dict[str, object]] = {
    "easy": {
        "partition_table": "none",
        "structure": "intact",
        "file_bytes": (16_384, 24_576),
        "kept": (2, 3),
        "deleted": (1, 2),
        "overwritten": 0,
        "overwritten_by_deleted": 0,
        "replaced": 0,
        "fragmented": 0,
        "bad_sectors": 2,
        "zero_filled": 1,
        "truncated": 0,
    },
    "medium": {},
    "hard": {
        "partition_table": "zeroed",
        "structure": ("boot_sector", "first_fat"),
        "file_bytes": (16_384, 98_304),
        "kept": (4, 7),
        "deleted": (3, 5),
        "overwritten": (3, 5),
        "overwritten_by_deleted": (1, 3),
        "replaced": (1, 2),
        "fragmented": (7, 11),
        "bad_sectors": (4, 8),
        "zero_filled": (2, 4),
        "truncated": (1, 2),
    },
    "expert": {
        "worked_questions": True,
        "file_system": "ext4",
        "partition_table": "none",
        "structure": "intact",
        "file_bytes": (24_576, 65_536),
        "kept": (4, 6),
        "deleted": (2, 4),
        "overwritten": (4, 5),
        "overwritten_by_deleted": (2, 3),
        "replaced": (1, 2),
        "fragmented": (4, 7),
        "bad_sectors": (8, 12),
        "zero_filled": 0,
        "truncated": 0,
        "journal_only": True,
        "array": ("stale", "stale", "stale", "stale", "missing"),
        "lvm": ("moved", "moved", "moved", "removed"),
        "habits": (6, 7),
        "reformatted": 0.25,
    },
}
PRESETS = {name: DiskVariant.model_validate(changes) for name, changes in _CHANGES.items()}
