"""A second solver, with a switch for each common fault. Trials deliver this file as their program.

It goes another way than the oracle: line by line, with a ledger in place of reading the Maildir,
and it drops the bookkeeping headers.
"""

import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator

FAULT = ""

_SEPARATOR = re.compile(rb"From \S+ (\w{3} \w{3} +\d+ \d\d:\d\d:\d\d)(?: ([+-]\d{4}))? (\d{4})\s*")
_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_BOOKKEEPING = rb"status|x-status|x-mozilla-status2?|x-gmail-labels|content-length"
_UNUSUAL = {("Status", "O"), ("X-Gmail-Labels", "Important")}


class _Message:
    def __init__(self, separator: bytes, lines: list[bytes]) -> None:
        self.date = _date(separator)
        self.raw = b"".join(lines)
        blank = next((n for n, line in enumerate(lines) if not line.strip()), len(lines))
        field_start = rb"(?<=\n)" if FAULT == "folds_ignored" else rb"(?<=\n)(?=\S)"
        fields = re.split(field_start, b"".join(lines[:blank]))
        read = [*fields, *lines[blank:]] if FAULT == "flags_read_from_bodies" else fields
        pairs = (field.decode("latin-1").partition(":") for field in read)
        self.headers = {name: value.strip() for name, _, value in pairs}
        dropped = {
            "bookkeeping_by_prefix": rb"(?i)%s" % _BOOKKEEPING,
            "status_alone_ignored": rb"(?i)(x-)?status:",
        }.get(FAULT, rb"(?i)(%s):" % _BOOKKEEPING)
        self.body = b"".join(lines[blank:])
        self.data = b"".join(field for field in fields if not re.match(dropped, field)) + self.body

    def flags(self, rules: list[dict[str, str]]) -> set[str]:
        if FAULT == "absent_header_lacks_all":
            self.headers.setdefault("X-Gmail-Labels", "")
        return {
            rule["flag"]
            for rule in rules
            if rule["header"] in self.headers and self._has(rule) == (rule["when"] == "has")
        }

    def _has(self, rule: dict[str, str]) -> bool:
        value = self.headers[rule["header"]]
        if rule["header"] == "X-Mozilla-Status":
            base = 10 if FAULT == "bits_read_as_decimal" else 16
            return bool(int(value, 16) & int(rule["mark"], base))
        if rule["header"] == "X-Gmail-Labels" and FAULT != "labels_by_substring":
            return rule["mark"] in map(str.strip, value.split(","))
        return rule["mark"] in value

    def likeness(self) -> bytes:
        """Less than all of it."""
        return f"{self.headers.get('Message-ID')} {self.headers.get('Date')}".encode() + self.body


