"""What an mbox records about a message: its flags, and when it arrived."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache

from degenbench.formats._mail.message import head_size, mail_headers, unfolded

_FLAG_HEADER = re.compile(
    rb"\n((?i:status|x-status|x-mozilla-status|x-gmail-labels))[ \t]*:(.*(?:\n[ \t].*)*)"
)
_LETTERS = {"status": {"R": "S"}, "x-status": {"A": "R", "F": "F", "T": "D", "D": "T"}}
_MOZILLA_BITS = {0x1: "S", 0x2: "R", 0x4: "F", 0x8: "T", 0x1000: "P"}

_MONTHS = b"JanFebMarAprMayJunJulAugSepOctNovDec"
_ASCTIME = re.compile(rb" ([A-Z][a-z]{2}) +(\d\d?) (\d\d):(\d\d):(\d\d) (\d{4})\s*$")
_ANY_DATE = re.compile(rb"\s(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\s.*")

# Names other than those of RFC 5322 mean different zones in different countries.
_UNKNOWN_ZONE = re.compile(r"\d (?!(UTC?|GMT|[ECMP][SD]T)\b)[A-Z]{2,4}\b")
# JavaScript writes GMT-0700, which `email` would take for UTC.
_OFFSET = re.compile(r"\b(?:GMT|UTC?)([+-]\d\d):?(\d\d)")


def stored_flags(message: bytes, of_labels: Callable[[str], str]) -> tuple[str, list[str]]:
    """The Maildir flags that the usual headers stand for, and which of those headers there are."""
    flags, names = "", []
    for name, value in _FLAG_HEADER.findall(b"\n" + message[: head_size(message)]):
        names.append(name.decode().title())
        is_gmail = name.lower() == b"x-gmail-labels"
        flags += of_labels(unfolded(value)) if is_gmail else _flags_of(name, value)
    return "".join(sorted(set(flags))), names


def merge_flags(copies: Iterable[str]) -> str:
    """The flags of any copy, but trashed only if all are: a client would expunge the last one."""
    each = list(copies)
    merged = set("".join(each))
    return "".join(sorted(merged if all("T" in flags for flags in each) else merged - {"T"}))


def arrival(separator: bytes, message: bytes) -> int | None:
    """The time on the `From ` line, else in the Date header. Without a zone it is UTC."""
    if (plain := _ASCTIME.search(separator)) and (month := _MONTHS.find(plain[1])) >= 0:
        day, hour, minute, second, year = map(int, plain.groups()[1:])
        if (seconds := _seconds(year, month // 3 + 1, day, hour, minute, second)) is not None:
            return seconds
    dated = _ANY_DATE.search(separator)
    texts = [unfolded(dated[0]) if dated else "", mail_headers(message).get("date", "")]
    if _UNKNOWN_ZONE.search(texts[0]):
        texts.reverse()
    return next((seconds for seconds in map(_parse_date, texts) if seconds is not None), None)


@lru_cache(maxsize=256)
def _flags_of(name: bytes, value: bytes) -> str:
    return "".join(_read_header(name.decode().lower(), unfolded(value)))


def _read_header(name: str, value: str) -> Iterator[str]:
    if name in _LETTERS:
        # Other software has a Status header too, with words such as "Resolved" in it.
        if re.fullmatch(r"[A-Z ]*", value):
            yield from (_LETTERS[name].get(letter, "") for letter in value)
    elif re.fullmatch(r"[0-9A-Fa-f]{1,8}", value):
        yield from (flag for bit, flag in _MOZILLA_BITS.items() if int(value, 16) & bit)


def _parse_date(text: str) -> int | None:
    from email.utils import parsedate_tz

    parsed = parsedate_tz(_OFFSET.sub(r"\1\2", text))
    if parsed is None or abs(offset := parsed[9] or 0) > 86_400:
        return None
    seconds = _seconds(*parsed[:6])
    return None if seconds is None else seconds - offset


def _seconds(year: int, month: int, day: int, hour: int, minute: int, second: int) -> int | None:
    try:
        return int(datetime(year, month, day, hour, minute, min(second, 59), 0, UTC).timestamp())
    except (ValueError, OverflowError):
        return None
