"""One mbox file: which dialect it is in, and its messages as they were before they went in."""

import codecs
import os
import re
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from degenbench._base.errors import FormatError, UsageError
from degenbench.formats._listings import scan_mbox
from degenbench.formats._mail.gmail import GmailLabels
from degenbench.formats._mail.message import BLOCK, mail_headers, mail_key, read_blocks
from degenbench.formats._mail.state import arrival, stored_flags
from degenbench.formats._source import open_regular, require_unchanged
from degenbench_native import MboxMessage

DIALECTS = ("mboxo", "mboxrd", "mboxcl", "mboxcl2", "unescaped")

_ONE_QUOTE = re.compile(rb"(?m)^>(?=From )")
_ANY_QUOTES = re.compile(rb"(?m)^>(?=>*From )")
_QUOTES = {"mboxo": _ONE_QUOTE, "mboxcl": _ONE_QUOTE, "mboxrd": _ANY_QUOTES}
_CR_ENDS_THE_LINE = re.compile(rb"From [^\r\n]*\r[^\r\n]")
_LONGEST_SEPARATOR = 1000
_ENOUGH_HEAD = 64 << 10


@dataclass(frozen=True, slots=True)
class Mail:
    """One message of an mbox. Its bytes stay on disk until `blocks` is called."""

    file: "MboxFile"
    stored: MboxMessage
    key: str
    flags: str
    date: int | None
    """Seconds since 1970, if the message has any date that can be read."""

    def blocks(self) -> Iterator[bytes]:
        """The unquoted message, a megabyte or less at a time."""
        return self.file.blocks(self.stored)

    def keys_by_dialect(self) -> list[str]:
        """The keys that it has under each way of unquoting, its own first."""
        if not any(b">From " in block for block in self.file.blocks(self.stored, "unescaped")):
            return [self.key]
        readings = (self.file.blocks(self.stored, d) for d in ("mboxo", "mboxrd", "unescaped"))
        return list(dict.fromkeys([self.key, *map(mail_key, readings)]))


@dataclass(frozen=True, eq=False)
class MboxFile:
    """A scanned mbox. `because` tells how its dialect was chosen."""

    path: Path
    folder: str
    dialect: str
    because: str
    messages: Sequence[MboxMessage] = field(repr=False)
    scanned: os.stat_result = field(repr=False)
    copy: BinaryIO | None = None
    """Read in place of a file in UTF-16: the same in UTF-8."""
    flag_headers: set[str] = field(default_factory=set)
    """Those that `read` has met."""

    @cached_property
    def labels(self) -> GmailLabels:
        """What its Gmail labels mean, which only the whole file shows."""
        descriptor = self._open()
        try:
            headers = (_headers(descriptor, message) for message in self.messages)
            return GmailLabels.used_in({each.get("x-gmail-labels", "") for each in headers})
        finally:
            os.close(descriptor)

    def read(self) -> Iterator[Mail]:
        """Its messages. This and `blocks` fail if the file is no longer as it was scanned."""
        of_labels: Callable[[str], str] = lru_cache(256)(lambda value: self.labels.flags(value))
        descriptor = self._open()
        try:
            for stored in self.messages:
                size = min(stored.offset - stored.separator_offset, _LONGEST_SEPARATOR)
                separator = os.pread(descriptor, size, stored.separator_offset)
                blocks = self._unquoted(descriptor, stored)
                first = next(blocks, b"")
                flags, names = stored_flags(first, of_labels)
                self.flag_headers.update(names)
                key = mail_key(chain([first], blocks))
                yield Mail(self, stored, key, flags, arrival(separator, first))
            require_unchanged(descriptor, self.scanned, str(self.path))
        finally:
            os.close(descriptor)

    def blocks(self, stored: MboxMessage, dialect: str | None = None) -> Iterator[bytes]:
        """One message, unquoted as the file's dialect has it, or as another does."""
        descriptor = self._open()
        try:
            yield from self._unquoted(descriptor, stored, dialect)
            require_unchanged(descriptor, self.scanned, str(self.path))
        finally:
            os.close(descriptor)

    def _open(self) -> int:
        if self.copy:
            return os.dup(self.copy.fileno())
        descriptor, found = open_regular(self.path)
        if not os.path.samestat(found, self.scanned):
            os.close(descriptor)
            raise FormatError("the file was replaced while it was read", 0, str(self.path))
        return descriptor

    def _unquoted(
        self, descriptor: int, stored: MboxMessage, dialect: str | None = None
    ) -> Iterator[bytes]:
        is_quoted = dialect or stored.size != stored.stored_size
        quote = _QUOTES.get(dialect or self.dialect) if is_quoted else None
        before = b"\n"
        for block in read_blocks(descriptor, stored.offset, stored.stored_size):
            # The byte before it tells whether the block starts a line.
            yield quote.sub(b"", before + block)[1:] if quote else block
            before = b"\n" if block.endswith(b"\n") else b"-"


