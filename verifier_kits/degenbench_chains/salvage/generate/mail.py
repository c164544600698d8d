"""The steps `migrate` and `merge`: the keeper's mailboxes, and a later copy of them."""

import json
import shutil
from functools import partial
from pathlib import Path

from degenbench.kit import StepDraft, Stream, scratch_folder
from degenbench_chains.salvage.generate.stage import (
    Files,
    Stage,
    nest,
    passage,
    read_files,
    write_files,
)
from degenbench_chains.salvage.shared import MAILDIR, RECENT
from degenbench_kits import mail

_LISTING = "collection.json"


def keep_mail(
    step: StepDraft, preset: str, letters: Files, stream: Stream, *, has_supplement: bool
) -> tuple[dict[str, Stage], list[Files]]:
    """The stages by name, and the collections in the order in which they are imported."""
    task = nest("mail", preset, step, stream, material=letters)
    given = read_files(task.public / "mail")
    collections = [given]
    if has_supplement:
        listing = json.loads(given[_LISTING])
        (recent,) = (box for box in listing["mailboxes"] if box["folder"] == RECENT)
        listing["mailboxes"].remove(recent)
        collections.append(read_files(task.private / "grown"))
        # The family knows this mailbox's flags only as they were before the collection grew.
        collections[1][recent["file"]] = given.pop(recent["file"])
        given[_LISTING] = f"{json.dumps(listing, indent=2)}\n".encode()
    rules = passage(task.instruction, "- `mailboxes`", "## What to deliver")
    stages = {
        name: Stage(
            partial(_write_maildir, collections[:count]), {"rules": rules, "adds": count > 1}
        )
        for count, name in enumerate(("migrate", "merge")[: len(collections)], start=1)
    }
    return stages, collections


def _write_maildir(collections: list[Files], output: Path) -> None:
    if (output / MAILDIR).exists():
        shutil.rmtree(output / MAILDIR)
    with scratch_folder() as scratch:
        sources = {scratch / str(number): files for number, files in enumerate(collections)}
        for folder, files in sources.items():
            write_files(files, folder)
        mail.write_maildir(sources, output / MAILDIR)
