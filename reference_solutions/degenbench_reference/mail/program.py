"""Import a described mbox collection: `python3 migrate.py SOURCE MAILDIR`.

This is the file that the oracle delivers, so it may use nothing but the standard library.
"""

import calendar
import hashlib
import json
import mmap
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

Data = bytes | mmap.mmap

POLICY: dict[str, Any] = {"merge": {"T": "all"}, "hop": None, "clock": "first", "filing": []}
"""The rules that an instruction states. For unwritten ones, `solve` puts what it inferred here."""
TEARS = False
"""Whether the old client has left messages that are cut off."""
LEDGER = "migrated"

SEPARATOR = re.compile(
    rb"From \S+ \w{3} (\w{3}) +(\d+) (\d\d:\d\d:\d\d)(?: ([+-]\d{4}))? (\d{4})\r?\n"
)
HEADER = re.compile(r"(?m)^([!-9;-~]+)[ \t]*:(.*(?:\n[ \t].*)*)")
QUOTE = {"mboxo": rb"(?m)^>(?=From )", "mboxrd": rb"(?m)^>(?=>*From )"}
BOOKKEEPING = re.compile(
    rb"(?im)^(status|x-status|x-mozilla-status2?|x-gmail-labels|content-length):"
    rb"(.*\n(?:[ \t].*\n)*)"
)
TORN_SEPARATOR = re.compile(rb"F|Fro?|From( \S*( [\w :+-]*\r?)?)?")
QUOTED_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|\((?:\\.|[^()\\])*\)')
BOUNDARY = re.compile(rb'(?im)^content-type: *multipart/.*boundary="?([^"\r\n]+)')
EMPTY_LINE = re.compile(rb"\n\r?\n")
MONTHS = b"JanFebMarAprMayJunJulAugSepOctNovDec"


def body_start(data: Data, start: int = 0) -> int:
    """Where the headers that begin at `start` have ended."""
    found = EMPTY_LINE.search(data, start)
    return found.end() if found else len(data)


def bookkeeping(message: bytes) -> dict[str, str]:
    """The bookkeeping headers, by their names in lower case."""
    pairs = BOOKKEEPING.findall(message, 0, body_start(message))
    return {name.decode().lower(): " ".join(value.decode().split()) for name, value in pairs}


def key_of(message: bytes) -> bytes:
    """A hash of what duplicates share."""
    cut = body_start(message)
    return hashlib.sha256(BOOKKEEPING.sub(b"", message[:cut]) + message[cut:]).digest()


def next_separator(data: Data, start: int, body_end: int) -> re.Match[bytes] | None:
    """At the start of a line, from `body_end` on; or anywhere inside one, unless it is quoted."""
    while found := SEPARATOR.search(data, start):
        before = data[data.rfind(b"\n", 0, found.start()) + 1 : found.start()]
        is_glued = before.strip(b"> ") or before.isspace()
        if (TEARS and is_glued) or (not before and found.start() >= body_end):
            break
        start = found.start() + 1
    return found


def is_open(message: bytes) -> bool:
    """Whether it is a multipart that lacks its own closing boundary."""
    boundary = BOUNDARY.search(message, 0, body_start(message))
    return boundary is not None and b"\n--%s--" % boundary[1] not in message


def if_whole(entry: bytes, line_end: bytes) -> bytes:
    """All that follows a separator, less any start of the next. Nothing if it was cut off."""
    last_line = entry.rpartition(b"\n")[2]
    if TORN_SEPARATOR.fullmatch(last_line):
        entry = entry.removesuffix(last_line)
    return entry if entry.endswith(b"\n" + line_end) and not is_open(entry) else b""


