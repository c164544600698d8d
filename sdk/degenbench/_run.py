"""One whole run: start the world, let a solver work, capture, verify and record."""

import os
import time
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from degenbench import _knowledge
from degenbench._errors import TaskError, Unavailable, UsageError
from degenbench._findings import tidy
from degenbench._folders import StrPath, new_folder, require_outside
from degenbench._protocol import Job, Oracle
from degenbench._record import (
    Attempt,
    Record,
    keep_logs,
    left_out_notes,
    write_record,
)
from degenbench._registry import oracle_of
from degenbench._sandbox.settings import Sandbox
from degenbench._solver import SolverDescription, describe_solver, this_environment
from degenbench._submission import Submission
from degenbench._task import Task, as_task
from degenbench._verify import judge, verdict_of_failure
from degenbench._version import __version__
from degenbench._world import World, capture_into, job_in

Work = Callable[[World, Attempt, Path], None]
"""A solver at work: it gets the world, the account to fill in, and the folder for its logs."""


def run(
    task: Task | StrPath,
    *,
    out: StrPath,
    command: Sequence[StrPath] | None = None,
    solver: SolverDescription | None = None,
    sandbox: Sandbox | None = None,
    force: bool = False,
) -> Record:
    """Run `command` in the sandbox, or without one the oracle, and store the run in `out`."""
    sandbox = sandbox or Sandbox()
    describe = partial(
        describe_solver, solver, harness=f"degenbench {__version__}", environment=this_environment()
    )
    if command is None:
        described, work = describe("oracle"), partial(oracle_work, as_task(task))
    elif isinstance(command, str) or not command:
        raise UsageError('a command is a list of arguments, such as ["sh", "-c", "..."]')
    else:
        described = describe(
            _without_folders(command[0]),
            budget={"seconds": sandbox.seconds, "memory": sandbox.memory, "output": sandbox.output},
            stopping_rule="the command ends, or meets a limit",
        )
        work = partial(_command_work, command, sandbox)
    return conduct(as_task(task), out, Attempt(described), work, sandbox=sandbox, force=force)


def conduct(
    task: Task,
    out: StrPath,
    attempt: Attempt,
    work: Work,
    *,
    sandbox: Sandbox,
    host: str = "127.0.0.1",
    force: bool = False,
) -> Record:
    """Hold a world up around `work`, then verify and record what came of it."""
    require_outside(out, task.path)
    with new_folder(out, force=force, spare=[task.path]) as folder:
        submission, observed = folder / "submission", folder / "observed"
        try:
            with task.serve(host=host, observed=observed, sandbox=sandbox) as world:
                started = time.perf_counter()
                work(world, attempt, folder)
                attempt.seconds = time.perf_counter() - started
                keep_logs(Submission(world.logs.parent, below=world.logs.name), folder, attempt)
                attempt.notes += left_out_notes(capture_into(world, submission))
        except Exception as error:
            # Once the solver has worked, no fault of ours may cost what there is of that work.
            if attempt.seconds is None and not isinstance(error, Unavailable | TaskError):
                raise
            return write_record(task, folder, attempt, verdict_of_failure(task, error), None)
        started = time.perf_counter()
        verdict = judge(task, submission, observed, sandbox=sandbox)
        return write_record(task, folder, attempt, verdict, time.perf_counter() - started)


def oracle_for(task: Task) -> Oracle:
    """The oracle that solves a task, if it can run here."""
    if task.condition == "knowledge":

        def copy_key(job: Job) -> None:
            _knowledge.copy_key(task, job.output)

        return Oracle(solve=copy_key, version=_knowledge.CHECKER_VERSION)
    oracle = oracle_of(task.family)
    for need in oracle.needs:
        need.require()
    return oracle


def oracle_work(task: Task, world: World, attempt: Attempt, logs: Path) -> None:
    """Let the oracle solve the task. If it raises, it has crashed as any solver may."""
    oracle = oracle_for(task)
    attempt.configuration = {"oracle_version": oracle.version, "sandbox": "none"}
    try:
        oracle.solve(job_in(world))
    except Unavailable:
        raise
    except Exception as error:
        attempt.stop = "crashed"
        attempt.notes.append(tidy(f"the oracle raised {type(error).__name__}: {error}"))
        (logs / "stderr.log").write_text(traceback.format_exc(), "utf-8", "backslashreplace")
    else:
        attempt.stop = "finished"


def _command_work(
    command: Sequence[StrPath], sandbox: Sandbox, world: World, attempt: Attempt, logs: Path
) -> None:
    attempt.configuration = {
        "command": [_without_folders(argument) for argument in command],
        "seconds": sandbox.seconds,
        "memory": sandbox.memory,
        "output": sandbox.output,
        "processes": sandbox.processes,
        "env": list(sandbox.env),
        "share": [_without_folders(os.path.abspath(path)) for path in sandbox.share],
        "network": sandbox.network,
    }
    ended = world.exec(command)
    attempt.configuration |= {"sandbox": ended.level, "exit_code": ended.returncode}
    (logs / "stdout.log").write_bytes(ended.stdout)
    (logs / "stderr.log").write_bytes(ended.stderr)
    attempt.last_words = ended.stdout[-200:].decode(errors="replace")
    if ended.exceeded:
        attempt.stop = "budget"
        attempt.notes.append(f"stopped at the limit on {ended.exceeded}")
    else:
        attempt.stop = "crashed" if ended.returncode else "finished"


def _without_folders(argument: StrPath) -> str:
    """Run folders get moved and shared, so they name no place on this machine."""
    text = os.fsencode(argument).decode(errors="backslashreplace")
    return os.path.basename(text) if os.path.isabs(text) and os.path.exists(argument) else text
