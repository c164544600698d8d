"""Whatever lives while a solver works: its folders, the family's servers, and their logs."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from degenbench._base.descriptors import allow_descriptors
from degenbench._base.disk import is_full, no_space
from degenbench._base.errors import Unavailable, UsageError
from degenbench._base.folders import StrPath, remove_tree, require_outside
from degenbench._base.new_folder import new_folder
from degenbench._base.scratch import folder_until_exit, kept_name, scratch_folder
from degenbench._base.threads import AlsoAsync
from degenbench._generating.quiz import kit_for
from degenbench._model.findings import Mismatch
from degenbench._model.kit import Job, LiveWorld, Site
from degenbench._model.reference import START, unpack
from degenbench._model.submission import MOST_BYTES, Submission
from degenbench._model.task import Step, Task
from degenbench._running.copying import copy_submission
from degenbench._running.observation import (
    OBSERVATION,
    changed_inputs,
    logs_of_step,
    write_observation,
)
from degenbench._running.solver_input import replace_input, write_input
from degenbench._sandbox import best_level
from degenbench._sandbox.on_demand import OnDemand
from degenbench._sandbox.settings import Ended, Launch, Limit, Sandbox
from degenbench._sandbox.space import guarded_space

_DESCRIPTORS = 512
"""To have free when a world starts. It holds about 40, and its connections need more."""
_NO_LOGS = shutil.ignore_patterns(OBSERVATION, "steps")


class World(AlsoAsync):
    """One live instance of a task: the solver's folders, its sandbox and the family's servers.

    Get one from `Task.serve`; any number can run at once. It neither verifies nor stores anything.
    An `Episode` holds a world and does both.
    """

    endpoints: dict[str, str]
    """URLs by name."""
    input: Path
    """The solver's own copy of `public/`. It ends with the block."""
    output: Path
    """Where `exec` tells a command to deliver. It ends with the block: `capture` it first."""
    logs: Path
    """For a solver's intermediate outputs, kept but not graded. It ends with the block."""
    observed: Path
    """What our side watched. It outlives the block."""
    step: Task
    """What the solver works on now: a chain's current `Step`, or else the task."""

    def __init__(
        self,
        task: Task,
        *,
        host: str,
        observed: StrPath | None,
        sandbox: Sandbox | None,
        work: Path | None = None,
        has_network: bool = False,
    ) -> None:
        """`work` and `has_network` are for a solver that another harness has set up."""
        self._task = task
        self.step, self._later_steps = (*task.steps, task)[0], list(task.steps[1:])
        self._host = host
        self._wanted_observed = observed
        self._sandbox = sandbox or Sandbox()
        self._live: LiveWorld | None = None
        self._stack = ExitStack()
        self._given_work = work
        self._has_network = has_network or self._sandbox.network or self._sandbox.level == "none"
        self._own_sandbox = OnDemand()
        self._most_bytes = MOST_BYTES
        self._keep_as: Path | None = None
        self._tmp_below: Path | None = None
        self._changed: tuple[str, ...] | None = None
        self._states: Path | None = None
        """In a sequential chain: what each step that has ended left in the output."""
        self._left_out: list[str] = []

    def __enter__(self) -> Self:
        task = self._task
        task.require_intact()
        allow_descriptors(_DESCRIPTORS)
        start = kit_for(task.family, task.condition).world
        with _needing_space(), ExitStack() as stack:
            self.observed = _observed_folder(self._wanted_observed, task)
            self._observe(self.observed, None)
            # Last, because only the end of the solver's folder is sure to free some space.
            stack.callback(lambda: self._observe(self.observed, self._changed))
            work = self._given_work or self._new_work_folder(stack)
            self.input, self.output, self.logs = work / "input", work / "output", work / "logs"
            if task.mode == "sequential":
                self._states = stack.enter_context(scratch_folder())
            elif task.steps and task.steps[0].earlier:
                unpack(task.public / START, self.output)
            self._space = stack.enter_context(guarded_space(work))
            site = Site(
                task=task, host=self._host, observed=self.observed, work=work, sandbox=self._sandbox
            )
            self._live = stack.enter_context(start(site)) if start else LiveWorld()
            self.endpoints = dict(self._live.endpoints)
            if self._live.watches_tmp and not self._given_work:
                self._tmp_below = work / "tmp"
                self._tmp_below.mkdir()
            self._begin_step()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live = None
        with _needing_space(), self._stack:
            self._own_sandbox.close()
            self._changed = changed_inputs(self.step, self.input.parent)

    def exec(
        self, argv: Sequence[StrPath], *, stdin: bytes = b"", seconds: float | None = None
    ) -> Ended:
        """Run a command as the solver, in the sandbox, and wait for it.

        Its files last from call to call, and what it starts in the background goes on running.
        Calls from several threads run side by side.
        """
        return run_in(self, launch_in(self, argv, stdin=stdin, seconds=seconds))

    def next_step(self) -> bool:
        """Keep what a chain's step has left, and bring in the next one's input.

        False if there is no next step, or if the solver has left no way to bring it in.
        """
        self._require_live()
        if not (self._states and self._later_steps):
            return False
        step, work = Step.of(self.step), self.input.parent
        kept = self._states / str(step.number)
        with _needing_space(), scratch_folder() as logs:
            try:
                left_out = _capture_state(self, kept)
                self._observe(logs, changed_inputs(step, work))
                shutil.copytree(self.observed, logs, ignore=_NO_LOGS, dirs_exist_ok=True)
                if not self._given_work:
                    replace_input(work, self._later_steps[0])
            except (Mismatch, OSError) as error:
                remove_tree(kept)
                if isinstance(error, OSError) and not (is_full(error) and is_used_up_in(self)):
                    raise
                self._left_out.append(f"the later steps, whose input has no place: {error}")
                self._later_steps.clear()
                return False
            shutil.copytree(logs, logs_of_step(self.observed, step))
        self._left_out += left_out
        self.step = self._later_steps.pop(0)
        self._begin_step()
        return True

    def capture(self, folder: StrPath, *, force: bool = False) -> Path:
        """Turn the solver's output, and the state of a world it worked in, into a submission."""
        self._require_live()
        require_outside(folder, self._task.path, self.output)
        try:
            with new_folder(folder, force=force, spare=[self._task.path]) as staging:
                capture_into(self, staging)
        except OSError as error:
            if not is_full(error):
                raise
            keep_work_as(self, kept := kept_name(self.output.parent))
            raise Unavailable(
                f"no space is left for {os.fspath(folder)}; capture to another disk, or find the "
                f"solver's folders in {kept} once the world has ended"
            ) from error
        self._keep_as = None
        return Path(folder)

    def _begin_step(self) -> None:
        if isinstance(self.step, Step) and (begin := self._require_live().begin_step):
            begin(self.step)

    def _observe(self, folder: Path, changed: tuple[str, ...] | None) -> None:
        write_observation(folder, self.step, network=self._has_network, changed=changed)

    def _new_work_folder(self, stack: ExitStack) -> Path:
        work = stack.enter_context(scratch_folder())
        stack.callback(lambda: self._keep_as and work.rename(self._keep_as))
        for name in ("output", "logs"):
            (work / name).mkdir()
        write_input(work, self._task)
        return work

    def _require_live(self) -> LiveWorld:
        if self._live is None:
            raise UsageError("this world is not running; use it inside `with task.serve()`")
        return self._live


