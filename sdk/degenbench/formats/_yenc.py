"""The `=ybegin`, `=ypart` and `=yend` lines of yEnc 1.3."""

import re
from typing import NamedTuple

from degenbench._base.errors import FormatError

Keywords = dict[bytes, bytes]

# Prose may begin a line with "=ybegin"; a keyword after it makes it yEnc, damaged or not.
BEGIN = re.compile(rb"=ybegin ([^\n]*(?:line|size|name)=[^\n]*)\n(?:=ypart ([^\n]*)\n)?")
_END = re.compile(rb"=yend(?: ([^\n]*))?\r?(?:\n|\Z)")
_PAIR = re.compile(rb"(\w+)=(\S*)")
_CRC = re.compile(rb"[0-9A-Fa-f]{1,16}")


class YencPart(NamedTuple):
    """Where an article's data belongs. Posters make up `name` and `file_size`: trust neither."""

    name: str
    offset: int
    """Of the data within the file, counted from 0."""
    file_size: int
    file_crc32: int | None
    crc_checked: bool
    """False if the poster gave no CRC for this data."""
    total: int | None = None
    """How many parts the file has, if the poster says."""


def check_trailer(
    begin: bytes, part: bytes | None, tail: bytes, size: int, crc32: int, offset: int
) -> tuple[YencPart, int]:
    """Hold the data against what the keyword lines say. Also returns the length of `=yend`."""
    end = _END.match(tail)
    if end is None:
        cause = "an unknown =y line" if tail.startswith(b"=y") else "truncated: no =yend line"
        raise FormatError(cause, offset)
    # The name comes last and may hold anything.
    before_name, _, name = begin.partition(b"name=")
    keywords = dict(_PAIR.findall(before_name))
    file_size = _number(keywords, b"size", "=ybegin", offset)
    trailer = dict(_PAIR.findall(end[1] or b""))
    if part is None:
        first, last = 1, file_size
    else:
        span = dict(_PAIR.findall(part))
        first, last = (
            _number(span, b"begin", "=ypart", offset),
            _number(span, b"end", "=ypart", offset),
        )
    if first < 1:
        raise FormatError("=ypart has begin=0, but counts from 1", offset)
    for stated in (_number(trailer, b"size", "=yend", offset), last - first + 1):
        if stated != size:
            raise FormatError(
                f"the yEnc data has {size:,} bytes, but should have {stated:,}", offset
            )
    file_crc32, stated_crc32 = _crc(trailer, b"crc32", offset), _crc(trailer, b"pcrc32", offset)
    if stated_crc32 is None and size == file_size:
        stated_crc32 = file_crc32
    if stated_crc32 is not None and stated_crc32 != crc32:
        cause = f"the yEnc data has the CRC {crc32:08x}, but should have {stated_crc32:08x}"
        raise FormatError(cause, offset)
    text = name.strip().decode("utf-8", "surrogateescape")
    total = int(said) if (said := keywords.get(b"total", b"")[:20]).isdigit() else None
    is_checked = stated_crc32 is not None
    return YencPart(text, first - 1, file_size, file_crc32, is_checked, total), end.end()


def _number(keywords: Keywords, key: bytes, line: str, offset: int) -> int:
    text = keywords.get(key, b"")
    if not text.isdigit() or len(text) > 20:
        raise FormatError(f"{line} has no valid {key.decode()}=", offset)
    return int(text)


def _crc(trailer: Keywords, key: bytes, offset: int) -> int | None:
    if key not in trailer:
        return None
    if not _CRC.fullmatch(trailer[key]):
        raise FormatError(f"=yend has no valid {key.decode()}=", offset)
    # Some posters sign-extend it to 16 digits.
    return int(trailer[key], 16) & 0xFFFFFFFF
