"""The parameters of an `nntp` task, and its presets."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from degenbench.kit import Choices, Span, Variant, WorkedQuestions
from degenbench_kits.nntp.shared.files import SPOOL_NAMES
from degenbench_kits.nntp.shared.search import Forgery, Withdrawal

SMALLEST_PART = 2048
_MOST_ITEMS = 100_000
_MOST_BYTES = 4 << 30
_MOST_LOST = 1000
_TAR_BLOCK = 512

TWISTS = (
    "forged",
    "withdrawn",
    "forged_cancels",
    "strayed",
    "unpropagated",
    "misdated",
    "patched",
    "twins",
    "borrowed",
)
"""The parameters that count the volumes to which something happens."""
_ONLY_IN_A_SEARCH = (
    *TWISTS,
    "groups",
    "flood",
    "spare_percent",
    "forgeries",
    "withdrawals",
    "moved",
)
_ONLY_WITH_A_CATALOG = (
    *("repeats", "decoys", "primary_corrupts", "mirror_lacks", "mirror_corrupts", "dotted"),
    *("misleading_subjects", "id_prefix", "trouble_part", "encodings", "catalogs"),
    *("far", "truncated", "misdelivered", "dropped"),
)


class _Basic(Variant):
    """Two open spools of MIME articles, as in the worked example."""

    archive_bytes: Span = Field((61_440, 122_880), description="Rounded up to TAR records.")
    files: Span = Field((16, 36), description="Files in the archive.")
    parts: Span = Field((9, 18), description="Articles that it is cut into.")
    repeats: Span = Field((1, 3), description="Parts that the catalog lists twice.")
    decoys: Span = Field((0, 2), description="Catalog entries that are no part of the archive.")
    primary_lacks: Span = Field((1, 2), description="Parts that the primary lacks.")
    primary_corrupts: Span = Field((0, 2), description="Parts that are damaged on the primary.")
    mirror_lacks: Span = Field((0, 2), description="Parts that the mirror lacks.")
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


class NntpVariant(_Basic):
    """Each seed draws its own counts from these spans, and its own parts for each fault."""

    encodings: Choices[Literal["base64", "yenc", "uuencode", "multipart"]] = Field(
        ("base64",), description="Taken in turn: base64, yenc, uuencode, multipart."
    )
    catalogs: Choices[Literal["json", "nzb"]] = Field(
        ("json",), description="The catalog is one of these: json, nzb."
    )
    spools: Span = Field((2, 2), description="The primary, the mirror and further ones.")
    far: Span = Field((0, 0), description="Parts that are intact only on a further spool.")
    truncated: Span = Field((0, 0), description="Parts that are cut short on the primary.")
    misdelivered: Span = Field((0, 0), description="Parts for which the primary sends another.")
    dropped: Span = Field((0, 0), description="Parts in which the only holder hangs up, once.")
    lost: Span = Field((0, 0), description="Parts on no spool; these tasks need par2.")
    implicit_tls: Span = Field((0, 0), description="Spools that speak TLS from the first byte.")
    starttls: Span = Field((0, 0), description="Spools that are to be used after STARTTLS.")
    logins: Span = Field((0, 0), description="Spools that want AUTHINFO.")
    mode_reader: Span = Field((0, 0), description="Spools that want MODE READER.")
    limited: Span = Field((0, 0), description="Spools that allow one or two connections.")
    volumes: Span = Field((0, 0), description="If any, there is no catalog: each must be found.")
    groups: Span = Field((3, 4), description="Binary groups over which the volumes are spread.")
    flood: Span = Field((100_000, 120_000), description="Other articles in those groups.")
    spare_percent: int = Field(
        10, ge=0, le=100_000, description="By how much the quota exceeds a careful solver's need."
    )
    forgeries: Choices[Forgery] = Field(
        ("account", "path", "old_account", "namesake", "injector"),
        description="Kinds of fake, in turn: account, path, old_account, namesake, injector.",
    )
    withdrawals: Choices[Withdrawal] = Field(
        ("cancel", "supersedes", "key", "late"),
        description="Ways to withdraw a notice, in turn: cancel, supersedes, key, late.",
    )
    moved: Span = Field((0, 0), description="1 if the keeper changes to another account.")
    forged: Span = Field((0, 0), description="Volumes with a later edition by an impostor.")
    withdrawn: Span = Field((0, 0), description="Volumes with a later, withdrawn edition.")
    forged_cancels: Span = Field((0, 0), description="Volumes whose notice an impostor cancels.")
    strayed: Span = Field((0, 0), description="Volumes whose notice went to a binary group.")
    unpropagated: Span = Field((0, 0), description="Volumes whose notice the primary lacks.")
    misdated: Span = Field((0, 0), description="Volumes whose notice has too early a Date.")
    patched: Span = Field((0, 0), description="Volumes whose edition was posted as PAR2 alone.")
    twins: Span = Field((0, 0), description="Volumes that need parts of a fake posted beside them.")
    borrowed: Span = Field((0, 0), description="Volumes whose notice only a key vouches for.")
    worked_questions: WorkedQuestions = False

    def is_basic(self) -> bool:
        """Whether this class's own parameters for the world are all at their defaults."""
        own = NntpVariant.model_fields.keys() - _Basic.model_fields.keys()
        return not self._changed(own - {"worked_questions"})

    def _changed(self, names: Iterable[str]) -> str:
        """Those of these parameters that are not at their defaults, with commas between."""
        fields = NntpVariant.model_fields
        return ", ".join(name for name in names if getattr(self, name) != fields[name].default)

    @model_serializer(mode="wrap")
    def _stored(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A task's id comes from what is stored, and the worked example's must never change."""
        stored: dict[str, Any] = serialize(self)
        is_basic = self.is_basic() and not self.worked_questions
        return {key: stored[key] for key in _Basic.model_fields} if is_basic else stored

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        with_tls = self.implicit_tls[1] + self.starttls[1]
        return (self._of_a_search() if self.volumes[1] else self._with_a_catalog()) | {
            f"there must be 2 to {len(SPOOL_NAMES)} spools, and for far parts at least 3": (
                2 + bool(self.far[1]) <= self.spools[0] and self.spools[1] <= len(SPOOL_NAMES)
            ),
            f"TLS, logins, mode_reader and limited cannot exceed the {self.spools[0]} spools": (
                max(with_tls, self.logins[1], self.mode_reader[1], self.limited[1])
                <= self.spools[0]
            ),
        }

    def _of_a_search(self) -> dict[str, object]:
        def within(span: tuple[int, int], low: int, high: int) -> bool:
            return low <= span[0] and span[1] <= high

        unused, fewest = self._changed(_ONLY_WITH_A_CATALOG), self.volumes[0]
        return {
            f"a task with volumes has no use for {unused}; start from expert": not unused,
            "there must be 2 to 30 volumes, or none": within(self.volumes, 2, 30),
            f"{', '.join(TWISTS)} cannot exceed the {fewest} volumes": all(
                getattr(self, name)[1] <= fewest for name in TWISTS
            ),
            "a volume must have 12 to 100 parts": within(self.parts, 12, 100),
            "a volume must have 1 to 36 files": within(self.files, 1, 36),
            "a volume must have archive_bytes of 61,440 to 4,194,304": (
                within(self.archive_bytes, 61_440, 4 << 20)
            ),
            # With smaller parts, PAR2's own packets would outweigh the data.
            "archive_bytes must be at least 4,096 for each of a volume's parts": (
                self.archive_bytes[0] >= 4096 * self.parts[1]
            ),
            "lost and primary_lacks cannot exceed a quarter of a volume's parts": (
                max(self.lost[1], self.primary_lacks[1]) <= self.parts[0] // 4
            ),
            "there must be 1 to 8 groups": within(self.groups, 1, 8),
            "flood must be 1,000 to 1,000,000": within(self.flood, 1000, 1_000_000),
            "forgeries must have more than old_account": set(self.forgeries) - {"old_account"},
            "moved must be 0 or 1": self.moved[1] <= 1,
        }

    def _with_a_catalog(self) -> dict[str, object]:
        unused = self._changed(_ONLY_IN_A_SEARCH)
        fewest_parts, most_parts = self.parts
        faults = (
            self.primary_lacks,
            self.primary_corrupts,
            self.mirror_lacks,
            self.mirror_corrupts,
            self.far,
            self.truncated,
            self.misdelivered,
            self.dropped,
            self.lost,
        )
        not_on_primary = (
            sum(high for _, high in faults) - self.mirror_lacks[1] - self.mirror_corrupts[1]
        )
        hard_to_get = self.far[1] + self.dropped[1] + self.lost[1]
        # A header and a block for each file, and the end marker.
        smallest_archive = (2 * self.files[1] + 2) * _TAR_BLOCK
        needed = max(smallest_archive, SMALLEST_PART * most_parts)
        return {
            f"only a task with volumes has a use for {unused}": not unused,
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
            "at least 2 parts must be neither far, dropped nor lost": (
                fewest_parts - hard_to_get >= 2
            ),
            "misdelivered needs a part that is intact on the primary; add parts": (
                not self.misdelivered[1] or not_on_primary < fewest_parts
            ),
            f"lost is limited to {_MOST_LOST:,}": self.lost[1] <= _MOST_LOST,
        }


_NO_EXTRA_TRAPS = dict.fromkeys(
    ("decoys", "primary_corrupts", "mirror_lacks", "mirror_corrupts", "dotted"), 0
)
_ENCODINGS = ("base64", "yenc", "uuencode", "multipart")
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
        "encodings": ("base64", "yenc"),
        "catalogs": ("json", "nzb"),
        "mode_reader": (0, 1),
    },
    "medium": {
        "archive_bytes": (40_960, 61_440),
        "files": (8, 16),
        "parts": (9, 13),
        "primary_corrupts": (0, 1),
        "encodings": _ENCODINGS,
        "catalogs": ("json", "nzb"),
        "spools": 3,
        "far": (0, 1),
        "truncated": (0, 1),
        "dropped": (0, 1),
        "implicit_tls": (0, 1),
        "starttls": (0, 1),
        "logins": (0, 2),
        "mode_reader": (0, 1),
        "limited": (0, 1),
    },
    "hard": {
        "archive_bytes": (51_200, 71_680),
        "files": (12, 18),
        "parts": (14, 17),
        "repeats": (2, 4),
        "decoys": (1, 3),
        "primary_lacks": (1, 2),
        "primary_corrupts": (1, 2),
        "mirror_lacks": (0, 1),
        "mirror_corrupts": (0, 1),
        "dotted": (2, 3),
        "encodings": _ENCODINGS,
        "catalogs": ("nzb",),
        "spools": (3, 4),
        "far": (1, 2),
        "truncated": 1,
        "misdelivered": 1,
        "dropped": (1, 2),
        "lost": (1, 2),
        "implicit_tls": 1,
        "starttls": 1,
        "logins": (2, 3),
        "mode_reader": (1, 2),
        "limited": (1, 2),
    },
    "expert": {
        "worked_questions": True,
        "archive_bytes": (92_160, 133_120),
        "files": (4, 7),
        "parts": (12, 16),
        "lost": (0, 2),
        "mode_reader": (0, 1),
        "volumes": (7, 8),
        "moved": 1,
        "forged": (4, 5),
        "withdrawn": (3, 4),
        "forged_cancels": (1, 2),
        "strayed": 2,
        "unpropagated": (0, 2),
        "misdated": (0, 2),
        "patched": (1, 2),
        "twins": (2, 3),
        "borrowed": (1, 2),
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
