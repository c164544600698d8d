"""The `serve` command: a world for a solver that we do not start."""

import os
import select
import shlex
import signal
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Option

from degenbench._base.errors import UsageError
from degenbench._base.folders import write_files
from degenbench._base.scratch import scratch_folder
from degenbench._base.stored import to_json
from degenbench._cli.options import Details, Force, SolverName, TaskFolder
from degenbench._cli.output import Output
from degenbench._cli.solving import described_by, output_of
from degenbench._cli.terminal import has_the_terminal, lent_terminal
from degenbench._harnesses.harbor import bridge
from degenbench._model.solver import describe_solver
from degenbench._model.task import Step, Task
from degenbench._running.episode import Episode
from degenbench._running.in_world import take_commands
from degenbench._running.run import drive
from degenbench._running.world import (
    World,
    has_an_inside,
    launch_in,
    run_in,
    solver_variables,
    steps_left_in,
)

_A_YEAR = 365 * 86_400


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

    def wait_for_solver(episode: Episode) -> None:
        def call_off(number: int, frame: object) -> None:
            """Whoever sends these wants the process gone, and not the next step."""
            episode.finish("unavailable", reason="`serve` was ended before the chain's last step")
            raise KeyboardInterrupt

        world = episode.world
        episode.draft.configuration = {"sandbox": "none"}
        # Nobody tells us why an outside solver has stopped.
        episode.finish("unknown")
        with ExitStack() as stack, suppress(KeyboardInterrupt):
            # A shell starts background jobs with SIGINT ignored, and here it means "I am done".
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if steps_left_in(world):
                for number in (signal.SIGTERM, signal.SIGHUP):
                    stack.callback(signal.signal, number, signal.signal(number, call_off))
            variables = solver_variables(world.input.parent, world.endpoints)
            if has_an_inside(world):
                variables["DEGENBENCH_IN_WORLD"] = str(stack.enter_context(_in_world(episode)))
            has_shell = has_an_inside(world) and has_the_terminal()
            _announce(variables, env_file, has_shell, episode.step)
            if has_shell:
                _open_shell(world)
            else:
                _wait_for_enter()

    described = describe_solver(described_by(solver, details), "outside")
    with nullcontext(out) if out else _next_run_folder() as folder:
        episode = Episode(task, out=folder, solver=described, host=host, force=force)
        stored = drive(episode, wait_for_solver)
    return output_of(stored, folder)


@contextmanager
def _next_run_folder() -> Iterator[Path]:
    """Made at once, so that no other `serve` takes the name. It goes away if it stays empty."""
    for number in count(1):
        with suppress(FileExistsError):
            (folder := Path(f"run-{number}")).mkdir()
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def _in_world(episode: Episode) -> Iterator[Path]:
    """A program that runs its arguments in the world. Only our own user can reach it."""
    with scratch_folder() as folder:
        program, command = folder / "in-world", [sys.executable, "-I", bridge.__file__]
        program.write_text(
            f'#!/bin/sh\nexec {shlex.join([*command, "--channel", str(folder)])} "$@"\n'
        )
        program.chmod(0o700)
        with take_commands(folder / bridge.COMMANDS, episode):
            yield program


def _open_shell(world: World) -> None:
    launch = launch_in(world, ["bash", "--norc", "-i"], seconds=_A_YEAR)
    prompt = {"PS1": r"world:\W\$ ", "TERM": os.environ.get("TERM", "dumb")}
    with lent_terminal() as far:
        run_in(world, replace(launch, environment={**launch.environment, **prompt}, terminal=far))


def _announce(
    variables: dict[str, str], env_file: Path | None, has_shell: bool, task: Task
) -> None:
    lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    if "DEGENBENCH_IN_WORLD" in variables:
        lines.append("# $DEGENBENCH_IN_WORLD [-i] COMMAND runs a command in the world.")
    ending = "This is a shell there; leave it" if has_shell else "Press Enter or Ctrl-C"
    part = f" step {task.number}" if isinstance(task, Step) else ""
    print(*lines, f"# The world is up. {ending} to finish{part}.", sep="\n", file=sys.stderr)
    if env_file:
        write_files({env_file: to_json(variables)})


def _wait_for_enter() -> None:
    """A line or the end of a pipe ends the wait. With no input at all, only a signal does."""
    with suppress(OSError):
        if stat.S_ISFIFO(os.fstat(0).st_mode) or has_the_terminal():
            # No more than one line, since the next is for the next step of a chain.
            while os.read(0, 1) not in (b"\n", b""):
                pass
            return
    select.select([], [], [])
