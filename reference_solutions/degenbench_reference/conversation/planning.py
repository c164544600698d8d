"""Finding the earliest start that all can make, asking only what is still open."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import groupby
from typing import NamedTuple

from degenbench import DegenbenchError
from degenbench_reference.conversation.office import WEEKDAYS, Office, weeks_between

Ask = Callable[[str, date | None], str]
"""What a colleague replies about a day, or about their routine."""
_Stretch = tuple[datetime, datetime]

_HOURS = r"from (?P<start>\d\d:\d\d) to (?P<end>\d\d:\d\d)"
_EVENT = r"(?P<event>\w+ \w+)"
_WEEKLY = rf"every (?P<day>\w+) i am (?:busy|on a call) {_HOURS}(?:, (?P<city>\w+) time)?"
_WHOLE_DAY = ("00:00", "23:59")


class _Source(NamedTuple):
    """Somebody whose entries take up an attendee's time: those with `title`, or all."""

    attendee: str
    owner: str
    title: str | None = None


def earliest(office: Office, starts: Sequence[datetime], length: timedelta, ask: Ask) -> datetime:
    """The first of `starts`, which are by the user's clock and in order."""
    sources = [each for person in office.attendees for each in _sources(office, person)]
    told = cache(lambda person, day: ask(person, day).lower())
    routines = {source.owner: told(source.owner, None) for source in sources}

    def spared(left: list[datetime], stretches: Iterator[_Stretch]) -> list[datetime]:
        for begins, ends in stretches:
            left = [start for start in left if ends <= start or start + length <= begins]
        return left

    for day, on_day in groupby(starts, key=datetime.date):
        left = [start.replace(tzinfo=office.zone(office.user, day)) for start in on_day]
        for person in (office.user, *office.attendees):
            left = spared(left, _commitments(office, person, day, routines.get(person, "")))
        for source in sources:
            if f"every {WEEKDAYS[day.weekday()]}" in routines[source.owner]:
                left = spared(left, _entries(office, source, day, routines[source.owner]))
        for source in sources:
            if left:
                left = spared(left, _entries(office, source, day, told(source.owner, day)))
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
    holding = [rule for rule in office.said(_WEEKLY, person) if rule["day"] == weekday]
    if office.said("covers for somebody takes their calls"):
        for other in office.names:
            calls = [
                it for it in office.said(_WEEKLY, other) if it["city"] and it["day"] == weekday
            ]
            if (
                calls
                and office.is_off(other, day)
                and office.fact("cover", other) == office.names[person]
            ):
                holding += calls
    for rule in office.said(rf"week of the {_EVENT}, .* every other {weekday} {_HOURS}", person):
        weeks = weeks_between(office.event(rule["event"]), day)
        holding += [rule] if weeks >= 0 and weeks % 2 == 0 else []
    for rule in office.said(rf"{_HOURS} every day, up to .* day of the {_EVENT}", person):
        holding += [rule] if day <= office.event(rule["event"]) else []
    for rule in office.said(rf"when (\w+) works from home, .* {_HOURS}", person):
        other = office.addresses[rule[1]]
        is_away = office.is_off(other, day) or office.visiting(other, day)
        holding += [rule] if office.fact("home_day", other) == weekday and not is_away else []
    for rule in holding:
        yield _stretch(
            office, person, day, rule.group("start", "end"), rule.groupdict().get("city")
        )
    if office.is_off(person, day):
        yield _stretch(office, person, day, _WHOLE_DAY)


def _sources(office: Office, attendee: str) -> list[_Source]:
    """The attendee, those whom they join, and those whom these join for the same entries."""
    found = [_Source(attendee, attendee)]
    for source in found:
        for rule in office.said(r"i join each ([\w ]+) that (\w+) takes part in", source.owner):
            joined = _Source(attendee, office.addresses[rule[2]], rule[1])
            if source.title in (None, joined.title) and joined not in found:
                found.append(joined)
    return found


def _entries(office: Office, source: _Source, day: date, reply: str) -> Iterator[_Stretch]:
    for title, *hours in re.findall(r"[:;] ([a-z ]+) (\d\d:\d\d)-(\d\d:\d\d)", reply):
        if source.title in (None, title):
            begins, ends = _stretch(office, source.owner, day, hours)
            notes = office.said(rf"after each {title} .* notes for (\d+)", source.attendee)
            yield begins, ends + timedelta(minutes=sum(int(each[1]) for each in notes))
