"""Episodes whose solver we start ourselves: a command, or the family's oracle."""

import os
import shutil
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from degenbench._base.culprit import described
from degenbench._base.errors import TaskError, Unavailable, UsageError
from degenbench._base.folders import StrPath, require_outside
from degenbench._base.new_folder import new_folder
from degenbench._base.scratch import scratch_folder
from degenbench._base.version import __version__
from degenbench._generating import quiz
from degenbench._generating.chain import ChainOptions, cuts_of, write_cut
from degenbench._model.kit import Job, Oracle
from degenbench._model.record import OWN_TASK, Record
from degenbench._model.registry import oracle_of
from degenbench._model.solver import SolverDescription, describe_solver, this_environment
from degenbench._model.task import Task, as_task
from degenbench._running.episode import Episode
from degenbench._sandbox.settings import Sandbox
from degenbench._sandbox.view import require_unseen


def run(
    task: Task | StrPath,
    *,
    out: StrPath,
    command: Sequence[StrPath] | None = None,
    solver: SolverDescription | None = None,
    sandbox: Sandbox | None = None,
    mode: str | None = None,
    max_step: int | None = None,
    step: int | None = None,
    earlier_instructions: bool = False,
    force: bool = False,
) -> Record:
    """Run `command` in the sandbox, or without one the oracle, and store the run in `out`.

    In a chain it is started once for each step. With the options that `generate` has for chains,
    it plays a task that is cut from the given one, and that is kept in the run as `task`.
    """
    task, sandbox = as_task(task), sandbox or Sandbox()
    options = ChainOptions(mode, max_step, earlier_instructions, step)
    if cuts := cuts_of(task, options):
        options.require_one_task()
        require_outside(out, task.path)
        # The sandbox hides only the part that is played.
        for private in (task.path, Path(out).resolve()):
            require_unseen(private, sandbox.share)
        with new_folder(out, force=force, spare=[task.path]) as folder, scratch_folder() as part:
            write_cut(task, cuts[0], part)
            stored = run(part, out=folder / "run", command=command, solver=solver, sandbox=sandbox)
            for entry in list((folder / "run").iterdir()):
                entry.rename(folder / entry.name)
            (folder / "run").rmdir()
            shutil.copytree(part, folder / OWN_TASK)
        return stored
    describe = partial(
        describe_solver, solver, harness=f"degenbench {__version__}", environment=this_environment()
    )
    if command is None:
        described, work = describe("oracle"), run_oracle
    elif isinstance(command, str) or not command:
        raise UsageError('a command is a list of arguments, such as ["sh", "-c", "..."]')
    else:
        described = describe(
            without_folders(command[0]),
            budget={"seconds": sandbox.seconds, "memory": sandbox.memory, "output": sandbox.output},
            stopping_rule="the command ends, or meets a limit",
        )
        work = partial(run_command, command)
    return drive(Episode(task, out=out, solver=described, sandbox=sandbox, force=force), work)


def drive(episode: Episode, work: Callable[[Episode], None]) -> Record:
    """Take an episode through with a solver of our own, which is started anew for each step.

    Trouble with the machine or the task is the record's outcome. A wrong call or an interruption
    is raised and stores nothing, so that the same call can be made again.
    """
    try:
        with episode:
            try:
                for _ in episode.steps():
                    work(episode)
            except BaseException as error:
                if not isinstance(error, Unavailable | TaskError):
                    episode.discard()
                raise
    except (Unavailable, TaskError):
        if not episode.is_stored:
            raise
    return episode.record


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


def run_oracle(episode: Episode) -> None:
    """Let the oracle solve the task. If it raises, it has crashed as any solver may."""
    oracle = oracle_for(episode.task)
    episode.draft.configuration = {"oracle_version": oracle.version, "sandbox": "none"}
    try:
        episode.solve(oracle.solve)
    except Unavailable:
        raise
    except Exception as error:
        episode.finish("crashed", reason=f"the oracle raised {described(error)}")
        episode.draft.printed["stderr.log"] = traceback.format_exc().encode(
            errors="backslashreplace"
        )
    else:
        episode.finish()


def run_command(
    command: Sequence[StrPath], episode: Episode, *, shown: Sequence[StrPath] | None = None
) -> None:
    """Let one command be the solver. The record has it as `shown`, if that is given."""
    draft, sandbox = episode.draft, episode.sandbox
    words = [without_folders(argument) for argument in shown or command]
    draft.configuration = {
        "command": [*words],
        "seconds": sandbox.seconds,
        "memory": sandbox.memory,
        "output": sandbox.output,
        "processes": sandbox.processes,
        "env": list(sandbox.env),
        "share": [without_folders(os.path.abspath(path)) for path in sandbox.share],
        "network": sandbox.network,
    }
    ended = episode.exec(command)
    draft.commands[-1] = replace(draft.commands[-1], argv=[*map(without_folders, command)])
    draft.configuration["exit_code"] = ended.returncode
    draft.printed = {"stdout.log": ended.stdout, "stderr.log": ended.stderr}
    draft.last_words = ended.stdout[-200:].decode(errors="replace")
    if ended.exceeded:
        episode.finish("budget", reason=f"stopped at the limit on {ended.exceeded}")
    else:
        episode.finish("crashed" if ended.returncode else "finished")


def without_folders(argument: StrPath) -> str:
    """Run folders get moved and shared, so they name no place on this machine."""
    text = os.fsencode(argument).decode(errors="backslashreplace")
    return os.path.basename(text) if os.path.isabs(text) and os.path.exists(argument) else text
