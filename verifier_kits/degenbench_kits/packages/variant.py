"""The parameters of a `packages` task, and its presets."""

from typing import get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Variant, WorkedQuestions
from degenbench_kits.packages.shared.files import Fault
from degenbench_kits.packages.shared.upgrade import UpgradeFault

MOST_LIBRARIES = 24
# A stray pin, a hold and a version that is too new each take a library that is not pinned.
_LIBRARIES_FOR_FAULTS = 3
_SERVICES, _INTERFACES = (13, 40), (6, 16)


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
    services: Span = Field(
        (0, 0),
        description="Services of a server whose upgrade was interrupted; 0 for none.",
    )
    interfaces: Span = Field((11, 12), description="Virtual packages that its upgrade needs.")
    upgrade_faults: Span = Field((16, 17), description="How many faults it has, or else all.")
    upgrade_kinds: Choices[UpgradeFault] = Field(
        get_args(UpgradeFault), description="The kinds from which those are drawn."
    )

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        needed = self.pinned[1] + _LIBRARIES_FOR_FAULTS
        return {
            "a task needs at least 1 fault": self.fault_count[0] >= 1,
            "at least 1 library must be pinned": self.pinned[0] >= 1,
            f"so many pins need {needed} libraries or more": self.libraries[0] >= needed,
            f"libraries are limited to {MOST_LIBRARIES}": self.libraries[1] <= MOST_LIBRARIES,
            "services must be 0, or from {} to {}".format(*_SERVICES): (
                not self.services[1] or _is_within(self.services, _SERVICES)
            ),
            "interfaces must be from {} to {}".format(*_INTERFACES): (
                _is_within(self.interfaces, _INTERFACES)
            ),
        }


def _is_within(span: tuple[int, int], bounds: tuple[int, int]) -> bool:
    return bounds[0] <= span[0] and span[1] <= bounds[1]


_CHANGES: dict[str, dict[str, object]] = {
    "easy": {"fault_count": 1, "libraries": 4, "pinned": 1, "decoys": False},
    "medium": {},
    "hard": {"fault_count": (5, 7), "libraries": (8, 11), "pinned": (2, 3)},
    "expert": {"services": (14, 16), "worked_questions": True},
}
PRESETS = {name: PackagesVariant.model_validate(changes) for name, changes in _CHANGES.items()}
