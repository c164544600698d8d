"""Writing a message with somebody's habits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from degenbench.kit import Stream
from degenbench_kits.conversation.shared.files import Clock, Habits
from degenbench_kits.conversation.shared.phrases import sentence

PET_WORDS = (
    *("honestly", "basically", "to be fair", "anyway", "fwiw", "mind you"),
    *("actually", "by the way", "frankly", "in any case", "as it happens", "for the record"),
)
MOST_BRIEF_WORDS = 21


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
