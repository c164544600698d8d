"""The second solver for unwritten rules, torn messages and kills, with a switch for each fault.

Trials deliver it behind the text of `solver`, with a policy filled in. It goes another way than
the oracle: all new mail is staged in `tmp`, and one list of it is committed before any is moved.
"""

import hashlib
import io
import json
import mmap
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from email.utils import mktime_tz, parsedate_tz
from itertools import pairwise
from typing import IO, Any

from degenbench_kits.mail.trials.solver import FAULT, _identity, _Message, _messages, _read

_POLICY = "{}"
_TEARS = False
_SPARES_MEMORY = True
_START = re.compile(rb"From (?<!>From )\S+ \w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d ")
_LENGTH = re.compile(rb"(?:.*\S\r?\n)*?Content-Length: (\d+)\r?\n(?:.*\S\r?\n)*\r?\n")
_ENTRY_END = re.compile(rb"\r?\n(From |\Z)")
# Each brings one spelling back to the usual form. As a fault, its name leaves it out.
_RESPELLINGS: dict[str, tuple[str, Callable[[re.Match[str]], str]]] = {
    "spaced_colon": (r"(?m)^([\w-]+) +:", lambda it: f"{it[1]}:"),
    "name_case": (r"(?m)^[\w-]+:", lambda it: it[0].title()),
    "last_comment": (r"(?m) \(.*\)$", lambda it: ""),
    "inner_comment": (r"(?<=:\d\d) \(.*\)(?= )", lambda it: ""),
    "three_digit_year": (r"(?<= )\d{3}(?= \d\d:)", lambda it: str(1900 + int(it[0]))),
    "unknown_zone": (r"(?<= )-0000", lambda it: "+0000"),
    "quoted_local_part": (r'"(\w+)"@', lambda it: f"{it[1]}@"),
    "domain_case": (r"@[\w.]+", lambda it: it[0].lower()),
    "quoted_phrase": (r'(?<=List-Id: )"(.*)"', lambda it: it[1]),
    "encoded_phrase": (r"=\?utf-8\?Q\?(\w*)\?=", lambda it: it[1].replace("_", " ")),
}


def _entries(data: mmap.mmap) -> Iterator[bytes]:
    """From each separator to the next, stepping over a Content-Length only if it proves right."""
    starts: list[int] = []
    trusted = 0
    for start in (found.start() for found in _START.finditer(data)):
        is_glued = start > 0 and data[start - 1 : start] != b"\n"
        if start >= trusted and not (is_glued and FAULT == "separators_start_lines"):
            starts.append(start)
            head = _LENGTH.match(data, start)
            is_own = head and not _START.search(data, start + 1, head.end())
            trusted = head.end() + int(head[1]) if head and is_own else 0
            trusted = trusted if _ENTRY_END.match(data, trusted) else 0
            trusted *= FAULT == "length_trusted" or _is_closed(data[start:trusted])
    return (data[start:end] for start, end in pairwise([*starts, len(data)]))


def _is_closed(entry: bytes) -> bool:
    boundary = re.search(rb'boundary="(.*)"', entry)
    if not boundary or FAULT == "any_boundary_closes":
        return not boundary or entry.rstrip().endswith(b"--")
    return b"--%s--" % boundary[1] in entry


def _whole_messages(path: str, dialect: str) -> Iterator[_Message]:
    if not _TEARS:
        yield from _read(path, dialect)
        return
    with open(path, "rb") as file:
        data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    for entry in _entries(data):
        last_line = entry[entry.rfind(b"\n") + 1 :]
        is_torn_separator = re.fullmatch(rb"From \S+ \w{3} \w+", last_line)
        if is_torn_separator and FAULT != "torn_separator_spoils_the_last":
            entry = entry.removesuffix(last_line)
        if FAULT != "torn_word_spoils_the_last":
            entry = entry.removesuffix(b"Fro")
        is_ended = entry.endswith((b"\n\n", b"\r\n\r\n"))
        is_ended |= FAULT == "last_line_not_needed" and entry.endswith((b"--\n", b"--\r\n"))
        is_bare = FAULT == "headers_suffice" and b"\n--" not in entry
        is_joined = FAULT == "length_trusted" and _START.search(entry, 1)
        is_closed = is_bare or is_joined or _is_closed(entry)
        if FAULT == "torn_mail_delivered" or (is_ended and (is_closed or FAULT == "mime_unread")):
            yield from _messages(io.BytesIO(entry), dialect)


def _head(message: _Message) -> str:
    head = message.data.decode("latin-1").replace("\r", "")
    for name, (pattern, usual) in _RESPELLINGS.items():
        head = head if name == FAULT else re.sub(pattern, usual, head)
    # Python reads such a date as local time, which is not UTC in the sandbox.
    return head.replace(" -0000", " +0545")


def _dated(copies: list[_Message], head: str, policy: dict[str, Any]) -> int:
    hops, dates = re.findall(r"(?m)^Received:.*;\s+(.*)", head), [copy.date for copy in copies]
    hops = [hop.rpartition(";")[2] for hop in hops]
    text = copies[0].headers.get("Date", "") if policy["clock"] == "sent" else ""
    if hops and policy["hop"] is not None:
        text = hops[policy["hop"]]
    if FAULT != "dated_now" and (parsed := parsedate_tz(text)) and parsed[0] > 1970:
        return mktime_tz(parsed)
    picks = {"last": dates[-1], "oldest": min(dates), "newest": max(dates)}
    return picks.get(policy["clock"], dates[0])


