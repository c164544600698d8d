"""Finding the articles in a file: a saved one, an mbox, or what a server sent."""

import codecs
import mmap
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from degenbench.formats import FormatError, MboxMessage, scan_mbox

Data = bytes | mmap.mmap

_CAPTURE = re.compile(
    rb"(?:20[01]|2[12][0-9]|281|381|4[0-9][0-9]) "
    rb"|(?i:ARTICLE <|BODY <|MODE READER\r?\n|CAPABILITIES\r?\n|AUTHINFO |GROUP \S+\r?\n)"
)
# The replies that a block follows.
_STATUS = re.compile(rb"(?m)^(?:(22[02]) |(?:10[01]|215|22[145]|23[01]) )[^\n]*\n")
_TERMINATOR = re.compile(rb"\n\.\r?(?:\n|\Z)")
_FIELD = re.compile(rb"[!-9;-~]+:")
_QUOTED_FROM = re.compile(rb"(?m)^>(?=>*From )")
_YENC_BEGIN = re.compile(rb"\n=ybegin ")
_YENC_END = re.compile(rb"\n=yend[^\n]*\n")
_YENC_OPENING = re.compile(rb"(?m)^=ybegin [^\n]*?name=([^\n]*)\n(?:=ypart [^\r\n]*)?")
_MESSAGE_ID = re.compile(rb"(?mi)^message-id:\s*(<\S+>)")
_LABELLED_BYTES = 1 << 16
_BODY = b"222\r\n"


class Saved(NamedTuple):
    """An article's bytes, and where in its file they begin."""

    offset: int
    wire: bytes
    stuffed: bool
    is_cut: bool = False
    """True if a capture ends before the article does."""

    @property
    def label(self) -> tuple[str, bytes] | None:
        """What tells another copy of it, even undecoded: its yEnc name and span, or Message-ID."""
        if opening := _YENC_OPENING.search(self.wire, 0, _LABELLED_BYTES):
            return opening[1].strip().decode("utf-8", "surrogateescape"), opening[0]
        named = _MESSAGE_ID.search(self.wire, 0, _LABELLED_BYTES)
        return ("", named[1]) if named else None


def saved_articles(path: Path) -> Iterator[Saved]:
    """Each article, and apart from it each further yEnc block that it holds."""
    with path.open("rb") as file:
        if not (path.is_file() and path.stat().st_size):
            yield from _articles(path, file.read())
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield from _articles(path, data)


def _articles(path: Path, data: Data) -> Iterator[Saved]:
    start = len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0
    while data[start : start + 1] in (b"\r", b"\n"):
        start += 1
    if _CAPTURE.match(data, start):
        yield from _replies(data, start)
        return
    messages: Sequence[MboxMessage] = []
    if data[start : start + 5] == b"From ":
        with suppress(FormatError):
            messages = scan_mbox(data if isinstance(data, bytes) else path)
    for message in messages:
        text = _QUOTED_FROM.sub(b"", data[message.offset : message.offset + message.stored_size])
        for saved in _blocks(text, 0, len(text), False):
            yield saved._replace(offset=message.offset + saved.offset)
    if not messages:
        yield from _blocks(data, start, len(data), data[-5:].endswith((b"\n.\r\n", b"\n.\n")))


def _replies(data: Data, at: int) -> Iterator[Saved]:
    while status := _STATUS.search(data, at):
        terminator = _TERMINATOR.search(data, status.end() - 1)
        at = terminator.end() if terminator else len(data)
        if status[1] and terminator:
            yield from _blocks(data, status.start(), at, True)
        elif status[1]:
            yield Saved(status.start(), data[status.start() :], True, is_cut=True)


def _blocks(data: Data, start: int, end: int, stuffed: bool) -> Iterator[Saved]:
    """Cut before each `=ybegin` but the first; after the `=yend` before it, if there is one."""
    begins = [found.start() + 1 for found in _YENC_BEGIN.finditer(data, start, end)]
    if data[start : start + 8] == b"=ybegin ":
        begins.insert(0, start)
    cuts = [
        trailer.end() if (trailer := _YENC_END.search(data, earlier, later)) else later
        for earlier, later in pairwise(begins)
    ]
    for first, last in pairwise([start, *cuts, end]):
        wire = data[first:last]
        has_head = _FIELD.match(wire) or wire.startswith((b"220 ", b"222 ", b"=ybegin "))
        if wire.strip():
            yield Saved(first, wire if has_head else _BODY + wire, stuffed)
