"""Drawing habits, and writing with them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from degenbench.kit import Stream
from degenbench_kits.conversation.files import Clock, Habits
from degenbench_kits.conversation.phrases import sentence

PET_WORDS = (
    *("honestly", "basically", "to be fair", "anyway", "fwiw", "mind you"),
    *("actually", "by the way", "frankly", "in any case", "as it happens", "for the record"),
)
MOST_BRIEF_WORDS = 21

_GREETINGS = (None, "Hi", "Hey", "Hello", "Dear", "Morning", "Hiya")
_SIGN_OFFS = (None, "", "Cheers", "Best", "Regards", "Take care", "All the best", "Ta")
_MARKS = (".", "!", "...", "")
_FEWEST_DIFFERENCES = 5


def draw_habits(count: int, stream: Stream) -> list[Habits]:
    """Personas of which any two differ in most habits."""
    drawn: list[Habits] = []
    while len(drawn) < count:
        greeting = stream.choice(_GREETINGS)
        habits = Habits(
            greeting=greeting,
            greets_once=bool(greeting) and stream.chance(0.5),
            sign_off=stream.choice(_SIGN_OFFS),
            lower_case=stream.chance(0.4),
            mark=stream.choice(_MARKS),
            wordy=stream.chance(0.5),
            pet_words=tuple(sorted(stream.sample(PET_WORDS, 2))),
            clock=stream.choice(get_args(Clock)),
            apologises=stream.chance(0.5),
        )
        if all(_differences(habits, other) >= _FEWEST_DIFFERENCES for other in drawn):
            drawn.append(habits)
    return drawn


def _differences(one: Habits, other: Habits) -> int:
    """In how many habits two personas differ."""
    return sum(mine != theirs for mine, theirs in zip(one, other, strict=True))


def clock_text(clock: Clock, hour: int, minute: int) -> str:
    """A time of day, spelt like `clock`."""
    if clock in ("14:30", "14h30"):
        return f"{hour:02}{clock[2]}{minute:02}"
    half = "am" if hour < 12 else "pm"
    return f"{(hour - 1) % 12 + 1}{clock[1]}{minute:02}{clock[4:-2]}{half}"


@dataclass(frozen=True)
class Voice:
    """Somebody who writes. A wordy one fills a message up with `asides`."""

    habits: Habits
    name: str
    asides: tuple[str, ...]
    stream: Stream

    def write(self, sentences: Sequence[str], to: str, *, opens: bool, refuses: bool) -> str:
        """Make a message of sentences that have no full stop, and their times as `HH:MM`."""
        habits, said = self.habits, list(sentences)
        while habits.wordy and len(" ".join(said).split()) <= MOST_BRIEF_WORDS + 4:
            if (aside := sentence(self.asides, self.stream)) not in said:
                said.append(aside)
        if self.stream.chance(0.6):
            said[-1] = f"{self.stream.choice(habits.pet_words)}, {said[-1]}"
        if refuses and habits.apologises:
            said[0] = f"sorry, {said[0]}"
        lines = [(" " if habits.mark else "\n").join(map(self._finish, said))]
        if habits.greeting and (opens or not habits.greets_once):
            lines.insert(0, f"{habits.greeting} {to},")
        if habits.sign_off is not None:
            lines.append(f"{habits.sign_off},\n{self.name}" if habits.sign_off else self.name)
        text = "\n".join(lines)
        return text.lower() if habits.lower_case else text

    def _finish(self, words: str) -> str:
        words = re.sub(
            r"(\d\d):(\d\d)", lambda t: clock_text(self.habits.clock, int(t[1]), int(t[2])), words
        )
        return words[0].upper() + words[1:] + ("" if words.endswith("?") else self.habits.mark)
