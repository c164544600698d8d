"""The parameters of a `service` task, and its presets."""

from typing import get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Variant, WorkedQuestions
from degenbench_kits.service.shared.files import Fault

_FEWEST_NOTES = 6
_MOST_NOTES = 5000
_MOST_FILES = 500


class ServiceVariant(Variant):
    """Each seed draws its own faults, and its own counts for each of the service's four days."""

    faults: Choices[Fault] = Field(get_args(Fault), description="The faults to draw from.")
    fault_count: Span = Field((3, 4), description="How many of them a task has.")
    notes: Span = Field((20, 60), description="Notes written on each day.")
    files: Span = Field((2, 5), description="Files uploaded on each day.")
    worked_questions: WorkedQuestions = False

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        kinds = len(set(self.faults))
        return {
            "faults names one fault twice": kinds == len(self.faults),
            f"fault_count cannot exceed the {kinds} faults": self.fault_count[1] <= kinds,
            f"notes must lie between {_FEWEST_NOTES} and {_MOST_NOTES:,}": (
                self.notes[0] >= _FEWEST_NOTES and self.notes[1] <= _MOST_NOTES
            ),
            f"files must lie between 1 and {_MOST_FILES}": (
                self.files[0] >= 1 and self.files[1] <= _MOST_FILES
            ),
        }


_CHANGES: dict[str, dict[str, object]] = {
    "easy": {
        "faults": ("credential", "stale_pid", "permissions", "upstream", "prefix"),
        "fault_count": 1,
        "notes": (6, 12),
        "files": (1, 2),
    },
    "medium": {},
    "hard": {"fault_count": (7, 9), "notes": (100, 300), "files": (5, 12)},
}
PRESETS = {name: ServiceVariant.model_validate(changes) for name, changes in _CHANGES.items()}
