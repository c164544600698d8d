"""One whole run: start the world, let a solver work, capture, verify and record."""

import errno
import os
import time
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from degenbench._base.disk import is_full
from degenbench._base.errors import TaskError, Unavailable, UsageError
from degenbench._base.folders import StrPath, remove_tree, require_outside
from degenbench._base.messages import tidy
from degenbench._base.version import __version__
from degenbench._generating import quiz
from degenbench._model.kit import Job, Oracle
from degenbench._model.record import LOGS, Record
from degenbench._model.registry import oracle_of
from degenbench._model.solver import SolverDescription, describe_solver, this_environment
from degenbench._model.submission import Submission
from degenbench._model.task import Task, as_task
from degenbench._running.copying import copy_submission, mark_oversize
from degenbench._running.recording import Attempt, left_out_notes, write_record
from degenbench._running.run_folder import RunFolder, new_run_folder
from degenbench._running.verify import judge, verdict_of_failure
from degenbench._running.world import (
    World,
    capture_into,
    copy_out_of,
    is_used_up_in,
    job_in,
    keep_work_as,
)
from degenbench._sandbox.settings import Sandbox

Work = Callable[[World, Attempt], None]
"""A solver at work: it gets the world, and the account to fill in."""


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
    with new_run_folder(out, force=force, task=task.path) as folder:
        observed, verdict, seconds = folder.spare / "observed", None, None
        try:
            with task.serve(host=host, observed=observed, sandbox=sandbox) as world:
                started = time.perf_counter()
                work(world, attempt)
                attempt.seconds = time.perf_counter() - started
                _store_work(world, attempt, folder)
        except Exception as error:
            if folder.work.exists():
                raise OSError(errno.ENOSPC, "the work could not be stored") from error
            # Once the solver has worked, no fault of ours may cost what there is of that work.
            if attempt.seconds is None and not isinstance(error, Unavailable | TaskError):
                raise
            verdict = verdict_of_failure(task, error)
        if verdict is None:
            started = time.perf_counter()
            verdict = judge(task, folder.path / "submission", observed, sandbox=sandbox)
            seconds = time.perf_counter() - started

        def complete(path: Path) -> Record:
            if path != folder.spare and observed.exists():
                remove_tree(path / "observed")
                copy_submission(Submission(observed), path / "observed")
            return write_record(task, path, attempt, verdict, seconds)

        return folder.write(complete)


def _store_work(world: World, attempt: Attempt, folder: RunFolder) -> None:
    def store(path: Path) -> list[str]:
        try:
            left_out = copy_out_of(world, world.logs, path / LOGS)
            return left_out + capture_into(world, path / "submission")
        except OSError as error:
            if is_full(error):
                remove_tree(path / "submission")
                remove_tree(path / LOGS)
            raise

    if is_used_up := is_used_up_in(world):
        attempt.stop = "budget"
        attempt.notes.append("the solver filled the disk")
    try:
        left_out = folder.write(store)
    except OSError as error:
        if not is_full(error):
            raise
        if not is_used_up:
            keep_work_as(world, folder.work)
            raise
        (submission := folder.path / "submission").mkdir()
        left_out = mark_oversize(submission, "all that the solver delivered")
    attempt.notes += left_out_notes(left_out)


def oracle_for(task: Task) -> Oracle:
    """The oracle that solves a task, if it can run here."""
    if task.condition == "knowledge":

        def copy_key(job: Job) -> None:
            quiz.copy_key(task, job.output)

        return Oracle(solve=copy_key, version=quiz.CHECKER_VERSION)
    oracle = oracle_of(task.family)
    for need in oracle.needs:
        need.require()
    return oracle


def oracle_work(task: Task, world: World, attempt: Attempt) -> None:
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
        attempt.printed["stderr.log"] = traceback.format_exc().encode(errors="backslashreplace")
    else:
        attempt.stop = "finished"


def _command_work(
    command: Sequence[StrPath], sandbox: Sandbox, world: World, attempt: Attempt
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
    attempt.printed = {"stdout.log": ended.stdout, "stderr.log": ended.stderr}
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
