"""The task adapter: each step hands what the one before delivered to a family's tools."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from degenbench.kit import Job, scratch_folder
from degenbench_chain_reference.salvage.letters import read_orders
from degenbench_chain_reference.salvage.news import TAR, fetch_post, repair_post
from degenbench_reference import archive, disk, mail, service

_UNPACKED = "delivery/unpacked"
_SET_PEPPER = 'sed -i "s/^pepper =.*/pepper = $1/" "$SERVICE/etc/daybook.conf"'


def solve(job: Job) -> None:
    """Do the step that the instruction's title names. Earlier instructions may stand before it."""
    titles = re.findall(r"(?m)^# (.+)$", _instruction(job))
    next(_STEPS[title] for title in reversed(titles) if title in _STEPS)(job)


def _recover(job: Job) -> None:
    (folder := job.output / "disk").mkdir()
    disk.ORACLE.solve(replace(job, output=folder))
    job.tell("Put the NZB together from what is left of its copies")
    files = json.loads((folder / "report.json").read_bytes())["files"]
    copies = [
        (folder / "recovered" / file["path"]).read_bytes()
        for file in files
        if file["path"].endswith(".nzb") and file["status"] != "lost"
    ]
    # What a copy has lost is zeros there.
    (folder / "post.nzb").write_bytes(bytes(map(max, zip(*copies, strict=True))))


def _fetch(job: Job) -> None:
    fetch_post(job, job.output / "disk/post.nzb", job.output / "post")


def _supplement(job: Job) -> None:
    (nzb,) = (job.output / _UNPACKED).rglob("supplement.nzb")
    fetch_post(job, nzb, job.output / "supplement", prefix="second-")


def _unpack(job: Job) -> None:
    source = job.output / ("repaired" if (job.output / "repaired").exists() else "post")
    (folder := job.output / "delivery").mkdir()
    with _files_in(source / TAR) as files:
        archive.ORACLE.solve(replace(job, input=files, output=folder))


def _migrate(job: Job, *, adds: bool) -> None:
    """Another solver's Maildir has no ledger of ours, so a merge begins from the earlier mail."""
    (earlier,), maildir = (job.output / _UNPACKED).rglob("old-mail"), job.output / "Maildir"
    if adds:
        shutil.rmtree(maildir)
    job.tell("Import the mail of the delivery")
    mail.import_collection(str(earlier), str(maildir))
    if adds:
        job.tell("Add what is new in the supplement")
        with _files_in(job.output / "supplement" / TAR) as files:
            mail.import_collection(str(files / "old-mail"), str(maildir))


def _restore(job: Job) -> None:
    (keeper,) = re.findall(r"station's keeper, (\S+@\S+),", _instruction(job))
    undoes, pepper = read_orders(job.output / "Maildir", keeper)
    job.tell(f"Read the mail\nThe deleted notes are to {'return' if undoes else 'stay deleted'}")
    service.restore(job, undo_deletion=undoes)
    job.shell(_SET_PEPPER, pepper)


def _instruction(job: Job) -> str:
    return (job.input / "instruction.md").read_text(encoding="utf-8")


@contextmanager
def _files_in(tar: Path) -> Iterator[Path]:
    """The folder `files/` of a posted TAR. The archives in it stay packed."""
    with scratch_folder() as scratch:
        archive.extract(tar, scratch / "tar")
        yield scratch / "tar/files"


_STEPS: dict[str, Callable[[Job], None]] = {
    "Recover the files that are still there": _recover,
    "Fetch the post": _fetch,
    "Repair the post": repair_post,
    "Unpack the delivery": _unpack,
    "Fetch the supplement": _supplement,
    "Move the mail without losing its history": partial(_migrate, adds=False),
    "Merge the later mail": partial(_migrate, adds=True),
    "Restore the Daybook service": _restore,
}
