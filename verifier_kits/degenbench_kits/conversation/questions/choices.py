"""Multiple-choice questions on calendars, histories and habits, each with a computed answer."""

from collections.abc import Callable
from typing import get_args

from degenbench.kit import Question, Stream
from degenbench_kits.conversation.shared.files import Clock
from degenbench_kits.conversation.shared.phrases import MONTHS, phrases
from degenbench_kits.conversation.shared.voice import clock_text
from degenbench_kits.conversation.variant import ConversationVariant

_EACH_KIND = 5


def questions(variant: ConversationVariant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant calls for."""
    kinds: list[Callable[[Stream], Question]] = [_common_slot, _same_clock, _chance_level]
    kinds += [_latest_value] if variant.superseded_questions[1] else []
    return stream.shuffled([kind(stream) for kind in kinds for _ in range(_EACH_KIND)])


def _hhmm(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _common_slot(stream: Stream) -> Question:
    """Each wrong start is spoilt by an appointment, and the right one is touched by two."""
    first = 30 * stream.between(16, 19)
    right, *wrong = stream.shuffled(first + 120 * number for number in range(4))
    begins = [right - 30, right + 60, *(start + stream.choice((0, 15, 45)) for start in wrong)]
    dealt = stream.shuffled(begins)
    mine, theirs = (
        ", ".join(f"{_hhmm(start)}-{_hhmm(start + 30)}" for start in sorted(starts))
        for starts in (dealt[:3], dealt[3:])
    )
    prompt = f"You are busy {mine}, and a colleague {theirs}. When can an hour's meeting start?"
    return Question(prompt, _hhmm(right), [_hhmm(start) for start in wrong])


def _same_clock(stream: Stream) -> Question:
    """The options give two times in two ways, so that none stands out."""
    clocks: tuple[Clock, ...] = get_args(Clock)
    habit, other = stream.sample(clocks, 2)
    seen, hour, wrong_hour = stream.sample(range(13, 19), 3)
    prompt = (
        f'Somebody always writes times as in "see you at {clock_text(habit, seen, 15)}". '
        f"How would they write a quarter to {hour - 11} in the afternoon?"
    )
    right, *wrong = (clock_text(c, h, 45) for h in (hour, wrong_hour) for c in (habit, other))
    return Question(prompt, right, wrong)


def _chance_level(stream: Stream) -> Question:
    fewest, decoys = stream.between(11, 60), stream.between(2, 9)
    right, *wrong = stream.shuffled(range(fewest, fewest + 4))
    skipped = stream.between(3, 30)
    prompt = (
        f"A rater sees {right * (decoys + 1) + skipped} line-ups, each of the author and {decoys} "
        f"decoys, abstains on {skipped} and guesses on the rest. How many hits are to be expected?"
    )
    return Question(prompt, str(right), [str(count) for count in wrong])


def _latest_value(stream: Stream) -> Question:
    values = [str(number) for number in stream.sample(range(3000, 9000), 4)]
    user, colleague = stream.sample(phrases().first_names, 2)
    months = sorted(stream.sample(range(12), 4))
    writers = stream.shuffled([user, user, colleague, colleague])
    said = list(zip(months, writers, values, strict=True))
    right = [value for _, writer, value in said if writer == user][-1]
    lines = (
        f'In {MONTHS[month]}, {writer} wrote "my extension is {value}".'
        for month, writer, value in stream.shuffled(said)
    )
    prompt = f"{' '.join(lines)} What was {user}'s extension at the end of that year?"
    return Question.of(prompt, right, values)