def _filed(
    copies: list[_Message], head: str, folder: str, year: int, policy: dict[str, Any]
) -> tuple[str | None, set[str]]:
    each, flags = [copy.flags(policy["flags"]) for copy in copies], set()
    headers = dict(re.findall(r"(?m)^(\S+): (.*)", head))
    for flag in "DFPRST":
        has = [flag in found for found in each]
        ways = {"any": any(has), "all": all(has), "first": has[0], "last": has[-1]}
        if ways[policy["merge"].get(flag, "any")]:
            flags.add(flag)
    phrase, _, name = headers.get("List-Id", "").partition(" <")
    for rule in policy["filing"]:
        applies = {
            "list": bool(name),
            "spam": round(10 * float(headers.get("X-Spam-Score", -99))) >= rule["limit"],
            "sender": headers.get("From", "").rpartition("<")[2].rstrip(">") == rule["sender"],
            "trashed": "T" in flags,
            "old": year < rule["limit"],
        }[rule["when"]]
        is_exempt = rule["unless"] and (rule["unless"][0] in flags) == rule["unless"][1]
        if applies and not is_exempt and (folder == "INBOX" or not rule["inbox_only"]):
            blanks = {"year": year, "phrase": phrase, "label": name.partition(".")[0]}
            return rule["folder"] and rule["folder"].format(**blanks), flags | set(rule["adds"])
    return folder, flags


def _folder(maildir: str, name: str) -> str:
    is_top = name == "INBOX" or FAULT == "one_folder"
    path = maildir if is_top else f"{maildir}/.{name.replace('/', '.')}"
    for place in ("cur", "new", "tmp"):
        os.makedirs(f"{path}/{place}", exist_ok=True)
    return path


def _grouped(
    path: str, dialect: str, bodies: IO[bytes]
) -> Iterator[tuple[str, list[_Message], bytes]]:
    """The identity of each distinct message, its copies without their bodies, and its bytes."""
    groups: dict[str, tuple[int, int, list[_Message]]] = {}
    for n, message in enumerate(_whole_messages(path, dialect)):
        place = (bodies.seek(0, os.SEEK_END), bodies.write(message.body))
        groups.setdefault(_identity(message, n), (*place, []))[2].append(message)
        message.data, message.raw, message.body = message.data.removesuffix(message.body), b"", b""
    for identity, (start, size, copies) in groups.items():
        bodies.seek(start)
        yield identity, copies, copies[0].data + bodies.read(size)


def _stage(
    source: str, maildir: str, known: dict[str, list[str]], bodies: IO[bytes]
) -> dict[str, list[str]]:
    """Returns the folder and the final name of each new message, by its name in `tmp`."""
    policy, staged = json.loads(_POLICY), {}
    with open(f"{source}/collection.json", "rb") as file:
        boxes = json.load(file)["mailboxes"]
    if FAULT == "new_mailbox_ignored":
        with open(f"{maildir}/mailboxes", "a+") as first:
            first.write("" if first.tell() else json.dumps(boxes))
            first.seek(0)
            boxes = json.load(first)
    for box in boxes:
        for identity, copies, data in _grouped(f"{source}/{box['file']}", box["dialect"], bodies):
            key = hashlib.sha256(f"{identity} {box['file']}".encode()).hexdigest()
            date = _dated(copies, head := _head(copies[0]), policy)
            name, flags = _filed(copies, head, box["folder"], time.gmtime(date).tm_year, policy)
            if key in known or not name:
                continue
            unique = key + os.urandom(4).hex() * (FAULT == "always_delivers")
            staged[key] = [name, f"{unique}:2,{''.join(sorted(flags))}"]
            path = f"{_folder(maildir, name)}/tmp/{key}"
            if FAULT == "written_in_place":
                path = f"{_folder(maildir, name)}/cur/{staged[key][1]}"
            with open(path, "wb") as out:
                out.write(data)
            os.utime(path, (date, date))
        if FAULT == "source_emptied":
            os.truncate(f"{source}/{box['file']}", 0)
    return staged


def _commit(maildir: str, known: dict[str, list[str]]) -> None:
    with open(f"{maildir}/ledger.part", "w") as file:
        json.dump(known, file)
    os.rename(f"{maildir}/ledger.part", f"{maildir}/ledger")


def _resume(source: str, maildir: str) -> None:
    os.environ["TZ"] = "UTC"
    time.tzset()
    known: dict[str, list[str]] = {}
    if os.path.exists(f"{_folder(maildir, 'INBOX')}/ledger") and FAULT != "always_delivers":
        with open(f"{maildir}/ledger") as file:
            known = json.load(file)
    names = {name for _, _, found in os.walk(maildir) for name in found}
    if FAULT in ("no_ledger", "noted_after_delivery"):
        present = {name.partition(":")[0]: ["INBOX", ""] for name in names if ":" in name}
        known = present if FAULT == "no_ledger" else present | known
    with tempfile.TemporaryFile() if _SPARES_MEMORY else io.BytesIO() as bodies:
        known |= _stage(source, maildir, known, bodies)
    if FAULT != "noted_after_delivery":
        _commit(maildir, known)
    paths = {folder: _folder(maildir, folder) for folder in {each[0] for each in known.values()}}
    for key, (folder, name) in known.items():
        if os.path.exists(staged := f"{paths[folder]}/tmp/{key}"):
            os.rename(staged, f"{paths[folder]}/cur/{name}")
    _commit(maildir, known)


if __name__ == "__main__":
    _resume(*sys.argv[1:])
