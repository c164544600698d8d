"""Whatever lives while a solver works: its folders, the family's servers, and their logs."""

import json
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from degenbench._base.disk import is_full, no_space
from degenbench._base.errors import Unavailable, UsageError
from degenbench._base.folders import StrPath, require_outside
from degenbench._base.new_folder import new_folder
from degenbench._base.scratch import folder_until_exit, kept_name, scratch_folder
from degenbench._generating.quiz import kit_for
from degenbench._model.kit import Job, LiveWorld, Site
from degenbench._model.submission import MOST_BYTES, Submission
from degenbench._model.task import Task
from degenbench._running.copying import copy_submission
from degenbench._running.observation import changed_inputs, public_names, write_observation
from degenbench._sandbox import best_level, sandboxed
from degenbench._sandbox.settings import Ended, Launch, Sandbox
from degenbench._sandbox.space import guarded_space


class World:
    """One live instance of a task, from `Task.serve`. Any number can run at once."""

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
        self, task: Task, *, host: str, observed: StrPath | None, sandbox: Sandbox | None
    ) -> None:
        self._task = task
        self._host = host
        self._wanted_observed = observed
        self._sandbox = sandbox or Sandbox()
        self._live: LiveWorld | None = None
        self._stack = ExitStack()
        self._time_is_up = threading.Event()
        self._most_bytes = MOST_BYTES
        self._keep_as: Path | None = None
        self._tmp_below: Path | None = None
        self._changed: tuple[str, ...] | None = None

    def __enter__(self) -> Self:
        task = self._task
        task.require_intact()
        start = kit_for(task.family, task.condition).world
        with _needing_space(), ExitStack() as stack:
            self.observed = _observed_folder(self._wanted_observed, task)
            network = self._sandbox.network or self._sandbox.level == "none"
            observe = partial(write_observation, self.observed, task, network=network)
            observe()
            # Last, because only the end of the solver's folder is sure to free some space.
            stack.callback(lambda: observe(changed=self._changed))
            work = stack.enter_context(scratch_folder())
            stack.callback(lambda: self._keep_as and work.rename(self._keep_as))
            self.input, self.output, self.logs = work / "input", work / "output", work / "logs"
            self.output.mkdir()
            self.logs.mkdir()
            for name in public_names(task):
                _copy_writable(task.public / name, self.input / name)
            self._space = stack.enter_context(guarded_space(work))
            site = Site(
                task=task, host=self._host, observed=self.observed, work=work, sandbox=self._sandbox
            )
            self._live = stack.enter_context(start(site)) if start else LiveWorld()
            self.endpoints = dict(self._live.endpoints)
            if self._live.watches_tmp:
                self._tmp_below = work / "tmp"
                self._tmp_below.mkdir()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live = None
        with _needing_space(), self._stack:
            self._changed = changed_inputs(self._task, self.input.parent)

    async def __aenter__(self) -> Self:
        import asyncio

        starting = asyncio.ensure_future(asyncio.to_thread(self.__enter__))
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError:
            # The thread cannot be cancelled: let it finish, and take down what it built.
            await asyncio.wait([starting])
            if starting.exception() is None:
                await self.__aexit__()
            raise

    async def __aexit__(self, *exception: object) -> None:
        import asyncio

        await asyncio.shield(asyncio.to_thread(self.__exit__))

    def exec(
        self, argv: Sequence[StrPath], *, stdin: bytes = b"", seconds: float | None = None
    ) -> Ended:
        """Run a command as the solver, in the sandbox, and wait for it.

        Files in its working directory, its input and its output last from call to call, and calls
        from several threads run side by side.
        """
        run, self._most_bytes = way_into(self) or sandboxed, min(MOST_BYTES, self._sandbox.output)
        with _needing_space():
            try:
                return run(launch_in(self, argv, stdin=stdin, seconds=seconds))
            except OSError as error:
                if not (is_full(error) and is_used_up_in(self)):
                    raise
        level = best_level(self._sandbox.level)
        return Ended(returncode=137, stdout=b"", stderr=b"", exceeded="output", level=level)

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

    def _require_live(self) -> LiveWorld:
        if self._live is None:
            raise UsageError("this world is not running; use it inside `with task.serve()`")
        return self._live


def way_into(world: World) -> Callable[[Launch], Ended] | None:
    """The world's own way to run a command, if the solver works inside it."""
    return world._require_live().exec


def time_is_up_in(world: World) -> threading.Event:
    """While it is set, the world's commands stop as at their time limit."""
    return world._time_is_up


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
        "DEGENBENCH_INPUT": str(work / "input"),
        "DEGENBENCH_OUTPUT": str(work / "output"),
        "DEGENBENCH_LOGS": str(work / "logs"),
    }
    if endpoints:
        variables["DEGENBENCH_ENDPOINTS"] = json.dumps(dict(endpoints))
    return variables


def launch_in(
    world: World, argv: Sequence[StrPath], *, stdin: bytes = b"", seconds: float | None = None
) -> Launch:
    """A solver's command, with the world's folders, variables and limits."""
    return Launch(
        argv=argv,
        work=world.input.parent,
        sandbox=world._sandbox if seconds is None else replace(world._sandbox, seconds=seconds),
        environment=solver_variables(world.input.parent, world.endpoints),
        endpoints=tuple(world.endpoints.values()),
        hide=(world._task.path, world.observed),
        stdin=stdin,
        time_is_up=world._time_is_up,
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
