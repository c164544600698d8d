"""The names and sentences from which people and messages are made, and how values are spelt."""

import unicodedata
from datetime import date, datetime
from functools import cache
from importlib import resources

from degenbench.kit import Stream, Value
from degenbench_kits.conversation.shared.files import Kind

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
YEAR = 2031

_SIGNS = str.maketrans("\u2010\u2013\u2014\u2018\u2019\u201c\u201d", "---''\"\"")
_Texts = tuple[str, ...]


class Topic(Value):
    """A fact about a person: how it is asked for, stated, changed, and said of somebody else."""

    kind: Kind
    question: str
    own: _Texts
    changed: _Texts
    other: str


class Phrases(Value):
    """The contents of `phrases.json`. No sentence of `chat` ever stands in a history."""

    first_names: _Texts
    surnames: _Texts
    companies: _Texts
    roles: _Texts
    towns: _Texts
    meetings: _Texts
    appointments: _Texts
    sittings: _Texts
    """The appointments that somebody else can join, and that may need writing up."""
    events: _Texts
    circles: _Texts
    story: dict[str, _Texts]
    topics: dict[str, Topic]
    history: dict[str, _Texts]
    chat: dict[str, _Texts]
    words: dict[str, _Texts]
    counterpart: dict[str, _Texts]


def data_file(package: str, name: str) -> str:
    """The text of a file that lies beside the modules of `package`."""
    return resources.files(package).joinpath(name).read_text(encoding="utf-8")


@cache
def phrases() -> Phrases:
    """Read on first use."""
    return Phrases.model_validate_json(data_file(__package__, "phrases.json"))


def sentence(patterns: _Texts, stream: Stream, **blanks: str) -> str:
    """One of `patterns`, filled with `blanks` and with drawn words."""
    pattern = stream.choice(patterns)
    words = phrases().words.items()
    drawn = {name: stream.choice(options) for name, options in words if f"{{{name}}}" in pattern}
    return pattern.format(**drawn, **blanks)


def when(start: datetime) -> str:
    """A start in words, whatever the locale."""
    return f"{day_in_words(start)} at {start:%H:%M}"


def day_in_words(day: date) -> str:
    """A weekday and a date, whatever the locale."""
    return f"{WEEKDAYS[day.weekday()]} {day.day} {MONTHS[day.month - 1]}"


def in_prose(kind: Kind, value: str) -> str:
    """A value as it stands in a sentence."""
    if kind != "date":
        return value
    day = date.fromisoformat(value)
    return f"{day.day} {MONTHS[day.month - 1]}"


def fold(text: str) -> str:
    """Lower case, with no accents and only plain dashes and quotes."""
    letters = unicodedata.normalize("NFKD", text.casefold()).translate(_SIGNS)
    return "".join(char for char in letters if not unicodedata.combining(char))
