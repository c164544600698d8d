"""The answers to the worked questions, held against `zoneinfo` and dateutil."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from dateutil.rrule import rrulestr

from degenbench_kits.conversation.questions.zones import ZONES, changes, local
from support.worked import asked, last_line, number_after


def test_zoneinfo_agrees_on_every_change_of_the_clocks():
    weeks = [datetime(2022, 1, 1) + timedelta(weeks=n) for n in range(157)]
    for zone in ZONES:
        near = [at - timedelta(seconds=n) for at in changes(zone) for n in (0, 1)]
        for utc in weeks + near:
            shown = utc.replace(tzinfo=UTC).astimezone(ZoneInfo(zone))
            assert local(utc, zone) == shown.replace(tzinfo=None)


def in_utc(text, zone):
    """Python reads a skipped or doubled time as RFC 5545 does."""
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC)


def test_zoneinfo_agrees_on_the_starts():
    for (block,), prompt, right in asked("conversation", "clocks", 30):
        starts = [
            f"{in_utc(f'{day} {clock}', zone):%H:%M}"
            for event, day, clock, zone in re.findall(r"(\w+) is on (\S+) at (\S+), (\S+)", block)
            if event in last_line(prompt)
        ]
        assert ", ".join(starts) == right


def after(utc, duration, zone):
    amounts = {unit: int(n) for n, unit in re.findall(r"(\d+)([WDH])", duration)}
    sign = -1 if duration.startswith("-") else 1
    if days := 7 * amounts.get("W", 0) + amounts.get("D", 0):
        utc = (utc.astimezone(ZoneInfo(zone)) + timedelta(sign * days)).astimezone(UTC)
    return utc + timedelta(hours=sign * amounts.get("H", 0))


def test_zoneinfo_agrees_on_the_alarms():
    for (block,), prompt, right in asked("conversation", "alarms", 30):
        event, *alarms = block.split("BEGIN:VALARM")
        zone, rings = re.search("TZID=(.*):", event)[1], []
        first, second, *end = (in_utc(it, zone) for it in re.findall(r"\d{8}T\d+", event))
        for start, number in zip((first, second), re.findall(r"alarm (\d)", prompt), strict=True):
            alarm, base = alarms[int(number) - 1], start
            if "RELATED=END" in alarm:
                base = start + (end[0] - first) if end else after(start, event.split(":")[-1], zone)
            ring = after(base, re.search("TRIGGER.*:(.*)", alarm)[1], zone)
            for repeats, pause in re.findall(r"REPEAT:(\d)\nDURATION:PT(\d)H", alarm):
                ring += int(repeats) * timedelta(hours=int(pause))
            rings.append(f"{ring:%m-%d %H:%M}")
        assert ", ".join(rings) == right, prompt


def test_dateutil_agrees_on_the_dates():
    for (block,), prompt, right in asked("conversation", "recurrence", 30):
        dates = list(rrulestr(block.replace("RDATE;VALUE=DATE", "RDATE")))
        first = number_after("numbers", prompt)
        assert f"{dates[-first]:%Y-%m-%d}, {dates[-first - 3]:%Y-%m-%d}" == right, prompt
