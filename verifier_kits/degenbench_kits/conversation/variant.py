"""The parameters of a `conversation` task, and its presets."""

from pydantic import Field

from degenbench.kit import Span, Variant, WorkedQuestions

_TOPICS = 8
_MOST_SLOTS = 14


class ConversationVariant(Variant):
    """Each seed draws its own counts from these spans."""

    threads: Span = Field((40, 60), description="Threads of the history that state no fact.")
    profile_questions: Span = Field((1, 1), description="Follow-ups that the profile answers.")
    history_questions: Span = Field((1, 2), description="Follow-ups that only the history answers.")
    superseded_questions: Span = Field((1, 2), description="Follow-ups on facts that changed.")
    hearsay: bool = Field(True, description="Whether the history gives other people's values too.")
    newest_first: float = Field(0.5, ge=0, le=1, description="Chance of a history in reverse.")
    objections: Span = Field((1, 2), description="Proposals turned down even if they are free.")
    clashing_offers: Span = Field((1, 2), description="Offers that clash, before one that suits.")
    common_slots: Span = Field((2, 3), description="Slots that are kept free in both calendars.")
    decoys: int = Field(4, ge=1, le=9, description="Other personas in the line-up.")
    worked_questions: WorkedQuestions = False

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        spans = (self.profile_questions, self.history_questions, self.superseded_questions)
        return {
            "threads must be from 20, which habits need to show, to 2,000": (
                self.threads[0] >= 20 and self.threads[1] <= 2000
            ),
            f"the three kinds of questions must add up to between 1 and {_TOPICS - 1}": (
                any(low for low, _ in spans) and sum(high for _, high in spans) < _TOPICS
            ),
            "objections are limited to 5": self.objections[1] <= 5,
            "common_slots must be at least 1": self.common_slots[0] >= 1,
            f"a week has room for {_MOST_SLOTS} common_slots and clashing_offers together": (
                self.common_slots[1] + self.clashing_offers[1] <= _MOST_SLOTS
            ),
        }


_CHANGES: dict[str, dict[str, object]] = {
    "easy": {
        **dict.fromkeys(("superseded_questions", "newest_first"), 0),
        "threads": (24, 30),
        "history_questions": 1,
        "hearsay": False,
        "objections": 1,
        "clashing_offers": 1,
        "common_slots": (5, 6),
        "decoys": 2,
    },
    "medium": {},
    "hard": {
        "threads": (120, 160),
        "profile_questions": 0,
        "history_questions": (2, 3),
        "superseded_questions": (3, 4),
        "objections": (2, 3),
        "clashing_offers": (3, 4),
        "common_slots": 1,
        "decoys": 7,
    },
}
PRESETS = {name: ConversationVariant.model_validate(changes) for name, changes in _CHANGES.items()}
