"""Holding what a run has made of a Maildir against what it should have added."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from degenbench.kit import Mismatch, Value, some
from degenbench_chains.importer.check.driver import MESSAGE
from degenbench_chains.importer.shared import Delivered

Listing = dict[str, tuple[str, int] | None]
"""The SHA-256 and the time of each file by its path, and None for each directory."""

_NAME = re.compile(r"([^./:][^/:]*)(?::2,([A-Z]*))?", re.DOTALL)


class Way(Value):
    """One way in which a run went. After a kill, it is the second start that is told of."""

    killed: Listing | None = None
    before: Listing
    after: Listing


def compare(ways: Sequence[Way], folders: Iterable[str], due: Sequence[Delivered]) -> None:
    """Raise `Mismatch` at the first way that is wrong."""
    wanted = Counter(it.model_copy(update={"folder": _directory(it.folder)}) for it in due)
    start = _messages(ways[0].before)
    for way in ways:
        try:
            _require_folders(
                way.after, {"", *map(_directory, folders), *(it.folder for it in wanted)}
            )
            early = Counter() if way.killed is None else _messages(way.killed) - start
            if way.killed is not None and start - _messages(way.killed):
                raise Mismatch("a message that was there before is gone or changed")
            _require_same(_messages(way.before) + _without(wanted, early), _messages(way.after))
        except Mismatch as mismatch:
            if way.killed is None:
                raise
            state = some(sorted(name for name, file in way.killed.items() if file))
            observed = f"{mismatch.observed or mismatch.hint}; the kill left: {state or 'no file'}"
            hint = f"after a kill, {mismatch.hint}"
            raise Mismatch(hint, expected=mismatch.expected, observed=observed) from None


def _directory(folder: str) -> str:
    return "" if folder == "INBOX" else f".{folder.replace('/', '.')}"


def _require_folders(listing: Listing, directories: Iterable[str]) -> None:
    for directory in sorted(directories):
        for part in ("cur", "new", "tmp"):
            if listing.get(path := f"{directory}/{part}".lstrip("/"), "missing") is not None:
                raise Mismatch("a folder lacks one of its directories", observed=f"no {path}/")
    if left := [path for path in listing if (at := MESSAGE.fullmatch(path)) and at[2] == "tmp"]:
        raise Mismatch("a tmp/ is not empty", observed=some(left))


def _messages(listing: Listing) -> Counter[Delivered]:
    found, names = Counter[Delivered](), set()
    for path, file in listing.items():
        if not (at := MESSAGE.fullmatch(path)) or at[2] == "tmp":
            continue
        if not (file and (name := _NAME.fullmatch(at[3]))) or (at[1], name[1]) in names:
            raise Mismatch("a message is no file with a fit name of its own", observed=path)
        if name[2] and at[2] != "cur":
            raise Mismatch("a message with flags is not in cur/", observed=path)
        names.add((at[1], name[1]))
        found[Delivered(folder=at[1] or "", sha256=file[0], flags=name[2] or "", date=file[1])] += 1
    return found


def _without(wanted: Counter[Delivered], early: Counter[Delivered]) -> Counter[Delivered]:
    """What is still due once a client has seen `early`."""
    if strays := early - wanted:
        hint = "a client could find a message that is not whole, dated and due"
        raise Mismatch(hint, observed=some(map(_spelt, strays)))
    return wanted - early


def _require_same(wanted: Counter[Delivered], found: Counter[Delivered]) -> None:
    missing, strays = wanted - found, found - wanted
    if missing or strays:
        counts = f"{missing.total()} missing, {strays.total()} not due"
        raise Mismatch(
            f"the messages, their flags or their dates are wrong: {counts}",
            expected=some(map(_spelt, missing), 3) or "no more",
            observed=some(map(_spelt, strays), 3) or "none in their place",
        )


def _spelt(it: Delivered) -> str:
    return f"{it.folder or 'INBOX'} {it.sha256[:8]} :2,{it.flags} at {it.date}"
