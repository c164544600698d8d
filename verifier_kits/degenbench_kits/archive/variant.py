"""The parameters of an `archive` task, and its presets."""

from typing import Annotated, Literal, get_args

from pydantic import Field, WrapValidator

from degenbench.kit import Choices, Span, Variant, WorkedQuestions

Form = Literal["tar", "pax", "zip", "cpio", "7z"]
Compression = Literal["gzip", "bzip2", "xz", "zstd"]
Encoding = Literal["cp437", "cp866", "cp932", "gbk"]
Quirk = Literal["reordered", "voided", "zoned"]
Feature = Literal[
    "gnu_sparse",
    "pax_sparse",
    "incremental",
    "global_header",
    "long_names",
    "early_times",
    "appended",
    "v7",
    "link_chains",
    "lookalikes",
    "several_streams",
    "unicode_paths",
    "ntfs_times",
    "streamed",
    "two_devices",
]

QUIRKS: tuple[Quirk, ...] = ("reordered", "voided", "zoned")
TARS: tuple[Form, ...] = ("tar", "pax")
WITH_HARD_LINKS: tuple[Form, ...] = (*TARS, "cpio")
WITH_ANY_MEMBER: tuple[Form, ...] = (*WITH_HARD_LINKS, "zip")
WITH_LEGACY_NAMES: tuple[Form, ...] = ("tar", "zip", "cpio")

_MOST_ARCHIVES = 200
_MOST_DEPTH = 12
# Together these stay below the 65,535 members of a plain ZIP.
_MOST_FILES = 20_000
_MOST_TRAPS = 2000
_MOST_VOLUMES = 24
_MOST_SALVAGED = 8
# A variant that never draws from a list may leave it empty.
_OR_NONE = WrapValidator(lambda value, validate: () if value in ([], ()) else validate(value))


