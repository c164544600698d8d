"""The answers to the worked questions, held against `zoneinfo`, a diary of minutes and dateutil."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr

from support.worked import asked, last_line, number_after

ZONES = "America/New_York America/Los_Angeles Europe/London Europe/Berlin Australia/Adelaide"


def zone_in(text):
    names = (
        it for it in [*ZONES.split(), "Asia/Kolkata"] if it.split("/")[1].replace("_", " ") in text
    )
    return ZoneInfo(name) if (name := next(names, None)) else UTC


def test_zoneinfo_agrees_on_the_starts():
    for (block,), prompt, right in asked("conversation", "thread", 40):
        first, *lines = block.splitlines()
        event, day, clock = re.match(r"The (\w+) is on (\S+) at (\S+),", first).groups()
        starts = {event: datetime.fromisoformat(f"{day} {clock}").replace(tzinfo=zone_in(first))}
        for line in lines[:5]:
            event, amount, unit, before = re.match(
                r"The (\w+) \w+ (\d+) (\w+) \w+ the (\w+)", line
            ).groups()
            if f"For the {event}" in block and f"about the {event}" not in block:
                amount = number_after(f"{event}, make that", block)
            starts[event] = starts[before].astimezone(zone_in(line)) + timedelta(
                **{unit: int(amount)}
            )
        start = starts[last_line(prompt).split()[3]].astimezone(zone_in(last_line(prompt)))
        assert f"{start:%Y-%m-%d %H:%M}" == right


def minutes(clock):
    return 60 * int(clock[:2]) + int(clock[3:])


def test_a_diary_of_minutes_agrees_on_the_calls():
    for (block,), prompt, right in asked("conversation", "free_time", 20):
        names, busy = re.search(r"can (.*) start", prompt)[1], set()
        for name, sign, offset, spans in re.findall(r"(.) \(UTC(.)(.*)\): (.*)", block):
            east = int(f"{sign}{minutes(offset)}")
            for start, end in re.findall(r"(\S+)-(\S+)", spans * (name in names)):
                busy.update(range((minutes(start) - east) % 1440, (minutes(end) - east) % 1440))
        gap, length = number_after("keeps", prompt), number_after("call of", prompt)
        free = (n for n in range(360, 1440) if busy.isdisjoint(range(n - gap, n + length + gap)))
        assert next(free) == minutes(right)


def test_dateutil_agrees_on_the_dates():
    for (block,), prompt, right in asked("conversation", "recurrence", 40):
        date = rrulestr(block)[number_after("number", prompt) - 1]
        assert f"{date:%Y-%m-%d}" == right
