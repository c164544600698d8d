"""The task adapter: from the public files, through the chat, to the booking."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import cycle
from typing import Any

import urllib3

from degenbench import DegenbenchError
from degenbench.kit import Job, write_json
from degenbench_reference.conversation.manner import Manner, Sent
from degenbench_reference.conversation.recall import recall

Json = Any

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_STEP = timedelta(minutes=30)
_SECONDS_OF_SILENCE = 300


def solve(job: Job) -> None:
    """Propose free starts until one is agreed or offered, and answer from the user's own words."""
    profile, calendar, history = (
        json.loads((job.input / f"{name}.json").read_bytes())
        for name in ("profile", "calendar", "history")
    )
    names = {person["email"]: person["name"] for person in profile["colleagues"]}
    sent = list(_own_messages(history, profile["user"]["email"], names))
    manner = Manner(sent, profile["user"]["name"].split()[0])
    to = names[profile["counterpart"]].split()[0]
    meeting = next(event for event in calendar["events"] if event["id"] == calendar["move"])
    free = list(_free_starts(calendar, meeting))

    def words(start: datetime) -> str:
        return f"{_WEEKDAYS[start.weekday()]} at {manner.time(start)}"

    with urllib3.PoolManager(retries=False, timeout=_SECONDS_OF_SILENCE) as http:

        def send(*sentences: str, refuses: bool = False, **action: object) -> Json:
            message = {"text": manner.write(sentences, to, refuses=refuses), **action}
            response = http.request("POST", f"{job.endpoints['chat']}/messages", json=message)
            if response.status != 200:
                raise DegenbenchError(f"the counterpart refused a message: {response.data!r}")
            return response.json()

        reply: Json = None
        for start in cycle(free):
            lead = "I am not free then" if reply else f"our {meeting['title']} has to move"
            slot = {"meeting": meeting["id"], "start": start.isoformat()}
            reply = send(lead, f"{words(start)} is open", refuses=bool(reply), propose=slot)
            if (offer := reply["offer"]) and (at := datetime.fromisoformat(offer["start"])) in free:
                reply = send(f"{words(at)} works for me", accept=offer)
            if not reply["offer"]:
                break
        while topic := reply["question"]:
            texts = [each.text for each in sent]
            value = recall(topic, texts, names.values()) or profile["facts"].get(topic)
            said = f"it is {value}" if value else "I do not have that to hand"
            reply = send(said, answer=value or "unknown")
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
