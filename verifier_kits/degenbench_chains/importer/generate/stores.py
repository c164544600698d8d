"""Writing mailboxes in each format, and telling what a right reader finds in them."""

import json
import plistlib
import re
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from degenbench_chains.importer.generate.mail import Copy, Mail, Mailbox
from degenbench_chains.importer.generate.rules import FLAGS, Rules

_EMLX_BITS = {"S": 0, "T": 1, "R": 2, "F": 4, "D": 6}
# Apple Mail keeps other things there, such as the count of attachments.
_OTHER_BITS = 1 << 3 | 1 << 10 | 1 << 33

Files = dict[str, bytes]


class Found(NamedTuple):
    """A message as the format gives it."""

    mail: Mail
    data: bytes
    date: int
    flags: str


def found_in(box: Mailbox, rules: Rules) -> Iterator[Found]:
    """In the mailbox's order."""
    for copy in box.copies:
        data = _bytes_of(copy, box, rules)
        if box.kind == "mh":
            flags = "".join(flag for flag in copy.flags if flag in "FRS") if box.is_untidy else "S"
            yield Found(copy.mail, data, copy.mail.delivered, flags)
        else:
            yield Found(copy.mail, data, copy.date, copy.flags)


def write_collection(boxes: Sequence[Mailbox], rules: Rules, names: Sequence[str]) -> Files:
    """Each mailbox takes one of `names`."""
    files, entries = Files(), []
    for box, name in zip(boxes, names, strict=False):
        found, entry = list(found_in(box, rules)), {"folder": box.folder}
        if box.kind in ("mh", "emlx"):
            inner = _mh(found, box) if box.kind == "mh" else _emlx(found, box)
            files |= {f"{name}/{file}": data for file, data in inner.items()}
            entry |= {"path": name, "format": box.kind}
        else:
            files[f"{name}.mbox"] = b"".join(_in_mbox(each, box.kind) for each in found)
            entry |= {"path": f"{name}.mbox"} | (
                {} if box.kind == "plain" else {"dialect": box.kind}
            )
        entries.append(entry)
    listing = json.dumps({"mailboxes": entries}, indent=2, ensure_ascii=False)
    return files | {"collection.json": f"{listing}\n".encode()}


def _bytes_of(copy: Copy, box: Mailbox, rules: Rules) -> bytes:
    mail = copy.mail
    # Where flags are kept elsewhere, the headers are stale.
    is_stale = box.kind in ("mh", "emlx")
    flags = [flag for flag in FLAGS if (flag in copy.flags) != is_stale]
    kept = list(_status_headers(flags, copy.style, rules))
    if box.kind == "mboxcl2":
        kept.append(f"{'content-length' if box.is_untidy else 'Content-Length'}: {len(mail.body)}")
    elif box.is_untidy:
        kept.append(f"Content-Length: {len(mail.body) // 2}")
    headers = (*mail.headers[:-1], *kept, mail.headers[-1])
    return "".join(f"{header}\n" for header in headers).encode() + b"\n" + mail.body


def _status_headers(flags: Sequence[str], style: str, rules: Rules) -> Iterator[str]:
    for header in ("Status", "X-Status"):
        letters = [rules.marks[flag][1] for flag in flags if rules.marks[flag][0] == header]
        letters += "O" * (header == "Status")
        if style == "repeated":
            yield from (f"{header}: {letter}" for letter in letters)
        elif letters and style == "folded":
            yield "\n ".join([f"{header}:", *letters])
        elif letters:
            yield f"{header.upper() if style == 'upper' else header}: {''.join(letters)}"


def _in_mbox(found: Found, kind: str) -> bytes:
    quoted = {"mboxo": rb"(?m)^(?=From )", "mboxrd": rb"(?m)^(?=>*From )"}.get(kind)
    data = re.sub(quoted, b">", found.data) if quoted else found.data
    return b"From MAILER-DAEMON %s\n%s\n" % (time.asctime(time.gmtime(found.date)).encode(), data)


def _numbers(count: int) -> list[int]:
    """With gaps, and so that the order of the names is not that of the numbers."""
    return [9 + place + place // 3 for place in range(count)]


def _mh(found: Sequence[Found], box: Mailbox) -> Files:
    numbered = dict(zip(_numbers(len(found)), found, strict=True))
    files = {str(number): each.data for number, each in numbered.items()}
    if not box.is_untidy:
        return files
    sequences = {
        "cur": [9],
        "unseen": [n for n, each in numbered.items() if "S" not in each.flags] + [700],
        "replied": [n for n, each in numbered.items() if "R" in each.flags],
        "flagged": [n for n, each in numbered.items() if "F" in each.flags],
        "unseen-before": [*numbered],
    }
    lines = (f"{name}: {_ranges(numbers)}\n" for name, numbers in sequences.items() if numbers)
    stray = found[0].data + b"An earlier draft.\n"
    return files | {".mh_sequences": "".join(lines).encode(), ",3": stray, "9.orig": stray}


def _ranges(numbers: Sequence[int]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda it: it[1] - it[0]))
    first, *others = (f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return "\n ".join(filter(None, [first, " ".join(others)]))


def _emlx(found: Sequence[Found], box: Mailbox) -> Files:
    files = {"Info.plist": plistlib.dumps({"SortOrder": "received-date"})} if box.is_untidy else {}
    for number, each in zip(_numbers(len(found)), found, strict=True):
        bits = sum(1 << _EMLX_BITS[flag] for flag in each.flags) | _OTHER_BITS * box.is_untidy
        facts = {"date-last-viewed": each.date + 4000, "date-received": each.date}
        plist = plistlib.dumps(facts | ({"flags": bits} if bits else {}))
        files[f"{number}.emlx"] = b"%-10d\n%s%s" % (len(each.data), each.data, plist)
    return files
