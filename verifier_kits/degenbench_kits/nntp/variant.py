"""The parameters of an `nntp` task, and its presets."""

from typing import Self

from pydantic import Field, model_validator

from degenbench.kit import Span, Variant
from degenbench_kits.nntp.station import smallest_archive

SMALLEST_PART = 2048
_MOST_ITEMS = 100_000
_MOST_BYTES = 4 << 30


class NntpVariant(Variant):
    """Each seed draws its own counts from these spans, and its own parts for each fault."""

    archive_bytes: Span = Field((61_440, 122_880), description="Rounded up to TAR records.")
    files: Span = Field((16, 36), description="Files in the archive.")
    parts: Span = Field((9, 18), description="Articles that it is cut into.")
    repeats: Span = Field((1, 3), description="Parts that the catalog lists twice.")
    decoys: Span = Field((0, 2), description="Catalog entries that are no part of the archive.")
    primary_lacks: Span = Field((1, 2), description="Parts that only the mirror has.")
    primary_corrupts: Span = Field((0, 2), description="Parts that are damaged on the primary.")
    mirror_lacks: Span = Field((0, 2), description="Parts that only the primary has.")
    mirror_corrupts: Span = Field((0, 1), description="Parts that are damaged on the mirror.")
    dotted: Span = Field((1, 4), description="Quoted-printable parts with dot-leading lines.")
    misleading_subjects: bool = Field(True, description="Whether Subjects give wrong numbers.")
    id_prefix: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9]{1,40}(\.[A-Za-z0-9]{1,40}){0,3}$",
        description="Message-IDs are <PREFIX.NN@demo.invalid>, not random.",
    )
    trouble_part: int | None = Field(
        None, ge=1, description="The first part to be repeated, and to be lacking on the primary."
    )

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        fewest_parts, most_parts = self.parts
        faults = (
            self.primary_lacks,
            self.primary_corrupts,
            self.mirror_lacks,
            self.mirror_corrupts,
        )
        needed = max(smallest_archive(self.files[1]), SMALLEST_PART * most_parts)
        rules = {
            "there must be at least 1 file and 3 parts": self.files[0] >= 1 and fewest_parts >= 3,
            f"files, parts and decoys are limited to {_MOST_ITEMS:,}": (
                max(self.files[1], most_parts, self.decoys[1]) <= _MOST_ITEMS
            ),
            f"archive_bytes is limited to {_MOST_BYTES:,}": self.archive_bytes[1] <= _MOST_BYTES,
            f"so many files and parts need archive_bytes of {needed:,} or more": (
                self.archive_bytes[0] >= needed
            ),
            f"each fault needs a part of its own, but there may be only {fewest_parts} parts": (
                sum(high for _, high in faults) <= fewest_parts
            ),
            f"repeats, dotted and trouble_part cannot exceed the {fewest_parts} parts": (
                max(self.repeats[1], self.dotted[1], self.trouble_part or 0) <= fewest_parts
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(rule)
        return self


_NO_EXTRA_TRAPS = dict.fromkeys(
    ("decoys", "primary_corrupts", "mirror_lacks", "mirror_corrupts", "dotted"), 0
)
_CHANGES: dict[str, dict[str, object]] = {
    "easy": {
        **_NO_EXTRA_TRAPS,
        "archive_bytes": (20_480, 40_960),
        "files": (5, 10),
        "parts": (4, 7),
        "repeats": (0, 1),
        "primary_lacks": 1,
        "dotted": 1,
        "misleading_subjects": False,
    },
    "medium": {},
    "hard": {
        "archive_bytes": (307_200, 614_400),
        "files": (60, 120),
        "parts": (30, 60),
        "repeats": (3, 8),
        "decoys": (3, 6),
        "primary_lacks": (3, 6),
        "primary_corrupts": (2, 5),
        "mirror_lacks": (3, 6),
        "mirror_corrupts": (2, 5),
        "dotted": (10, 20),
    },
    "nntp-014": {
        **_NO_EXTRA_TRAPS,
        "archive_bytes": 40_960,
        "files": 24,
        "parts": 12,
        "repeats": 1,
        "primary_lacks": 1,
        "id_prefix": "margin.014",
        "trouble_part": 7,
    },
}
PRESETS = {name: NntpVariant.model_validate(changes) for name, changes in _CHANGES.items()}
