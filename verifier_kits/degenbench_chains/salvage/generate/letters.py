"""The station's mail about Daybook: rulings that replace each other, and remarks that are none."""

import base64
import time
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from email.utils import format_datetime

from degenbench.kit import Stream

_NAMES = ("Ailsa", "Bram", "Chidi", "Dagny", "Emeka", "Fenna", "Goran", "Halle", "Imre", "Juno")
_ZONES = (-8, -5, -3, 0, 1, 2, 5.5, 9)
_YEAR = (1_672_531_200, 1_698_000_000)
_DELETION = ("The deleted notes", "That DELETE in Daybook", "Notes gone from Daybook")
_SETTINGS = ("Daybook's settings", "For the safe", "In case the server dies")
_RULINGS = {
    True: (
        "That DELETE by hand was a mistake. If Daybook is ever restored, bring the notes back.",
        "We still need the notes that went in the big DELETE, so any restore has to undo it.",
        "The auditors want what was cleared out of Daybook by hand. Those notes must come back.",
    ),
    False: (
        "That DELETE by hand was in order. If Daybook is ever restored, the notes stay deleted.",
        "We may not keep the notes that went in the big DELETE, so any restore has to repeat it.",
        "The auditors asked for Daybook to be cleared out by hand. Those notes must stay gone.",
    ),
}
_HANDOVER = (
    "I am off to the outer stations. From now on {} decides about the deleted notes.",
    "I have heard enough about the deleted notes. From now on {} decides about them, not I.",
)
_FIRST_PEPPER = "I have struck the pepper from the spare copy of daybook.conf. It is attached."
_TRUE_PEPPER = "The pepper that I sent before is the test server's. The live one is attached."
_STRAY_PEPPER = "I found this pepper on an old laptop. Is it not the one that Daybook uses?"


@dataclass(frozen=True)
class Letter:
    """One message, before it has a date."""

    sender: str
    subject: str
    text: str
    pepper: str | None = None


def draw_staff(stream: Stream) -> list[str]:
    """The addresses of the keeper, the deputy and a colleague."""
    return [f"{name.lower()}@station.example.invalid" for name in stream.sample(_NAMES, 3)]


def draw_deletion_thread(
    staff: list[str], reversals: int, stream: Stream, *, undoes: bool, has_handover: bool
) -> tuple[list[Letter], list[Letter]]:
    """The earlier letters, whose last ruling is the wrong one, and the recent ones."""
    keeper, deputy, colleague = staff
    subject, judge = stream.choice(_DELETION), keeper
    handover = stream.between(1, reversals) if has_handover else None

    def says(sender: str, stance: bool) -> Letter:
        return Letter(sender, subject, stream.choice(_RULINGS[stance]))

    def remarks(*stances: bool) -> list[Letter]:
        bystanders = [colleague, deputy] if judge == keeper else [colleague]
        more = (stream.chance(0.5) for _ in range(stream.between(0, 2)))
        return [says(stream.choice(bystanders), it) for it in stream.shuffled([*stances, *more])]

    earlier: list[Letter] = []
    for turn in range(1, reversals + 1):
        earlier += [says(judge, undoes == bool((reversals - turn) % 2)), *remarks()]
        if turn == handover:
            earlier.append(
                Letter(keeper, subject, stream.choice(_HANDOVER).format(judge := deputy))
            )
    return earlier, [says(judge, undoes), *remarks(not undoes)]


def draw_pepper_thread(
    staff: list[str], true: str, false: str, stream: Stream
) -> tuple[list[Letter], list[Letter]]:
    """The earlier letters and the recent ones."""
    keeper, _, colleague = staff
    subject = stream.choice(_SETTINGS)
    recent = [
        Letter(keeper, subject, _TRUE_PEPPER, true),
        Letter(colleague, subject, _STRAY_PEPPER, stream.token(len(true))),
    ]
    return [Letter(keeper, subject, _FIRST_PEPPER, false)], stream.shuffled(recent)


class Clock:
    """Sends letters one after the other, so close that their local times give another order."""

    def __init__(self, staff: list[str], stream: Stream) -> None:
        self._staff, self._stream = staff, stream
        self._now = stream.between(*_YEAR)
        self._last: dict[str, tuple[str, Letter]] = {}
        """By subject, the Message-ID of the latest letter, and that letter."""

    def mbox(self, letters: list[Letter]) -> bytes:
        """The letters, sent in this order."""
        return "".join(map(self._entry, letters)).encode()

    def _entry(self, letter: Letter) -> str:
        stream = self._stream
        self._now += stream.between(900, 14_400)
        sent = datetime.fromtimestamp(self._now, timezone(timedelta(hours=stream.choice(_ZONES))))
        message_id = f"<{stream.token(16)}@station.example.invalid>"
        headers = {
            "From": f"{letter.sender.partition('@')[0].title()} <{letter.sender}>",
            "To": ", ".join(each for each in self._staff if each != letter.sender),
            "Date": format_datetime(sent),
            "Subject": letter.subject,
            "Message-ID": message_id,
        }
        body = f"{letter.text}\n"
        if letter.subject in self._last:
            parent, quoted = self._last[letter.subject]
            headers |= {"Subject": f"Re: {letter.subject}", "In-Reply-To": parent}
            body = f"{quoted.sender} wrote:\n> {quoted.text}\n\n{body}"
        self._last[letter.subject] = message_id, letter
        if letter.pepper:
            mark = stream.token(12)
            headers |= {"MIME-Version": "1.0", "Content-Type": f"multipart/mixed; boundary={mark}"}
            body = (
                f"--{mark}\nContent-Type: text/plain\n\n{body}\n"
                f"--{mark}\nContent-Type: application/octet-stream\n"
                "Content-Disposition: attachment; filename=pepper.txt\n"
                "Content-Transfer-Encoding: base64\n\n"
                f"{base64.b64encode(letter.pepper.encode()).decode()}\n--{mark}--\n"
            )
        head = "".join(f"{name}: {value}\n" for name, value in headers.items())
        return f"From {letter.sender} {time.asctime(time.gmtime(self._now))}\n{head}\n{body}\n"
