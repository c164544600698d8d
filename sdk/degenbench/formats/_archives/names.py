"""Decoding the names of one archive, all in the same way."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from degenbench._errors import UsageError
from degenbench.formats._archives.intake import Member, is_utf8

ChooseEncoding = Callable[[str, Sequence[bytes]], str | None]

_COMMON = ("cp437", "cp866", "cp1252", "cp932", "gbk")


@dataclass(frozen=True)
class Naming:
    """How an archive's unmarked names are read. `note` tells of a guess."""

    encoding: str
    note: str = ""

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
        return text.decode("utf-8" if member.is_utf8 else self.encoding, "surrogateescape")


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
    not_utf8 = next((text for text in unmarked if not is_utf8(text)), None)
    if encoding := choose(layer, unmarked):
        require_encoding(encoding)
        misfit = next((text for text in unmarked if _read(text, encoding) is None), None)
        if misfit is None:
            return Naming(encoding)
        if not_utf8:
            raise UsageError(f"the name {misfit!r} is not {encoding}; {_readings(misfit)}")
        return Naming("utf-8", f"names are not {encoding}, and were read as UTF-8")
    if not_utf8 is None:
        return Naming("utf-8")
    assumed, done = ("cp437", "read as CP437") if form == "zip" else ("utf-8", "kept as bytes")
    return Naming(assumed, f"names are not UTF-8, and were {done}; {_readings(not_utf8)}")


def _read(text: bytes, encoding: str) -> str | None:
    with suppress(UnicodeError):
        return text.decode(encoding)
    return None


def _readings(text: bytes) -> str:
    readings = (f"{each} gives {name}" for each in _COMMON if (name := _read(text, each)))
    return f"choose with --encoding: {', '.join(readings)}"
