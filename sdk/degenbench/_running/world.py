"""Whatever lives while a solver works: its folders, the family's servers, and their logs."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from degenbench._base.descriptors import allow_descriptors
from degenbench._base.disk import is_full, no_space
from degenbench._base.errors import Unavailable, UsageError
from degenbench._base.folders import StrPath, require_outside
from degenbench._base.new_folder import new_folder
from degenbench._base.scratch import folder_until_exit, kept_name, scratch_folder
from degenbench._base.threads import AlsoAsync
from degenbench._generating.quiz import kit_for
from degenbench._model.kit import Job, LiveWorld, Site
from degenbench._model.submission import MOST_BYTES, Submission
from degenbench._model.task import Task
from degenbench._running.copying import copy_submission
from degenbench._running.observation import changed_inputs, public_names, write_observation
from degenbench._sandbox import best_level
from degenbench._sandbox.on_demand import OnDemand
from degenbench._sandbox.settings import Ended, Launch, Limit, Sandbox
from degenbench._sandbox.space import guarded_space

_DESCRIPTORS = 512
"""To have free when a world starts. It holds about 40, and its connections need more."""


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

    def __enter__(self) -> Self:
        task = self._task
        task.require_intact()
        allow_descriptors(_DESCRIPTORS)
        start = kit_for(task.family, task.condition).world
        with _needing_space(), ExitStack() as stack:
            self.observed = _observed_folder(self._wanted_observed, task)
            observe = partial(write_observation, self.observed, task, network=self._has_network)
            observe()
            # Last, because only the end of the solver's folder is sure to free some space.
            stack.callback(lambda: observe(changed=self._changed))
            work = self._given_work or self._new_work_folder(stack)
            self.input, self.output, self.logs = work / "input", work / "output", work / "logs"
            self._space = stack.enter_context(guarded_space(work))
            site = Site(
                task=task, host=self._host, observed=self.observed, work=work, sandbox=self._sandbox
            )
            self._live = stack.enter_context(start(site)) if start else LiveWorld()
            self.endpoints = dict(self._live.endpoints)
            if self._live.watches_tmp and not self._given_work:
                self._tmp_below = work / "tmp"
                self._tmp_below.mkdir()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live = None
        with _needing_space(), self._stack:
            self._own_sandbox.close()
            self._changed = changed_inputs(self._task, self.input.parent)

    def exec(
        self, argv: Sequence[StrPath], *, stdin: bytes = b"", seconds: float | None = None
    ) -> Ended:
        """Run a command as the solver, in the sandbox, and wait for it.

        Its files last from call to call, and what it starts in the background goes on running.
        Calls from several threads run side by side.
        """
        return run_in(self, launch_in(self, argv, stdin=stdin, seconds=seconds))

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

    def _new_work_folder(self, stack: ExitStack) -> Path:
        work = stack.enter_context(scratch_folder())
        stack.callback(lambda: self._keep_as and work.rename(self._keep_as))
        for name in ("output", "logs"):
            (work / name).mkdir()
        for name in public_names(self._task):
            _copy_writable(self._task.public / name, work / "input" / name)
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


def _copy_writable(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(0o755 if source.stat().st_mode & 0o100 else 0o644)


def _observed_folder(wanted: StrPath | None, task: Task) -> Path:
    if wanted is None:
        return Path(tempfile.mkdtemp(prefix="observed-", dir=folder_until_exit()))
    require_outside(wanted, task.path)
    # Lines left by an earlier run could earn a pass, so the folder must be new or empty.
    with new_folder(wanted):
        return Path(wanted).resolve()
