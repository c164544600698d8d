"""The twin of `mbox.c` and `mbox_separator.c`."""

import hashlib
import re
from dataclasses import dataclass

from degenbench_native._malformed import Malformed
from degenbench_native.twins.hashing import Source, contents
from degenbench_native.twins.tar_fields import decimal

_AS_STORED, _MBOXO, _MBOXRD, _MBOXCL, _MBOXCL2 = range(5)
_QUOTES = {_MBOXO: rb"(?m)^>(From )", _MBOXCL: rb"(?m)^>(From )", _MBOXRD: rb"(?m)^>(>*From )"}
_LONGEST_LINE = 1000

_WEEKDAY = "(Mon|Tue|Wed|Thu|Fri|Sat|Sun),?"
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TIME = r"\d\d?:\d\d(:\d\d)?"
_ZONE = r"( [+-]\d{4}| [A-Z]{2,4})"
_DATED = re.compile(
    r"([^ ]+ |[^ ]+ at [^ ]+ |.*@[^ ]* )?"
    rf"{_WEEKDAY} ({_MONTH} \d\d? {_TIME}({_ZONE}{{0,2}} \d{{4}}| \d{{4}}{_ZONE})"
    rf"|\d\d? {_MONTH} \d{{4}} {_TIME}{_ZONE}?)".encode()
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
        self.writer_omits_dates = not self.is_dated(first)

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

    def is_dated(self, at: int) -> bool:
        words = re.findall(rb"[^ \t]+", self.rest_of_line(at, 5) or b"")
        return len(words) <= 24 and bool(_DATED.fullmatch(b" ".join(words)))

    def is_separator(self, at: int) -> bool:
        if self.data[at : at + 5] != b"From ":
            return False
        following = self.data[self.next_line(at) :][:_LONGEST_LINE]
        is_plausible = self.rest_of_line(at, 5) in (b"", b"-") or (
            self.writer_omits_dates and self.empty_line_before(at)
        )
        return self.is_dated(at) or bool(is_plausible and re.match(rb"[!-9;-~]+:", following))

    def find_separator(self, start: int) -> tuple[int, int]:
        at = start
        while at < len(self.data) and not self.is_separator(at):
            at = self.next_line(at)
        return (at - self.empty_line_before(at) if at > start else at), at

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
