"""The commands that put a solver to work and record the result."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._base.errors import UsageError
from degenbench._cli.options import (
    Details,
    Force,
    Network,
    SandboxLevel,
    Shared,
    SolverName,
    TaskFolder,
    Variables,
    parse_pairs,
    parse_size,
)
from degenbench._cli.output import Output
from degenbench._cli.text import record_text
from degenbench._model.record import Record
from degenbench._model.solver import SolverDescription
from degenbench._model.verdict import EXIT_CODES
from degenbench._sandbox.settings import Sandbox

RunFolder = Annotated[Path, Option(metavar="RUN", help="The run folder to write.")]


def run(
    task: TaskFolder,
    command: Annotated[
        list[str] | None, Argument(metavar="[-- COMMAND...]", help="The solver.")
    ] = None,
    *,
    out: RunFolder,
    oracle: Annotated[bool, Option("--oracle", help="Run the family's oracle.")] = False,
    solver: SolverName = None,
    details: Details = None,
    sandbox: SandboxLevel = "auto",
    timeout: Annotated[float, Option(metavar="SECONDS", help="Time limit.")] = Sandbox.seconds,
    memory: Annotated[
        str, Option(metavar="SIZE", help="Memory limit.")
    ] = f"{Sandbox.memory >> 30}G",
    max_output: Annotated[
        str, Option(metavar="SIZE", help="Limit on all that is written or printed.")
    ] = f"{Sandbox.output >> 30}G",
    env: Variables = None,
    share: Shared = None,
    network: Network = False,
    force: Force = False,
) -> Output:
    """Start the world, run a solver, verify and record."""
    if oracle == bool(command):
        raise UsageError("name one solver: either --oracle, or a command after --")
    limits = Sandbox(
        level=sandbox,
        seconds=timeout,
        memory=parse_size(memory),
        output=parse_size(max_output),
        env=env or (),
        share=share or (),
        network=network,
    )
    described = described_by(solver, details)
    stored = degenbench.run(
        task, out=out, command=command or None, solver=described, sandbox=limits, force=force
    )
    return output_of(stored, out)


def record(
    task: TaskFolder,
    submission: Annotated[Path, Argument(metavar="SUBMISSION", help="What the solver delivered.")],
    *,
    out: RunFolder,
    observed: Annotated[Path | None, Option(metavar="DIR", help="The world's logs.")] = None,
    solver: SolverName = None,
    details: Details = None,
    stop: Annotated[
        str,
        Option(metavar="WHY", help="finished, budget, refused, crashed, unavailable or unknown."),
    ] = "unknown",
    reason: Annotated[
        str, Option(metavar="TEXT", help="The stop's cause; unavailable needs one.")
    ] = "",
    cost: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="usd, input_tokens or output_tokens.")
    ] = None,
    trajectory: Annotated[Path | None, Option(metavar="FILE", help="The steps, in ATIF.")] = None,
    logs: Annotated[
        Path | None, Option(metavar="DIR", help="Intermediate outputs to keep.")
    ] = None,
    outputs_only: Annotated[
        bool, Option("--outputs-only", help="Waive the checks that need observations.")
    ] = False,
    sandbox: SandboxLevel = "auto",
    force: Force = False,
) -> Output:
    """Verify a submission that was made elsewhere, and store it as a run."""
    stored = degenbench.record(
        task,
        submission,
        out=out,
        observed=observed,
        solver=described_by(solver, details),
        stop=stop,
        reason=reason,
        cost=parse_pairs(cost),
        trajectory=trajectory,
        logs=logs,
        outputs_only=outputs_only,
        sandbox=Sandbox(level=sandbox),
        force=force,
    )
    return output_of(stored, out)


def described_by(name: str | None, details: list[str] | None) -> SolverDescription:
    """What `--solver` and `--describe` say."""
    return {**parse_pairs(details), **({"name": name} if name else {})}


def output_of(stored: Record, out: Path) -> Output:
    """A command's result for a stored run."""
    return Output(stored, record_text(stored, out), EXIT_CODES[stored.verdict.outcome])
