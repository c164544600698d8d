"""Reading an NZB, the XML file that lists the articles of a post."""

import codecs
import gzip
import io
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from degenbench import UsageError
from degenbench.kit import decode_text, read_file
from degenbench_reference.nntp.client import MESSAGE_ID
from degenbench_reference.nntp.names import windows_1252

MOST_BYTES = 512 << 20

_NOT_MEANT = ("iso8859-1", "utf-16")
_DECLARED = re.compile(rb"<\?xml[^>]*encoding=[\"']([\w.-]+)")


@dataclass
class NzbFile:
    """One file of a post: its Subject, and each segment's number and Message-ID as listed."""

    subject: str
    segments: list[tuple[int, str]] = field(default_factory=list)
    unusable: set[int] = field(default_factory=set)
    """The numbers of the segments that are empty, or hold no Message-ID."""

    def parts(self) -> dict[int, list[str]]:
        """The Message-IDs for each number. Those after the first are fallbacks."""
        parts: dict[int, list[str]] = {}
        for number, message_id in sorted(dict.fromkeys(self.segments), key=lambda pair: pair[0]):
            parts.setdefault(number, []).append(message_id)
        return parts


def read_nzb(path: Path) -> list[NzbFile]:
    """The files of an NZB, which may be compressed with gzip."""
    reader = _Reader()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.CharacterDataHandler = reader.text.append
    parser.EntityDeclHandler = _refuse_entity
    text = _text_of(path)
    skipped_lines = text.count("\n", 0, len(text) - len(text.lstrip()))
    try:
        parser.Parse(text.lstrip(), True)
    except (expat.ExpatError, ValueError) as error:
        cause = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
        line = parser.CurrentLineNumber + skipped_lines
        raise UsageError(f"{path} is not a usable NZB: {cause} (line {line})") from None
    if not any(file.segments for file in reader.files):
        raise UsageError(f"{path} is not a usable NZB: it lists no segments with a Message-ID")
    return reader.files


def _text_of(path: Path) -> str:
    data = read_file(path, most_bytes=MOST_BYTES)
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"cannot read {path}: {error}") from error
    if len(data) > MOST_BYTES:
        raise UsageError(f"{path} has more than {MOST_BYTES:,} bytes, the limit for an NZB")
    # Indexers often declare Latin-1 over UTF-8, and an editor leaves the declaration as it was.
    with suppress(UnicodeDecodeError):
        return decode_text(data)
    declared = _DECLARED.search(data, 0, 1024)
    with suppress(LookupError, ValueError):
        if declared and codecs.lookup(name := declared[1].decode()).name not in _NOT_MEANT:
            return data.decode(name)
    return windows_1252(data)


def _refuse_entity(name: str, *_: object) -> None:
    raise ValueError(f"it declares the entity {name!r}")


class _Reader:
    def __init__(self) -> None:
        self.files: list[NzbFile] = []
        self.text: list[str] = []
        self._number = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.text.clear()
        match tag.rpartition(":")[2]:
            case "file":
                self.files.append(NzbFile(attributes.get("subject", "")))
            case "segment":
                number = attributes.get("number", "").strip()
                if not self.files:
                    raise ValueError("a segment needs a file around it")
                position = len(self.files[-1].segments) + len(self.files[-1].unusable) + 1
                self._number = int(number) if re.fullmatch(r"[0-9]{1,9}", number) else position

    def end(self, tag: str) -> None:
        if tag.rpartition(":")[2] == "segment":
            bare = "".join(self.text).strip().removeprefix("<").removesuffix(">")
            if MESSAGE_ID.fullmatch(f"<{bare}>"):
                self.files[-1].segments.append((self._number, f"<{bare}>"))
            else:
                self.files[-1].unusable.add(self._number)
