"""The parameters of a `packages` task, and its presets."""

from typing import get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Variant, WorkedQuestions
from degenbench_kits.packages.shared.files import Fault

MOST_LIBRARIES = 24
# A stray pin, a hold and a version that is too new each take a library that is not pinned.
_LIBRARIES_FOR_FAULTS = 3


class PackagesVariant(Variant):
    """Each seed draws its own faults from the list, and its own counts from the spans."""

    faults: Choices[Fault] = Field(
        get_args(Fault), description=f"Any of {', '.join(get_args(Fault))}."
    )
    fault_count: Span = Field((2, 3), description="How many of them a task has, or else all.")
    libraries: Span = Field((5, 7), description="Libraries that the toolchain needs.")
    pinned: Span = Field((1, 2), description="Libraries that must stay pinned to a version.")
    decoys: bool = Field(
        True,
        description="Whether there are an impostor's mirror, a recommended package, idle pins "
        "and a hold that must stay.",
    )
    worked_questions: WorkedQuestions = False

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        needed = self.pinned[1] + _LIBRARIES_FOR_FAULTS
        return {
            "a task needs at least 1 fault": self.fault_count[0] >= 1,
            "at least 1 library must be pinned": self.pinned[0] >= 1,
            f"so many pins need {needed} libraries or more": self.libraries[0] >= needed,
            f"libraries are limited to {MOST_LIBRARIES}": self.libraries[1] <= MOST_LIBRARIES,
        }


_CHANGES: dict[str, dict[str, object]] = {
    "easy": {"fault_count": 1, "libraries": 4, "pinned": 1, "decoys": False},
    "medium": {},
    "hard": {"fault_count": (5, 7), "libraries": (8, 11), "pinned": (2, 3)},
}
PRESETS = {name: PackagesVariant.model_validate(changes) for name, changes in _CHANGES.items()}
