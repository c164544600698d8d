"""Import a described mbox collection: `python3 migrate.py SOURCE MAILDIR`.

This is the file that the oracle delivers, so it may use nothing but the standard library.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from datetime import datetime

SEPARATOR = re.compile(
    rb"(?m)^From \S+ \w{3} (\w{3}) +(\d+) (\d\d:\d\d:\d\d)(?: ([+-]\d{4}))? (\d{4})\r?\n"
)
QUOTE = {"mboxo": rb"(?m)^>(?=From )", "mboxrd": rb"(?m)^>(?=>*From )"}
BOOKKEEPING = re.compile(
    rb"(?im)^(status|x-status|x-mozilla-status2?|x-gmail-labels|content-length):"
    rb"(.*\n(?:[ \t].*\n)*)"
)
EMPTY_LINE = re.compile(rb"\n\r?\n")
MONTHS = b"JanFebMarAprMayJunJulAugSepOctNovDec"


def body_start(data: bytes, start: int = 0) -> int:
    """Where the headers that begin at `start` have ended."""
    found = EMPTY_LINE.search(data, start)
    return found.end() if found else len(data)


def bookkeeping(message: bytes) -> dict[str, str]:
    """The bookkeeping headers, by their names in lower case."""
    pairs = BOOKKEEPING.findall(message, 0, body_start(message))
    return {name.decode().lower(): " ".join(value.decode().split()) for name, value in pairs}


def key_of(message: bytes) -> bytes:
    """What duplicates share."""
    cut = body_start(message)
    return BOOKKEEPING.sub(b"", message[:cut]) + message[cut:]


def split(data: bytes, dialect: str) -> Iterator[tuple[float, bytes]]:
    """The date and the unquoted bytes of each message."""
    separator = SEPARATOR.match(data)
    while separator:
        month, day, clock, zone, year = separator.groups(b"+0000")
        stamp = b"%s-%02d-%02dT%s%s" % (year, MONTHS.index(month) // 3 + 1, int(day), clock, zone)
        start = at = separator.end()
        line_end = b"\r\n" if separator[0].endswith(b"\r\n") else b"\n"
        if dialect == "mboxcl2":
            at = body_start(data, start)
            at += int(bookkeeping(data[start:at])["content-length"])
        separator = SEPARATOR.search(data, at)
        message = data[start : separator.start() if separator else None].removesuffix(line_end)
        if dialect in QUOTE:
            message = re.sub(QUOTE[dialect], b"", message)
        yield datetime.fromisoformat(stamp.decode()).timestamp(), message


def flags_of(message: bytes, rules: list[dict[str, str]]) -> set[str]:
    """Apply the collection's rules."""
    headers, flags = bookkeeping(message), set()
    for rule in rules:
        name, mark = rule["header"].lower(), rule["mark"]
        if name not in headers:
            continue
        if name == "x-mozilla-status":
            has = bool(int(headers[name], 16) & int(mark, 16))
        else:
            has = mark in (re.split(" ?, ?", headers[name]) if "labels" in name else headers[name])
        if has == (rule["when"] == "has"):
            flags.add(rule["flag"])
    return flags


def read(*steps: str) -> bytes:
    """A whole file."""
    with open(os.path.join(*steps), "rb") as file:
        return file.read()


def main(source: str, maildir: str) -> None:
    """Deliver what each folder lacks, and touch nothing else."""
    collection = json.loads(read(source, "collection.json"))
    for mailbox in collection["mailboxes"]:
        name = mailbox["folder"]
        folder = maildir if name == "INBOX" else f"{maildir}/.{name.replace('/', '.')}"
        for place in ("cur", "new", "tmp"):
            os.makedirs(f"{folder}/{place}", mode=0o700, exist_ok=True)
        copies: dict[bytes, list[tuple[float, bytes]]] = {}
        for date, message in split(read(source, mailbox["file"]), mailbox["dialect"]):
            copies.setdefault(key_of(message), []).append((date, message))
        for place in ("new", "cur"):
            for present in os.listdir(f"{folder}/{place}"):
                copies.pop(key_of(read(folder, place, present)), None)
        for group in copies.values():
            each = [flags_of(message, collection["flags"]) for _, message in group]
            flags = set().union(*each) - ({"T"} - set.intersection(*each))
            (date, message), unique = group[0], os.urandom(16).hex()
            unfinished = f"{folder}/tmp/{unique}"
            with open(unfinished, "wb") as file:
                file.write(message)
            os.utime(unfinished, (date, date))
            os.rename(unfinished, f"{folder}/cur/{date:.0f}.R{unique}:2,{''.join(sorted(flags))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
