"""The messages that every task has, so that a program which breaks any one stated rule shows it."""

import calendar
from collections.abc import Iterator, Sequence
from dataclasses import replace

from degenbench.kit import Stream
from degenbench_kits.mail.generate import compose, marks
from degenbench_kits.mail.generate.compose import Composed, Part
from degenbench_kits.mail.generate.marks import Marks
from degenbench_kits.mail.generate.store import Store
from degenbench_kits.mail.shared.files import GMAIL, Rule

Twins = tuple[Composed, Composed]

_RECEIVED, _ORGANIZATION = "Received: by gate.example.invalid\n", "Organization: River works\n"
_HEADERS = f"{_RECEIVED}{_ORGANIZATION}X-Spam-Status: No\nX-Status-Note: sent\n"
_HEADER_EDITS = (
    ("by gate", "by relay"),
    ("River", "river"),
    ("River ", "River  "),
    ("River ", "River\n "),
    (_RECEIVED + _ORGANIZATION, _ORGANIZATION + _RECEIVED),
    ("Status: No", "Status: Yes"),
    ("Note: sent", "Note: held"),
)
# The surrogate stands for a byte that is not UTF-8.
_LINES = "\nStatus: OPEN\nX-Status: AF\nContent-Length: 12\n\nWater at 4 \udcb0C.\nDuty desk\n"
_LINE_EDITS = (
    ("OPEN", "CLOSED"),
    ("Length: 12", "Length: 14"),
    ("Duty", "duty"),
    ("Duty ", "Duty  "),
    ("Duty", "\nDuty"),
    ("desk", "desk "),
    ("\udcb0", "\udcba"),
)
_ODD_ZONE = -210


def twins(stream: Stream, *, nested: bool, binary: bool) -> Iterator[Twins]:
    """Pairs that differ in one small thing, and so are no duplicates."""

    def alike(*attached: Part, lines: str = _LINES) -> Composed:
        message = compose.compose(stream.fork("alike"), *attached, lines=lines)
        return replace(message, more_headers=_HEADERS)

    one = alike()
    yield one, replace(one, message_id=f"<{stream.token(16)}@example.invalid>")
    yield one, replace(one, sender=f"night-{one.sender}")
    yield one, replace(one, recipient=f"night-{one.recipient}")
    yield one, replace(one, subject=f"Re: {one.subject}")
    yield one, replace(one, sent=one.sent + 1)
    yield from ((one, replace(one, more_headers=_HEADERS.replace(*e))) for e in _HEADER_EDITS)
    yield from ((one, alike(lines=_LINES.replace(*edit))) for edit in _LINE_EDITS)
    yield alike(compose.base64_file(stream)), alike(compose.base64_file(stream))
    if nested:
        inner = compose.ordinary(stream)
        read, unread = (compose.forwarded(inner, f"Status: {mark}\n") for mark in ("RO", "O"))
        yield alike(read), alike(unread)
    if binary:
        first, second = (compose.binary_file("a.raw", b"\x80%s\x81" % e) for e in (b"\r\n", b"\n"))
        yield alike(first), alike(second)


def add_twins(store: Store, messages: Sequence[Composed], stream: Stream) -> None:
    """The first has no flag header, so that only its body could be taken for one."""
    for number, message in enumerate(dict.fromkeys(messages)):
        store.add(message, stream, None if number else {})


def add_each_mark(store: Store, stream: Stream) -> None:
    """A message for each mark alone, one with all of them, and one with none."""
    for each in marks.samples(store.style):
        copy = store.add(compose.compose(stream), stream, each)
    if store.style == GMAIL:
        copy.zone = _ODD_ZONE


def add_duplicates(stores: Sequence[Store], rules: Sequence[Rule], stream: Stream) -> None:
    """Copies that disagree on flags, dates and bookkeeping headers, and one in another folder."""

    def giving(flag: str, store: Store) -> Marks:
        headers = marks.headers_of(store.style)
        found = (rule for rule in rules if rule.flag == flag and rule.header in headers)
        return next(({rule.header: [rule.mark]} for rule in found), {})

    store = max(stream.shuffled(stores), key=lambda store: bool(giving("T", store)))
    trashed, flagged = giving("T", store), giving("F", store)
    for group in ([trashed, trashed], [trashed, flagged], [flagged, trashed]):
        message = compose.compose(stream)
        for each in group:
            store.add(message, stream, each)

    # Early in a month, a separator pads the day with a space.
    sent = calendar.timegm((stream.between(2001, 2022), stream.between(1, 12), 3, 0, 0, 0))
    message = replace(compose.compose(stream), sent=sent)
    # The first in the file is neither the oldest nor the newest.
    for hours, each in ((2, trashed), (1, {}), (3, trashed)):
        store.add(message, stream, each).arrived = sent + hours * 3600

    store = min(stream.shuffled(stores), key=lambda store: store.mailbox.dialect == "mboxcl2")
    message = compose.compose(stream)
    store.add(message, stream, {})
    store.add(message, stream, marks.IN_EVERY_HEADER).has_length = True
    stream.choice([other for other in stores if other is not store]).add(message, stream)
