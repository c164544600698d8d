"""What keeps people from a meeting though no diary shows it, and how they say so."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from degenbench.kit import Stream
from degenbench_kits.conversation.generate.cast import CITIES, hours_ahead
from degenbench_kits.conversation.generate.ledger import Ledger
from degenbench_kits.conversation.generate.links import FactTeller
from degenbench_kits.conversation.generate.timetable import (
    CLOSES,
    DAWN,
    DAY,
    DAYS,
    DUSK,
    OPENS,
    WINDOW,
    Busy,
    Timetable,
    clock,
)
from degenbench_kits.conversation.shared.files import Person
from degenbench_kits.conversation.shared.phrases import WEEKDAYS


@dataclass(frozen=True)
class Commitment:
    """A rule of one person's. `kind` names its wording, and `blanks` fill that."""

    kind: str
    person: Person
    blanks: dict[str, object]
    busy: list[Busy] = field(default_factory=list)
    event: int | None = None
    """The day of the event on which it hangs."""
    other: Person | None = None
    """The colleague on whom it hangs."""
    is_withdrawn: bool = False


def days_off(person: Person, days: Sequence[int]) -> Commitment:
    """Leave on these working days, which follows an event."""
    busy = [Busy(person, day, DAWN, DUSK, "leave") for day in days]
    return Commitment("leave", person, {"days": len(days)}, busy, (-3, *DAYS)[DAYS.index(days[0])])


def send_on_trip(person: Person, week: int, table: Timetable, stream: Stream) -> Commitment:
    """Have somebody work by another clock in the first or second week."""
    usual, monday = table.ahead(person, 7 * week), table.date_of(7 * week)
    city = stream.choice([each for each in CITIES if 2 * hours_ahead(each, monday) != usual])
    table.trips[person, week] = city
    return Commitment("trip", person, {"city": city}, event=7 * week - 7 + stream.between(0, 4))


def draw_commitment(
    kind: str, person: Person, table: Timetable, stream: Stream, window: int | None = None
) -> Commitment:
    """One that takes up the same hours on some days.

    If it held on the day of `window`, it would spoil each start of that. A lapse needs one.
    """
    if kind == "leave":
        return days_off(person, DAYS[stream.between(0, 6) :][: stream.between(2, 3)])
    event, city, length = None, "", stream.between(2, 5)
    day, first = stream.choice(DAYS), stream.between(OPENS, CLOSES - 3)
    if window is not None:
        day, first = divmod(window + stream.between(WINDOW - length, 1), DAY)
    week, weekday = divmod(day, 7)
    days = [weekday, weekday + 7]
    if kind == "call":
        city = stream.choice([each for each in CITIES if each != table.cast.cities[person]])
    start = first + table.ahead(person, day, city=city)
    end = start + length
    if kind == "fortnight":
        days, event = [day], 7 * week - 14 + stream.between(0, 4)
    elif kind == "lapse":
        days = list(DAYS[: DAYS.index(day) - stream.between(0, 2)])
        event = days[-1]
    blanks: dict[str, object] = {"start": clock(start), "end": clock(end), "city": city}
    blanks |= {"day": WEEKDAYS[weekday]}
    # Whoever overlooks a call's city still sees the call.
    busy = [Busy(person, day, start, end, "" if city else kind, city=city) for day in days]
    return Commitment(kind, person, blanks, busy, event)


def tell_commitment(
    rule: Commitment, table: Timetable, ledger: Ledger, facts: FactTeller, stream: Stream
) -> None:
    """Write it into the history, with whatever it hangs on."""
    if rule.other and rule.kind == "cover":
        earlier = stream.choice([each for each in table.cast.bystanders if each != rule.person])
        facts.of_colleague("cover", rule.person, rule.other.name, earlier.name)
        return
    blanks, by_user = dict(rule.blanks), rule.person == table.cast.user
    if rule.event is not None:
        blanks["event"] = ledger.event(table.date_of(rule.event))
    if rule.other:
        blanks["other"] = rule.other.first_name
    if rule.other and rule.kind == "duty":
        day = str(blanks["day"])
        former = stream.choice([each for each in WEEKDAYS[:5] if each != day])
        facts.of_colleague("home_day", rule.other, day, former)
    colleague = ledger.quietest(table.cast.attendees) if by_user else rule.person
    tell = ledger.retract if rule.is_withdrawn else ledger.affirm
    tell(colleague, ledger.say(rule.kind, **blanks), by_user=by_user)
