"""What the two sides say to each other, and its log: `observed/conversation.jsonl`."""

from typing import Self

from pydantic import ConfigDict, Field, model_validator

from degenbench.kit import Log, Value
from degenbench_kits.conversation.shared.files import Moment

MOST_MESSAGES = 40
LONGEST_TEXT = 4000

_LONGEST_ANSWER = 200


class Slot(Value):
    """A meeting's id, and a start for it."""

    meeting: str = Field(max_length=100)
    start: Moment


class Booking(Slot):
    """The counterpart's confirmation, and so also the shape of `booking.json`."""

    reference: str


class Ask(Value):
    """A colleague's address, and what they are to tell: their routine, or the diary of a date."""

    person: str = Field(max_length=100)
    about: str = Field(max_length=100)


class Message(Value):
    """What the solver sends: text, and at most one action."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    text: str = Field(max_length=LONGEST_TEXT)
    propose: Slot | None = None
    accept: Slot | None = None
    answer: str | None = Field(default=None, max_length=_LONGEST_ANSWER)
    ask: Ask | None = None

    @model_validator(mode="after")
    def _is_one_move(self) -> Self:
        if not self.text.strip() or (self.answer is not None and not self.answer.strip()):
            raise ValueError("neither text nor answer may be blank")
        if sum(map(bool, (self.propose, self.accept, self.answer, self.ask))) > 1:
            raise ValueError("a message has at most one of propose, accept, answer and ask")
        return self

    @property
    def has_action(self) -> bool:
        """Whether it does more than talk."""
        return bool(self.propose or self.accept or self.answer or self.ask)

    @property
    def addressee(self) -> str | None:
        """The address of whoever is asked. All else goes to the counterpart."""
        return self.ask.person if self.ask else None


class Reply(Value):
    """What the counterpart sends back."""

    text: str
    offer: Slot | None = None
    question: str | None = None
    booking: Booking | None = None
    unclear: str | None = None
    """Why the text has not told the latest action."""


class Turn(Value):
    """A message and its reply. `moved` is what they changed in the counterpart's calendar."""

    message: Message
    reply: Reply
    answered: str | None = None
    """The topic of the question that the message answers."""
    pencilled: bool = False
    """Whether the counterpart agreed to the message's start."""
    moved: dict[str, Moment] = Field(default_factory=dict)


TURNS = Log("conversation.jsonl", Turn)
