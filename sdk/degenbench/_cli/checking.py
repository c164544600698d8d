"""The `verify` command. It stands alone so that it starts without loading anything else."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._cli.options import SandboxLevel, TaskFolder
from degenbench._cli.output import Output


def verify(
    task: TaskFolder,
    submission: Annotated[
        Path, Argument(metavar="SUBMISSION", help="What the solver delivered, or a run folder.")
    ],
    *,
    observed: Annotated[
        Path | None, Option(metavar="DIR", help="What was observed during the run.")
    ] = None,
    outputs_only: Annotated[
        bool, Option("--outputs-only", help="Waive the checks that need observations.")
    ] = False,
    backend: Annotated[
        str | None, Option(metavar="NAME", help="The engine, in a family that has several.")
    ] = None,
    sandbox: SandboxLevel = "auto",
) -> Output:
    """Check one submission."""
    verdict = degenbench.verify(
        task,
        submission,
        observed=observed,
        outputs_only=outputs_only,
        sandbox=degenbench.Sandbox(level=sandbox),
        backend=backend,
    )
    return Output.of_verdict(verdict)
