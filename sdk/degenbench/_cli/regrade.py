"""The `regrade` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._base.messages import table
from degenbench._cli.options import Jobs, SandboxLevel, Scheduler, choose_jobs
from degenbench._cli.output import Output
from degenbench._cli.progress import progress_bar
from degenbench._results.regrading.result import Change, Grade, Regrading, SkipKind

_MOST_SKIPS_SHOWN = 30
_EXIT_CODES: dict[SkipKind, int] = {
    "never_ran": 0,
    "damaged": 2,
    "no_task": 2,
    "unavailable": 3,
    "error": 4,
}


def regrade(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Runs, or folders that hold runs.")
    ],
    *,
    tasks: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Also look here for the runs' tasks.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the changes, but write nothing.")
    ] = False,
    sandbox: SandboxLevel = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Output:
    """Check stored runs again, list the verdicts that changed, and keep the old ones."""
    with progress_bar("regrading") as advance:
        regrading = degenbench.regrade(
            paths,
            tasks=tasks or (),
            dry_run=dry_run,
            sandbox=degenbench.Sandbox(level=sandbox),
            jobs=choose_jobs(jobs, scheduler),
            scheduler=scheduler,
            progress=advance,
        )
    exit_code = max((_EXIT_CODES[each.kind] for each in regrading.skipped), default=0)
    return Output(regrading, _text(regrading, dry_run), exit_code)


def _text(regrading: Regrading, dry_run: bool) -> str:
    rows = [("run", "before", "after", "checks"), *map(_row, regrading.changed)]
    skips = [f"{s.kind}: {s.run}: {s.reason}" for s in regrading.skipped[:_MOST_SKIPS_SHOWN]]
    if (unshown := len(regrading.skipped) - len(skips)) > 0:
        skips.append(f"and {unshown:,} more skipped runs; --json lists all")
    counts = (
        f"{regrading.runs:,} runs: {len(regrading.changed):,} changed, "
        f"{regrading.unchanged:,} unchanged, {len(regrading.skipped):,} skipped"
    )
    if regrading.resumed:
        counts += f"; {regrading.resumed:,} were checked by an earlier call"
    if regrading.updated:
        counts += f"\n{regrading.updated:,} records updated; each old one is kept as record.N.json"
    if dry_run:
        counts += "\nThis was a dry run: nothing was written."
    blocks = [table(rows) if regrading.changed else "", "\n".join(skips), counts]
    return "\n\n".join(filter(None, blocks))


def _row(change: Change) -> tuple[str, ...]:
    before, after = change.before.failed_checks, change.after.failed_checks
    shifts = [f"{name} now fails" for name in after if name not in before]
    shifts += [f"{name} no longer fails" for name in before if name not in after]
    return change.run, _grade(change.before), _grade(change.after), ", ".join(shifts)


def _grade(grade: Grade) -> str:
    return f"failed ({grade.progress or 0:g})" if grade.outcome == "failed" else grade.outcome
