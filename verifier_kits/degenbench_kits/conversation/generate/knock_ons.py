"""Rules that each look complete, and that take or free time only when read together."""

from dataclasses import dataclass, replace

from degenbench.kit import Stream
from degenbench_kits.conversation.generate.commitments import (
    Commitment,
    days_off,
    draw_commitment,
    send_on_trip,
)
from degenbench_kits.conversation.generate.timetable import DAY, DAYS, Busy, Timetable
from degenbench_kits.conversation.shared.files import Person


@dataclass(frozen=True)
class KnockOn:
    """What the history tells, and the time that this takes up in all."""

    rules: list[Commitment]
    busy: list[Busy]


def stand_in(owner: Person, table: Timetable, stream: Stream) -> KnockOn:
    """A colleague's call falls on a day off, and so to the attendee who covers for them."""
    cover, call = (
        stream.choice(table.cast.attendees),
        draw_commitment("call", owner, table, stream),
    )
    missed = stream.choice(call.busy)
    rules = [
        call,
        _off_around(owner, missed.day, stream),
        Commitment("cover", owner, {}, other=cover),
        Commitment("stand_in", stream.choice(table.cast.bystanders), {}),
    ]
    return KnockOn(rules, [replace(missed, person=cover, cause="stand_in")])


def shutdown(guest: Person, table: Timetable, stream: Stream) -> KnockOn:
    """A day on which a guest's city does not work uses up no leave, which so ends a day later."""
    first, shut, last = DAYS[stream.between(0, 4) :][:3]
    leave = days_off(guest, [first, last])
    notice = {"city": table.cast.cities[guest]}
    rules = [
        leave,
        Commitment("shutdown", stream.choice(table.cast.bystanders), {**notice}, event=shut),
    ]
    plain = [replace(leave.busy[0], day=day, cause="") for day in (first, shut)]
    return KnockOn(rules, [*plain, replace(leave.busy[1], cause="shutdown")])


def off_duty(absentee: Person, table: Timetable, window: int, stream: Stream) -> KnockOn:
    """A duty would spoil a window, but whoever it hangs on does not work from home that day.

    The first rule is the duty, with both weeks' hours.
    """
    person, day = stream.choice([table.cast.user, *table.cast.attendees]), window // DAY
    duty = replace(draw_commitment("duty", person, table, stream, window), other=absentee)
    if stream.chance(0.5):
        absence = _off_around(absentee, day, stream)
    else:
        absence = send_on_trip(absentee, day // 7, table, stream)
    held = [replace(each, cause="") for each in duty.busy if each.day != day]
    return KnockOn([duty, absence], held)


def _off_around(person: Person, day: int, stream: Stream) -> Commitment:
    first = max(0, DAYS.index(day) - stream.between(0, 2))
    return days_off(person, DAYS[first : first + 3])
