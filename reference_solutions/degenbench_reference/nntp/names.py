"""What Subjects say, and file names that stay inside their folder."""

import os
import re
from typing import NamedTuple

_LONGEST_NAME = 200
_COUNTERS = [
    re.compile(rf"(?i){opening}(?:part )?([0-9]{{1,9}}) ?(?:/|of) ?([0-9]{{1,9}}){closing}")
    for opening, closing in ((r"\(", r"\)"), (r"\[", r"\]"))
]
_QUOTED = re.compile(r'"([^"]+)"')
_DOTTED = re.compile(r"[^\s\"]+\.[A-Za-z0-9]*[A-Za-z][A-Za-z0-9]*(?:\.[0-9]+)?")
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
    stem, number, total = text[:2000], None, None
    quoted = _QUOTED.search(stem)
    words = (word for word in stem.split() if _DOTTED.fullmatch(word[:_LONGEST_NAME]))
    name = quoted[1] if quoted else next(words, None)
    after_name = stem.find(name) if name else 0
    for counter, start in zip(_COUNTERS, (0, after_name), strict=True):
        if found := list(counter.finditer(stem, start)):
            number, total = int(found[-1][1]), int(found[-1][2])
            stem = stem[: found[-1].start()] + stem[found[-1].end() :]
            break
    return Subject(stem.strip(), name, number, total)


def plain_name(name: str) -> str:
    """The last step of a path, without what would hide it or trouble a shell or a file system."""
    try:
        name.encode()
    except UnicodeEncodeError:
        name = name.encode("utf-8", "surrogateescape").decode("latin-1")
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
