"""Finding the earliest start that all can make, asking only what is still open."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from itertools import groupby

from degenbench import DegenbenchError
from degenbench_reference.conversation.office import WEEKDAYS, Office, weeks_between

Ask = Callable[[str, date | None], str]
"""What a colleague replies about a day, or about their routine."""
_Stretch = tuple[datetime, datetime]

_HOURS = r"from (?P<start>\d\d:\d\d) to (?P<end>\d\d:\d\d)"
_EVENT = r"(?P<event>\w+ \w+)"
_WEEKLY = rf"every (?P<day>\w+) i am (?:busy|on a call) {_HOURS}(?:, (?P<city>\w+) time)?"
_WHOLE_DAY = ("00:00", "23:59")


def earliest(office: Office, starts: Sequence[datetime], length: timedelta, ask: Ask) -> datetime:
    """The first of `starts`, which are by the user's clock and in order."""
    routines = {person: ask(person, None).lower() for person in office.attendees}

    def spared(left: list[datetime], stretches: Iterator[_Stretch]) -> list[datetime]:
        for begins, ends in stretches:
            left = [start for start in left if ends <= start or start + length <= begins]
        return left

    for day, on_day in groupby(starts, key=datetime.date):
        left = [start.replace(tzinfo=office.zone(office.user, day)) for start in on_day]
        for person in (office.user, *office.attendees):
            left = spared(left, _commitments(office, person, day, routines.get(person, "")))
        for person, title in _diaries(office):
            if left:
                left = spared(left, _entries(office, person, day, ask(person, day).lower(), title))
        if left:
            return left[0].replace(tzinfo=None)
    raise DegenbenchError("no start suits everybody")


def _stretch(
    office: Office, person: str, day: date, hours: Sequence[str], city: str | None = None
) -> _Stretch:
    zone = office.zone(person, day, city)
    begins, ends = (datetime.combine(day, time.fromisoformat(each), zone) for each in hours)
    return begins, ends


def _commitments(office: Office, person: str, day: date, routine: str) -> Iterator[_Stretch]:
    """What takes up somebody's day besides their diary."""
    weekday = WEEKDAYS[day.weekday()]
    if hours := re.search(f"only {_HOURS}", routine):
        yield _stretch(office, person, day, (_WHOLE_DAY[0], hours["start"]))
        yield _stretch(office, person, day, (hours["end"], _WHOLE_DAY[1]))
    holding = [
        rule
        for rule in (*office.said(_WEEKLY, person), *re.finditer(_WEEKLY, routine))
        if rule["day"] == weekday
    ]
    for rule in office.said(rf"week of the {_EVENT}, .* every other {weekday} {_HOURS}", person):
        weeks = weeks_between(office.event(rule["event"]), day)
        holding += [rule] if weeks >= 0 and weeks % 2 == 0 else []
    for rule in office.said(rf"{_HOURS} every day, up to .* day of the {_EVENT}", person):
        holding += [rule] if day <= office.event(rule["event"]) else []
    for rule in office.said(rf"when (\w+) works from home, .* {_HOURS}", person):
        holding += [rule] if office.fact("home_day", office.addresses[rule[1]]) == weekday else []
    for rule in holding:
        yield _stretch(
            office, person, day, rule.group("start", "end"), rule.groupdict().get("city")
        )
    for rule in office.said(rf"off for (\d+) working days, .* after the {_EVENT}", person):
        event = office.event(rule["event"])
        since = sum((day - timedelta(n)).weekday() < 5 for n in range((day - event).days))
        if 0 < since <= int(rule[1]):
            yield _stretch(office, person, day, _WHOLE_DAY)


def _diaries(office: Office) -> Iterator[tuple[str, str | None]]:
    """Whose diaries matter, each with the title of the entries that do, if not all."""
    for person in office.attendees:
        yield person, None
        for rule in office.said(r"sit in on each ([\w ]+) that (\w+) has", person):
            yield office.addresses[rule[2]], rule[1]


def _entries(
    office: Office, person: str, day: date, diary: str, only: str | None
) -> Iterator[_Stretch]:
    for title, *hours in re.findall(r"[:;] ([a-z ]+) (\d\d:\d\d)-(\d\d:\d\d)", diary):
        if only in (None, title):
            begins, ends = _stretch(office, person, day, hours)
            ways = office.said(rf"after each {title} i am on the road for (\d+)", person)
            yield begins, ends + timedelta(minutes=sum(int(way[1]) for way in ways))
