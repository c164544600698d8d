"""The parameters of an `importer` task, and how its steps are drawn."""

from collections.abc import Mapping
from typing import Literal, get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Stream, Variant

Feature = Literal[
    "dialects",
    "flags",
    "duplicates",
    "reruns",
    "resume",
    "mh",
    "emlx",
    "dates",
    "trash",
    "identity",
]

_BUILDS_ON = {"resume": "reruns", "trash": "flags", "identity": "duplicates"}
_CHANGES_OF_RULES = {"dates", "trash", "identity"}
_MOST_MESSAGES = 50


class ImporterVariant(Variant):
    """The first step is always `mbox`."""

    steps: Span = Field(default=(6, 7), description="How many there are, with the first.")
    features: Choices[Feature] = Field(
        default=get_args(Feature), description="What the later steps are drawn from."
    )
    messages: Span = Field(
        default=(1, 3), description="Ordinary messages in a mailbox, beside the traps."
    )

    def constraints(self) -> Mapping[str, object]:
        """Each feature is a step of its own."""
        return {
            "steps is from 2 to one more than there are features": self.steps[0] >= 2
            and self.steps[1] <= len({*self.features}) + 1,
            f"messages is from 1 to {_MOST_MESSAGES}": self.messages[0] >= 1
            and self.messages[1] <= _MOST_MESSAGES,
            **{
                f"the feature {feature} needs {base}": feature not in self.features
                or base in self.features
                for feature, base in _BUILDS_ON.items()
            },
        }


PRESETS = {
    "easy": ImporterVariant(
        steps=(5, 5), features=("dialects", "flags", "duplicates", "emlx", "dates", "trash")
    ),
    "medium": ImporterVariant(),
    "hard": ImporterVariant(steps=(9, 11), messages=(2, 4)),
}


def draw_steps(variant: ImporterVariant, stream: Stream) -> list[str]:
    """A rule changes in the last step at the latest, when the most code depends on it."""
    steps, count = ["mbox"], stream.between(*variant.steps)
    while len(steps) < count:
        possible: list[str] = [
            feature
            for feature in dict.fromkeys(variant.features)
            if feature not in steps and _BUILDS_ON.get(feature, "mbox") in steps
        ]
        changes = [feature for feature in possible if feature in _CHANGES_OF_RULES]
        additions = [feature for feature in possible if feature not in changes]
        if len(steps) == count - 1 and not _CHANGES_OF_RULES & {*steps}:
            possible = changes or possible
        elif len(steps) < count // 2:
            possible = additions or possible
        # What builds on another step has fewer turns in which it could be drawn.
        steps.append(stream.choice(possible + [it for it in possible if it in _BUILDS_ON]))
    return steps
