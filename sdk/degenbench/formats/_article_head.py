"""Everything before an article's data: the status line, the headers and yEnc's opening lines."""

import re
from typing import NamedTuple

from degenbench._base.errors import FormatError
from degenbench.formats import _yenc
from degenbench.formats._source import Bytes

MOST_HEADER_BYTES = 1 << 20
MOST_BYTES_BEFORE_YENC = 64 << 10

_STATUS = re.compile(rb"(\d{3})(?: [^\n]*|\r)?(?:\n|\Z)")
_FIELD = re.compile(rb"[!-9;-~]+[ \t]*:")
_PAST_THE_FIELDS = re.compile(rb"\n(?![!-9;-~]+[ \t]*:|[ \t])(\r?\n)?")
_CONTENT_FIELD = re.compile(rb"\ncontent-(transfer-encoding|type)[ \t]*:(.*(?:\n[ \t].*)*)")
_COMMENT = re.compile(rb"\([^()]*\)")
_BEFORE_YENC = re.compile(rb"\n(?:=ybegin |\.\r?\n)")
_UNENCODED = ("7bit", "8bit", "binary", "x-yenc", "yenc", "x-uuencode", "uuencode", "x-uue")


class Head(NamedTuple):
    """How an article's data is encoded, and where it starts."""

    fields: bytes
    encoding: str
    start: int
    yenc_begin: bytes = b""
    yenc_part: bytes | None = None


def read_head(lines: Bytes, is_final: bool, stuffed: bool) -> Head | None:
    """Read the head from an article's first whole lines; None if that takes more of them."""
    at, has_fields = 0, True
    if status := _STATUS.match(lines):
        if status[1] not in (b"220", b"222"):
            raise FormatError(f"the reply is not an article: {status[0].strip()[:80]!r}", 0)
        at, has_fields = status.end(), status[1] == b"220"
    fields = b""
    if has_fields and lines[at : at + 8] != b"=ybegin ":
        if not (split := _split_fields(lines, at, is_final)):
            return None
        fields, at = split
    encoding = _declared_encoding(fields, at)
    if encoding not in _UNENCODED:
        return Head(fields, encoding, at)
    begin = _find_yenc(lines, at, stuffed)
    if begin and (is_final or begin.end() < len(lines)):
        return Head(fields, "yenc", begin.end(), begin[1], begin[2])
    if not is_final and (begin or len(lines) < at + MOST_BYTES_BEFORE_YENC):
        return None
    if encoding.endswith("yenc"):
        raise FormatError("the article is declared as yEnc, but has no =ybegin line", at)
    return Head(fields, encoding, at)


def _split_fields(lines: Bytes, at: int, is_final: bool) -> tuple[bytes, int] | None:
    if not _FIELD.match(lines, at):
        if at == len(lines) and not is_final:
            return None
        raise FormatError("expected a header field", at)
    end = _PAST_THE_FIELDS.search(lines, at)
    stop = end.start() + 1 if end else len(lines)
    if stop - at > MOST_HEADER_BYTES:
        raise FormatError(
            f"more than {MOST_HEADER_BYTES:,} bytes of headers", at + MOST_HEADER_BYTES
        )
    if end and end[1]:
        return bytes(lines[at:stop]), end.end()
    if stop == len(lines) and not is_final:
        return None
    raise FormatError("expected a header field, or the empty line after the headers", stop)


def _declared_encoding(fields: bytes, body_start: int) -> str:
    encoding = None
    for field in _CONTENT_FIELD.finditer(b"\n" + fields.lower()):
        value = (_COMMENT.sub(b"", field[2]) if b"(" in field[2] else field[2]).strip(b' \t\r\n";')
        if field[1] == b"type":
            if value.startswith(b"multipart/"):
                return "multipart"
            continue
        if encoding not in (None, token := value.decode("latin-1") or "7bit"):
            cause = "two different Content-Transfer-Encoding fields"
        elif token in ("base64", "quoted-printable", *_UNENCODED):
            encoding = token
            continue
        else:
            cause = f"unknown Content-Transfer-Encoding {token[:80]!r}"
        # The fields end one line break before the body, and it is like their own.
        fields_start = body_start - len(fields) - (2 if fields.endswith(b"\r\n") else 1)
        raise FormatError(cause, max(fields_start, 0) + field.start())
    return encoding or "7bit"


def _find_yenc(lines: Bytes, at: int, stuffed: bool) -> re.Match[bytes] | None:
    if begin := _yenc.BEGIN.match(lines, at):
        return begin
    for line in _BEFORE_YENC.finditer(lines, max(at - 1, 0), at + MOST_BYTES_BEFORE_YENC):
        if stuffed and line[0].startswith(b"\n."):
            break
        if begin := _yenc.BEGIN.match(lines, line.start() + 1):
            return begin
    return None
