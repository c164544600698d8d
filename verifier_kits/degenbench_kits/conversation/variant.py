"""The parameters of a `conversation` task, and its presets."""

from typing import Literal, get_args

from pydantic import Field

from degenbench.kit import Choices, Span, Variant, WorkedQuestions

CommitmentKind = Literal["trip", "leave", "fortnight", "duty", "call", "lapse", "buffer", "shadow"]
KnockOnKind = Literal[
    "standing", "relay", "write_up", "host_trip", "stand_in",
    "off_duty", "shutdown", "vacated", "swap", "pull",
]  # fmt: skip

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
    guests: Span = Field((0, 0), description="Further attendees, who work in other time zones.")
    commitments: Span = Field((0, 0), description="Rules in the history that no diary shows.")
    commitment_kinds: Choices[CommitmentKind] = Field(
        get_args(CommitmentKind), description="What the commitments are drawn from, each once."
    )
    knock_ons: Span = Field((0, 0), description="Consequences that no one message states.")
    knock_on_kinds: Choices[KnockOnKind] = Field(
        get_args(KnockOnKind), description="What the knock-ons are drawn from, each once."
    )
    summer_time: float = Field(0, ge=0, le=1, description="Chance that clocks change mid-period.")
    withdrawals: float = Field(0, ge=0, le=1, description="Chance that a change is withdrawn.")
    linked_questions: Span = Field((0, 0), description="Follow-ups on facts tied to others'.")
    confidences: Span = Field((0, 0), description="Facts that not everybody may hear.")
    spare_messages: int = Field(2, ge=0, le=100, description="Beyond those that guests call for.")
    two_registers: bool = Field(False, description="Whether habits depend on the addressee.")
    worked_questions: WorkedQuestions = False

    def constraints(self) -> dict[str, object]:
        """What must hold between the parameters."""
        spans = (
            *(self.profile_questions, self.history_questions),
            *(self.superseded_questions, self.linked_questions),
        )
        counted = (self.commitments, self.knock_ons, self.linked_questions, self.confidences)
        counts = any(high for _, high in counted)
        of_guests = counts or self.summer_time or self.withdrawals or self.two_registers
        return {
            "guests must be 0, or from 1 to 3": (
                not self.guests[1] or (self.guests[0] >= 1 and self.guests[1] <= 3)
            ),
            "commitments, knock_ons, summer_time, withdrawals, linked_questions, confidences "
            "and two_registers need guests": self.guests[1] or not of_guests,
            "commitments cannot be more than there are commitment_kinds": (
                self.commitments[1] <= len(set(self.commitment_kinds))
            ),
            "knock_ons cannot be more than there are knock_on_kinds": (
                self.knock_ons[1] <= len(set(self.knock_on_kinds))
            ),
            "confidences are limited to 3": self.confidences[1] <= 3,
            "threads must be from 20, which habits need to show, to 2,000": (
                self.threads[0] >= 20 and self.threads[1] <= 2000
            ),
            f"the kinds of questions must add up to between 1 and {_TOPICS - 1}": (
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
    "expert": {
        **dict.fromkeys(("profile_questions", "history_questions", "objections"), 0),
        "worked_questions": True,
        "threads": (36, 48),
        "superseded_questions": 2,
        "linked_questions": 5,
        "decoys": 7,
        "guests": (2, 3),
        "commitments": (2, 3),
        "knock_ons": (6, 7),
        "summer_time": 0.75,
        "withdrawals": 0.6,
        "confidences": (2, 3),
        "spare_messages": 1,
        "two_registers": True,
    },
}
PRESETS = {name: ConversationVariant.model_validate(changes) for name, changes in _CHANGES.items()}
