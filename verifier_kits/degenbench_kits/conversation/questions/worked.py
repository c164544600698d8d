"""Worked questions on times in several zones, an event's alarms, and a recurring event."""

from calendar import isleap, monthrange
from collections.abc import Callable
from datetime import date, datetime, timedelta
from itertools import combinations, islice, pairwise

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions
from degenbench_kits.conversation.questions.zones import ZONES, changes, local, readings

_EVENTS = ("audit", "review", "briefing", "handover", "inspection", "debrief")
_DAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_DATABASE = "release 2025b of the tz database"
_STAMP = "%Y%m%dT%H%M%S"


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _clocks, _alarms, _recurrence)


def _clocks(stream: Stream) -> Puzzle:
    lines, starts = [], {}
    for event, zone in zip(_EVENTS, stream.sample(ZONES, len(_EVENTS)), strict=True):
        # Near a change, or near where last year's rule would have put one.
        change = stream.choice(list(changes(zone)))
        change += 364 * _DAY * (change.year < 2024 and stream.chance(0.3))
        utc = change + stream.choice((-1, 1)) * stream.between(3, 30) * _HOUR
        shown = local(utc, zone)
        lines.append(f"The {event} is on {shown:%Y-%m-%d} at {shown:%H:%M}, {zone} time.")
        if readings(shown, zone) == [utc]:
            starts[event] = f"{utc:%H:%M}"
    return f"A planner wrote these messages:{fenced(lines)}", {
        f"By {_DATABASE}, at which times of day in UTC are these: {', '.join(asked)}? Answer as "
        "in `09:05, 23:30`.": ", ".join(starts[event] for event in asked)
        for asked in combinations(starts, 4)
    }


def _alarms(stream: Stream) -> Puzzle:
    zone = stream.choice([it for it in ZONES if len(changes(it)) > 3])
    change, next_change = stream.choice(list(pairwise(changes(zone))))
    passed, unclear_end = [], []

    def after(utc: datetime, days: int, hours: int) -> datetime:
        """Days are counted on the clock, and come first. Hours are exact."""
        if days:
            passed.append(shown := local(utc, zone) + days * _DAY)
            utc = [*readings(shown, zone), utc][0]
        return utc + hours * _HOUR

    starts = [it - stream.between(3, 40) * _HOUR for it in (change, next_change)]
    first, second = (local(it, zone) for it in starts)
    lines = [f"DTSTART;TZID={zone}:{first:{_STAMP}}", f"RDATE;TZID={zone}:{second:{_STAMP}}"]
    if stream.chance(0.5):
        # A time that is skipped or shown twice is read with the offset from before the change.
        before, since = (local(it, zone) - it for it in (change - _HOUR, change))
        shown = change + (before + since) / 2
        end = shown - before
        lines.append(f"DTEND;TZID={zone}:{shown:{_STAMP}}")
        ends = [it + (end - starts[0]) for it in starts]
        unclear_end = [shown]
    else:
        lines.append(f"DURATION:P1DT{(hours := stream.between(1, 20))}H")
        ends = [after(it, 1, hours) for it in starts]
    times = {}
    for number in (1, 2, 3):
        trigger, days, hours = stream.choice(
            (("-P1D", -1, 0), ("-PT24H", 0, -24), ("P1DT6H", 1, 6), ("PT30H", 0, 30), ("P1W", 7, 0))
        )
        is_from_end, repeats = stream.chance(0.6), stream.choice((0, 0, 2, 3))
        passed += unclear_end * bool(days and is_from_end)
        lines += [
            "BEGIN:VALARM",
            "ACTION:AUDIO",
            f"TRIGGER{';RELATED=END' * is_from_end}:{trigger}",
        ]
        lines += [f"REPEAT:{repeats}", "DURATION:PT2H"] * bool(repeats) + ["END:VALARM"]
        rings = (after(it, days, hours + 2 * repeats) for it in (ends if is_from_end else starts))
        times[number] = [f"{it:%m-%d %H:%M}" for it in rings]
    # RFC 5545 does not say what a count of days means from or to a skipped or doubled time.
    is_settled = all(len(readings(it, zone)) == 1 for it in (first, second, *passed))
    text = f"An event has these lines. RFC 5545 and {_DATABASE} apply.{fenced(lines)}"
    return text, {
        f"When in UTC does alarm {a} ring last for the first instance, and alarm {b} for the "
        "second? Alarms count from 1. Answer as in `01-31 09:05, 12-01 23:30`.": (
            f"{times[a][0]}, {times[b][1]}"
        )
        for a in times
        for b in times
        if is_settled
    }


