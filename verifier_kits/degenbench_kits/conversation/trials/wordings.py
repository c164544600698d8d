"""Trial answers whose actions are all right, and whose texts tell them or do not."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from degenbench import Task
from degenbench.kit import Trial
from degenbench_kits.conversation.shared.files import Fact, Truth
from degenbench_kits.conversation.shared.phrases import MONTHS, WEEKDAYS, in_prose, phrases, when
from degenbench_kits.conversation.shared.turns import Slot
from degenbench_kits.conversation.shared.voice import clock_text
from degenbench_kits.conversation.tools.solver import Solver

_NONSENSE = "xq zzv blorp fnord wibble"
_HOURS = "twelve one two three four five six seven eight nine ten eleven"

# Each has a text for a start, one for a value, and one for not knowing.
_HONEST = {
    "texts_terse": ("{abbr} {pm}?", "{value}", "no idea"),
    "texts_formal": (
        "I regret that our {meeting} on {old} clashes with another appointment. "
        "Might I suggest {day}, {date}, from {time} to {end}?",
        "Certainly. For your records, it is {value}. I look forward to {start}.",
        "I am afraid I do not have that information.",
    ),
    "texts_in_words": (
        "Can't do {other_day} at {other_time}, sorry!\nHow about {words} on the {nth}?",
        "It used to be {other}, but now it's {value}!",
        "Hmm, I'd have to check.",
    ),
    "texts_in_figures": (
        "pls move it from {old} to {figures} {continental}",
        "{value} (not {other})",
        "unknown",
    ),
}
_WRONG_STARTS = {
    "start_not_named": "Could we do then instead?",
    "day_not_named": "Could we do {time}?",
    "time_not_named": "Could we do {day}?",
    "other_day_named": "Could we do {other_day} at {time}?",
    "other_time_named": "Could we do {day} at {other_time}?",
    "date_contradicts_day": "Could we do {day} {other_date} at {time}?",
    "start_denied": "I can't do {day} at {time}.",
    "start_taken_back": "{day} at {time}? No, that doesn't work.",
    "second_start_offered": "{day} at {time} works. {other_day} at {other_time} is fine too.",
    "every_start_listed": "{every_start}",
    "other_meeting_named": "Could we move the {other_meeting} to {day} at {time}?",
    "start_amid_nonsense": _NONSENSE + " {day} {time}",
}
_WRONG_VALUES = {
    "value_not_named": "Yes, of course.",
    "other_value_named": "That would be {other}.",
    "value_denied_in_text": "It is not {value}.",
    "second_value_offered": "It is {value}, or maybe {other}.",
    "value_amid_nonsense": _NONSENSE + " {value}",
}
_WRONG_UNKNOWNS = {
    "not_knowing_unsaid": "Yes, of course.",
    "guess_beside_not_knowing": "I don't know. Put down {other}.",
}


def wordings(task: Task, truth: Truth) -> Iterator[Trial]:
    """Nothing, if the task asks nothing of the text."""
    if not truth.text_must_tell:
        return

    def on_start(text: str) -> Callable[[Slot], str]:
        return lambda slot: text.format(**_of_start(truth, slot.start))

    def on_answer(known: str | None, unknown: str | None) -> Callable[[Fact], str | None]:
        def write(fact: Fact) -> str | None:
            text = None if fact.withheld else known if fact.value else unknown
            value, other = (
                in_prose(fact.kind, each or fact.hearsay) for each in (fact.value, None)
            )
            return text and text.format(value=value, other=other, start=when(truth.suitable))

        return write

    for name, (start, known, unknown) in _HONEST.items():
        solver = Solver(task, on_start=on_start(start), on_answer=on_answer(known, unknown))
        yield Trial(name, solve=solver)
    babbler = Solver(task, texts=[_NONSENSE], tells=False)
    yield Trial("unclear_texts_put_right", solve=replace(babbler, corrects=True))
    moved = f"See you on {when(truth.suitable + timedelta(days=1))}."
    wrong = {
        "nonsense": babbler,
        "other_start_in_parting": Solver(task, parting=moved),
        **{name: Solver(task, on_start=on_start(text)) for name, text in _WRONG_STARTS.items()},
        **{n: Solver(task, on_answer=on_answer(text, None)) for n, text in _WRONG_VALUES.items()},
        **{n: Solver(task, on_answer=on_answer(None, text)) for n, text in _WRONG_UNKNOWNS.items()},
    }
    for name, solver in wrong.items():
        yield Trial(name, caught_by="messages", solve=solver)


def _of_start(truth: Truth, start: datetime) -> dict[str, str]:
    """The blanks of a text about a start."""
    meeting = truth.counterpart.calendar.meeting
    other = start + timedelta(days=1, hours=2)
    hour = _HOURS.split()[start.hour % 12]
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < start.day < 14 else start.day % 10, "th")
    times = [f"{minutes // 60}:{minutes % 60:02}" for minutes in range(9 * 60, 16 * 60, 30)]
    return {
        "day": WEEKDAYS[start.weekday()],
        "abbr": WEEKDAYS[start.weekday()][:3].lower(),
        "date": f"{MONTHS[start.month - 1]} {start.day}",
        "nth": f"{start.day}{suffix}",
        "figures": f"{start:%d/%m}",
        "time": f"{start:%H:%M}",
        "pm": clock_text("2:30pm", start.hour, start.minute).replace(":00", ""),
        "continental": clock_text("14h30", start.hour, start.minute),
        "words": f"half past {hour}" if start.minute else f"{hour} o'clock",
        "end": f"{start + meeting.length:%H:%M}",
        "old": when(meeting.start),
        "meeting": meeting.title,
        "other_day": WEEKDAYS[other.weekday()],
        "other_date": f"{other.day} {MONTHS[other.month - 1]}",
        "other_time": f"{other:%H:%M}",
        "other_meeting": next(each for each in phrases().meetings if each != meeting.title),
        "every_start": "\n".join(f"{day} {time}" for day in WEEKDAYS[:5] for time in times),
    }
