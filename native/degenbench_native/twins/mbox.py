"""The twin of `mbox.c` and `mbox_separator.c`."""

import hashlib
import re
from dataclasses import dataclass

from degenbench_native._malformed import Malformed
from degenbench_native.twins.hashing import Source, contents
from degenbench_native.twins.tar_fields import decimal

_AS_STORED, _MBOXO, _MBOXRD, _MBOXCL, _MBOXCL2 = range(5)
_QUOTES = {_MBOXO: rb"(?m)^>(From )", _MBOXCL: rb"(?m)^>(From )", _MBOXRD: rb"(?m)^>(>*From )"}
_LONGEST_LINE, _MOST_HEADER_LINES, _LONGEST_WAY_BACK = 1000, 200, 32 << 10
_BOM = b"\xef\xbb\xbf"

_PROSE, _WORD, _LIKELY, _PATCH, _BARE, _DATED, _DAEMON = range(7)
_WEEKDAY = "(Mon|Tue|Wed|Thu|Fri|Sat|Sun),?"
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TIME = r"\d\d?:\d\d(:\d\d)?"
_ZONE = r"( ([A-Z]{3})?[+-]\d{4}| [A-Z]{2,4})"
_ASCTIME = rf"{_WEEKDAY} {_MONTH} \d\d? {_TIME}({_ZONE}{{0,2}} \d{{4}}| \d{{4}}{_ZONE})"
_OTHER_DATE = rf"{_WEEKDAY} (\d\d? {_MONTH}|{_MONTH} \d\d?) \d{{4}} {_TIME}{_ZONE}?"
_SENDER = r"((.* )?(-|[^ ]*@[^ ]*) |[^ ]+ at [^ ]+ |MAILER-DAEMON )?"
_KINDS = {
    rf"{_SENDER}({_ASCTIME}|{_OTHER_DATE})|[^ ]+ {_ASCTIME}": _DATED,
    rf"[^ ]+ {_OTHER_DATE}": _LIKELY,
    r"(?=[^ ]+\Z|.*\d:\d\d)(-|[^ ]*@[^ ]*|MAILER-DAEMON)( .*)?(?<!:)": _LIKELY,
    "[^ ]+": _WORD,
}
_GIT = re.compile(rb"([0-9a-f]{40}|[0-9a-f]{64}) Mon Sep 17 00:00:00 2001")
_FIELD = re.compile(rb"[!-9;-~]+:")
_MAIL_FIELD = re.compile(
    rb"(?i)(from|to|cc|date|subject|message-id|status|received|return-path|delivered-to"
    rb"|mime-version):|content-|x-"
)


@dataclass(frozen=True, slots=True)
class MboxMessage:
    """One message of an mbox."""

    offset: int
    size: int
    sha256: str
    stored_size: int
    separator_offset: int


def scan_mbox(source: Source, dialect: int, threads: int, /) -> list[MboxMessage]:
    """Every message, in the file's order."""
    data = contents(source)
    at = len(data) - len(re.sub(rb"\A(\xef\xbb\xbf)?(\r?\n)*", b"", data))
    if at < len(data) and not data.startswith(b"From ", at):
        raise Malformed('not an mbox: the first line does not begin with "From "', at)
    scan, messages = _Scan(data, dialect, at), []
    while at < len(data):
        separator, start = at, scan.next_line(at)
        scan.latest = scan.from_line(at)
        end, at = scan.follow_length(start) or scan.find_separator(start)
        text = data[start:end]
        if dialect in _QUOTES:
            text = re.sub(_QUOTES[dialect], rb"\1", text)
        digest = hashlib.sha256(text).hexdigest()
        messages.append(MboxMessage(start, len(text), digest, end - start, separator))
    return messages


