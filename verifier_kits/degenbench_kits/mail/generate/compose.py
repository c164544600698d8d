"""Writing messages from their parts, so that what is in each is known without reading it back."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime
from urllib.parse import quote

from degenbench.kit import Stream
from degenbench_kits.mail.generate.spellings import respell
from degenbench_kits.mail.shared.files import Attachment, Contents, Dialect

_PLACES = ("weir", "north gate", "pump house", "east sluice", "culvert", "mill race", "outfall")
_TOPICS = ("Gauge log", "Inspection", "Repair order", "Flow survey", "Site visit", "Rota")
_DESKS = ("ops", "survey", "stores", "duty", "accounts")
_NAMES = ("Übersicht März", "relevé été", "水位 記録", "отчёт за май", "100% größer")
_HOP_ZONES = (-480, 330, 60)
YEARS = (978_307_200, 1_700_000_000)


@dataclass(frozen=True)
class Part:
    """MIME text in pieces. A `str` takes the file's line ends; `bytes` are data and stay."""

    pieces: tuple[str | bytes, ...]
    attachments: tuple[Attachment, ...] = ()

    def render(self, line_end: str = "\n") -> bytes:
        """Its bytes in a file with these line ends."""
        return b"".join(
            piece.replace("\n", line_end).encode(errors="surrogateescape")
            if isinstance(piece, str)
            else piece
            for piece in self.pieces
        )


@dataclass(frozen=True)
class Composed:
    """A message as it was sent, before any store added headers to it."""

    message_id: str
    sender: str
    sent: int
    subject: str
    body: Part
    _: KW_ONLY
    recipient: str = "archive@example.invalid"
    more_headers: str = ""
    hops: tuple[int, ...] = ()
    """The times in its Received headers, from the top."""
    mailing_list: tuple[str, str] | None = None
    """The phrase and the first label of its List-Id."""
    spam: int | None = None
    """Its X-Spam-Score, in tenths."""
    display_name: str = ""
    spelling: str = ""
    """One of `spellings`, if its headers are not in the usual form."""

    @property
    def date(self) -> str:
        """Its Date header."""
        return format_datetime(datetime.fromtimestamp(self.sent, UTC))

    def whole(self, stored_headers: str = "") -> Part:
        """Headers and body."""
        author = f'"{self.display_name}" <{self.sender}>' if self.display_name else self.sender
        head = (
            f"{self._transit()}{self.more_headers}From: {author}\n"
            f"To: {self.recipient},\n\trecords@example.invalid\n"
            f"Date: {self.date}\nSubject:  {self.subject}\n{stored_headers}"
            + (f"Message-ID: {self.message_id}\n" if self.message_id else "")
            + "MIME-Version: 1.0\n"
        )
        head = respell(head, self.spelling) if self.spelling else head
        return replace(self.body, pieces=(head, *self.body.pieces))

    def _transit(self) -> str:
        lines = []
        for number, (hop, east) in enumerate(zip(self.hops, _HOP_ZONES, strict=False)):
            date = format_datetime(datetime.fromtimestamp(hop, timezone(timedelta(minutes=east))))
            lines.append(f"Received: by mx{number}.example.invalid with ESMTP;\n\t{date}\n")
        if self.spam is not None:
            lines.append(f"X-Spam-Score: {self.spam / 10:.1f}\n")
        if self.mailing_list:
            lines.append("List-Id: {} <{}.lists.example.invalid>\n".format(*self.mailing_list))
        return "".join(lines)

    def contents(self) -> Contents:
        """What a checker must find."""
        text = re.sub(rb"\r+\n", b"\n", self.whole().render()).rstrip(b"\r\n")
        return Contents(
            headline=f"{self.message_id} {self.date} {self.subject}".strip(),
            text=hashlib.sha256(text).hexdigest(),
            attachments=self.body.attachments,
        )


def compose(stream: Stream, *attached: Part, lines: str = "") -> Composed:
    """A new message with some text, more `lines` of it, and any further parts."""
    place = stream.choice(_PLACES)
    text = f"The {place} stood at {stream.between(20, 400)} cm. Reference {stream.token(12)}.\n"
    body = Part((f"Content-Type: text/plain; charset=utf-8\n\n{text}{lines}",))
    return Composed(
        message_id=f"<{stream.token(16)}@example.invalid>",
        sender=f"{stream.choice(_DESKS)}@example.invalid",
        sent=stream.between(*YEARS),
        subject=f"{stream.choice(_TOPICS)}, {place}",
        body=_multipart(stream, [body, *attached]) if attached else body,
    )