def split(data: Data, dialect: str, offset: int = 0) -> Iterator[tuple[int, float, bytes]]:
    """The offset, the date and the unquoted bytes of each message that is whole."""
    separator = SEPARATOR.search(data, offset)
    while separator:
        month, day, clock, zone, year = separator.groups(b"+0000")
        stamp = b"%s-%02d-%02dT%s%s" % (year, MONTHS.index(month) // 3 + 1, int(day), clock, zone)
        offset, start, at = separator.start(), separator.end(), separator.end()
        line_end = b"\r\n" if separator[0].endswith(b"\r\n") else b"\n"
        if dialect == "mboxcl2":
            at = body_start(data, start)
            at += int(bookkeeping(data[start:at]).get("content-length", 0))
            fits = data[at : at + len(line_end) + 1] in (line_end, line_end + b"F")
            if not fits or (TEARS and is_open(data[start:at])):
                at = start
        separator = next_separator(data, start, at)
        message = data[start : separator.start() if separator else None]
        if TEARS and not (message := if_whole(message, line_end)):
            continue
        message = message.removesuffix(line_end)
        if dialect in QUOTE and b">From " in message:
            message = re.sub(QUOTE[dialect], b"", message)
        yield offset, datetime.fromisoformat(stamp.decode()).timestamp(), message


def message_at(data: Data, dialect: str, offset: int) -> bytes:
    """The message that `split` found there."""
    return next(split(data, dialect, offset))[2]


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


def uncommented(value: str) -> str:
    """A structured header without its comments, which may nest."""
    while (shorter := QUOTED_OR_COMMENT.sub(lambda found: found[1] or " ", value)) != value:
        value = shorter
    return " ".join(value.split())


def unquoted(words: str) -> str:
    """A quoted string means the same as its content."""
    return re.sub(r'\\(.)|"', lambda found: found[1] or "", words)


def moment(date: str) -> float:
    """The time that an RFC 5322 date stands for. An unknown zone is UTC."""
    # Imported here because it takes as long as a small import of mail.
    from email.utils import parsedate_tz

    if not (fields := parsedate_tz(date)):
        raise ValueError(f"not a date: {date}")
    year = fields[0] + 1900 * (fields[0] < 1000)
    return calendar.timegm((year, *fields[1:6])) - (fields[9] or 0)


def address(author: str) -> str:
    """The address in a From header, with its domain in lower case."""
    local, _, domain = author.rpartition("<")[2].removesuffix(">").rpartition("@")
    return f"{unquoted(local)}@{domain.lower()}"


def decoded(phrase: str) -> str:
    """What a phrase says, be it quoted or in encoded words."""
    if not phrase.startswith("=?"):
        return unquoted(phrase)
    from email.header import decode_header, make_header

    return str(make_header(decode_header(phrase)))


def read(*steps: str) -> bytes:
    """A whole file."""
    with open(os.path.join(*steps), "rb") as file:
        return file.read()


@dataclass
class Group:
    """The copies of one message in a mailbox: the date on each one's separator, and its headers."""

    folder: str
    read_first: Callable[[], bytes]
    """Reads the first copy again, since a mailbox may be larger than the memory."""
    copies: list[tuple[float, bytes]]

    def headers(self, name: str) -> list[str]:
        """The values of one of its structured headers, from the top."""
        pairs = HEADER.findall(self.copies[0][1].decode("latin-1"))
        return [uncommented(value) for found, value in pairs if found.lower() == name]

    def date(self, policy: dict[str, Any]) -> float:
        """When it counts as having arrived."""
        texts = self.headers("date") if policy["clock"] == "sent" else []
        if policy["hop"] is not None:
            hops = [hop.rpartition(";")[2] for hop in self.headers("received") if ";" in hop]
            texts = [hops[policy["hop"]]] if hops else texts
        if texts:
            return moment(texts[0])
        dates = [date for date, _ in self.copies]
        picks = {"last": dates[-1], "oldest": min(dates), "newest": max(dates)}
        return picks.get(policy["clock"], dates[0])

    def flags(self, policy: dict[str, Any]) -> set[str]:
        """Those of its copies, merged."""
        each = [flags_of(message, policy["flags"]) for _, message in self.copies]
        ways = {"any": set.union(*each), "all": set.intersection(*each)}
        ways |= {"first": each[0], "last": each[-1]}
        return {flag for flag in ways["any"] if flag in ways[policy["merge"].get(flag, "any")]}

    def facts(self, policy: dict[str, Any]) -> dict[str, Any]:
        """All that a filing rule may ask about, or put in a folder's name."""
        phrase, _, name = "".join(self.headers("list-id")).partition(" <")
        flags, scores = self.flags(policy), self.headers("x-spam-score")
        return {
            "mailbox": self.folder,
            "sender": address("".join(self.headers("from"))),
            "is_list": bool(name),
            "phrase": decoded(phrase),
            "label": name.partition(".")[0],
            "score": float(scores[0]) if scores else None,
            "year": time.gmtime(self.date(policy)).tm_year,
            **{flag: flag in flags for flag in "DFPRST"},
        }


def holds(tests: list[tuple[str, str, Any]], facts: dict[str, Any]) -> bool:
    """Each test is a fact's name, one of `=`, `>=` and `<=`, and a value."""
    return all(
        facts[name] is not None
        and (facts[name] == value or (sign != "=" and (facts[name] > value) == (sign == ">=")))
        for name, sign, value in tests
    )


def filed(group: Group, policy: dict[str, Any]) -> tuple[str | None, set[str]]:
    """Its folder, or None if it is left out, and its flags."""
    facts = group.facts(policy) if policy["filing"] else {}
    for rule in policy["filing"]:
        if holds(rule["tests"], facts):
            folder = rule["folder"] and rule["folder"].format(**facts)
            return folder, group.flags(policy) | set(rule["adds"])
    return group.folder, group.flags(policy)


def groups_in(source: str) -> Iterator[tuple[bytes, Group]]:
    """The distinct messages of each mailbox, with their keys."""
    for mailbox in json.loads(read(source, "collection.json"))["mailboxes"]:
        groups: dict[bytes, Group] = {}
        with open(os.path.join(source, mailbox["file"]), "rb") as file:
            data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) if file.read(1) else b""
        for offset, date, message in split(data, mailbox["dialect"]):
            again = partial(message_at, data, mailbox["dialect"], offset)
            group = groups.setdefault(key_of(message), Group(mailbox["folder"], again, []))
            group.copies.append((date, message[: body_start(message)]))
        yield from groups.items()