def _date(separator: bytes) -> int:
    found = _SEPARATOR.fullmatch(separator)
    if not found or FAULT == "dated_now":
        return int(time.time())
    _, month, *numbers = re.split(r"[ :]+", found[1].decode())
    day, hour, minute, second = map(int, numbers)
    fields = (int(found[3]), _MONTHS.index(month) // 3 + 1, day, hour, minute, second, 0, 0, 0)
    zone = int(found[2] or 0) if FAULT != "zone_ignored" else 0
    minutes = abs(zone) % 100 if FAULT != "zone_minutes_ignored" else 0
    east = (abs(zone) // 100 * 3600 + minutes * 60) * (-1 if zone < 0 else 1)
    return int(time.mktime(fields)) - east


def _read(path: str, dialect: str) -> Iterator[_Message]:
    with open(path, "rb") as file:
        yield from _messages(file, dialect)


def _messages(file: Iterable[bytes], dialect: str) -> Iterator[_Message]:
    quotes = {"mboxo": rb"^>(From )", "mboxrd": rb"^>(>*From )"}
    if FAULT == "mboxrd_read_as_mboxo":
        quotes["mboxrd"] = quotes["mboxo"]
    quote = quotes.get("mboxrd" if FAULT == "one_dialect_assumed" else dialect)
    counts = dialect == "mboxcl2" and FAULT not in ("length_ignored", "split_at_every_from")
    entry: list[bytes] = []
    length = to_skip = 0
    for line in file:
        if FAULT == "crlf_not_expected" and not entry and line.endswith(b"\r\n"):
            return
        looks_like_one = FAULT == "split_at_every_from" and line.startswith(b"From ")
        if to_skip <= 0 and (looks_like_one or _SEPARATOR.fullmatch(line)):
            yield from _message_in(entry)
            entry = [line]
            continue
        is_quoted = line.startswith(b">") and FAULT != "quotes_kept"
        entry.append(re.sub(quote, rb"\1", line) if quote and is_quoted else line)
        to_skip -= len(line)
        if counts and to_skip < 0 and line.startswith(b"Content-Length:"):
            length = int(line.split()[1])
        elif length and not line.strip():
            to_skip, length = length, 0
    yield from _message_in(entry)


def _message_in(entry: list[bytes]) -> Iterator[_Message]:
    if entry:
        separator, *lines = entry
        yield _Message(separator, lines[:-1] if lines and not lines[-1].strip() else lines)


def _rules(rules: list[dict[str, str]]) -> list[dict[str, str]]:
    if FAULT == "status_only":
        return [rule for rule in rules if rule["header"] in ("Status", "X-Status")]
    if FAULT == "usual_mapping":
        kept = [
            r for r in rules if (r["header"], r["mark"]) not in _UNUSUAL and r["mark"] != "1000"
        ]
        usual = (("X-Status", "D", "T"), ("X-Mozilla-Status", "1000", "P"))
        return kept + [{"header": h, "when": "has", "mark": m, "flag": f} for h, m, f in usual]
    return rules


def _identity(message: _Message, number: int) -> str:
    by_fault: dict[str, Callable[[], bytes]] = {
        "same_id_dropped": lambda: message.headers.get("Message-ID", "").encode(),
        "same_body_dropped": lambda: message.body,
        "id_date_and_body_compared": message.likeness,
        "case_ignored": message.data.lower,
        "spaces_ignored": lambda: b" ".join(message.data.split()),
        "bookkeeping_ignored_in_bodies": lambda: re.sub(
            rb"(?im)^(%s):.*\n" % _BOOKKEEPING, b"", message.data
        ),
        "duplicates_kept": lambda: b"%d" % number,
    }
    return hashlib.sha256(by_fault[FAULT]() if FAULT in by_fault else message.data).hexdigest()


def _flags(copies: list[_Message], rules: list[dict[str, str]]) -> str:
    each = [copy.flags(rules) for copy in copies[: 1 if FAULT == "first_copy_flags" else None]]
    keeps_trash = {"trash_never_kept": len(each) == 1, "trash_of_any_copy": True}.get(
        FAULT, all("T" in flags for flags in each)
    )
    return "".join(sorted(set().union(*each) - (set() if keeps_trash else {"T"})))


def _arrival(copies: list[_Message]) -> int:
    dates = [copy.date for copy in copies]
    return {"last_copy_date": dates[-1], "oldest_copy_date": min(dates)}.get(FAULT, dates[0])


def _deliver(folder: str, name: str, copies: list[_Message], flags: str) -> None:
    data, date = copies[0].data, _arrival(copies)
    if FAULT == "decoded_as_utf8":
        data = data.decode(errors="replace").encode()
    # Where no part is binary, line ends are free, and so is an empty line at the end.
    if FAULT == "line_ends_converted" or b"Encoding: binary" not in data:
        data = data.replace(b"\r\n", b"\n")
    path = f"{folder}/cur/{name}:2,{flags}" if flags else f"{folder}/new/{name}"
    for target in [path, *([f"{folder}/tmp/{name}"] if FAULT == "left_in_tmp" else [])]:
        with open(target, "wb") as file:
            file.write(data + b"\n")
        os.utime(target, (date, date))


def _forget(folder: str, prefix: str) -> None:
    for place in ("cur", "new"):
        for name in os.listdir(f"{folder}/{place}"):
            if name.startswith(prefix):
                os.remove(f"{folder}/{place}/{name}")


def _import(
    path: str, box: dict[str, str], folder: str, rules: list[dict[str, str]], known: set[str]
) -> None:
    groups: dict[str, list[_Message]] = {}
    for number, message in enumerate(_read(path, box["dialect"])):
        groups.setdefault(_identity(message, number), []).append(message)
    before = {line for line in known if line.endswith(f" in {box['folder']}")}
    for number, (key, copies) in enumerate(groups.items()):
        noted = {
            "marks_in_key": hashlib.sha256(copies[0].raw).hexdigest(),
            "old_mail_told_loosely": hashlib.sha256(copies[0].likeness()).hexdigest(),
            "filed_once": hashlib.sha256(copies[0].data.replace(b"\r", b"")).hexdigest(),
        }.get(FAULT, key)
        line = noted if FAULT == "filed_once" else f"{noted} in {box['folder']}"
        is_old = {
            "old_mail_told_loosely": line in before,
            "only_appended_mail": number < len(before),
        }.get(FAULT, line in known)
        flags = _flags(copies, rules)
        if not is_old:
            _deliver(folder, f"import.{key[:16]}.{os.urandom(4).hex()}", copies, flags)
        elif FAULT == "dates_renewed":
            os.utime(_delivered(folder, key), (copies[0].date, copies[0].date))
        elif FAULT == "flags_renewed" and f"{line}: {flags}" not in known:
            os.rename(_delivered(folder, key), f"{folder}/cur/import.{key[:16]}:2,{flags}")
        known.update([line, f"{line}: {flags}"])


def _delivered(folder: str, key: str) -> str:
    paths = (entry for place in ("cur", "new") for entry in os.scandir(f"{folder}/{place}"))
    return next(entry.path for entry in paths if key[:16] in entry.name)


def _main(source: str, maildir: str) -> None:
    if FAULT != "local_time":
        os.environ["TZ"] = "UTC"
        time.tzset()
    with open(f"{source}/collection.json", "rb") as described:
        collection = json.load(described)
    if FAULT == "imports_once" and os.path.exists(maildir):
        return
    os.makedirs(maildir, exist_ok=True)
    with open(f"{maildir}/ledger", "a+") as ledger:
        ledger.seek(0)
        forgets = FAULT in ("always_delivers", "wipes_first", "replaces_its_own")
        known = set() if forgets else set(ledger.read().splitlines())
        for box in collection["mailboxes"]:
            name = "" if box["folder"] == "INBOX" or FAULT == "one_folder" else box["folder"]
            name = name.rpartition("/")[2] if FAULT == "subfolders_flattened" else name
            folder = f"{maildir}/.{name.replace('/', '.')}"
            for place in ("cur", "new", "tmp"):
                os.makedirs(f"{folder}/{place}", exist_ok=True)
            if FAULT in ("wipes_first", "replaces_its_own"):
                _forget(folder, "" if FAULT == "wipes_first" else "import.")
            _import(f"{source}/{box['file']}", box, folder, _rules(collection["flags"]), known)
            if FAULT == "source_emptied":
                os.truncate(f"{source}/{box['file']}", 0)
        ledger.truncate(0)
        ledger.writelines(f"{line}\n" for line in known)


if __name__ == "__main__":
    _main(*sys.argv[1:])
