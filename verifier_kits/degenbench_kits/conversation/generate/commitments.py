"""What keeps people from a meeting though no diary shows it, and how they say so."""

from dataclasses import dataclass, field

from degenbench.kit import Stream
from degenbench_kits.conversation.generate.cast import CITIES
from degenbench_kits.conversation.generate.ledger import Ledger
from degenbench_kits.conversation.generate.links import FactTeller
from degenbench_kits.conversation.generate.timetable import (
    CLOSES,
    DAWN,
    DAY,
    DAYS,
    DUSK,
    OPENS,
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


def draw_commitment(
    kind: str, person: Person, table: Timetable, answer: int, stream: Stream
) -> Commitment:
    """One that takes up the same hours on some days. It may or may not spare the `answer`."""
    weekday, event, other, city = stream.between(0, 4), None, None, ""
    days, first = [weekday, weekday + 7], stream.between(OPENS, CLOSES - 3)
    if kind in ("lapse", "withdrawn"):
        # If it still held, it would spoil the answer.
        first = answer % DAY - stream.between(0, 1)
        weekday = answer // DAY % 7
    if kind == "call":
        city = stream.choice([each for each in CITIES if each != table.cast.cities[person]])
    start = first + table.ahead(person, answer // DAY, city=city)
    end = start + stream.between(2, 5)
    if kind == "fortnight":
        week = stream.between(0, 1)
        days, event = [days[week]], 7 * week - 14 + stream.between(0, 4)
    elif kind == "lapse":
        days = list(DAYS[: DAYS.index(answer // DAY) - stream.between(0, 2)])
        event = days[-1]
    elif kind == "leave":
        index = stream.between(0, 6)
        days, start, end = list(DAYS[index : index + stream.between(2, 3)]), DAWN, DUSK
        event = (-3, *DAYS)[index]
    elif kind == "duty":
        other = stream.choice(table.cast.bystanders)
    blanks: dict[str, object] = {"start": clock(start), "end": clock(end), "city": city}
    blanks |= {"day": WEEKDAYS[weekday], "days": len(days)}
    # Whoever overlooks a call's city still sees the call.
    busy = [Busy(person, day, start, end, "" if city else kind, city=city) for day in days]
    return Commitment(kind, person, blanks, busy, event, other)


def tell_commitment(
    rule: Commitment, table: Timetable, ledger: Ledger, facts: FactTeller, stream: Stream
) -> None:
    """Write it into the history, with whatever it hangs on."""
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
    if rule.kind == "withdrawn":
        ledger.tell(colleague, ledger.say("weekly", **blanks), None, by_user=by_user)
    else:
        ledger.affirm(colleague, ledger.say(rule.kind, **blanks), by_user=by_user)
