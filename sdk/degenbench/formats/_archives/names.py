"""Decoding the names of one archive: in one encoding, but for those that are plainly UTF-8."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from degenbench._base.errors import UsageError
from degenbench.formats._archives.intake import Member, is_utf8

ChooseEncoding = Callable[[str, Sequence[bytes]], str | None]

_COMMON = ("cp437", "cp866", "cp1252", "cp932", "gbk")


@dataclass(frozen=True)
class Naming:
    """How an archive's unmarked names are read. `note` tells of a guess."""

    encoding: str
    note: str = ""
    in_utf8: frozenset[bytes] = frozenset()
    """The names that another tool has added."""

    def name(self, member: Member) -> str:
        """A member's path. Only once it is decoded is it clear which bytes are separators."""
        name = self._decode(member.name, member)
        if member.from_windows:
            return re.sub(r"\A[A-Za-z]:/", "/", name.replace("\\", "/"))
        return name

    def link(self, member: Member) -> str:
        """What a link points to."""
        return self._decode(member.link, member)

    def _decode(self, text: bytes, member: Member) -> str:
        is_marked = member.is_utf8 or text in self.in_utf8
        return text.decode("utf-8" if is_marked else self.encoding, "surrogateescape")


def require_encoding(encoding: str) -> None:
    """Refuse a name that is no encoding of file names."""
    try:
        keeps_ascii = b"a/.Z".decode(encoding) == "a/.Z"
    except (LookupError, ValueError):
        keeps_ascii = False
    if not keeps_ascii:
        raise UsageError(f"{encoding!r} is no encoding for names (such as {', '.join(_COMMON)})")


def choose_naming(members: list[Member], form: str, layer: str, choose: ChooseEncoding) -> Naming:
    """Take the caller's encoding; else UTF-8 if every name allows it; else the format's own."""
    texts = (text for m in members if not m.is_utf8 for text in (m.name, m.link))
    unmarked = [text for text in texts if text]
    foreign = [text for text in unmarked if not text.isascii()]
    not_utf8 = next((text for text in foreign if not is_utf8(text)), None)
    if encoding := choose(layer, unmarked):
        require_encoding(encoding)
        if not_utf8 is None and any(_read(text, encoding) is None for text in foreign):
            return Naming("utf-8", f"names are not {encoding}, and were read as UTF-8")
        return _naming(foreign, encoding)
    if not_utf8 is None:
        # Windows writes names in its code page, and a short one may be UTF-8 by chance.
        on_windows = (m.name for m in members if m.from_windows and not m.is_utf8)
        if doubtful := next((name for name in on_windows if not name.isascii()), None):
            return Naming("utf-8", f"unmarked names were read as UTF-8; {_readings(doubtful)}")
        return Naming("utf-8")
    if form != "zip":
        return Naming(
            "utf-8", f"names are not UTF-8, and were kept as bytes; {_readings(not_utf8)}"
        )
    note = f"names are not UTF-8, and were read as CP437; {_readings(not_utf8)}"
    return replace(_naming(foreign, "cp437"), note=note)


def _naming(texts: list[bytes], encoding: str) -> Naming:
    in_utf8 = [text for text in texts if _is_rather_utf8(text, encoding)]
    for text in texts:
        if _read(text, encoding) is None and not is_utf8(text):
            raise UsageError(f"the name {text!r} is not {encoding}; {_readings(text)}")
    if not in_utf8:
        return Naming(encoding)
    note = f"some names, such as {in_utf8[0].decode()}, are not {encoding}, and were read as UTF-8"
    return Naming(encoding, note, frozenset(in_utf8))


def _is_rather_utf8(text: bytes, encoding: str) -> bool:
    """Whether `encoding` makes nonsense of a name, or UTF-8 gives words of the same script."""
    as_utf8, legacy = _read(text, "utf-8"), _read(text, encoding)
    if as_utf8 is None or as_utf8 == legacy:
        return False
    if legacy is None or not all(map(_is_word, re.findall(r"[^\0-\x7f]+", legacy))):
        return True
    # A Chinese character is often one Greek or Cyrillic letter by chance, which GBK has too.
    if len(legacy) < len(text) and max(as_utf8) < "\u0800":
        return False
    return as_utf8.encode(encoding, "ignore").decode(encoding, "ignore") == as_utf8


def _is_word(text: str) -> bool:
    """Only letters, and no capital after a small one."""
    return text.isalpha() and not any(a.islower() and b.isupper() for a, b in pairwise(text))


def _read(text: bytes, encoding: str) -> str | None:
    with suppress(UnicodeError):
        return text.decode(encoding)
    return None


def _readings(text: bytes) -> str:
    readings = (f"{each} gives {name}" for each in _COMMON if (name := _read(text, each)))
    return f"choose with --encoding: {', '.join(readings)}"
