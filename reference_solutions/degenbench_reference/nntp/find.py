"""Finding binaries in a newsgroup without an indexer, and listing them as an NZB."""

import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from degenbench import UsageError
from degenbench_reference.nntp.names import read_subject
from degenbench_reference.nntp.reader import Reader, Summary
from degenbench_reference.nntp.server import Server

_NOT_IN_XML = re.compile("[\0-\x1f\ufffe\uffff]")


@dataclass
class PostedFile:
    """The articles of one poster whose Subjects differ only in the part's number."""

    total: int
    parts: list[tuple[int, Summary]] = field(default_factory=list)

    @property
    def first(self) -> Summary:
        """The article that arrived first."""
        return self.parts[0][1]

    @property
    def missing(self) -> int:
        """How many of its parts were not seen."""
        return self.total - len({n for n, _ in self.parts if n <= self.total})


def files_among(summaries: Iterable[Summary], poster: str = "") -> list[PostedFile]:
    """The files of every poster whose From has `poster` in it, in any case of letters."""
    files: dict[tuple[str, str, int], PostedFile] = {}
    for summary in summaries:
        if poster.casefold() in summary.poster.casefold():
            stem, _, number, total = read_subject(summary.subject)
            # Part 0 is by custom a description.
            if number and total:
                file = files.setdefault((summary.poster, stem, total), PostedFile(total))
                file.parts.append((number, summary))
    return list(files.values())


def find(
    server: Server | str, group: str, since: datetime, until: datetime, *, poster: str = ""
) -> list[PostedFile]:
    """The files that were posted to a group within a span. A time without a zone is in UTC."""
    first, last = (time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in (since, until))
    if first > last:
        raise UsageError("the span ends before it begins")
    if not re.fullmatch(r"\S+", group):
        raise UsageError(f"{group!r} is not the name of a newsgroup")
    server = Server(server) if isinstance(server, str) else server
    with closing(Reader({server.address[0]: server})) as reader:
        return files_among(reader.between(group, first, last), poster)


def as_nzb(files: Iterable[PostedFile], group: str) -> bytes:
    """An NZB 1.1 document."""
    root = Element("nzb", xmlns="http://www.newzbin.com/DTD/2003/nzb")
    for file in files:
        poster, subject = (_NOT_IN_XML.sub(" ", t) for t in (file.first.poster, file.first.subject))
        date = str(int(file.first.date or 0))
        element = SubElement(root, "file", poster=poster, date=date, subject=subject)
        SubElement(SubElement(element, "groups"), "group").text = group
        segments = SubElement(element, "segments")
        for number, part in sorted(file.parts, key=lambda pair: pair[0]):
            segment = SubElement(segments, "segment", bytes=str(part.size), number=str(number))
            segment.text = part.message_id[1:-1]
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
