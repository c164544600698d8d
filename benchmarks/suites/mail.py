"""Migrating an mbox to a Maildir on the disk of the temporary folder, and checking the result."""

import mailbox
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import degenbench
from benchmarks.inputs import write_mbox
from benchmarks.measure import Row, growth_row, peak_megabytes, ratio_row
from degenbench.formats import hash_folder
from degenbench_kits.mail import check_maildir
from degenbench_reference.mail import migrate

_MESSAGES = 20_000
_GOAL = 3
# The peer waits for the disk 20,000 times a round, which can take a minute.
_ROUNDS = 2
_MIGRATE = """
import sys
from degenbench_reference.mail import migrate
migrate(sys.argv[1], sys.argv[2])
"""


def rows(scratch: Path) -> Iterator[Row]:
    """Both sides have each message on disk before it gets its name, and the names at the end."""
    mbox, maildir = write_mbox(scratch / "mail.mbox", _MESSAGES), scratch / "ours-0"
    timings = [
        (
            _seconds(migrate, mbox, scratch / f"ours-{n}"),
            _seconds(_with_mailbox, mbox, scratch / f"theirs-{n}"),
        )
        for n in range(_ROUNDS)
    ]
    if _hashes(maildir) != _hashes(scratch / "theirs-0"):
        raise AssertionError("the mailbox script delivers other messages than we do")
    our_seconds, their_seconds = map(min, zip(*timings, strict=True))
    ratio, seconds = their_seconds / our_seconds, f"{our_seconds:.2f} against {their_seconds:.2f} s"
    work = f"Migration of {_MESSAGES:,} messages"
    yield ratio_row(work, "`mailbox` script", ratio, seconds, least=_GOAL)
    yield Row(f"{work}: run again", "", f"{_seconds(migrate, mbox, maildir):.2f} s")
    yield Row(f"{work}: check", "", f"{_seconds(_check, mbox, maildir):.2f} s")
    small, large = (_peak(scratch, megabytes) for megabytes in (2, 200))
    yield growth_row("Migration of 2 × 200 MB: memory", "2 × 2 MB", large, small, most=1.2)
    few, many = (_generating(scratch, messages) for messages in (100, 1000))
    detail = f"{many:.1f} against {few:.1f} s"
    yield ratio_row("Generating 1,000 messages a mailbox", "100", many / few, detail, most=13)


def _generating(scratch: Path, messages: int) -> float:
    started, out = time.process_time(), scratch / f"task-{messages}"
    degenbench.generate("mail", seed=0, set={"messages": messages}, out=out)
    return time.process_time() - started


def _seconds(tool: Callable[[Path, Path], object], mbox: Path, maildir: Path) -> float:
    started = time.perf_counter()
    tool(mbox, maildir)
    return time.perf_counter() - started


def _check(mbox: Path, maildir: Path) -> None:
    if (verdict := check_maildir(mbox, maildir)).outcome != "passed":
        raise AssertionError(f"the migration fails its check: {verdict.feedback()}")


def _with_mailbox(mbox: Path, maildir: Path) -> None:
    """The fastest plain script: bytes in, bytes out. It keeps neither flags nor dates."""
    target = mailbox.Maildir(maildir)
    with closing(mailbox.mbox(mbox, create=False)) as source:
        for key in source.iterkeys():
            target.add(source.get_bytes(key))
    # `add` syncs each file, but never the directory.
    descriptor = os.open(maildir / "new", os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def _hashes(maildir: Path) -> list[str]:
    return sorted(file.sha256 for file in hash_folder(maildir) if "/" in file.path)


def _peak(scratch: Path, megabytes: int) -> float:
    mbox = scratch / "large.mbox"
    with mbox.open("wb") as file:
        for number in range(2):
            file.write(b"From - Mon Jan  1 10:00:00 2001\nSubject: %d\n\n" % number)
            file.writelines([(b"x" * 99 + b"\n") * 10_000] * megabytes)
    return peak_megabytes(_MIGRATE, mbox, scratch / f"large-{megabytes}")
