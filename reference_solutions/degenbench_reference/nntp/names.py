"""What Subjects say, and file names that stay inside their folder."""

import os
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from typing import NamedTuple

_LONGEST_NAME = 200
_COUNTERS = [
    re.compile(rf"(?i){opening}(?:part )?([0-9]{{1,9}}) ?(?:/|of) ?([0-9]{{1,9}}){closing}")
    for opening, closing in ((r"\(", r"\)"), (r"\[", r"\]"))
]
_QUOTED = re.compile(r'"([^"]+)"')
_FILE_NAME = re.compile(r".+\.(?=[0-9]*[A-Za-z])[A-Za-z0-9]+(?:\.[0-9]+)?|.*[A-Za-z].*\.[0-9]{3}")
_ADDRESS = re.compile(r"(?i)^\W*www\.|://|\w@[\w-]+\.\w+\W*$|\.(?:com|net|org|info|biz)\W*$")
_YENC = re.compile(r"(?i)(?<![\w.])yEnc(?![\w.])")
# Between the fields of a Subject: dashes, bars, counters, and brackets that stand apart.
_BETWEEN = re.compile(
    r"(?i)\s[-|:]+(?=\s)|\]-\[|(?:^|\s)[\[<]|[\]>](?=\s|$)|\[?[0-9]+ ?(?:/|of) ?[0-9]+\]|\"\""
)
_WINDOWS_1252 = {byte: bytes([byte]).decode("cp1252", "ignore") or byte for byte in range(128, 160)}
_UNSAFE = re.compile(r'[<>:"|?*]|^-|^(?=(?i:con|prn|aux|nul|com[0-9]|lpt[0-9])(?:\.|$))')


class Subject(NamedTuple):
    """A Subject, taken apart."""

    stem: str
    """All but the counter."""
    name: str | None
    number: int | None
    total: int | None


def read_subject(text: str) -> Subject:
    """The last `(2/7)` counts parts. A `[2/7]` before the file's name counts files."""
    stem, number, total = _decoded(text[:2000]), None, None
    name = _name_in(stem)
    after_name = stem.find(name) if name else 0
    for counter, start in zip(_COUNTERS, (0, after_name), strict=True):
        if found := list(counter.finditer(stem, start)):
            number, total = int(found[-1][1]), int(found[-1][2])
            stem = stem[: found[-1].start()] + stem[found[-1].end() :]
            break
    return Subject(stem.strip(), name, number, total)


def _decoded(subject: str) -> str:
    if "=?" in subject:
        with suppress(HeaderParseError, LookupError, ValueError):
            return str(make_header(decode_header(subject)))
    return subject


def _name_in(subject: str) -> str | None:
    """Comments and advertisements come before the name, or after the word yEnc."""
    before, *after = _YENC.split(subject, maxsplit=1)
    found: list[str] = _QUOTED.findall(before) or _QUOTED.findall(subject)
    if quoted := [name for name in found if name.strip()]:
        return next(filter(_is_file_name, reversed(quoted)), quoted[0])
    fields: list[str] = _BETWEEN.split(before)
    for index, field in reversed(list(enumerate(fields))):
        words = field.split()
        if ends := [n for n, word in enumerate(words) if _is_file_name(word.strip("(),"))]:
            start = words[: ends[-1] + 1]
            # Only a field of its own shows where a name with spaces begins.
            if index and len(ends) == 1 and not any(map(_ADDRESS.search, start)):
                return " ".join(start).rstrip("),").removeprefix("(" * (len(start) == 1))
            return start[-1].strip("(),")
    return _name_in(_YENC.sub("", after[0])) if after else None


def _is_file_name(text: str) -> bool:
    return bool(_FILE_NAME.fullmatch(text[-_LONGEST_NAME:])) and not _ADDRESS.search(text)


def windows_1252(data: bytes) -> str:
    """As Windows reads it, which gives the five undefined bytes their Latin-1 meaning."""
    return data.decode("latin-1").translate(_WINDOWS_1252)


def plain_name(name: str) -> str:
    """The last step of a path, without what would hide it or trouble a shell or a file system."""
    try:
        name.encode()
    except UnicodeEncodeError:
        name = windows_1252(name.encode("utf-8", "surrogateescape"))
    name = re.split(r"[/\\]", name)[-1].strip('" ').strip(". ")
    name = _UNSAFE.sub("_", "".join(char if char.isprintable() else "_" for char in name))
    stem, extension = os.path.splitext(name)
    if len(name.encode()) > _LONGEST_NAME:
        name = stem.encode()[: _LONGEST_NAME - 40].decode(errors="ignore") + extension[:10]
    return name or "unnamed"


class Names:
    """Hands out each name once, whatever its case."""

    def __init__(self) -> None:
        self._times: dict[str, int] = {}

    def claim(self, wanted: str, suffix: str = "") -> str:
        """`wanted` made plain, and numbered if it is taken."""
        stem, extension = os.path.splitext(plain_name(wanted))
        name = first = stem + extension + suffix
        while name.casefold() in self._times:
            self._times[first.casefold()] += 1
            name = f"{stem} ({self._times[first.casefold()]}){extension}{suffix}"
        self._times[name.casefold()] = 1
        return name
