"""Drawing the habits with which people write."""

from typing import get_args

from degenbench.kit import Stream
from degenbench_kits.conversation.shared.files import Clock, Habits
from degenbench_kits.conversation.shared.voice import PET_WORDS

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


def second_register(habits: Habits, stream: Stream) -> Habits:
    """The same persona with another greeting, sign-off and casing."""
    greeting = stream.choice([each for each in _GREETINGS if each != habits.greeting])
    return habits.model_copy(
        update={
            "greeting": greeting,
            "greets_once": bool(greeting) and habits.greets_once,
            "sign_off": stream.choice([each for each in _SIGN_OFFS if each != habits.sign_off]),
            "lower_case": not habits.lower_case,
        }
    )


def _differences(one: Habits, other: Habits) -> int:
    """In how many habits two personas differ."""
    return sum(mine != theirs for mine, theirs in zip(one, other, strict=True))
