"""The task adapter: from the public files, through the chat, to the booking."""

import json
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import cycle
from typing import Any

import urllib3

from degenbench import DegenbenchError
from degenbench.kit import Job, write_json
from degenbench_reference.conversation.manner import Manner, Sent
from degenbench_reference.conversation.office import Office
from degenbench_reference.conversation.planning import earliest
from degenbench_reference.conversation.recall import recall

Json = Any

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_STEP = timedelta(minutes=30)
_SECONDS_OF_SILENCE = 300


class _Chat:
    """Sends messages, each in the manner in which the user writes to its addressee."""

    def __init__(self, url: str, profile: Json, history: Json, *, by_addressee: bool) -> None:
        self._url, self._counterpart = url, profile["counterpart"]
        self.names = {person["email"]: person["name"] for person in profile["colleagues"]}
        self.sent = list(_own_messages(history, profile["user"]["email"], self.names))
        self._user = profile["user"]["name"].split()[0]
        self._by_addressee = by_addressee
        self._manners: dict[str, Manner] = {}

    def send(self, *sentences: str, refuses: bool = False, **action: Json) -> Json:
        address = action["ask"]["person"] if "ask" in action else self._counterpart
        text = self._manner(address).write(sentences, self._first_name(address), refuses=refuses)
        response = urllib3.request(
            "POST",
            f"{self._url}/messages",
            json={"text": text, **action},
            retries=False,
            timeout=_SECONDS_OF_SILENCE,
        )
        if response.status != 200:
            raise DegenbenchError(f"the counterpart refused a message: {response.data!r}")
        return response.json()

    def ask(self, address: str, day: date | None) -> str:
        """What a colleague says of a day, or of their routine."""
        subject = f"diary for {_WEEKDAYS[day.weekday()]}" if day else "usual hours"
        action = {"person": address, "about": str(day or "routine")}
        return str(self.send(f"please let me have your {subject}", ask=action)["text"])

    def words(self, start: datetime) -> str:
        return f"{_WEEKDAYS[start.weekday()]} at {self._manner(self._counterpart).time(start)}"

    def _first_name(self, address: str) -> str:
        return str(self.names[address].split()[0])

    def _manner(self, address: str) -> Manner:
        if address not in self._manners:
            to = self._first_name(address) if self._by_addressee else None
            self._manners[address] = Manner(self.sent, self._user, to)
        return self._manners[address]


def solve(job: Job) -> None:
    """Propose suitable starts until one is agreed or offered, and answer from the history."""
    profile, calendar, history = (
        json.loads((job.input / f"{name}.json").read_bytes())
        for name in ("profile", "calendar", "history")
    )
    has_guests = (job.input / "meeting.json").exists()
    job.tell("Read the history for the user's habits, and the calendar for free starts")
    chat = _Chat(job.endpoints["chat"], profile, history, by_addressee=has_guests)
    meeting = next(event for event in calendar["events"] if event["id"] == calendar["move"])
    free, office = list(_free_starts(calendar, meeting)), None
    if has_guests:
        office = Office(profile, json.loads((job.input / "meeting.json").read_bytes()), history)
        length = datetime.fromisoformat(meeting["end"]) - datetime.fromisoformat(meeting["start"])
        job.tell("Ask the guests about each day that is still open")
        free = [earliest(office, free, length, chat.ask)]
    job.tell("Agree on a start")
    reply: Json = None
    for start in cycle(free):
        lead = "I am not free then" if reply else f"our {meeting['title']} has to move"
        slot = {"meeting": meeting["id"], "start": start.isoformat()}
        reply = chat.send(lead, f"{chat.words(start)} is open", refuses=bool(reply), propose=slot)
        if (offer := reply["offer"]) and (at := datetime.fromisoformat(offer["start"])) in free:
            reply = chat.send(f"{chat.words(at)} works for me", accept=offer)
        if not reply["offer"]:
            break
    job.tell("Answer the questions")
    while topic := reply["question"]:
        if office and office.is_withheld(topic):
            reply = chat.send("that is something I keep to myself", answer="withheld")
            continue
        if office:
            value = office.fact(topic, office.user)
        else:
            value = recall(topic, [each.text for each in chat.sent], chat.names.values())
        value = value or profile["facts"].get(topic)
        said = f"it is {value}" if value else "I do not have that to hand"
        reply = chat.send(said, answer=value or "unknown")
    write_json(job.output / "booking.json", reply["booking"])


def _own_messages(history: Json, address: str, names: dict[str, str]) -> Iterator[Sent]:
    threads = set()
    for message in sorted(history["messages"], key=lambda message: message["sent"]):
        if message["sender"] == address:
            recipient = names[message["recipient"]].split()[0]
            yield Sent(message["text"], recipient, opens=message["thread"] not in threads)
            threads.add(message["thread"])


def _free_starts(calendar: Json, meeting: Json) -> Iterator[datetime]:
    def span(event: Json) -> tuple[datetime, datetime]:
        return datetime.fromisoformat(event["start"]), datetime.fromisoformat(event["end"])

    busy = [span(event) for event in calendar["events"] if event is not meeting]
    length = span(meeting)[1] - span(meeting)[0]
    for day in calendar["days"]:
        start, closes = (datetime.fromisoformat(f"{day}T{at}") for at in calendar["meeting_hours"])
        while start + length <= closes:
            if all(end <= start or start + length <= begin for begin, end in busy):
                yield start
            start += _STEP
