"""uuencode, whole or cut between its lines into several articles. It has no checksum."""

import binascii
import re
from typing import NamedTuple

from degenbench._base.errors import FormatError

# Prose may look like a begin line, so a line of data must follow it.
_BEGIN = re.compile(
    rb"(?m)^begin +[0-7]{3,6} +([^\n]+)\n(?=(?:[!-M][ -`]{0,62}|[ `]?\r?\nend|end) *\r?$)"
)
_SEQUEL = re.compile(
    rb"(?m)^(?:M[ -`]{60}[ -z]?\r?$|(?:[!-L][ -`]{2,61}\r?\n)?[ `]\r?\nend[ \t]*\r?$)"
)
_END = re.compile(rb"(?m)^end[ \t]*\r?$")
_DATA = re.compile(rb"[!-`][ -`]*[a-z]?")


class UuencodePart(NamedTuple):
    """Which ends of a uuencoded file an article holds."""

    name: str | None
    """From the `begin` line; None if the file began in an earlier article."""
    has_end: bool


def decode(body: bytes, offset: int, split: bool) -> tuple[bytes, UuencodePart] | None:
    """The data in an unstuffed body that starts at `offset`, or None if it holds none."""
    if begin := _BEGIN.search(body):
        name, at = begin[1].strip().decode("utf-8", "surrogateescape"), begin.end()
    elif split and (sequel := _SEQUEL.search(body)):
        name, at = None, sequel.start()
    else:
        return None
    pieces, has_end = [], False
    # Old encoders write a space for zero, and transports strip those from the ends of lines.
    may_be_short = b"`" not in body[at:].partition(b"\n`")[0]
    goes_on = split and not _END.search(body, at)
    for line in body[at:].split(b"\n"):
        text = line.rstrip(b"\r \t")
        if has_end := text == b"end":
            break
        if goes_on and text and _is_prose(text) and not _SEQUEL.search(body, at):
            break
        if text:
            pieces.append(_line(text, may_be_short, offset + at))
        at = min(at + len(line) + 1, len(body))
    if not (has_end or split):
        raise FormatError("truncated: the uuencoded data has no end line", offset + at)
    if second := _BEGIN.search(body, at):
        raise FormatError("a second uuencoded file in one article", offset + second.start())
    return b"".join(pieces), UuencodePart(name, has_end)


def _is_prose(text: bytes) -> bool:
    """Before its end, a file has only full lines, which begin with M, and one of exact length."""
    if text.startswith(b"M"):
        return len(text) < 60 and not _DATA.fullmatch(text)
    return not _DATA.fullmatch(text) or len(text) != 1 + ((text[0] - 32) % 64 + 2) // 3 * 4


def _line(text: bytes, may_be_short: bool, offset: int) -> bytes:
    if not _DATA.fullmatch(text):
        raise FormatError("not a line of uuencoded data", offset)
    size = (text[0] - 32) % 64
    letters = 1 + (size * 4 + 2) // 3
    # After the last group, some encoders add one letter as a check.
    if len(text) > 2 + (size + 2) // 3 * 4 or (len(text) < letters and not may_be_short):
        raise FormatError(f"the uuencoded line should hold {size} bytes", offset)
    try:
        return binascii.a2b_uu(text[:letters])
    except binascii.Error:
        raise FormatError("not a line of uuencoded data", offset) from None
