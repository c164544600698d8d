"""The parameters of a `ps3` task, and its presets."""

from typing import Literal, get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Variant, WorkedQuestions

Saving = Literal[
    "dictionary",
    "history",
    "padding",
    "aliases",
    "short_matches",
    "long_matches",
    "clipping",
    "palette",
    "remapping",
    "bare_end",
    "trimming",
]
Overlay = Literal["filter", "table", "dictionary"]

_MOST_FIELDS = 12


class Ps3Variant(Variant):
    """Each seed draws its own counts from these spans, and its own kind of each part."""

    fields: Span = Field((3, 4), description="Encoded fields in a record.")
    copies: Span = Field((1, 1), description="Ways to repeat earlier records: runs, LZ copies.")
    varints: bool = Field(True, description="Whether some numbers have a variable length.")
    keystream: bool = Field(True, description="Whether a flag can scramble the body.")
    checksum: bool = Field(True, description="Whether a checksum ends the file.")
    inputs: int = Field(1200, ge=1000, le=20_000, description="Hidden inputs, at the least.")
    worked_questions: WorkedQuestions = False
    compression: bool = Field(
        False,
        description="A compressed format in place of records: its routine must be found, and needs "
        "an encoder too. Only `inputs` and the parameters below then apply.",
    )
    old_versions: Span = Field((2, 3), description="Other decoders that read every sample alike.")
    look_alikes: Span = Field((2, 3), description="Decoders of other formats of the same build.")
    filters: Span = Field((3, 5), description="Filters that predict from earlier bytes.")
    vector_filters: Span = Field((1, 3), description="How many of those are in AltiVec.")
    savings: Choices[Saving] = Field(
        get_args(Saving), description="Further ways to save bytes, which an encoder must use."
    )
    saving_count: Span = Field(
        (8, 10), description="How many of those a format has, besides any that they build on."
    )
    overlays: Choices[Overlay] = Field(
        get_args(Overlay), description="What the game can replace while its levels load."
    )
    overlay_count: Span = Field((1, 3), description="How many of those it replaces.")

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        return {
            f"a record has 1 to {_MOST_FIELDS} fields, and with varints at least 2": (
                self.fields[0] >= 1 + self.varints and self.fields[1] <= _MOST_FIELDS
            ),
            "there are only 2 kinds of copies": self.copies[1] <= 2,
            "a format has 2 to 5 filters, and at most 3 in AltiVec": (
                self.filters[0] >= 2 and self.filters[1] <= 5 and self.vector_filters[1] <= 3
            ),
            "a game has at most 6 old versions and 6 look-alikes": (
                max(self.old_versions[1], self.look_alikes[1]) <= 6
            ),
        }


_CHANGES: dict[str, dict[str, object]] = {
    "easy": {"fields": 2, "copies": 0, "varints": False, "keystream": False, "checksum": False},
    "medium": {},
    "hard": {"fields": (6, 8), "copies": 2},
    "expert": {"compression": True, "inputs": 1020, "worked_questions": True},
}
PRESETS = {name: Ps3Variant.model_validate(changes) for name, changes in _CHANGES.items()}
