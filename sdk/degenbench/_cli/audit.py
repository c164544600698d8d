"""The `audit` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._base.messages import table
from degenbench._cli.options import (
    Force,
    Jobs,
    Network,
    SandboxLevel,
    Shared,
    Variables,
    choose_jobs,
)
from degenbench._cli.output import Output
from degenbench._cli.progress import progress_bar
from degenbench._proving.audit.audit import SECONDS

_HEADINGS = {
    "false_accepts": "Wrong answers that got through",
    "false_rejects": "Harmless rewrites that were refused",
    "crashes": "Answers that crashed the checker",
}
_LONGEST_DETAIL = 100


def audit(
    command: Annotated[
        list[str],
        Argument(metavar="-- CHECK_COMMAND...", help="It finds each trial in $DEGENBENCH_OUTPUT."),
    ],
    *,
    answer: Annotated[Path, Option(metavar="DIR", help="A right answer.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to keep findings.", show_default="a temporary folder"),
    ] = None,
    odd_files: Annotated[
        bool, Option("--odd-files", help="Try links, FIFOs and oversize files too.")
    ] = False,
    sandbox: SandboxLevel = "auto",
    timeout: Annotated[float, Option(metavar="SECONDS", help="Time for one trial.")] = SECONDS,
    env: Variables = None,
    share: Shared = None,
    network: Network = False,
    force: Force = False,
    jobs: Jobs = None,
) -> Output:
    """Try wrong answers and harmless rewrites on any checker."""
    limits = degenbench.Sandbox(
        level=sandbox, seconds=timeout, env=env or (), share=share or (), network=network
    )
    with progress_bar("auditing") as advance:
        found = degenbench.audit(
            answer,
            command,
            out=out,
            odd_files=odd_files,
            sandbox=limits,
            force=force,
            jobs=choose_jobs(jobs, None),
            progress=advance,
        )
    return Output(found, _audit_text(found), 0 if found.ok else 1)


def _audit_text(found: "degenbench.Audit") -> str:
    blocks = []
    for kind, heading in _HEADINGS.items():
        rows = [
            (Path(each.folder).name[:3], each.path or "", each.trial, each.detail[:_LONGEST_DETAIL])
            for each in getattr(found, kind)
        ]
        blocks += [f"{heading} ({kind}/):\n{table(rows, '  ')}"] if rows else []
    if findings := [*found.false_accepts, *found.false_rejects, *found.crashes]:
        blocks.append(
            f"Judge each by what your task states. Their folders are in {found.folder}; to repeat "
            f"the first:\n  {findings[0].command}"
        )
    if len(found.files_changed) < found.files:
        blocks.append(f"{len(found.files_changed)} of {found.files:,} files were changed singly.")
    blocks.append(
        f"{found.right_answers:,} right and {found.wrong_answers:,} wrong answers: "
        f"{len(found.false_accepts):,} false accepts, {len(found.false_rejects):,} false rejects, "
        f"{len(found.crashes):,} crashes"
    )
    return "\n\n".join(blocks)