class ArchiveVariant(Variant):
    """Each seed draws its own counts from these spans, and its own archive for each trap."""

    archives: Span = Field((5, 6), description="Archives in all, the outermost included.")
    depth: Span = Field((2, 3), description="Archives on the longest way in.")
    files: Span = Field((12, 24), description="Ordinary files, beside those of the traps.")
    formats: Choices[Form] = Field(
        ("tar", "pax", "zip", "cpio", "7z"), description="Formats to draw from; tar is GNU's."
    )
    compressions: Annotated[Choices[Compression], _OR_NONE] = Field(
        ("gzip", "bzip2", "xz", "zstd"), description="Compressions to draw from."
    )
    wrappers: Span = Field((0, 1), description="Compressions around each archive.")
    misleading_extensions: bool = Field(True, description="Whether archives have wrong ones.")
    encodings: Annotated[Choices[Encoding], _OR_NONE] = Field(
        ("cp437", "cp866", "cp932", "gbk"), description="Legacy encodings to draw from."
    )
    stated: Span = Field((1, 1), description="Archives whose legacy encoding the notes state.")
    provable: Span = Field((1, 1), description="Archives whose encoding a known name proves.")
    decomposed: Span = Field((1, 2), description="NFD names, the first with an NFC twin.")
    repeats: Span = Field((1, 2), description="Names that an archive holds twice.")
    escapes: Span = Field(
        (5, 6), description="Ways out: first `..`, in each archive; then four others in turn."
    )
    symlinks: Span = Field((1, 2), description="Symbolic links that stay inside.")
    hardlinks: Span = Field((1, 2), description="Files that have two names.")
    joined: Span = Field((1, 1), description="TARs that go on after an end marker, if any is one.")
    decoys: Span = Field((4, 4), description="Files that only look like archives.")
    volumes: Span = Field((0, 0), description="Volumes of a backup that have lost their order.")
    lost_volumes: Span = Field((0, 0), description="Volumes that only parity gives: 0 or 1.")
    stale_volumes: Span = Field((0, 0), description="Volumes of an earlier run, mixed in.")
    torn: Span = Field((0, 0), description="Self-extracting ZIPs cut within their directory.")
    house_archives: Span = Field(
        (0, 0), description="Archives in the seed's own format that come without an export."
    )
    house_quirks: Span = Field(
        (0, 0), description="Rules of that format which only one sample shows, up to 3."
    )
    house_listings: Span = Field(
        (0, 0), description="Of those samples, the ones with a listing in place of an export."
    )
    unseen: Span = Field(
        (0, 0), description="Unseen archives, one for each feature, that an extractor must unpack."
    )
    features: Choices[Feature] = Field(
        get_args(Feature), description="Features of the formats to draw the unseen archives from."
    )
    worked_questions: WorkedQuestions = False

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        legacy, forms = self.stated[1] + self.provable[1], set(self.formats)
        traps = (self.decomposed, self.repeats, self.escapes, self.symlinks, self.hardlinks)
        return {
            "there must be at least 1 archive and 2 files": (
                min(self.archives[0], self.depth[0]) >= 1 and self.files[0] >= 2
            ),
            f"archives are limited to {_MOST_ARCHIVES}, depth to {_MOST_DEPTH}, wrappers to 3": (
                self.archives[1] <= _MOST_ARCHIVES
                and self.depth[1] <= _MOST_DEPTH
                and self.wrappers[1] <= 3
            ),
            f"files are limited to {_MOST_FILES:,}, decoys and each trap to {_MOST_TRAPS:,}": (
                self.files[1] <= _MOST_FILES
                and max(high for _, high in (self.decoys, *traps)) <= _MOST_TRAPS
            ),
            f"depth cannot exceed the {self.archives[0]} archives": (
                self.depth[1] <= self.archives[0]
            ),
            "several archives need a depth of 2 or more": (
                self.archives[1] == 1 or self.depth[0] >= 2
            ),
            "wrappers need a compression": self.compressions or not self.wrappers[1],
            f"stated and provable must leave one of the {self.archives[0]} archives in UTF-8": (
                legacy < self.archives[0]
            ),
            "stated and provable need an encoding, and tar, zip or cpio": (
                not legacy or (self.encodings and forms & set(WITH_LEGACY_NAMES))
            ),
            "hardlinks need tar, pax or cpio": (
                not self.hardlinks[1] or forms & set(WITH_HARD_LINKS)
            ),
            "repeats, escapes and symlinks need another format than 7z": (
                not (self.repeats[1] or self.escapes[1] or self.symlinks[1]) or forms != {"7z"}
            ),
            f"volumes must be 0, or from 4 to {_MOST_VOLUMES}": (
                not self.volumes[1] or 4 <= self.volumes[0] <= self.volumes[1] <= _MOST_VOLUMES
            ),
            "lost_volumes are limited to 1, and stale_volumes to 4 and to volumes less 3": (
                self.lost_volumes[1] <= 1
                and self.stale_volumes[1] <= 4
                and (not self.volumes[1] or self.stale_volumes[1] <= self.volumes[0] - 3)
            ),
            f"torn and house_archives are limited to {_MOST_SALVAGED}, and house_quirks to 3": (
                max(self.torn[1], self.house_archives[1]) <= _MOST_SALVAGED
                and self.house_quirks[1] <= len(QUIRKS)
            ),
            "unseen cannot exceed the number of features": self.unseen[1]
            <= len(set(self.features)),
        }


_CHANGES: dict[str, dict[str, object]] = {
    "easy": {
        **dict.fromkeys(("provable", "decomposed", "hardlinks", "joined", "decoys"), 0),
        "archives": (2, 3),
        "depth": 2,
        "files": (5, 10),
        "formats": ("tar", "zip"),
        "compressions": ("gzip",),
        "misleading_extensions": False,
        "repeats": 1,
        "escapes": 1,
        "symlinks": 1,
    },
    "medium": {},
    "hard": {
        "archives": (9, 13),
        "depth": (4, 6),
        "files": (40, 70),
        "wrappers": (0, 2),
        "stated": (1, 2),
        "provable": (3, 4),
        "decomposed": (3, 5),
        "repeats": (3, 5),
        "escapes": (5, 8),
        "symlinks": (3, 5),
        "hardlinks": (3, 4),
        "joined": (1, 2),
        "decoys": (4, 6),
    },
    "expert": {
        "worked_questions": True,
        "files": (8, 12),
        "archives": 5,
        "provable": 0,
        "escapes": 1,
        "decoys": 0,
        "volumes": (7, 10),
        "lost_volumes": 1,
        "stale_volumes": (1, 3),
        "torn": 1,
        "house_archives": 1,
        "house_quirks": (1, 2),
        "house_listings": 1,
        "unseen": (10, 12),
    },
}
PRESETS = {name: ArchiveVariant.model_validate(changes) for name, changes in _CHANGES.items()}
