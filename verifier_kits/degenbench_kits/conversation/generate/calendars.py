"""Drawing two calendars for one week."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta

from degenbench.kit import Stream
from degenbench_kits.conversation.shared.files import STEP, Calendar, Event
from degenbench_kits.conversation.shared.phrases import YEAR, phrases
from degenbench_kits.conversation.variant import ConversationVariant

LATE_CLASHES = 3
"""Up to this many clashing offers follow the suitable ones, so that no place is a safe guess."""

_OPENS, _CLOSES = 9, 16
_STEPS_A_DAY = 2 * (_CLOSES - _OPENS)
_FIRST_MONDAY = datetime(YEAR, 3, 3)


@dataclass(frozen=True)
class Week:
    """Both calendars, with the starts that were kept free in both, or in the counterpart's."""

    user: Calendar
    counterpart: Calendar
    common: list[datetime]
    clashing: list[datetime]

    @property
    def monday(self) -> datetime:
        """When the week begins."""
        return datetime.fromisoformat(self.user.days[0])


def draw_week(variant: ConversationVariant, stream: Stream) -> Week:
    """Cut the week into slots as long as the meeting, and deal each its part."""
    monday = _FIRST_MONDAY + timedelta(weeks=stream.between(0, 3))
    days = [monday + timedelta(days=number) for number in range(5)]
    steps = stream.between(2, 3)
    slots = iter(stream.shuffled(slot for day in days for slot in _slots(day, steps, stream)))
    ids = (f"e{number}" for number in stream.sample(range(100, 1000), 100))

    def event(title: str, start: datetime, steps: int, shared: bool = False) -> Event:
        end = start + steps * STEP
        return Event(id=next(ids), title=title, start=start, end=end, shared=shared)

    def appointment(slot: datetime, late: int = 0) -> Event:
        return event(stream.choice(phrases().appointments), slot + late * STEP, steps - late)

    titles = stream.sample(phrases().meetings, 3)
    shared = [event(t, next(slots), n, True) for t, n in zip(titles, (steps, 1, 2), strict=True)]
    common = [next(slots) for _ in range(stream.between(*variant.common_slots))]
    clashing = [next(slots) for _ in range(variant.clashing_offers[1] + LATE_CLASHES)]
    rest = list(slots)
    mine = [
        appointment(shared[0].start),
        # An appointment that begins late spoils a slot whose start is free.
        *(appointment(slot, late=stream.between(0, steps - 1)) for slot in clashing),
        *(appointment(slot) for slot in rest if stream.chance(0.4)),
    ]

    def calendar(own: list[Event]) -> Calendar:
        return Calendar(
            move=shared[0].id,
            days=tuple(day.date().isoformat() for day in days),
            meeting_hours=(time(_OPENS), time(_CLOSES)),
            events=tuple(sorted([*shared, *own], key=lambda event: event.start)),
        )

    return Week(calendar(mine), calendar([appointment(slot) for slot in rest]), common, clashing)


def _slots(day: datetime, steps: int, stream: Stream) -> list[datetime]:
    count, spare = divmod(_STEPS_A_DAY, steps)
    first = day.replace(hour=_OPENS) + stream.between(0, spare) * STEP
    return [first + number * steps * STEP for number in range(count)]
