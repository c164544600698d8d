"""The commands that put a solver to work and record the result."""

import json
import os
import select
import shlex
import signal
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import degenbench
from degenbench._cli.options import (
    Details,
    Force,
    SandboxLevel,
    SolverName,
    TaskFolder,
    parse_pairs,
    parse_size,
)
from degenbench._cli.output import Output
from degenbench._cli.text import record_text
from degenbench._errors import UsageError
from degenbench._record import Attempt, Record, SolverDescription, describe_solver
from degenbench._run import conduct
from degenbench._sandbox.settings import Sandbox
from degenbench._stored import write_json
from degenbench._verdict import EXIT_CODES
from degenbench._world import World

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
    env: Annotated[
        list[str] | None, Option(metavar="NAME", help="Let this variable into the sandbox.")
    ] = None,
    share: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Let this folder in, read-only.")
    ] = None,
    network: Annotated[bool, Option("--network", help="Let the network in.")] = False,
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
    described = _described(solver, details)
    stored = degenbench.run(
        task, out=out, command=command or None, solver=described, sandbox=limits, force=force
    )
    return _output(stored, out)


def record(
    task: TaskFolder,
    submission: Annotated[Path, Argument(metavar="SUBMISSION", help="What the solver delivered.")],
    *,
    out: RunFolder,
    observed: Annotated[Path | None, Option(metavar="DIR", help="The world's logs.")] = None,
    solver: SolverName = None,
    details: Details = None,
    stop: Annotated[
        str, Option(metavar="WHY", help="finished, budget, refused, crashed or unknown.")
    ] = "unknown",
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
        solver=_described(solver, details),
        stop=stop,
        outputs_only=outputs_only,
        sandbox=Sandbox(level=sandbox),
        force=force,
    )
    return _output(stored, out)


def serve(
    task: TaskFolder,
    *,
    out: Annotated[
        Path | None,
        Option(metavar="RUN", help="The run folder to write.", show_default="run-N, the next free"),
    ] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    env_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the solver's variables here, as JSON."),
    ] = None,
    solver: SolverName = None,
    details: Details = None,
    force: Force = False,
) -> Output:
    """Keep the world up for a person or an outside agent; then capture, verify and record."""
    if env_file and (not env_file.parent.is_dir() or (env_file.exists() and not force)):
        raise UsageError(f"cannot write {env_file}: its folder is missing, or it needs --force")
    out = out or next(
        path for n in range(1, sys.maxsize) if not (path := Path(f"run-{n}")).exists()
    )

    def wait_for_solver(world: World, attempt: Attempt, logs: Path) -> None:
        variables = {
            "DEGENBENCH_INPUT": str(world.input),
            "DEGENBENCH_OUTPUT": str(world.output),
            "DEGENBENCH_ENDPOINTS": json.dumps(world.endpoints),
        }
        attempt.configuration = {"sandbox": "none"}
        with suppress(KeyboardInterrupt):
            # A shell starts background jobs with SIGINT ignored, and here it means "I am done".
            signal.signal(signal.SIGINT, signal.default_int_handler)
            lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
            print(
                *lines,
                "# The world is up. Press Enter or Ctrl-C to finish.",
                sep="\n",
                file=sys.stderr,
            )
            if env_file:
                write_json(
                    unfinished := env_file.with_name(f".{env_file.name}.{os.getpid()}"), variables
                )
                unfinished.replace(env_file)
            _wait_for_enter()

    attempt = Attempt(describe_solver(_described(solver, details), "outside"))
    stored = conduct(
        degenbench.load(task),
        out,
        attempt,
        wait_for_solver,
        sandbox=Sandbox(),
        host=host,
        force=force,
    )
    return _output(stored, out)


def _wait_for_enter() -> None:
    """A line or the end of a pipe ends the wait. With no input at all, only a signal does."""
    with suppress(OSError):
        is_a_pipe = stat.S_ISFIFO(os.fstat(0).st_mode)
        if is_a_pipe or (os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp()):
            os.read(0, 4096)
            return
    select.select([], [], [])


def _described(name: str | None, details: list[str] | None) -> SolverDescription:
    return {**parse_pairs(details), **({"name": name} if name else {})}


def _output(stored: Record, out: Path) -> Output:
    return Output(stored, record_text(stored, out), EXIT_CODES[stored.verdict.outcome])
