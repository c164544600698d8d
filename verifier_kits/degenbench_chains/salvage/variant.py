"""The parameters of a `salvage` task, and its presets."""

from typing import Literal

from pydantic import Field

from degenbench.kit import Span, Variant

Level = Literal["easy", "medium", "hard"]

_MOST_COPIES = 4
_MOST_REVERSALS = 20


class SalvageVariant(Variant):
    """Each seed draws its own steps, and for each family a task of the preset that is named."""

    disk: Level = Field("medium", description="The preset of the disk: easy, medium or hard.")
    nntp: Level = Field("medium", description="That of the news spools.")
    archive: Level = Field("medium", description="That of the archives.")
    mail: Level = Field("medium", description="That of the mailboxes.")
    service: Level = Field("medium", description="That of the service.")
    copies: Span = Field((2, 2), description="NZBs on the disk; of several, none is whole.")
    repair: float = Field(0.5, ge=0, le=1, description="Chance that articles are on no spool.")
    supplement: float = Field(
        0.4, ge=0, le=1, description="Chance that the last mail comes in a second posting."
    )
    reversals: Span = Field((1, 3), description="Times that the ruling on the deletion changes.")
    handover: float = Field(
        0.5, ge=0, le=1, description="Chance that the keeper leaves that ruling to a deputy."
    )

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        return {
            f"copies must lie between 1 and {_MOST_COPIES}": (
                self.copies[0] >= 1 and self.copies[1] <= _MOST_COPIES
            ),
            "an easy disk cannot damage more than 2 copies": self.disk != "easy"
            or self.copies[1] <= 2,
            f"reversals must lie between 1 and {_MOST_REVERSALS}": (
                self.reversals[0] >= 1 and self.reversals[1] <= _MOST_REVERSALS
            ),
        }


_FAMILIES = ("disk", "nntp", "archive", "mail", "service")
_CHANGES: dict[str, dict[str, object]] = {
    "easy": {
        **dict.fromkeys(_FAMILIES, "easy"),
        "copies": 1,
        "repair": 0.3,
        "supplement": 0,
        "reversals": 1,
        "handover": 0,
    },
    "medium": {},
    "hard": {
        **dict.fromkeys(_FAMILIES, "hard"),
        "copies": 3,
        "repair": 0.8,
        "supplement": 1,
        "reversals": (3, 6),
        "handover": 0.8,
    },
}
PRESETS = {name: SalvageVariant.model_validate(changes) for name, changes in _CHANGES.items()}
