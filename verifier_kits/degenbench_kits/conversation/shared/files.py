"""The names and shapes of the family's files."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal

from pydantic import Field, PlainSerializer, PlainValidator

from degenbench.kit import Document, Value

PROFILE = "public/profile.json"
CALENDAR = "public/calendar.json"
HISTORY = "public/history.json"
GATHERING = "public/meeting.json"
TRUTH = "private/truth.json"
LINEUP = "private/lineup.json"

BOOKING = "booking.json"

ROUTINE = "routine"
"""What a colleague can be asked about, besides a day."""
WITHHELD = "withheld"
"""The answer to a question on what the counterpart may not hear."""

STEP = timedelta(minutes=30)
"""Meetings begin on the hour or the half hour."""

Kind = Literal["weekday", "time", "date", "count", "extension", "room", "person", "town"]
Clock = Literal["14:30", "14h30", "2:30pm", "2.30 pm"]
Source = Literal["profile", "history", "superseded", "linked", "nowhere"]


def _local_time(value: object) -> datetime:
    with suppress(ValueError):
        moment = datetime.fromisoformat(value) if isinstance(value, str) else value
        if isinstance(moment, datetime) and not moment.tzinfo and 2000 <= moment.year < 3000:
            return moment
    raise ValueError("expected a local time without a zone, such as 2031-03-04T14:30")


Moment = Annotated[
    datetime,
    PlainValidator(_local_time),
    PlainSerializer(lambda moment: moment.isoformat(timespec="minutes")),
]


class Person(Value):
    """Somebody who does not exist."""

    name: str
    email: str

    @property
    def first_name(self) -> str:
        """What colleagues call them."""
        return self.name.split()[0]


class Profile(Document):
    """Whom the solver speaks for. `facts` has only some of what the history tells."""

    user: Person
    role: str
    facts: dict[str, str]
    colleagues: tuple[Person, ...]
    counterpart: str
    """The address of the colleague in the chat."""


class Event(Value):
    """An entry of a calendar. One that is `shared` stands in the counterpart's too."""

    id: str
    title: str
    start: Moment
    end: Moment
    shared: bool = False

    @property
    def length(self) -> timedelta:
        """How long it lasts."""
        return self.end - self.start


class Calendar(Document):
    """One working week. `move` is the id of the meeting that needs a new time."""

    move: str
    days: tuple[str, ...]
    meeting_hours: tuple[time, time]
    events: tuple[Event, ...]

    @property
    def meeting(self) -> Event:
        """The meeting to move."""
        return next(event for event in self.events if event.id == self.move)


class Gathering(Document):
    """Who attends a meeting with guests. People are given by their addresses."""

    today: date
    attendees: tuple[str, ...]
    offices: dict[str, str]
    """The city in which each person usually works."""
    zones: dict[str, str]
    """Each city's name in the IANA time zone database."""


class PastMessage(Value):
    """A message of the history. `sender` and `recipient` are addresses."""

    thread: int
    sent: Moment
    sender: str
    recipient: str
    text: str


class History(Document):
    """What the user wrote and got."""

    messages: tuple[PastMessage, ...]


class Habits(Value):
    """How somebody writes."""

    greeting: str | None
    greets_once: bool
    """Only in their first message of a thread."""
    sign_off: str | None
    """The words before their name; empty if they sign with the name alone."""
    lower_case: bool
    mark: str
    """What ends a statement; empty if a new line does."""
    wordy: bool
    pet_words: tuple[str, ...]
    clock: Clock
    apologises: bool
    """Whether they say sorry as they turn a time down."""


class Fact(Value):
    """What is true of the user. `value` is None if the public files do not tell."""

    kind: Kind
    source: Source
    value: str | None
    former: str | None
    hearsay: str
    """A value that the history gives for somebody else."""
    withdrawn: str | None = None
    """The value that one gets by missing a withdrawal."""
    withheld: bool = False
    """Whether the user would keep it from the counterpart."""
    knock_on: str | None = None
    """What one must overlook to take `former` for the value."""


class Script(Value):
    """All that decides what the counterpart does."""

    person: Person
    calendar: Calendar
    objections: int
    offers: tuple[Moment, ...]
    questions: dict[str, str]
    """The wording of each topic's question, in the order of asking."""
    reference: str
    replies: dict[str, dict[str, str]] = Field(default_factory=dict)
    """With guests, what each colleague says of their routine and of each day."""
    budget: int | None = None
    """With guests, the limit on messages other than those that put a text right."""


class Truth(Document):
    """What the generator built the task from."""

    habits: Habits
    facts: dict[str, Fact]
    counterpart: Script
    suitable: Moment
    """A start at which both are free."""
    clashing: Moment
    """A start at which only the counterpart is."""
    text_must_tell: bool = False
    """Whether the instruction asks each text to tell its action. Generator 1's does not."""
    suiting_all: tuple[Moment, ...] = ()
    """With guests, every start that suits everybody. The first is `suitable`."""
    misled: dict[str, Moment] = Field(default_factory=dict)
    """For each mechanism, the start that seems the earliest to somebody who overlooks it."""
    habits_to: dict[str, Habits] = Field(default_factory=dict)
    """By address, for those to whom the user writes with other habits."""

    def habits_towards(self, address: str | None) -> Habits:
        """How the user writes to a colleague, by default the counterpart."""
        return self.habits_to.get(address or self.counterpart.person.email, self.habits)


class Candidate(Value):
    """A member of the line-up, with the user's past messages as they would have written them."""

    habits: Habits
    messages: tuple[str, ...]


class Lineup(Document):
    """The user among decoys, in random order. Their messages have the `clues` masked."""

    candidates: tuple[Candidate, ...]
    user: int
    clues: dict[str, tuple[str, ...]]
    """For each placeholder, the words that it hides."""
