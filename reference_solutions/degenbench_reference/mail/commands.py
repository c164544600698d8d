"""`degenbench mail migrate` and `degenbench mail dedup`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench.kit import Output, progress_bar, tidy
from degenbench_reference import mail

_MOST_GROUPS_SHOWN = 50


def migrate(
    mbox: Annotated[Path, Argument(metavar="MBOX", help="An mbox file, or a folder of them.")],
    maildir: Annotated[Path, Argument(metavar="MAILDIR", help="Made if it does not exist.")],
    dialect: Annotated[
        str | None,
        Option(metavar="D", help="mboxo, mboxrd, mboxcl, mboxcl2 or unescaped; else detected."),
    ] = None,
    restore: Annotated[
        bool, Option("--restore", help="Also deliver what was deleted or moved since.")
    ] = False,
) -> Output:
    """Deliver the messages that were not migrated yet. Safe to stop and to run again."""
    with progress_bar("Migrating") as advance:
        done = mail.migrate(mbox, maildir, dialect=dialect, restore=restore, progress=advance)
    summary = (
        f"{done.messages:,} messages: {done.delivered:,} delivered, "
        f"{done.already_there:,} already there, {done.duplicates:,} duplicates merged"
    )
    if done.removed:
        summary += f", {done.removed:,} deleted or moved since (--restore delivers them again)"
    return Output(done, "\n".join([*map(tidy, done.assumptions), summary]))


def dedup(
    maildir: Annotated[Path, Argument(metavar="MAILDIR", help="Searched with its subfolders.")],
    move_to: Annotated[
        Path | None, Option(metavar="DIR", help="Move the duplicates there, and merge their flags.")
    ] = None,
) -> Output:
    """Find the messages that a Maildir folder holds more than once. Deletes nothing."""
    with progress_bar("Reading") as advance:
        found = mail.dedup(maildir, move_to=move_to, progress=advance)
    lines = []
    for group in found.groups[:_MOST_GROUPS_SHOWN]:
        lines += [group.kept, *(f"  = {path}" for path in group.duplicates)]
    if (unshown := len(found.groups) - _MOST_GROUPS_SHOWN) > 0:
        lines.append(f"and {unshown:,} more messages with copies; --json lists all")
    summary = f"{found.messages:,} messages, {found.duplicates:,} duplicates"
    if found.duplicates:
        summary += f": moved to {move_to}" if move_to else "; --move-to DIR moves them aside"
    return Output(found, "\n".join(map(tidy, [*lines, summary])))
