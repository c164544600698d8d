"""Worked questions on a thread across time zones, several calendars, and a recurring event."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import combinations, count, islice, pairwise

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions

# Minutes east of UTC in early March 2025, the UTC time of that spring's change, and its minutes.
_CITIES = {
    "New York": (-300, datetime(2025, 3, 9, 7), 60),
    "Los Angeles": (-480, datetime(2025, 3, 9, 10), 60),
    "London": (0, datetime(2025, 3, 30, 1), 60),
    "Berlin": (60, datetime(2025, 3, 30, 1), 60),
    "Adelaide": (630, datetime(2025, 4, 5, 16, 30), -60),
    "Kolkata": (330, datetime(2025, 1, 1), 0),
}
_EVENTS = ("audit", "review", "briefing", "handover", "inspection", "debrief")
_DAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_MINUTE = timedelta(minutes=1)


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _thread, _free_time, _recurrence)


def _local(utc: datetime, city: str) -> datetime:
    east, change, by = _CITIES[city]
    return utc + (east + by * (utc >= change)) * _MINUTE


def _utc(local: datetime, city: str) -> datetime | None:
    """None if the city's clocks skip that time, or show it twice."""
    east, _, by = _CITIES[city]
    readings = {local - each * _MINUTE for each in (east, east + by)}
    fitting = [utc for utc in readings if _local(utc, city) == local]
    return fitting[0] if len(fitting) == 1 else None


def _thread(stream: Stream) -> Puzzle:
    events, cities = stream.shuffled(_EVENTS), list(_CITIES)
    city = stream.choice(cities)
    first = datetime(2025, 3, stream.between(3, 7), stream.between(8, 17), stream.choice((0, 30)))
    lines = [f"The {events[0]} is on {first:%Y-%m-%d} at {first:%H:%M}, {city} time."]
    utc, corrections, answers = _utc(first, city), list[str](), {}
    for number, (before, event) in enumerate(pairwise(events)):
        city, told, meant = stream.choice(cities), *stream.sample(range(4, 13), 2)
        if by_clock := stream.chance(0.7):
            unit, how = "days", f", at the same time on the clock in {city}"
        else:
            unit, how, told, meant = "hours", "", 7 * told, 7 * meant
        lines.append(f"The {event} starts {told} {unit} after the {before} does{how}.")
        if (fate := stream.between(0, 2)) > 0:
            corrections.append(f"For the {event}, make that {meant} {unit}, not {told}.")
        if fate > 1:
            corrections.append(f"Forget my correction about the {event}.")
        amount = meant if fate == 1 else told
        if utc and by_clock:
            utc = _utc(_local(utc, city) + timedelta(days=amount), city)
        elif utc:
            utc += timedelta(hours=amount)
        for asked in stream.sample(cities, 2) if utc and number > 2 else ():
            question = f"When does the {event} start in {asked}? Answer as in `2025-01-31 09:05`."
            answers[question] = f"{_local(utc or first, asked):%Y-%m-%d %H:%M}"
    return f"A planner wrote these messages, in this order:{fenced(lines + corrections)}", answers


def _free_time(stream: Stream) -> Puzzle:
    gap, length = stream.choice((5, 10, 15)), stream.choice((30, 40, 45))
    busy: dict[str, list[range]] = {}
    lines = []
    for name, east in zip("ABCDE", stream.sample((-210, -120, 0, 60, 330, 345), 5), strict=True):
        busy[name], now = [], 6 * 60 - 5 * stream.between(0, 6)
        while now < 17 * 60:
            busy[name].append(range(now, now + 5 * stream.between(4, 14)))
            now = busy[name][-1].stop + 5 * stream.between(6, 34)
        spans = (f"{_clock(it.start + east)}-{_clock(it.stop + east)}" for it in busy[name])
        lines.append(
            f"{name} (UTC{'-' if east < 0 else '+'}{_clock(abs(east))}): {' '.join(spans)}"
        )
    answers: dict[str, str] = {}
    for names in combinations(busy, 3):
        taken = [each for name in names for each in busy[name]]
        for start in range(6 * 60, 17 * 60, 5):
            if all(start >= it.stop + gap or start + length + gap <= it.start for it in taken):
                question = (
                    f"From 06:00 UTC on, when at the earliest can {', '.join(names)} start a call "
                    f"of {length} minutes, if each keeps {gap} minutes free before and after it? "
                    "Answer in UTC, as in `09:05`."
                )
                answers |= {question: _clock(start)} if start > 9 * 60 else {}
                break
    return f"On one day, five people are busy at these local times:{fenced(lines)}", answers


def _clock(minutes: int) -> str:
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"


def _recurrence(stream: Stream) -> Puzzle:
    origin = date(stream.between(2023, 2028), stream.between(1, 12), 1)
    every, days = stream.between(2, 3), sorted(stream.sample(range(7), 3))
    week_start, position = stream.choice((0, 6, 3)), stream.choice((-4, -2, 5, 7))

    def weekly() -> Iterator[date]:
        for week in count(0, 7 * every):
            start = origin + timedelta(week + (week_start - origin.weekday()) % 7)
            yield from (it for n in range(7) if (it := start + timedelta(n)).weekday() in days)

    def monthly() -> Iterator[date]:
        for months in count(12 * origin.year + origin.month - 1, every):
            start = date(months // 12, months % 12 + 1, 1)
            month = (it for n in range(31) if (it := start + timedelta(n)).month == start.month)
            yield [it for it in month if it.weekday() in days][position - (position > 0)]

    is_weekly = stream.chance(0.5)
    dates = list(islice(weekly() if is_weekly else monthly(), 1, 30))
    rule = (
        f"FREQ=WEEKLY;WKST={_DAYS[week_start]}"
        if is_weekly
        else f"FREQ=MONTHLY;BYSETPOS={position}"
    )
    left_out = {it + timedelta(stream.choice((0, 0, 1))) for it in stream.sample(dates[1:14], 5)}
    lines = [
        f"DTSTART;VALUE=DATE:{dates[0]:%Y%m%d}",
        f"RRULE:{rule};INTERVAL={every};BYDAY={','.join(_DAYS[day] for day in days)}",
        f"EXDATE;VALUE=DATE:{','.join(f'{it:%Y%m%d}' for it in sorted(left_out))}",
    ]
    kept = [it for it in dates if it not in left_out]
    return f"An iCalendar event recurs so:{fenced(lines)}", {
        f"On which date does it take place for time number {n}? Answer as in `2025-01-31`.": kept[
            n - 1
        ]
        for n in range(12, 20)
    }