def scan_file(path: Path, folder: str, dialect: str | None) -> MboxFile:
    """Find the messages, and without a `dialect` choose one by what the file shows."""
    if dialect not in (None, *DIALECTS):
        raise UsageError(f"unknown dialect {dialect!r} (known: {', '.join(DIALECTS)})")
    with open(open_regular(path)[0], "rb", buffering=0) as file:
        if os.pread(file.fileno(), 2, 0) not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return _scan(file, path, folder, dialect)
        # Windows PowerShell saves all that it redirects in UTF-16.
        with ExitStack() as cleanup:
            copy = cleanup.enter_context(tempfile.TemporaryFile())
            try:
                text = codecs.iterdecode(iter(partial(file.read, BLOCK), b""), "utf-16")
                copy.writelines(map(str.encode, text))
            except UnicodeError as error:
                raise FormatError(f"broken UTF-16: {error}", 0, str(path)) from error
            copy.seek(0)
            found = _scan(copy, path, folder, dialect)
            found = replace(found, copy=copy, because=f"{found.because}; converted from UTF-16")
            weakref.finalize(found, cleanup.pop_all().close)
            return found


def _scan(file: BinaryIO, path: Path, folder: str, dialect: str | None) -> MboxFile:
    descriptor = file.fileno()
    scanned = os.fstat(descriptor)
    try:
        messages = scan_mbox(file, dialect=None if dialect == "unescaped" else dialect)
    except FormatError as error:
        raise FormatError(error.cause, error.offset, str(path)) from None
    start = messages[0].separator_offset if messages else 0
    if _CR_ENDS_THE_LINE.match(os.pread(descriptor, _LONGEST_SEPARATOR, start)):
        raise FormatError("its lines end in CR alone; convert them to LF", start, str(path))
    because, joined = "as asked", _count_joined(descriptor, messages)
    if dialect is None:
        dialect, because, differs = _detect(descriptor, scanned.st_size, messages, joined)
        if differs:
            messages = _rescan(file, dialect) or messages
    if joined:
        because += f"; {joined:,} separators stand inside a line, as where files were joined"
    if messages and _is_pseudo_message(_headers(descriptor, messages[0])):
        messages = messages[1:]
    require_unchanged(descriptor, scanned, str(path))
    return MboxFile(path, folder, dialect, because, messages, scanned)


def _count_joined(descriptor: int, messages: Sequence[MboxMessage]) -> int:
    later = islice(messages, 1, None)
    return sum(os.pread(descriptor, 1, each.separator_offset - 1) != b"\n" for each in later)


def _rescan(file: BinaryIO, dialect: str) -> Sequence[MboxMessage] | None:
    """None if a Content-Length is stale, which the first scan has already stepped over."""
    try:
        return scan_mbox(file, dialect=dialect)
    except FormatError:
        return None


def _detect(
    descriptor: int, size: int, messages: Sequence[MboxMessage], joined: int
) -> tuple[str, str, bool]:
    """The dialect, the reason, and whether it reads the file otherwise than as stored."""
    if not messages:
        return "mboxo", "the file is empty", False
    start = messages[0].separator_offset
    bare, once, deeper = joined - len(messages), 0, 0
    for block in read_blocks(descriptor, start, size - start):
        bare += block.count(b"\nFrom ") + block.startswith(b"From ")
        if b">" in block and b">From " in block:
            single = len(_ONE_QUOTE.findall(block))
            once, deeper = once + single, deeper + len(_ANY_QUOTES.findall(block)) - single
    kept = f"; {once + deeper:,} >From lines stay as they are" if once + deeper else ""
    mail = (m for m in messages if not _is_pseudo_message(_headers(descriptor, m)))
    if all("content-length" in _headers(descriptor, message) for message in mail):
        doubt = "; in doubt, as --dialect mboxcl would unquote" if once and bare <= 0 else ""
        return "mboxcl2", f"every message has a Content-Length{kept}{doubt}", True
    if bare > 0:
        return "unescaped", f"{bare:,} body lines start with an unquoted From{kept}", False
    if deeper:
        # Both dialects write such lines, and a `>` that is taken away cannot be put back.
        doubt = f"in doubt: {deeper:,} lines that start with >>From stay as they are"
        return "mboxo", f"{doubt}; --dialect mboxrd takes one > from each", True
    if once:
        return "mboxo", f"{once:,} lines start with >From, and none with >>From", True
    return "mboxo", "no body line starts with From, so every dialect reads it alike", False


def _headers(descriptor: int, message: MboxMessage) -> dict[str, str]:
    size = min(message.stored_size, _ENOUGH_HEAD)
    return mail_headers(os.pread(descriptor, size, message.offset))


def _is_pseudo_message(headers: dict[str, str]) -> bool:
    """Dovecot and UW IMAP keep a folder's own data in a first message that is no mail."""
    return "x-imap" in headers and "FOLDER INTERNAL DATA" in headers.get("subject", "")
