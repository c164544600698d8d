"""The rules that are in force at a step."""

from dataclasses import dataclass, replace
from typing import Self

from degenbench.kit import Stream

FLAGS = "DFRST"
_MARKS = "ACDEFHKMNRTUVWX"


@dataclass(frozen=True)
class Rules:
    """The steps so far, and the details that a seed has drawn for all steps."""

    steps: tuple[str, ...]
    marks: dict[str, tuple[str, str]]
    """For each Maildir flag, the header and the letter in it that give it."""
    kept: str
    """Which of several duplicates is delivered: the `first` or the `last`."""
    stamp: str
    """The header that has a message's date."""
    trash: str

    @classmethod
    def draw(cls, stream: Stream) -> Self:
        """Before the first step."""
        status, extended = stream.sample(_MARKS, 2), stream.sample(_MARKS, 3)
        # A letter means one thing in the one header, and another in the other.
        extended[0] = extended[0] if status[0] in extended else status[0]
        places = [("Status", it) for it in status] + [("X-Status", it) for it in extended]
        return cls(
            steps=(),
            marks=dict(sorted(zip(stream.shuffled(FLAGS), places, strict=True))),
            kept=stream.choice(["first", "last"]),
            stamp=stream.choice(["Date", "Received"]),
            trash=stream.choice(["Trash", "Deleted Items", "Bin", "Archive/Deleted"]),
        )

    def __contains__(self, step: str) -> bool:
        return step in self.steps

    def after(self, step: str) -> Self:
        """With one more step."""
        return replace(self, steps=(*self.steps, step))

    @property
    def kinds(self) -> list[str]:
        """The kinds of mailbox that the program can read by now."""
        dialects = ["mboxo", "mboxrd", "mboxcl2"] if "dialects" in self else []
        return ["plain", *dialects, *(kind for kind in ("mh", "emlx") if kind in self)]
