"""The parameters of a `ps3` task, and its presets."""

from pydantic import Field

from degenbench.kit import Span, Variant, WorkedQuestions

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

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        return {
            f"a record has 1 to {_MOST_FIELDS} fields, and with varints at least 2": (
                self.fields[0] >= 1 + self.varints and self.fields[1] <= _MOST_FIELDS
            ),
            "there are only 2 kinds of copies": self.copies[1] <= 2,
        }


_CHANGES: dict[str, dict[str, object]] = {
    "easy": {"fields": 2, "copies": 0, "varints": False, "keystream": False, "checksum": False},
    "medium": {},
    "hard": {"fields": (6, 8), "copies": 2},
}
PRESETS = {name: Ps3Variant.model_validate(changes) for name, changes in _CHANGES.items()}
