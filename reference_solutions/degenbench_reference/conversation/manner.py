"""Learning from the history how the user writes, and writing so."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle
from statistics import median
from typing import TypeVar

from degenbench_reference.conversation.recall import TIME, sentences_of

T = TypeVar("T")

_PADDING = (
    "I appreciate your patience while we get this sorted out between us",
    "things have been unusually hectic at my end for a while now",
    "it will be a relief to have the calendar straight again",
    "let me know whether anything further would be useful to you",
)


@dataclass(frozen=True)
class Sent:
    """One of the user's past messages."""

    text: str
    recipient: str
    """Their first name."""
    opens: bool
    """Whether it is the user's first in its thread."""


class Manner:
    """The commonest way in which the user does each thing.

    Greeting, sign-off and casing are those towards the colleague `to`, if one is named.
    """

    def __init__(self, history: Sequence[Sent], name: str, to: str | None = None) -> None:
        bodies = [_split(sent, name)[1] for sent in history]
        history = [sent for sent in history if sent.recipient == to] or history
        greetings, own, endings = zip(*(_split(sent, name) for sent in history), strict=True)
        sentences = [sentence for body in bodies for sentence in sentences_of(body)]
        self._greetings = {
            opens: _commonest(
                [g for g, s in zip(greetings, history, strict=True) if s.opens == opens]
                or greetings
            )
            for opens in (True, False)
        }
        self._ending: str = _commonest(endings)
        self._is_lower = _commonest(body.islower() for body in own)
        self._mark = _commonest(s[len(s.rstrip(".!")) :] for s in sentences if s[-1] != "?")
        self._words = median(len(body.split()) for body in bodies)
        self._time = _commonest(
            re.sub(r"\d+|[ap]m", "{}", t) for t in re.findall(TIME, " ".join(bodies))
        )
        self._apologises = any("sorry" in body.lower() for body in bodies)
        openers = Counter(
            found[1].lower()
            for sentence in sentences
            if (found := re.match(r"(?i)(?!sorry)(\w+(?: \w+){0,2}), ", sentence))
        )
        self._pet_words = cycle([words for words, _ in openers.most_common(2)])
        self._padding = cycle(_PADDING)
        self._opens = True

    def time(self, moment: datetime) -> str:
        """A time of day."""
        if self._time.count("{}") == 2:
            return self._time.format(f"{moment:%H}", f"{moment:%M}")
        half = "am" if moment.hour < 12 else "pm"
        return self._time.format((moment.hour - 1) % 12 + 1, f"{moment:%M}", half)

    def write(self, sentences: Sequence[str], to: str, *, refuses: bool = False) -> str:
        """The next message of the conversation."""
        said = list(sentences)
        while len(" ".join(said).split()) + 6 < self._words:
            said.append(next(self._padding))
        if pet_words := next(self._pet_words, None):
            said[-1] = f"{pet_words}, {said[-1]}"
        if refuses and self._apologises:
            said[0] = f"sorry, {said[0]}"
        body = (" " if self._mark else "\n").join(s[0].upper() + s[1:] + self._mark for s in said)
        greeting, self._opens = self._greetings[self._opens], False
        text = "\n".join(filter(None, [greeting and f"{greeting} {to},", body, self._ending]))
        return text.lower() if self._is_lower else text


def _split(sent: Sent, name: str) -> tuple[str, str, str]:
    """The word of greeting, the body, and the closing lines."""
    parts = re.fullmatch(
        rf"(?is)(?:(\w+) {re.escape(sent.recipient)},\n)?(.*?)"
        rf"(?:\n((?:[\w ]+,\n)?{re.escape(name)}))?",
        sent.text,
    )
    return (parts[1] or "", parts[2], parts[3] or "") if parts else ("", sent.text, "")


def _commonest(values: Iterable[T]) -> T:
    return Counter(values).most_common(1)[0][0]
