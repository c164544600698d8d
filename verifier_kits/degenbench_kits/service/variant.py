"""The parameters of a `service` task, and its presets."""

from typing import get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Variant, WorkedQuestions
from degenbench_kits.service.shared.files import Complication, Fault

_FEWEST_NOTES = 6
_MOST_NOTES = 5000
_MOST_FILES = 500
_OF_ONE_RESTORE = {"bad_delete", "corrupt_backup", "sequences"}
_OF_THE_WIKI = {"wiki_rights", "null_edits"}


class ServiceVariant(Variant):
    """Each seed draws its own faults, and its own counts for each of the service's four days."""

    faults: Choices[Fault] = Field(get_args(Fault), description="The faults to draw from.")
    fault_count: Span = Field((3, 4), description="How many of them a task has.")
    notes: Span = Field((20, 60), description="Notes written on each day.")
    files: Span = Field((2, 5), description="Files uploaded on each day.")
    worked_questions: WorkedQuestions = False
    mistakes: Span = Field(
        (0, 0), description="Bulk statements by hand, after which users work on; 0 for no merging."
    )
    requests: Span = Field((3, 5), description="Plain requests in each spell of work after those.")
    complications: Choices[Complication] = Field(
        get_args(Complication), description="What else can happen meanwhile, to draw from."
    )
    complication_count: Span = Field((0, 0), description="How many of them a task has.")
    wiki: bool = Field(False, description="Whether MediaWiki runs beside Daybook.")

    def possible_complications(self) -> list[Complication]:
        """Those to draw from, of which some need the wiki."""
        return [each for each in self.complications if self.wiki or each not in _OF_THE_WIKI]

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
            **self._merge_constraints(),
        }

    def _merge_constraints(self) -> dict[str, object]:
        if not self.mistakes[1]:
            asked = self.wiki or self.complication_count[1]
            return {"wiki and complication_count need mistakes": not asked}
        kinds = len(self.possible_complications())
        return {
            "mistakes must be 0, or from 2 to 4": self.mistakes[0] >= 2 and self.mistakes[1] <= 4,
            "complications names one twice": len(set(self.complications))
            == len(self.complications),
            f"complication_count cannot exceed the {kinds} complications": (
                self.complication_count[1] <= kinds
            ),
            f"with mistakes, faults cannot have {', '.join(sorted(_OF_ONE_RESTORE))}": (
                not _OF_ONE_RESTORE & set(self.faults)
            ),
            "with mistakes, notes must lie between 12 and 80, and files between 2 and 20": (
                12 <= self.notes[0] <= self.notes[1] <= 80
                and 2 <= self.files[0] <= self.files[1] <= 20
            ),
            "requests must lie between 3 and 30": self.requests[0] >= 3 and self.requests[1] <= 30,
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
    "expert": {
        "faults": tuple(fault for fault in get_args(Fault) if fault not in _OF_ONE_RESTORE),
        "fault_count": (1, 2),
        "notes": (16, 22),
        "files": (2, 3),
        "mistakes": (2, 3),
        "complication_count": (13, 14),
        "wiki": True,
        "worked_questions": True,
    },
}
PRESETS = {name: ServiceVariant.model_validate(changes) for name, changes in _CHANGES.items()}
