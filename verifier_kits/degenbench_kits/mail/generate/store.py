"""Mailboxes in the making, and how each dialect writes them."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from degenbench.kit import Stream
from degenbench_kits.mail.generate.compose import Composed
from degenbench_kits.mail.generate.marks import Marks, draw_marks, header_lines
from degenbench_kits.mail.shared.files import GMAIL, MOZILLA, FlagHeader, Mailbox

_QUOTED = {"mboxo": rb"(?m)^(?=From )", "mboxrd": rb"(?m)^(?=>*From )"}
FITTING_CUT = b"fitting"
"""For `Copy.torn`: cut off as many bytes as the next entry has, so that a length seems right."""
_ZONES = (-480, -210, 0, 60, 330, 540)


@dataclass
class Copy:
    """A message as one mailbox holds it. `zone` is in minutes east."""

    message: Composed
    marks: Marks
    arrived: int
    zone: int
    has_length: bool = False
    """Whether it has a Content-Length although its dialect needs none."""
    torn: bytes | None = None
    """If it was cut off: a pattern whose first match ends at the cut."""


@dataclass
class Store:
    """One mbox file in the making.

    It holds the messages themselves, so both the file's bytes and the truth about them come from
    it without parsing anything.
    """

    mailbox: Mailbox
    style: FlagHeader
    line_end: str
    copies: list[Copy] = field(default_factory=list)
    _added: set[int] = field(default_factory=set)
    """The `id` of each message, so that only a repeat searches for its earlier copies."""

    def add(self, message: Composed, stream: Stream, marks: Marks | None = None) -> Copy:
        """File a copy anywhere, but behind any earlier copy of the same message."""
        zone = stream.choice(_ZONES) if self.style == GMAIL else 0
        arrived = message.sent + stream.between(120, 200_000)
        earlier = (n for n, copy in enumerate(self.copies, start=1) if copy.message is message)
        place = stream.between(max(earlier) if id(message) in self._added else 0, len(self.copies))
        self._added.add(id(message))
        marks = draw_marks(self.style, stream) if marks is None else marks
        self.copies.insert(place, copy := Copy(message, marks, arrived, zone))
        return copy

    def distinct(self) -> list[list[Copy]]:
        """The copies of each message that are whole."""
        groups: dict[Composed, list[Copy]] = {}
        for copy in self.copies:
            if not copy.torn:
                groups.setdefault(copy.message, []).append(copy)
        return list(groups.values())

    def remove(self, copies: Sequence[Copy]) -> None:
        """Take these copies out."""
        self.copies = [copy for copy in self.copies if all(copy is not each for each in copies)]

    def render(self) -> bytes:
        """The file."""
        entries: list[bytes] = []
        for copy in reversed(self.copies):
            entry = self._entry(copy)
            if copy.torn == FITTING_CUT:
                entry = entry[: -len(entries[-1])]
            elif copy.torn:
                kept = next(re.finditer(copy.torn, entry)).end()
                # Its Content-Length must not lead to the end of another message by chance.
                kept -= len(entry) - kept in accumulate(map(len, reversed(entries)))
                entry = entry[:kept]
            entries.append(entry)
        return b"".join(reversed(entries))

    def _entry(self, copy: Copy) -> bytes:
        headers, line_end = header_lines(copy.marks), self.line_end.encode()
        if self.mailbox.dialect == "mboxcl2" or copy.has_length:
            body = copy.message.body.render(self.line_end).partition(2 * line_end)[2]
            headers += f"Content-Length: {len(body)}\n"
        data = copy.message.whole(headers).render(self.line_end)
        if self.mailbox.dialect in _QUOTED:
            data = re.sub(_QUOTED[self.mailbox.dialect], b">", data)
        return line_end.join([self._separator(copy).encode(), data, b""])

    def _separator(self, copy: Copy) -> str:
        clock, _, year = time.asctime(time.gmtime(copy.arrived + 60 * copy.zone)).rpartition(" ")
        if self.style == GMAIL:
            hours, minutes = divmod(abs(copy.zone), 60)
            clock += f" {'-' if copy.zone < 0 else '+'}{hours:02}{minutes:02}"
        return f"From {'-' if self.style == MOZILLA else copy.message.sender} {clock} {year}"
