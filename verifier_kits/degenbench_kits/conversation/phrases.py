"""The names and sentences from which people and their messages are made."""

from functools import cache
from importlib import resources

from degenbench.kit import Stream, Value
from degenbench_kits.conversation.files import Kind

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
YEAR = 2031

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
    topics: dict[str, Topic]
    history: dict[str, _Texts]
    chat: dict[str, _Texts]
    words: dict[str, _Texts]
    counterpart: dict[str, _Texts]


def template(name: str) -> str:
    """A file of `templates/`."""
    return resources.files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


@cache
def phrases() -> Phrases:
    """Read on first use."""
    return Phrases.model_validate_json(template("phrases.json"))


def sentence(patterns: _Texts, stream: Stream, **blanks: str) -> str:
    """One of `patterns`, filled with `blanks` and with drawn words."""
    pattern = stream.choice(patterns)
    words = phrases().words.items()
    drawn = {name: stream.choice(options) for name, options in words if f"{{{name}}}" in pattern}
    return pattern.format(**drawn, **blanks)