class _Scan:
    def __init__(self, data: bytes, dialect: int, first: int) -> None:
        self.data = data
        self.dialect = dialect
        self.first = self.latest = self.from_line(first)

    def next_line(self, at: int) -> int:
        return self.data.find(b"\n", at) + 1 or len(self.data)

    def line_break_at(self, at: int) -> int:
        return next(
            (len(eol) for eol in (b"\n", b"\r\n") if self.data[at : at + len(eol)] == eol), 0
        )

    def empty_line_before(self, at: int) -> int:
        return next(
            (len(eol) for eol in (b"\r\n", b"\n") if self.data.endswith(b"\n" + eol, 0, at)), 0
        )

    def rest_of_line(self, at: int, skip: int) -> bytes | None:
        line = self.data[at : self.next_line(at)]
        return None if len(line) > _LONGEST_LINE else line[skip:].lstrip(b" \t").rstrip(b" \t\r\n")

    def from_line(self, at: int) -> int:
        text = self.rest_of_line(at, 5)
        if text in (b"", b"-"):
            return _BARE
        if text is None or len(words := re.findall(rb"[^ \t]+", text)) > 24:
            return _PROSE
        if _GIT.fullmatch(text):
            return _PATCH
        fitting = (k for form, k in _KINDS.items() if re.fullmatch(form.encode(), b" ".join(words)))
        kind = next(fitting, _PROSE)
        return _DAEMON if kind == _DATED and words[0] == b"MAILER-DAEMON" else kind

    def is_header_field(self, at: int) -> bool:
        return bool(_FIELD.match(self.data, at, at + _LONGEST_LINE))

    def has_mail_fields(self, at: int, wanted: int) -> bool:
        for line in range(_MOST_HEADER_LINES):
            if not (line and self.data.startswith((b" ", b"\t"), at)):
                if not self.is_header_field(at):
                    break
                wanted -= bool(_MAIL_FIELD.match(self.data, at))
            at = self.next_line(at)
        return wanted <= 0

    def is_separator(self, at: int) -> bool:
        if self.data[at : at + 5] != b"From ":
            return False
        kind, following = self.from_line(at), self.next_line(at)
        if kind == _DATED and self.data.startswith((b">From ", b"From "), following):
            following = self.next_line(following)
        if kind == _PATCH and self.latest != _PATCH and self.dialect not in (_MBOXO, _MBOXRD):
            return False
        if kind >= _PATCH:
            return kind == _DAEMON or self.is_header_field(following)
        if kind == _LIKELY:
            return self.has_mail_fields(following, 1 if self.first <= _LIKELY else 2)
        is_like_the_first = self.first == _PROSE or (
            kind == _WORD and self.first in (_WORD, _LIKELY, _BARE)
        )
        stands_apart = is_like_the_first and self.empty_line_before(at) > 0
        return stands_apart and self.has_mail_fields(following, 1)

    def find_joined(self, start: int, end: int) -> int | None:
        for found in re.compile(rb"(?<![ \t:])From ").finditer(self.data, start, end):
            at = found.start()
            before = self.data[self.data.rfind(b"\n", start, at) + 1 or start : at]
            is_likely = before.strip(b"> ") and self.from_line(at) not in (_PROSE, _WORD, _PATCH)
            if is_likely and self.has_mail_fields(self.next_line(at), 2):
                return at
        return None

    def find_separator(self, start: int) -> tuple[int, int]:
        at = searched = start
        while at < len(self.data) and not self.is_separator(at):
            if self.data.startswith(b"From:", at):
                if joined := self.find_joined(max(searched, at - _LONGEST_WAY_BACK), at):
                    at = joined
                    break
                searched = at
            at = self.next_line(at)
        has_bom = at < len(self.data) and self.data.endswith(_BOM, start, at)
        end = at - 3 if has_bom else at
        return (end - self.empty_line_before(end) if end > start else end), at

    def follow_length(self, at: int) -> tuple[int, int] | None:
        if self.dialect in (_MBOXO, _MBOXRD):
            return None
        length, header = None, 0
        while not self.line_break_at(at):
            if at == len(self.data) or self.is_separator(at):
                return None
            if self.data[at : at + 15].lower() == b"content-length:":
                try:
                    length, header = decimal(self.rest_of_line(at, 15) or b""), at
                except ValueError:
                    length = None
            at = self.next_line(at)
        if length is None:
            return None
        stated = at + self.line_break_at(at) + length
        landing = stated + self.line_break_at(stated)
        binding = self.dialect != _AS_STORED
        if landing == len(self.data) or (
            self.data[landing - 1 : landing] == b"\n" and self.is_separator(landing)
        ):
            return stated if binding else landing - self.empty_line_before(landing), landing
        if binding:
            raise Malformed("Content-Length leads to no separator", header)
        return None
