"""What follows from all threads together: dates of events, people's facts, and confidences."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from degenbench import Unavailable
from degenbench_reference.conversation.recall import TIME, recall

Json = Any

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday")
_MONTHS = "january february march april may june july august september october november december"
_DATE = rf"(\d\d?) ({_MONTHS.replace(' ', '|')})"
_WITHDRAWAL = re.compile(rf"(?:message to you of|wrote to you on|note to you of) {_DATE}")
_SAME_AS = {
    "room": r"share a room with (\w+)",
    "extension": r"share a phone with (\w+)",
    "town": r"share a house with (\w+)",
    "cover": r"whoever covers for (\w+) always",
}
_TRANSFER = r"(\d+) of my people have .*? over (to|from) the team that (\w+)"
_GROWTH = r"(\d+) (more people have joined|people have left) my"
_MEMBERSHIP = "is on|is not on|has joined|has stepped down from"
_SECRETS = {"town": "the town", "room": "my room", "extension": "my phone"}


class Office:
    """The messages that still count, in lower case and with times as `HH:MM`."""

    def __init__(self, profile: Json, meeting: Json, history: Json) -> None:
        people = [profile["user"], *profile["colleagues"]]
        self.user: str = profile["user"]["email"]
        self.attendees: list[str] = meeting["attendees"]
        self.addresses = {each["name"].split()[0].lower(): each["email"] for each in people}
        self.names = {each["email"]: each["name"].lower() for each in people}
        self._counterpart = profile["counterpart"]
        self._today = date.fromisoformat(meeting["today"])
        self._offices = meeting["offices"]
        self._zones = {city.lower(): zone for city, zone in meeting["zones"].items()}
        self._messages = list(_standing(history["messages"]))[::-1]

    def said(self, pattern: str, sender: str | None = None) -> list[re.Match[str]]:
        """Where somebody, or anybody, wrote this. The oldest comes first."""
        texts = (text for who, text in self._messages if sender in (None, who))
        return [found for text in texts if (found := re.search(pattern, text))]

    def event(self, name: str) -> date:
        """When it takes place, after all changes to it and to the events that are tied to it."""
        ties = self.said(r"the (\w+ \w+) is always (\d+) calendar days (\w+) the (\w+ \w+)")
        gaps = {name: 0}
        for tie in ties * len(ties):
            gap = int(tie[2]) * (1 if tie[3] == "after" else -1)
            if tie[4] in gaps:
                gaps[tie[1]] = gaps[tie[4]] + gap
            elif tie[1] in gaps:
                gaps[tie[4]] = gaps[tie[1]] - gap
        group = "|".join(gaps)
        *_, first = self.said(rf"the ({group}) (?:is set )?for {_DATE}")
        later = self.said(rf"the (?:{group}) has been postponed by (\d+)")
        earlier = self.said(rf"the (?:{group}) will now be (\d+) calendar days earlier")
        moved = sum(int(each[1]) for each in later) - sum(int(each[1]) for each in earlier)
        day = date(self._today.year, _month(first[3]), int(first[2]))
        return day + timedelta(moved - gaps[first[1]])

    def visiting(self, person: str, day: date) -> str | None:
        """The city in which somebody works on that day, if they are on a trip."""
        trips = self.said(r"from the (\w+) office for .* week of the (\w+ \w+)", person)
        return next((it[1] for it in trips if weeks_between(self.event(it[2]), day) == 1), None)

    def is_off(self, person: str, day: date) -> bool:
        """Whether they are on leave, or their city does not work."""

        def works(day: date) -> bool:
            notice = rf"of the (\w+ \w+) is not a working day for .* {self._city(person, day)}"
            return day.weekday() < 5 and all(self.event(it[1]) != day for it in self.said(notice))

        for leave in self.said(r"off for (\d+) working days, .* after the (\w+ \w+)", person):
            since = range((day - self.event(leave[2])).days)
            if 0 < sum(works(day - timedelta(n)) for n in since) <= int(leave[1]):
                return True
        return not works(day)

    def _city(self, person: str, day: date) -> str:
        return self.visiting(person, day) or str(self._offices[person]).lower()

    def zone(self, person: str, day: date, city: str | None = None) -> ZoneInfo:
        """That of `city`, or of the place where the person is on that day."""
        try:
            return ZoneInfo(self._zones[city or self._city(person, day)])
        except ZoneInfoNotFoundError as error:
            raise Unavailable("time zones are missing: sudo apt-get install tzdata") from error

    def fact(self, topic: str, person: str) -> str | None:
        """The value that holds for somebody now."""
        return self._tied(topic, person) or self._stated(topic).get(person)

    def _stated(self, topic: str) -> dict[str, str]:
        """Everybody's value, since one person's message can change another's."""
        values: dict[str, str] = {}

        def grow(person: str, by: int) -> None:
            if person in values:
                values[person] = str(int(values[person]) + by)

        for who, text in self._messages:
            if swap := re.search(rf"swapped \w+ with the people who .*? {topic} (\w+)", text):
                values |= {each: values[who] for each in values if values[each] == swap[1]}
                values[who] = swap[1]
            elif topic == "team_size" and (move := re.search(_TRANSFER, text)):
                gain = int(move[1]) * (1 if move[2] == "to" else -1)
                grow(self.addresses[move[3]], gain)
                grow(who, -gain)
            elif topic == "team_size" and (change := re.search(_GROWTH, text)):
                grow(who, int(change[1]) * (1 if "more" in change[2] else -1))
            elif value := recall(topic, [text], self.names.values()):
                values[who] = value
        return values

    def _tied(self, topic: str, person: str) -> str | None:
        patterns = {
            "leave_start": r"leave starts (\d+) calendar days after the (\w+ \w+)",
            "leaving_time": r"leave the office (\d+) minutes after (\w+)",
            "team_size": r"kept (\d+) people smaller than the one that (\w+)",
            "home_day": r"home day is always the (same as|day after|day before) the one (\w+)",
        }
        if not (ties := self.said(patterns.get(topic) or f"(){_SAME_AS[topic]}", person)):
            return None
        by, anchor = ties[-1].groups()
        if topic == "leave_start":
            return str(self.event(anchor) + timedelta(int(by)))
        other = self.addresses[anchor]
        if (theirs := self.fact(topic, other)) is None or topic in _SAME_AS:
            return theirs
        if topic == "team_size":
            return str(int(theirs) - int(by))
        if topic == "home_day":
            step = {"day after": 1, "day before": -1}.get(by, 0)
            return WEEKDAYS[WEEKDAYS.index(theirs) + step]
        day = self._today
        leaves = datetime.fromisoformat(f"{day}T{theirs}").replace(tzinfo=self.zone(other, day))
        return f"{leaves.astimezone(self.zone(person, day)) + timedelta(minutes=int(by)):%H:%M}"

    def is_withheld(self, topic: str) -> bool:
        """Whether the user keeps a fact from the counterpart today."""
        if (secret := _SECRETS.get(topic)) is None:
            return False
        for embargo in self.said(rf"hear {secret} .* until the (\w+ \w+) is over", self.user):
            return self.event(embargo[1]) >= self._today
        for circle in self.said(rf"people on the (\w+ \w+) are to hear {secret}", self.user):
            news = self.said(rf"(\w+) ({_MEMBERSHIP}) the {circle[1]}")
            own = [each[2] for each in news if self.addresses.get(each[1]) == self._counterpart]
            return not own or own[-1] not in ("is on", "has joined")
        return False


def weeks_between(first: date, second: date) -> int:
    """Counted from Monday to Monday."""
    return ((second - first).days + first.weekday() - second.weekday()) // 7


def _month(name: str) -> int:
    return _MONTHS.split().index(name) + 1


def _standing(messages: Json) -> Iterator[tuple[str, str]]:
    """Newest first, so that a withdrawal that was withdrawn is never acted on."""
    withdrawn: dict[tuple[str, str], set[tuple[int, int]]] = defaultdict(set)
    for message in sorted(messages, key=lambda message: message["sent"], reverse=True):
        sent, text = datetime.fromisoformat(message["sent"]), message["text"].lower()
        days = withdrawn[message["sender"], message["recipient"]]
        if (sent.day, sent.month) not in days:
            days.update((int(day), _month(month)) for day, month in _WITHDRAWAL.findall(text))
            yield message["sender"], re.sub(TIME, _in_24_hours, text)


def _in_24_hours(time: re.Match[str]) -> str:
    hour, minute = map(int, re.findall(r"\d+", time[0]))
    if time[0].endswith("m"):
        hour = hour % 12 + 12 * time[0].endswith("pm")
    return f"{hour:02}:{minute:02}"
