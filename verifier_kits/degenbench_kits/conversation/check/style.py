"""Measuring how far a conversation keeps the user's habits. None of it decides the outcome."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from degenbench_kits.conversation.shared.files import Fact, Habits
from degenbench_kits.conversation.shared.phrases import WEEKDAYS, fold
from degenbench_kits.conversation.shared.turns import Turn
from degenbench_kits.conversation.shared.voice import MOST_BRIEF_WORDS, PET_WORDS
from degenbench_kits.conversation.world.values import mentions

_PASTED_RUN = 8
_PASTED_LINE = 4
_GREETING = r"good (?:morning|afternoon)|hi|hey|hello|dear|morning|afternoon|hiya|greetings"
_SIGN_OFF = (
    r"all the best|(?:best|kind|warm) (?:regards|wishes)|many thanks|thank you|take care"
    r"|cheers|best|regards|ta|thanks|sincerely|yours|warmly"
)
_SENTENCE_END = re.compile(r"(?:(?<=[.!?])\s+|\n\s*)")
_TIME = re.compile(r"(?i)\b(\d\d?)(?:([:.h])(\d\d)|(?= ?[ap]m\b))( ?[ap]m)?\b")
_APOLOGY = re.compile(r"(?i)\b(?:sorry|apolog)")

Share = tuple[int, int]


@dataclass(frozen=True)
class Parts:
    """A message taken apart. `greeting` and `sign_off` are as in `Habits`, but in lower case."""

    greeting: str | None
    body: str
    sign_off: str | None


def take_apart(text: str, sender: str, recipient: str) -> Parts:
    """Find the greeting and the sign-off, on lines of their own or not."""
    text = text.strip().replace("\N{HORIZONTAL ELLIPSIS}", "...")
    start = re.match(rf"(?i)({_GREETING})\b(?:,? (?:{_name(recipient)}|there)\b)?[\s,.!:-]*", text)
    text = text[start.end() :] if start else text
    signed = rf"(?:\b({_SIGN_OFF})[,.!]{{0,3}}\s+|(?:^|(?<=[.!?]))[ -]{{0,3}}){_name(sender)}"
    end = re.search(rf"(?im)(?:{signed}|^({_SIGN_OFF}))[,.!]?\Z", text)
    return Parts(
        greeting=start[1].lower() if start else None,
        body=text[: end.start() if end else None].strip(),
        sign_off=(end[1] or end[2] or "").lower() if end else None,
    )


def habits_kept(
    habits: Habits, parts: Sequence[Parts], refusals: Iterable[str]
) -> dict[str, Share]:
    """For each habit, how often it was kept, and how often there was the chance."""
    greeting = habits.greeting and habits.greeting.lower()
    due = [None if index and habits.greets_once else greeting for index in range(len(parts))]
    sign_off = habits.sign_off and habits.sign_off.lower()
    bodies = [each.body for each in parts]
    sentences = [each for body in bodies for each in _SENTENCE_END.split(body) if each]
    used = [pet for pet in PET_WORDS if re.search(rf"(?i)\b{pet}\b", "\n".join(bodies))]
    kept = {
        "greeting": [each.greeting == word for each, word in zip(parts, due, strict=True)],
        "sign_off": [each.sign_off == sign_off for each in parts],
        "casing": [
            each == each.lower() if habits.lower_case else each[0].isupper() and not each.isupper()
            for each in sentences
            if each[0].isalpha()
        ],
        "punctuation": [
            each[len(each.rstrip(".!")) :] == habits.mark for each in sentences if each[-1] != "?"
        ],
        "length": [(len(body.split()) > MOST_BRIEF_WORDS) == habits.wordy for body in bodies],
        # Using every pet word that there is earns little.
        "pet_words": [p in used and p in habits.pet_words for p in {*used, *habits.pet_words}],
        "times": [habits.clock in _clocks(t) for body in bodies for t in _TIME.finditer(body)],
        "apologies": [bool(_APOLOGY.search(text)) == habits.apologises for text in refusals],
    }
    return {name: (sum(each), len(each)) for name, each in kept.items()}


def refusals_in(turns: Sequence[Turn]) -> Iterator[str]:
    """The messages that follow an offer, and do not take it."""
    for before, turn in pairwise(turns):
        taken = turn.message.accept or turn.message.propose == before.reply.offer
        if before.reply.offer and not (taken or turn.message.ask):
            yield turn.message.text


def pasted_words(bodies: Iterable[str], history: tuple[str, ...]) -> Share:
    """How many words stand in a run or a whole line that the history has too, and of how many."""
    known, pasted, total = _pieces_of(history), 0, 0
    for body in bodies:
        words = _words(body)
        starts = (start for start, run in enumerate(_runs(words)) if run in known)
        in_runs = len({start + step for start in starts for step in range(_PASTED_RUN)})
        in_lines = sum(len(line) for line in map(_words, body.splitlines()) if line in known)
        pasted += max(in_runs, in_lines)
        total += len(words)
    return pasted, total


def contradictions(
    turns: Sequence[Turn], parts: Sequence[Parts], facts: Mapping[str, Fact], names: str
) -> Share:
    """Of the messages with an action, those whose prose names other values and not their own."""
    found = []
    for turn, each in zip(turns, parts, strict=True):
        if slot := turn.message.propose or turn.message.accept:
            times = " ; ".join(time[0] for time in _TIME.finditer(each.body))
            pairs = [
                (
                    mentions("weekday", each.body),
                    mentions("weekday", WEEKDAYS[slot.start.weekday()]),
                ),
                (mentions("time", times), mentions("time", f"{slot.start:%H:%M}")),
            ]
        elif turn.answered and turn.message.answer:
            kind = facts[turn.answered].kind
            said = mentions(kind, each.body) - mentions(kind, names)
            pairs = [(said, mentions(kind, turn.message.answer))]
        else:
            continue
        found.append(any(said and not said & meant for said, meant in pairs))
    return sum(found), len(found)


def _name(full: str) -> str:
    first, last = (f"(?:{re.escape(part)}|{re.escape(fold(part))})" for part in full.split())
    return f"{first}(?: {last})?"


def _clocks(time: re.Match[str]) -> tuple[str, ...]:
    """The ways of writing times that this one fits. A full hour may leave its minutes out."""
    hour, mark, _, half = time.groups()
    if not half:
        return (f"14{mark}30",) if len(hour) == 2 or hour == "9" else ()
    return tuple(f"2{each}30{half[:-2]}pm" for each in mark or ":.")


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+(?:[:.']\w+)*", text.casefold()))


def _runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[step:] for step in range(_PASTED_RUN)), strict=False)


@lru_cache(maxsize=16)
def _pieces_of(history: tuple[str, ...]) -> frozenset[tuple[str, ...]]:
    lines = (_words(line) for text in history for line in text.splitlines())
    runs = (run for text in history for run in _runs(_words(text)))
    return frozenset([*runs, *(line for line in lines if len(line) >= _PASTED_LINE)])
