"""Messages and mailboxes as values, and the drawing of ordinary ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from email.utils import format_datetime

from degenbench.kit import Stream
from degenbench_chains.importer.generate.rules import FLAGS, Rules

FOLDERS = ("Sent", "Old mail", "Projects/Weir", "Lists/Hydrology", "Sites/North/Gate", "Entwürfe")

_SENDERS = ("gauges", "pumps", "permits", "night-shift", "survey", "stores")
_THINGS = ("sluice", "weir", "gauge", "pump", "culvert", "spillway", "outfall", "logger")
_STATES = ("is clear", "needs a visit", "reads high", "was serviced", "is back on line")
_ZONES = (-480, -300, 0, 60, 330, 540)
_YEARS = 1_200_000_000, 1_700_000_000


@dataclass(frozen=True)
class Mail:
    """A message, without the headers that a mailbox adds for its own bookkeeping."""

    headers: tuple[str, ...]
    body: bytes
    message_id: str | None
    stamps: tuple[int | None, int | None]
    """What `Date` and the topmost `Received` tell, if anything."""
    delivered: int
    """What `Delivery-Date` tells."""

    def with_header(self, name: str, line: str | None) -> "Mail":
        """With another line in place of the first header of that name, or with none."""
        place = next(n for n, it in enumerate(self.headers) if it.startswith(f"{name}:"))
        before, after = self.headers[:place], self.headers[place + 1 :]
        return replace(self, headers=(*before, *filter(None, [line]), *after))


@dataclass(frozen=True)
class Copy:
    """A message as a mailbox holds it."""

    mail: Mail
    date: int
    flags: str
    style: str = ""
    """How its status headers are spelt, if not plainly."""


@dataclass(frozen=True)
class Mailbox:
    """One entry of a collection."""

    kind: str
    folder: str
    copies: Sequence[Copy]
    is_untidy: bool = False
    """Whether it has all the oddities that its kind allows."""


def stamp_of(moment: int, minutes: int) -> str:
    """As RFC 5322 spells it, in a zone."""
    return format_datetime(datetime.fromtimestamp(moment, timezone(timedelta(minutes=minutes))))


def can_hold(kind: str, mail: Mail) -> bool:
    """Whether a reader of that kind of mailbox gets the message back."""
    lost = {"plain": rb"(?m)^From ", "mboxo": rb"(?m)^>From "}.get(kind)
    return not (lost and re.search(lost, mail.body))


class Post:
    """Draws the mail of one step, in the kinds of mailbox that are known by then."""

    def __init__(self, stream: Stream, rules: Rules, messages: tuple[int, int]) -> None:
        self.stream, self.rules, self._messages = stream, rules, messages
        self.domain = f"{stream.token(12)}.example"

    def moment(self) -> int:
        """A time at a whole minute, so that a spelling without seconds can tell it."""
        return self.stream.between(*_YEARS) // 60 * 60

    def mail(self, ending: bytes = b"") -> Mail:
        """An ordinary message, whose body goes on with `ending`."""
        stream, (sent, received, delivered) = self.stream, (self.moment() for _ in range(3))
        message_id = f"<{stream.token(10)}@{self.domain}>"
        news = [f"The {stream.choice(_THINGS)} {stream.choice(_STATES)}" for _ in range(3)]
        headers = (
            self._received(received),
            self._received(self.moment()),
            f"Delivery-Date: {stamp_of(delivered, stream.choice(_ZONES))}",
            f"From: {stream.choice(_SENDERS)}@waterworks.example",
            f"Subject: {news[0]}",
            f"Date: {stamp_of(sent, stream.choice(_ZONES))}",
            f"Message-ID: {message_id}",
        )
        body = f"{news[1]}.\n\n{news[2]}.\n".encode() + ending
        return Mail(headers, body, message_id, (sent, received), delivered)

    def relayed(self, mail: Mail) -> Mail:
        """The same message, as it came by another way."""
        received = self.moment()
        headers = (self._received(received), *mail.headers)
        return replace(mail, headers=headers, stamps=(mail.stamps[0], received))

    def copy(self, mail: Mail | None = None, flags: str | None = None, style: str = "") -> Copy:
        """By default a new message, with some flags."""
        drawn = "".join(flag for flag in FLAGS if self.stream.chance(0.2 if flag == "T" else 0.4))
        return Copy(mail or self.mail(), self.moment(), drawn if flags is None else flags, style)

    def some(self) -> list[Copy]:
        """Ordinary messages."""
        return [self.copy() for _ in range(self.stream.between(*self._messages))]

    def box(
        self, *copies: Copy, folder: str = "INBOX", kind: str = "", is_untidy: bool = False
    ) -> Mailbox:
        """A mailbox with these messages in this order, and ordinary ones between them."""
        fitting = [it for it in self.rules.kinds if all(can_hold(it, c.mail) for c in copies)]
        held = list(copies)
        for copy in self.some():
            held.insert(self.stream.between(0, len(held)), copy)
        return Mailbox(kind or self.stream.choice(fitting), folder, held, is_untidy)

    def mbox(self, *copies: Copy, folder: str = "INBOX") -> Mailbox:
        """The same, in a kind that has its flags in headers."""
        kinds = [kind for kind in self.rules.kinds if kind not in ("mh", "emlx")]
        return self.box(*copies, folder=folder, kind=self.stream.choice(kinds))

    def _received(self, moment: int) -> str:
        stream = self.stream
        relay = f"mx{stream.between(1, 9)}.waterworks.example (queue; local)"
        stamp = stamp_of(moment, stream.choice(_ZONES))
        return f"Received: by {relay}\n\tid {stream.token(6)}; {stamp}"