def made(maildir: str, name: str) -> str:
    """A folder's directory, which is made if need be."""
    folder = maildir if name == "INBOX" else f"{maildir}/.{name.replace('/', '.')}"
    for place in ("cur", "new", "tmp"):
        os.makedirs(f"{folder}/{place}", mode=0o700, exist_ok=True)
    return folder


def main(source: str, maildir: str) -> None:
    """Deliver what no run has delivered yet, and touch nothing else.

    A message is written to `tmp`, then noted in the ledger, and then renamed. So one that is noted
    has been delivered unless it is still in `tmp`, whatever a mail client has done since.
    """
    policy = {"flags": json.loads(read(source, "collection.json"))["flags"], **POLICY}
    made(maildir, "INBOX")
    with open(f"{maildir}/{LEDGER}", "a+") as ledger:
        ledger.seek(0)
        entries = [json.loads(line) for line in ledger if line.endswith("]\n")]
        # This parts what follows from a line that was cut short.
        ledger.write("\n")
        for _, unfinished, final in entries:
            if os.path.exists(f"{maildir}/{unfinished}"):
                os.rename(f"{maildir}/{unfinished}", f"{maildir}/{final}")
        noted = {entry[0] for entry in entries}
        for key, group in groups_in(source):
            unique = hashlib.sha256(f"{group.folder}\n".encode() + key).hexdigest()
            if unique in noted:
                continue
            name, flags = filed(group, policy)
            if name is None:
                continue
            folder, date = made(maildir, name), group.date(policy)
            unfinished = f"{folder}/tmp/{unique}"
            final = f"{folder}/cur/{date:.0f}.R{unique}:2,{''.join(sorted(flags))}"
            with open(unfinished, "wb") as file:
                file.write(group.read_first())
            os.utime(unfinished, (date, date))
            paths = [path.removeprefix(f"{maildir}/") for path in (unfinished, final)]
            print(json.dumps([unique, *paths]), file=ledger, flush=True)
            os.rename(unfinished, final)


if __name__ == "__main__":
    main(*sys.argv[1:])
