"""Wrong answers, each with the case that must catch it, and right ones spelt another way."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from degenbench import Task
from degenbench.kit import Step, Stream, Trial, edit_json
from degenbench_chains.salvage.shared import (
    DELIVERIES,
    FOLDERS,
    MAILDIR,
    NZB,
    POSTING,
    SOURCES,
    STATE,
    TRUTH,
    Part,
    Posting,
    Truth,
    due_messages,
    nested_task,
    step_named,
)
from degenbench_kits import service

Change = Callable[[Path], None]


def trials(task: Task) -> Iterator[Trial]:
    """One check runs every earlier step's cases too, so a step's own trials take turns."""
    step = Step.of(task)
    turns = Stream(step.instance.encode()).fork(step.name)
    own = list(own_trials(step))
    yield from turns.sample(own, 1 if step.name == "restore" else 2)
    if not step.earlier:
        yield Trial("image_only_listed", caught_by="recover/contents", change=_only_list)
        return
    victim = turns.choice(step.earlier)
    spoilt = next(own_trials(victim))
    yield Trial(
        f"{victim.name}_spoilt",
        caught_by=spoilt.caught_by,
        breaks_earlier=True,
        change=spoilt.change,
    )


def own_trials(step: Step) -> Iterator[Trial]:
    """All that concern this step alone. The first harms only what this step has delivered."""
    for name, case, change in _CHANGES[step.name](step):
        yield Trial(name, caught_by=case and f"{step.name}/{case}", change=change)
    if step.name == "restore":
        misled = service.misjudge_deletion(nested_task(step))
        yield Trial("earlier_ruling_followed", caught_by="restore/records", solve=misled)


_Changes = Iterator[tuple[str, str | None, Change]]
"""A name, the case that must fail if any, and the change."""


def _recover(step: Step) -> _Changes:
    def call_intact(report: Any) -> None:
        for file in report["files"]:
            file.update(status="intact", lost=[])

    def drop_a_file(output: Path) -> None:
        files = json.loads((output / "disk/report.json").read_bytes())["files"]
        whole = next(file["path"] for file in files if file["status"] == "intact")
        (output / "disk/recovered" / whole).unlink()

    yield "nzb_with_a_hole", "nzb", partial(_blank, NZB, 1024, 1536)
    yield "holes_called_intact", "losses", edit_json("disk/report.json", call_intact)
    yield "file_left_out", "contents", drop_a_file
    yield "entry_left_out", "report", edit_json("disk/report.json", lambda it: it["files"].pop())


def _fetch(step: Step) -> _Changes:
    posting, tar = step.read_model(POSTING, Posting), DELIVERIES[step.name]
    sources = f"{FOLDERS[step.name]}/{SOURCES}"

    def without(test: Callable[[Part], bool]) -> Change:
        part = next(filter(test, posting.parts))
        return partial(_blank, tar, part.start, part.end)

    def all_from_the_last(told: Any) -> None:
        told.update((name, spool and posting.spools[-1]) for name, spool in told.items())

    def as_in_the_nzb(told: Any) -> None:
        for name in list(told):
            told[name.strip("<>")] = told.pop(name)

    def pad(output: Path) -> None:
        os.truncate(output / tar, posting.parts[-1].end + 512)

    yield "part_left_out", "parts", without(lambda part: part.intact_on == posting.spools)
    yield "not_asked_again", "scattered", without(lambda it: it.intact_on == posting.spools[:1])
    yield "padded", "whole", pad
    yield "sources_guessed", "sources", edit_json(sources, all_from_the_last)
    yield "without_brackets", None, edit_json(sources, as_in_the_nzb)


def _repair(step: Step) -> _Changes:
    posting = step_named("fetch", step).read_model(POSTING, Posting)
    hole, index = posting.lost[-1], min(posting.recovery_files)

    def repair_in_place(output: Path) -> None:
        shutil.copyfile(output / DELIVERIES["repair"], output / DELIVERIES["fetch"])

    yield "hole_left", "rebuilt", partial(_blank, DELIVERIES["repair"], hole.start, hole.end)
    yield "index_spoilt", "recovery_files", partial(_blank, f"repaired/{index}", 0, 8)
    yield "post_repaired_too", None, repair_in_place


def _unpack(step: Step) -> _Changes:
    def at(pattern: str, act: Callable[[Path], object]) -> Change:
        def change(output: Path) -> None:
            act(min((output / DELIVERIES["unpack"]).rglob(pattern)))

        return change

    def misdirect_links(output: Path) -> None:
        for link in filter(Path.is_symlink, list((output / DELIVERIES["unpack"]).rglob("*"))):
            link.unlink()
            link.symlink_to("elsewhere")

    def escape(output: Path) -> None:
        (output / FOLDERS["unpack"] / "stray").touch()

    yield "time_renewed", "metadata", at("collection.json", os.utime)
    yield "mail_left_packed", "paths", at("old-mail", shutil.rmtree)
    yield "member_escaped", "paths", escape
    yield "links_misdirected", "links", misdirect_links


def _migrate(step: Step) -> _Changes:
    due = due_messages(step)
    dates = [message.date for messages in due.values() for message in messages]
    date = next(message.date for message in due[step.name] if dates.count(message.date) == 1)

    def at_one(act: Callable[[Path], object]) -> Change:
        def change(output: Path) -> None:
            files = filter(Path.is_file, (output / MAILDIR).rglob("*"))
            act(next(path for path in files if path.stat().st_mtime == date))

        return change

    def flip_flagged(path: Path) -> None:
        unique, _, flags = path.name.partition(":2,")
        path.rename(path.parents[1] / f"cur/{unique}:2,{''.join(sorted({*flags} ^ {'F'}))}")

    def add_a_line(path: Path) -> None:
        path.write_bytes(path.read_bytes() + b"Sent from my importer\n")
        os.utime(path, (date, date))

    def deliver_again(path: Path) -> None:
        shutil.copy2(path, path.with_name(f"again.{path.name}"))

    yield "flag_wrong", "flags", at_one(flip_flagged)
    yield "dated_now", "dates", at_one(os.utime)
    yield "line_added", "contents", at_one(add_a_line)
    yield "delivered_twice", "messages", at_one(deliver_again)


def _restore(step: Step) -> _Changes:
    truth = step.chain.read_model(TRUTH, Truth)

    def use_false_pepper(output: Path) -> None:
        # Both have one length, so the TAR stays sound.
        state = (output / STATE).read_bytes()
        (output / STATE).write_bytes(
            state.replace(truth.pepper.encode(), truth.false_pepper.encode())
        )

    yield "first_pepper_used", "flow", use_false_pepper


_CHANGES: dict[str, Callable[[Step], _Changes]] = {
    "recover": _recover,
    "fetch": _fetch,
    "repair": _repair,
    "unpack": _unpack,
    "supplement": _fetch,
    "migrate": _migrate,
    "merge": _migrate,
    "restore": _restore,
}


def _blank(name: str, start: int, end: int, output: Path) -> None:
    with (output / name).open("r+b") as file:
        file.seek(start)
        file.write(bytes(end - start))


def _only_list(output: Path) -> None:
    shutil.rmtree(output / FOLDERS["recover"])
    (output / "files.txt").write_text("documents/offsite-backup-1.nzb\n")