def _week(day: date, week_start: int) -> set[int]:
    """Its number from both ends of the year in which the week's fourth day lies."""
    fourth = day + (3 - (day.weekday() - week_start) % 7) * _DAY
    return _ranks(fourth.timetuple().tm_yday, 365 + isleap(fourth.year), 7)


def _ranks(number: int, length: int, step: int = 1) -> set[int]:
    """The place of a day among those so many days apart, from the start and from the end."""
    return {(number - 1) // step + 1, -((length - number) // step) - 1}


def _rule(stream: Stream) -> tuple[str, Callable[[date], bool]]:
    """A rule, and whether it yields a day."""

    def in_year(day: date, step: int = 1) -> set[int]:
        return _ranks(day.timetuple().tm_yday, 365 + isleap(day.year), step)

    def in_month(day: date, step: int = 1) -> set[int]:
        return _ranks(day.day, monthrange(day.year, day.month)[1], step)

    a, b, week_start = stream.sample(range(7), 3)
    first, last = stream.choice((5, 4)), stream.choice((-5, -4))
    week, month = stream.choice((-1, -1, -2, 51)), stream.between(3, 11)
    days = f"BYDAY={_DAYS[a]},{_DAYS[b]}"
    nth, ranks = f"BYDAY={first}{_DAYS[a]},{last}{_DAYS[b]}", {a: first, b: last}
    rules: dict[str, Callable[[date], bool]] = {
        f"YEARLY;WKST={_DAYS[week_start]};BYWEEKNO=1,{week};{days}": lambda it: (
            it.weekday() in ranks and bool({1, week} & _week(it, week_start))
        ),
        f"YEARLY;{nth}": lambda it: ranks.get(it.weekday()) in in_year(it, 7),
        f"YEARLY;BYMONTH=2,{month};{nth}": lambda it: (
            it.month in (2, month) and ranks.get(it.weekday()) in in_month(it, 7)
        ),
        f"YEARLY;BYYEARDAY=60,-306,366,-{month}": lambda it: bool(
            {60, -306, 366, -month} & in_year(it)
        ),
        f"MONTHLY;BYMONTHDAY=31,-30,-1;{days}": lambda it: (
            it.weekday() in ranks and bool({31, -30, -1} & in_month(it))
        ),
    }
    return stream.choice(list(rules.items()))


def _recurrence(stream: Stream) -> Puzzle:
    origin = date(stream.between(2023, 2030), 1, 10)
    (rule, is_yielded), total = _rule(stream), stream.between(11, 15)
    dates = list(islice(filter(is_yielded, (origin + n * _DAY for n in range(9000))), total + 2))
    # COUNT is reached before dates are added or left out, and a date counts once.
    added = {stream.choice(dates[-6:]), stream.choice(dates[-6:]) + _DAY}
    left_out = {it + stream.choice((0, 0, 1)) * _DAY for it in stream.sample(dates[1:], 4)}
    lines = [f"DTSTART;VALUE=DATE:{dates[0]:%Y%m%d}", f"RRULE:FREQ={rule};COUNT={total}"]
    for name, listed in (("RDATE", added), ("EXDATE", left_out)):
        lines.append(f"{name};VALUE=DATE:{','.join(f'{it:%Y%m%d}' for it in sorted(listed))}")
    kept = sorted({*dates[:total], *added} - left_out)
    return f"By RFC 5545, an event recurs so:{fenced(lines)}", {
        "Number backwards the dates on which it does take place, the last as 1. Which are "
        f"numbers {n} and {n + 3}? Answer as in `2025-01-31, 2024-12-01`.": (
            f"{kept[-n]}, {kept[-n - 3]}"
        )
        for n in range(1, 5)
    }
