"""The commands that tell what is in stored results and tasks."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._cli.output import Output
from degenbench._cli.progress import progress_bar
from degenbench._diff import Change, ChangedTask
from degenbench._findings import some

_FILES = "Files to write"
_MOST_TASKS_SHOWN = 20


def report(
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH...", help="Runs, Harbor jobs, verifiers traces or Inspect logs."),
    ],
    *,
    models: Annotated[
        Path | None, Option(metavar="FILE", help="Each model's series and stage, in TOML.")
    ] = None,
    public: Annotated[
        bool, Option("--public", help="Give only ids, configurations, outcomes and counts.")
    ] = False,
    html: Annotated[
        Path | None,
        Option(metavar="FILE", help="One page, down to each step.", rich_help_panel=_FILES),
    ] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="A row for each cell.", rich_help_panel=_FILES)
    ] = None,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="All tables.", rich_help_panel=_FILES)
    ] = None,
    svg: Annotated[
        Path | None, Option(metavar="FILE", help="The training stages.", rich_help_panel=_FILES)
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace these files.", rich_help_panel=_FILES)
    ] = False,
) -> Output:
    """Add up results, with both denominators and whatever did not run."""
    from degenbench._report.text import as_terminal_text

    with progress_bar("reading") as advance:
        summary = degenbench.report(
            paths,
            models=models,
            public=public,
            csv=csv,
            markdown=markdown,
            html=html,
            svg=svg,
            force=force,
            progress=advance,
        )
    return Output(summary, as_terminal_text(summary))


def diff(
    before: Annotated[Path, Argument(metavar="TASK_A", help="A task, or a folder of tasks.")],
    after: Annotated[Path, Argument(metavar="TASK_B", help="Its other revision.")],
) -> Output:
    """Show what differs between two revisions of a task or a task set."""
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
    is_file = len(change.before) == len(change.after) == 64
    return change.name if is_file else f"{change.name} ({change.before} -> {change.after})"