def has_an_inside(world: World) -> bool:
    """Whether the solver works inside it, so that `exec` is the only way to do the task."""
    return world._require_live().exec is not None


def run_in(world: World, launch: Launch) -> Ended:
    """Run what `launch_in` has made."""
    run = world._require_live().exec or world._own_sandbox.exec
    world._most_bytes = min(MOST_BYTES, world._sandbox.output)
    with _needing_space():
        try:
            return run(launch)
        except OSError as error:
            if not (is_full(error) and is_used_up_in(world)):
                raise
    level = best_level(world._sandbox.level)
    return Ended(returncode=137, stdout=b"", stderr=b"", exceeded="output", level=level)


def end_processes_in(world: World) -> Limit | None:
    """Stop what the solver has left running, unless that is part of the world to be captured."""
    return world._own_sandbox.close()


def is_used_up_in(world: World) -> bool:
    """Whether the solver itself has filled the disk."""
    world._space.look()
    return world._space.is_used_up


def keep_work_as(world: World, folder: Path) -> None:
    """When the world ends, give the solver's folder this name in `$TMPDIR`, and leave it there."""
    world._keep_as = folder


def solver_variables(work: Path, endpoints: Mapping[str, str]) -> dict[str, str]:
    """What tells a solver of its folders in `work`, and of the world's servers."""
    variables = {
        "DEGENBENCH_INPUT": f"{work}/input",
        "DEGENBENCH_OUTPUT": f"{work}/output",
        "DEGENBENCH_LOGS": f"{work}/logs",
    }
    if endpoints:
        variables["DEGENBENCH_ENDPOINTS"] = json.dumps(dict(endpoints))
    return variables


def launch_in(
    world: World, argv: Sequence[StrPath], *, stdin: bytes = b"", seconds: float | None = None
) -> Launch:
    """A solver's command, with the world's folders, variables and limits."""
    world._require_live()
    return Launch(
        argv=argv,
        work=(work := world.input.parent),
        sandbox=world._sandbox if seconds is None else replace(world._sandbox, seconds=seconds),
        environment=solver_variables(work, world.endpoints),
        endpoints=tuple(world.endpoints.values()),
        hide=(world._task.path, world.observed),
        stdin=stdin,
        by_solver=True,
        tmp_below=world._tmp_below,
    )


def capture_into(world: World, folder: Path) -> list[str]:
    """Fill `folder` with the submission, and return a line for each thing that was left out."""
    if not world._states:
        return _capture_state(world, folder)
    copy_ended_steps(world, folder)
    return world._left_out + _capture_state(world, folder / str(Step.of(world.step).number))


def copy_ended_steps(world: World, folder: Path) -> None:
    """Fill `folder` with what a chain's steps before the current one have left."""
    if world._states:
        copy_submission(Submission(world._states), folder)


def steps_left_in(world: World) -> int:
    """How many steps of a chain could still be played after the current one."""
    return len(world._later_steps)


def _capture_state(world: World, folder: Path) -> list[str]:
    live = world._require_live()
    left_out = copy_out_of(world, world.output, folder)
    if live.capture:
        live.capture(folder)
    return left_out


def copy_out_of(world: World, source: Path, target: Path) -> list[str]:
    """A command can overshoot its limit on output, but no more than the limit is stored."""
    untrusted = Submission(source.parent, below=source.name)
    return copy_submission(untrusted, target, most_bytes=world._most_bytes)


def job_in(world: World) -> Job:
    """The solver's view of a world."""
    return Job(input=world.input, output=world.output, endpoints=world.endpoints, exec=world.exec)


@contextmanager
def _needing_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_full(error):
            raise no_space(error) from error
        raise


def _observed_folder(wanted: StrPath | None, task: Task) -> Path:
    if wanted is None:
        return Path(tempfile.mkdtemp(prefix="observed-", dir=folder_until_exit()))
    require_outside(wanted, task.path)
    # Lines left by an earlier run could earn a pass, so the folder must be new or empty.
    with new_folder(wanted):
        return Path(wanted).resolve()
