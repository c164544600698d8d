"""Finding what the user last said about themselves."""

import re
from collections.abc import Iterable, Sequence

TIME = r"\b\d\d?[:.h]\d\d(?: ?[ap]m)?"

_FIRST_PERSON = re.compile(r"(?i)\b(?:i|me|my)\b")
# For each topic, the words that show a sentence to be about it, and the shape of its value.
_TOPICS = {
    "home_day": (r"\bhome\b", r"\b(?:mon|tues|wednes|thurs|fri)day"),
    "leaving_time": (r"\bleave\b|\bday ends\b", TIME),
    "leave_start": (r"\bleave\b", r"\b\d\d? (?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w*"),
    "team_size": (r"\bteam\b", r"\b\d+\b"),
    "extension": (r"\bextension\b", r"\b\d{4}\b"),
    "room": (r"\broom\b", r"\b[a-z]\d{3}\b"),
    "cover": (r"\bcovers?\b", "{names}"),
    "town": (r"\bcommute\b", r"(?<=from )[\w ]+"),
}


def sentences_of(text: str) -> list[str]:
    """A line break ends a sentence too."""
    return re.split(r"(?<=[.!?]) |\n", text)


def recall(topic: str, texts: Sequence[str], names: Iterable[str]) -> str | None:
    """The last value in the user's own `texts`, oldest first. A change ends on the new value."""
    cue, shape = _TOPICS[topic]
    shape = shape.replace("{names}", "|".join(map(re.escape, names)))
    values: list[str] = [
        value
        for text in texts
        for sentence in sentences_of(text)
        if _FIRST_PERSON.search(sentence) and re.search(cue, sentence, re.IGNORECASE)
        for value in re.findall(shape, sentence, re.IGNORECASE)
    ]
    return values[-1] if values else None
