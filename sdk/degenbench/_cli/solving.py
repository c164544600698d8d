"""The commands that put a solver to work and record the result."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._base.errors import UsageError
from degenbench._base.folders import require_outside
from degenbench._base.new_folder import new_folder
from degenbench._cli.options import (
    Details,
    EarlierInstructions,
    Force,
    MaxStep,
    ModeName,
    Network,
    OneStep,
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
from degenbench._generating.chain import ChainOptions, cuts_of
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
    mode: ModeName = None,
    max_step: MaxStep = None,
    step: OneStep = None,
    earlier_instructions: EarlierInstructions = False,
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
    play = partial(
        degenbench.run,
        loaded := degenbench.load(task),
        command=command or None,
        solver=described_by(solver, details),
        sandbox=limits,
        mode=mode,
        max_step=max_step,
        earlier_instructions=earlier_instructions,
    )
    cuts = cuts_of(loaded, ChainOptions(mode, max_step, earlier_instructions, step))
    if mode != "flat" or step or not cuts:
        return output_of(play(out=out, step=step, force=force), out)
    require_outside(out, loaded.path)
    # Each run is stored as soon as it is made, so that an interruption loses no other.
    with new_folder(out, force=force, spare=[loaded.path]):
        folders = [out / str(cut.step) for cut in cuts]
    records = [play(out=folder, step=int(folder.name)) for folder in folders]
    return Output(
        {"format": 1, "runs": [each.model_dump(mode="json") for each in records]},
        "\n\n".join(map(record_text, records, folders)),
        max(EXIT_CODES[each.verdict.outcome] for each in records),
    )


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
