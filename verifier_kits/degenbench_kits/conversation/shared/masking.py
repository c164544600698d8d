"""Hiding whom and what a message is about, and keeping how it is written."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from degenbench_kits.conversation.shared.files import Person
from degenbench_kits.conversation.shared.phrases import MONTHS, WEEKDAYS, fold, phrases

_SHAPES = {
    re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"): "[address]",
    re.compile(r"(?i)\b[a-z]-?\d{3}\b"): "[room]",
    re.compile(r"\d"): "#",
}


def clues_of(people: Iterable[Person]) -> dict[str, tuple[str, ...]]:
    """The words that could tie a message to a person by its content."""
    bank = phrases()
    return {
        "name": tuple(part for person in people for part in person.name.split()),
        "place": (*bank.towns, *bank.companies),
        "subject": (*bank.meetings, *bank.appointments, *bank.roles),
        "day": (*WEEKDAYS, *(f"{day}s" for day in WEEKDAYS), "Mon", "Tue", "Wed", "Thu", "Fri"),
        "month": tuple(month for month in MONTHS if month != "May"),
    }


def masked(texts: Iterable[str], clues: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Each clue becomes its placeholder, and each digit `#`, which leaves a time its shape."""
    hidden = {fold(clue): f"[{name}]" for name, words in clues.items() for clue in words}
    spellings = {*hidden, *(clue.lower() for words in clues.values() for clue in words)}
    longest_first = sorted(spellings, key=lambda clue: (-len(clue), clue))
    pattern = re.compile(rf"(?i)\b(?:{'|'.join(map(re.escape, longest_first))})\b")

    def mask(text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        for shape, placeholder in _SHAPES.items():
            text = shape.sub(placeholder, text)
        # Matching ignores case more freely than `fold` does, as with a dotless i.
        return pattern.sub(lambda clue: hidden.get(fold(clue[0]), "[name]"), text)

    return tuple(map(mask, texts))
