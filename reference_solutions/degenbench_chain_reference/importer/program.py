"""Imports mail into a Maildir under `RULES`: `import_mail.py SOURCE MAILDIR`.

It is delivered as it is but for that line, and so uses only the standard library.
"""

import hashlib
import json
import os
import plistlib
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, NamedTuple

RULES: dict[str, Any] = {}

_HEADER = re.compile(rb"([^:\n]+):(.*\n(?:[ \t].*\n)*)")
_BOOKKEEPING = (b"status", b"x-status", b"content-length")
_MONTHS = b"JanFebMarAprMayJunJulAugSepOctNovDec"


class _Message(NamedTuple):
    data: bytes
    date: int
    flags: set[str]


def _headers(data: bytes) -> list[tuple[bytes, bytes]]:
    return _HEADER.findall(data.partition(b"\n\n")[0] + b"\n")


def _values(data: bytes, name: str) -> list[str]:
    wanted = name.lower().encode()
    return [it.decode("latin-1").strip() for key, it in _headers(data) if key.lower() == wanted]


def _seconds(stamp: str) -> int:
    moment = parsedate_to_datetime(stamp)
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def _from_mbox(path: Path, dialect: str) -> Iterator[_Message]:
    with path.open("rb") as file:
        separator = file.readline()
        while separator:
            _, _, _, month, day, clock, year = separator.split()
            hour, minute, second = map(int, clock.split(b":"))
            when = int(year), _MONTHS.index(month) // 3 + 1, int(day), hour, minute, second
            lines = [*iter(file.readline, b"\n"), b"\n"]
            if dialect == "mboxcl2":
                lines.append(file.read(int(_values(b"".join(lines), "Content-Length")[0])))
            while (separator := file.readline()) and not separator.startswith(b"From "):
                bare = separator.lstrip(b">") if dialect == "mboxrd" else separator[1:]
                is_quoted = dialect in ("mboxo", "mboxrd") and separator.startswith(b">")
                lines.append(separator[is_quoted and bare.startswith(b"From ") :])
            data = b"".join(lines[:-1])
            marks = RULES.get("marks", ())
            flags = {flag for flag, name, it in marks if it in "".join(_values(data, name))}
            yield _Message(data, int(datetime(*when, tzinfo=UTC).timestamp()), flags)


def _from_mh(folder: Path) -> Iterator[_Message]:
    listing = folder / ".mh_sequences"
    sequences = listing.read_bytes() if listing.exists() else b""

    def is_in(sequence: str, number: int) -> bool:
        spans = re.findall(r"(\d+)(?:-(\d+))?", " ".join(_values(sequences, sequence)))
        return any(int(low) <= number <= int(high or low) for low, high in spans)

    for number in sorted(int(name) for name in os.listdir(folder) if name.isdecimal()):
        data = (folder / str(number)).read_bytes()
        names = {"S": "unseen", "R": "replied", "F": "flagged"}
        flags = {flag for flag, name in names.items() if is_in(name, number)} ^ {"S"}
        yield _Message(data, _seconds(_values(data, "Delivery-Date")[0]), flags)


def _from_emlx(folder: Path) -> Iterator[_Message]:
    paths = (path for path in folder.glob("*.emlx") if path.stem.isdecimal())
    for path in sorted(paths, key=lambda it: int(it.stem)):
        with path.open("rb") as file:
            data, facts = file.read(int(file.readline())), plistlib.loads(file.read())
        flags = {flag for bit, flag in enumerate("STR F D") if facts.get("flags", 0) & 1 << bit}
        yield _Message(data, facts["date-received"], flags - {" "})


def _read(source: Path, mailbox: dict[str, str]) -> Iterator[_Message]:
    path, reader = source / mailbox["path"], {"mh": _from_mh, "emlx": _from_emlx}
    if "format" in mailbox:
        return reader[mailbox["format"]](path)
    return _from_mbox(path, mailbox.get("dialect", ""))


def _key(folder: str, data: bytes) -> str:
    named = RULES.get("by_id") and [it for it in _values(data, "Message-ID") if it]
    others = [header for header in _headers(data) if header[0].lower() not in _BOOKKEEPING]
    facts = folder, named or others, data.partition(b"\n\n")[2]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _merged(copies: list[_Message]) -> Iterator[_Message]:
    if not RULES.get("kept"):
        yield from copies
        return
    flags = {flag for copy in copies for flag in copy.flags}
    flags -= {"T" for copy in copies if "T" not in copy.flags}
    yield copies[-(RULES["kept"] == "last")]._replace(flags=flags)


def _date(message: _Message) -> int:
    with suppress(ValueError, IndexError):
        return _seconds(_values(message.data, RULES.get("stamp") or "")[0].split(";")[-1].strip())
    return message.date


def _folder(maildir: Path, name: str) -> Path:
    folder = maildir / ("" if name == "INBOX" else ".".join(["", *name.split("/")]))
    for part in ("cur", "new", "tmp"):
        os.makedirs(folder / part, exist_ok=True)
    return folder


def _deliver(message: _Message, folder: str, name: str, maildir: Path) -> None:
    """A file in `done` marks a message whose draft is whole, or has been moved in already."""
    flags = "".join(sorted(message.flags)) if RULES.get("marks") else ""
    draft, mark = maildir / "drafts" / name, maildir / "done" / name
    if not mark.exists():
        draft.write_bytes(message.data)
        os.utime(draft, (_date(message),) * 2)
        os.close(os.open(mark, os.O_CREAT, 0o600))
    if draft.exists():
        target = _folder(maildir, ("T" in flags and RULES.get("trash")) or folder)
        draft.rename(target / "cur" / f"{name}:2,{flags}")


def _main(source: Path, maildir: Path) -> None:
    groups: dict[tuple[str, str], list[_Message]] = {}
    for part in ("drafts", "done"):
        (_folder(maildir, "INBOX") / part).mkdir(exist_ok=True)
    for mailbox in json.loads((source / "collection.json").read_bytes())["mailboxes"]:
        _folder(maildir, folder := mailbox["folder"])
        for message in _read(source, mailbox):
            groups.setdefault((folder, _key(folder, message.data)), []).append(message)
    for (folder, key), copies in groups.items():
        for number, message in enumerate(_merged(copies)):
            _deliver(message, folder, f"{key}.{number}", maildir)


if __name__ == "__main__":
    _main(*map(Path, sys.argv[1:]))
