"""Checking anyone's migration against its source, with no task folder."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from degenbench import UsageError, Verdict
from degenbench.formats import (
    Mail,
    MaildirFile,
    MaildirFolder,
    MboxCollection,
    hash_folder,
    mail_headers,
    maildir_folders,
    merge_flags,
)
from degenbench.kit import Findings, Mismatch, StrPath, reading_answer, unreadable_answer
from degenbench_kits.mail.check.compare import CHECKS, Comparison, Delivered, Wanted
from degenbench_kits.mail.shared.contents import describe
from degenbench_kits.mail.shared.files import Contents

Progress = Callable[[int, int], None]

# FAT and some network file systems round times to two seconds.
_SLACK_SECONDS = 2


def check_maildir(
    mbox: StrPath,
    maildir: StrPath,
    *,
    dialect: str | None = None,
    ignore: Collection[str] = (),
    progress: Progress | None = None,
) -> Verdict:
    """Hold a Maildir against the mbox, or folder of them, that it was made from.

    `ignore` names checks to leave out. The verdict's `reason` says how the source was read. A
    Maildir that is missing or cannot be read has failed.
    """
    names, source = _chosen(ignore), MboxCollection(mbox, dialect=dialect)
    advance = _counter(progress, source.total)

    def parse(message: bytes) -> Contents:
        advance()
        return describe(message)

    delivered = _in_maildir(Path(maildir), source.folders, parse)
    return _verdict(source, delivered, names, advance, lambda copies: _wanted(copies, parse))


def check_imap(
    mbox: StrPath,
    url: str,
    *,
    password: str,
    ca_file: StrPath | None = None,
    dialect: str | None = None,
    ignore: Collection[str] = (),
    progress: Progress | None = None,
) -> Verdict:
    """As `check_maildir`, for `imaps://USER@HOST[:PORT][/FOLDER]`, or `imap://` with STARTTLS.

    The server's certificate is always verified, and nothing on the server is changed.
    """
    from degenbench_kits.mail.tools import imap

    names, account = _chosen(ignore), imap.Account.at(url)
    source = MboxCollection(mbox, dialect=dialect)
    delivered = imap.fetch(account, password, ca_file, source.folders)

    def as_served(copies: Sequence[Mail]) -> Wanted:
        wanted = _wanted(copies, imap.describe_as_served)
        wanted.flags, wanted.sha256 = wanted.flags.replace("P", ""), None
        return wanted

    return _verdict(source, delivered, names, _counter(progress, source.total), as_served)


def _chosen(ignore: Collection[str]) -> list[str]:
    optional = list(CHECKS)[1:]
    if isinstance(ignore, str) or not set(ignore) <= set(optional):
        raise UsageError(f"the checks to ignore are a list out of: {', '.join(optional)}")
    return [name for name in CHECKS if name not in ignore]


def _counter(progress: Progress | None, total: int) -> Callable[[], object]:
    """Each message is met on either side, and twice more if its bytes differ and it is parsed."""
    steps = count(1)

    def advance() -> None:
        if progress:
            done = next(steps) // 2
            progress(min(done, 2 * total), total if done <= total else 2 * total)

    return advance


def _verdict(
    source: MboxCollection,
    delivered: Iterable[Delivered],
    names: Sequence[str],
    advance: Callable[[], object],
    want: Callable[[Sequence[Mail]], Wanted],
) -> Verdict:
    findings = Findings()
    wanted = [want(copies) for folder in source.folders for copies in source.read(folder, advance)]
    found = []
    try:
        for message in delivered:
            found.append(message)
            advance()
        findings.progress = Comparison(wanted, found, set(source.folders)).report(findings, names)
    except Mismatch as mismatch:
        return unreadable_answer(mismatch).model_copy(update={"family": "mail"})
    waived = tuple(name for name in CHECKS if name not in names)
    notes = {"family": "mail", "reason": "\n".join(source.assumptions()), "waived": waived}
    return findings.verdict().model_copy(update=notes)


def _wanted(copies: Sequence[Mail], read: Callable[[bytes], Contents]) -> Wanted:
    first = copies[0]
    return Wanted(
        first.file.folder,
        merge_flags(copy.flags for copy in copies),
        lambda: read(b"".join(first.blocks())),
        first.stored.sha256,
        is_dated=partial(_is_dated, copies),
        copies=len(copies),
    )


def _is_dated(copies: Sequence[Mail], date: float) -> bool:
    fair = (abs(date - each) <= _SLACK_SECONDS for copy in copies for each in _fair_dates(copy))
    return copies[0].date is None or any(fair)


def _fair_dates(mail: Mail) -> Iterator[float]:
    """Tools differ: the separator's time as UTC or as local time, or the Date header."""
    from email.utils import mktime_tz, parsedate_tz

    with suppress(ValueError, OverflowError):
        if mail.date is not None:
            yield mail.date
            yield time.mktime((*time.gmtime(mail.date)[:8], -1))
        if sent := parsedate_tz(mail_headers(next(mail.blocks(), b"")).get("date", "")):
            yield mktime_tz(sent)


def _in_maildir(
    maildir: Path, wanted: Collection[str], parse: Callable[[bytes], Contents]
) -> Iterator[Delivered]:
    with reading_answer():
        folders = maildir_folders(maildir)
        # A folder of the source may be a link to another disk, which the listing does not follow.
        unlisted = set(wanted) - {folder.name for folder in folders}
        for folder in folders + [MaildirFolder.named(maildir, name) for name in sorted(unlisted)]:
            places = filter(Path.is_dir, (folder.path / "new", folder.path / "cur"))
            # Other folders only matter if a message has strayed, and are not read before that.
            hashed = places if folder.name in wanted else ()
            hashes = {f"{place}/{f.path}": f.sha256 for place in hashed for f in hash_folder(place)}
            for file in folder.files():
                flags, date = "".join(filter(str.isupper, file.flags)), os.stat(file.path).st_mtime
                read = partial(_read_file, file, parse)
                place = file.path.removeprefix(f"{maildir}/")
                yield Delivered(folder.name, flags, read, hashes.get(file.path), date, place)


def _read_file(file: MaildirFile, parse: Callable[[bytes], Contents]) -> Contents:
    with reading_answer():
        data = file.read()
    return parse(data)