def ordinary(stream: Stream) -> Composed:
    """Half of them carry a file."""
    return compose(stream, *[base64_file(stream) for _ in range(stream.between(0, 1))])


def with_from_lines(stream: Stream, dialect: Dialect) -> Composed:
    """Whatever looks like a separator or a quoted one, as far as the dialect can hold it."""
    place = stream.choice(_PLACES)
    lines = [f"From the {place} we left at 9:{stream.between(10, 59)}.", ">>From an older note"]
    lines += [">Fromage, a >From within a line", "> From a reply"]
    if dialect != "mboxo":
        lines.append(">From a quoted note")
    if dialect != "unescaped":
        lines.append("From duty@example.invalid Mon Jan  1 10:00:00 2001\nSubject: pasted")
    text = "".join(f"\n{line}\n" for line in stream.shuffled(lines))
    name = f"route-{stream.token(4)}.txt"
    return compose(stream, _file("text/plain", "7bit", name, text, text.encode()), lines=text)


def base64_file(stream: Stream, *, encoded_name: bool = False) -> Part:
    """Random data under a plain name, or under one of the spellings of a foreign one."""
    data, name, spelt = stream.bytes(stream.between(40, 900)), f"scan-{stream.token(4)}.bin", ""
    if encoded_name:
        name = f"{stream.choice(_NAMES)} {stream.token(2)}.bin"
        word, escaped = base64.b64encode(name.encode()).decode(), quote(name)
        spellings = (
            f'filename="=?UTF-8?B?{word}?="',
            f"filename==?utf-8?Q?{escaped.replace('%', '=')}?=",
            f"filename=\"file.bin\";\n filename*=utf-8''{escaped}",
            f"filename*0*=utf-8''{quote(name[:4])};\n filename*1*={quote(name[4:])}",
        )
        spelt = stream.choice(spellings)
    text = base64.encodebytes(data).decode()
    return _file("application/octet-stream", "base64", name, text, data, spelt)


def with_nested(stream: Stream) -> Composed:
    """The inner message has flag headers of its own, which are content."""
    inner = compose(stream, base64_file(stream))
    return compose(stream, forwarded(inner, "Status: RO\nX-Status: F\n"))


def forwarded(message: Composed, stored_headers: str) -> Part:
    """A message as a part of another."""
    inner = message.whole(stored_headers)
    data = inner.render()
    part = _file("message/rfc822", "8bit", "forwarded.eml", data.decode(), data)
    return replace(part, attachments=(*part.attachments, *inner.attachments))


def with_binary(stream: Stream) -> Composed:
    """Bytes that any handling as text would change."""
    awkward = stream.shuffled([b"\r\n", b"\r", b"\n", b"\0", b"\xff\xfe", b"\nFrom here\n"])
    data = b"".join(piece + b"\x80" + stream.bytes(24).replace(b"\n", b"") for piece in awkward)
    table = f"Höhe;{stream.between(20, 400)} cm\n流速;{stream.between(1, 9)} m³/s\n"
    return compose(
        stream,
        _file("text/csv; charset=utf-8", "8bit", "levels.csv", table, table.encode()),
        binary_file(f"logger-{stream.token(4)}.raw", data),
    )


def binary_file(name: str, data: bytes) -> Part:
    """Data with no transfer encoding."""
    return _file("application/octet-stream", "binary", name, data, data)


def _file(
    kind: str, encoding: str, name: str, body: str | bytes, data: bytes, spelt: str = ""
) -> Part:
    head = (
        f"Content-Type: {kind}\nContent-Transfer-Encoding: {encoding}\n"
        f"Content-Disposition: attachment;\n {spelt or f'filename={name}'}\n\n"
    )
    return Part((head, body), (Attachment(filename=name, sha256=hashlib.sha256(data).hexdigest()),))


def _multipart(stream: Stream, parts: Sequence[Part]) -> Part:
    boundary = f"=_{stream.token(12)}"
    pieces: list[str | bytes] = [f'Content-Type: multipart/mixed; boundary="{boundary}"\n']
    for part in parts:
        pieces += [f"\n--{boundary}\n", *part.pieces]
    attachments = tuple(attachment for part in parts for attachment in part.attachments)
    return Part((*pieces, f"\n--{boundary}--\n"), attachments)
