"""What raters are asked, and the key to their packets."""

from degenbench.kit import Document, Value
from degenbench_kits.conversation.shared.phrases import data_file

ABSTAINS = "none"
RATER_COLUMNS = ("packet", "rater", "rater_kind", "author")


class Scale(Value):
    """A question that is answered from 1 up, with a meaning for each point."""

    question: str
    anchors: tuple[str, ...]


class Rubric(Value):
    """The contents of `rubric.json`."""

    version: int
    task: str
    author: str
    scales: dict[str, Scale]

    @classmethod
    def declared(cls) -> "Rubric":
        """The one that this release puts in new packets."""
        return cls.model_validate_json(data_file(__package__, "rubric.json"))

    @property
    def columns(self) -> tuple[str, ...]:
        """What a rating has."""
        return (*RATER_COLUMNS, *self.scales)


class KeyEntry(Value):
    """What a packet hides. `source` is the solver's name, or the control's if there is no `run`."""

    source: str
    run: str | None
    task: str
    letters: tuple[str, ...]
    user: str
    automatic: str | None = None
    """The attributor's pick in a control, if scikit-learn was there."""


class Key(Document):
    """The contents of `key.json`. It keeps the rubric under which its packets went out."""

    rubric: Rubric
    packets: dict[str, KeyEntry]
    left_out: tuple[str, ...]
    """The runs in which nothing was said."""
