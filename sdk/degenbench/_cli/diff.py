"""The `diff` command."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from typer import Argument

import degenbench
from degenbench._base.messages import some
from degenbench._cli.output import Output
from degenbench._cli.show import Page, ReplacePage
from degenbench._cli.transcript_text import difference_text
from degenbench._results.diff import Change, ChangedTask
from degenbench._results.transcripts.finding import names_a_run

_MOST_TASKS_SHOWN = 20


def diff(
    before: Annotated[Path, Argument(metavar="A", help="A run, a task, or a folder of tasks.")],
    after: Annotated[Path, Argument(metavar="B", help="Another run, or the other revision.")],
    *,
    html: Page = None,
    force: ReplacePage = False,
) -> Output:
    """Show where two runs part, or what differs between two revisions of a task or a task set."""
    if html or names_a_run(before) or names_a_run(after):
        runs = degenbench.diff_runs(before, after, html=html, force=force)
        return Output(runs, difference_text(runs))
    found = degenbench.diff(before, after)
    blocks = [_task_text(task) for task in found.changed[:_MOST_TASKS_SHOWN]]
    if (unshown := len(found.changed) - len(blocks)) > 0:
        blocks.append(f"and {unshown:,} more changed tasks; --json lists all")
    for word, folders in (("removed", found.removed), ("added", found.added)):
        blocks += [f"{word}: {some(folders)}"] if folders else []
    counts = (
        f"{len(found.changed):,} changed, {found.unchanged:,} unchanged, "
        f"{len(found.removed):,} removed, {len(found.added):,} added"
    )
    return Output(found, "\n\n".join([*blocks, counts]))


def _task_text(task: ChangedTask) -> str:
    parts: dict[str, list[str]] = defaultdict(list)
    for change in task.changes:
        parts[change.part].append(_spell(change))
    lines = [f"{task.before} -> {task.after}"]
    lines += (f"  {part}: {some(changes, 8)}" for part, changes in parts.items())
    return "\n".join([*lines, *(f"    {line}" for line in task.instruction.splitlines())])


def _spell(change: Change) -> str:
    if change.before is None or change.after is None:
        return f"{change.name} ({'added' if change.before is None else 'removed'})"
    before, after = (re.sub(" ?[0-9a-f]{64}$", "", side) for side in (change.before, change.after))
    if before == after:
        return change.name
    return f"{change.name} ({before or 'plain file'} -> {after or 'plain file'})"
