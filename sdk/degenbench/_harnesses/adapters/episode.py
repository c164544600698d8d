"""One attempt at a task, driven step by step from a harness's event loop."""

import asyncio
import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from degenbench._base.errors import DegenbenchError
from degenbench._generating import quiz
from degenbench._harnesses.adapters.prompts import answers_in, command_report
from degenbench._model.record import Record, Stop
from degenbench._model.solver import SolverDescription, describe_solver, this_environment
from degenbench._model.task import Task
from degenbench._model.trajectory import Trajectory
from degenbench._running.recording import Attempt
from degenbench._running.run import conduct, oracle_work
from degenbench._running.world import World, time_is_up_in
from degenbench._sandbox import best_level
from degenbench._sandbox.settings import Sandbox

R = TypeVar("R")
Step = Callable[[World, Attempt], R]

_STOPPING_RULE = "the model stops calling its tool, or meets a limit"
# By standard input, because an argument can hold neither NUL nor more than 128 KiB.
_SHELL = ("bash", "-c", 'eval "$(cat)"')


class Over(DegenbenchError):
    """The episode takes no more steps: it has finished, or its world has failed."""


class _Abandoned(BaseException):
    """Unwinds a run that is not to be recorded."""


class Episode:
    """An ordinary run, whose solver is the harness. It starts at once, and must be ended.

    The run has a thread to itself, which takes the steps in turn. So parallel tool calls cannot
    meet in one sandbox, and slow commands cannot use up the event loop's few threads.
    """

    def __init__(
        self,
        task: Task,
        out: Path,
        solver: SolverDescription,
        sandbox: Sandbox,
        command_seconds: float,
    ) -> None:
        self.task = task
        self.out = out
        self._sandbox = sandbox
        self._command_seconds = command_seconds
        described = describe_solver(
            solver, "unknown", environment=this_environment(), stopping_rule=_STOPPING_RULE
        )
        self._run = _Run(task, out, Attempt(described), sandbox)

    async def is_ready(self) -> bool:
        """Wait for the world. If it, or the sandbox, cannot be had, `finish` tells why."""

        def require_sandbox(world: World, attempt: Attempt) -> None:
            if self.task.condition != "knowledge":
                level = best_level(self._sandbox.level)
                attempt.configuration = {"sandbox": level, "seconds": self._command_seconds}

        with suppress(Over):
            await self._take(require_sandbox)
            return True
        return False

    async def run_command(self, command: str) -> str:
        """Run a model's shell command in the sandbox, and say what came of it."""

        def run(world: World, attempt: Attempt) -> str:
            script = command.encode(errors="replace")
            return command_report(world.exec(_SHELL, stdin=script, seconds=self._command_seconds))

        return await self._take(run)

    async def run_oracle(self) -> None:
        """Let the family's oracle be the solver."""

        def run(world: World, attempt: Attempt) -> None:
            attempt.solver["name"] = "oracle"
            oracle_work(self.task, world, attempt)

        with suppress(Over):
            await self._take(run)

    async def finish(self, stop: Stop, reply: str = "", steps: Trajectory | None = None) -> Record:
        """Capture, verify and record. `reply`, the model's last words, answers a knowledge task."""

        def conclude(world: World, attempt: Attempt) -> None:
            attempt.trajectory = steps if steps and steps.steps else None
            if attempt.stop == "unknown":
                attempt.stop = stop
            answers = world.output / quiz.ANSWERS
            if self.task.condition == "knowledge" and reply.strip() and not answers.exists():
                answers.write_bytes(answers_in(reply).encode(errors="replace"))

        self._run.end_with(conclude)
        return await asyncio.shield(asyncio.wrap_future(self._run.record))

    async def abandon(self) -> None:
        """Take the world down and store nothing, unless the episode has finished already."""
        await asyncio.shield(asyncio.to_thread(self._run.abandon))

    async def _take(self, step: Step[R]) -> R:
        return await asyncio.wrap_future(self._run.submit(step))


class _Run:
    """The thread's side of an episode."""

    def __init__(self, task: Task, out: Path, attempt: Attempt, sandbox: Sandbox) -> None:
        self.record: Future[Record] = Future()
        self._steps: SimpleQueue[tuple[Step[Any], Future[Any] | None]] = SimpleQueue()
        self._lock = threading.Lock()
        self._is_open = True
        self._world: World | None = None
        whole = partial(conduct, task, out, attempt, self._take_steps, sandbox=sandbox)
        self._thread = threading.Thread(target=self._live, args=[whole], daemon=True)
        # A harness may exit past all of our hooks, and the world must still come down.
        atexit.register(self.abandon)
        self._thread.start()

    def submit(self, step: Step[R]) -> Future[R]:
        """Queue a step."""
        with self._lock:
            if not self._is_open:
                raise Over("the task is over")
            future: Future[R] = Future()
            self._steps.put((step, future))
            return future

    def end_with(self, step: Step[None]) -> None:
        """Queue the last step, and stop a command that has outlasted the harness's patience."""
        with self._lock:
            if self._is_open:
                self._is_open = False
                self._steps.put((step, None))
                if self._world:
                    time_is_up_in(self._world).set()

    def abandon(self) -> None:
        """Return when the world is down."""
        self.end_with(_unwind)
        self._thread.join()

    def _live(self, whole: Callable[[], Record]) -> None:
        try:
            self.record.set_result(whole())
        except _Abandoned:
            self.record.set_exception(Over("the attempt was abandoned"))
        except BaseException as error:
            self.record.set_exception(error)
        atexit.unregister(self.abandon)
        with self._lock:
            self._is_open = False
        while not self._steps.empty():
            if (future := self._steps.get()[1]) and future.set_running_or_notify_cancel():
                future.set_exception(Over("the task is over"))

    def _take_steps(self, world: World, attempt: Attempt) -> None:
        self._world = world
        while True:
            step, future = self._steps.get()
            if future is None:
                # A world may run commands of its own while it captures.
                with self._lock:
                    time_is_up_in(world).clear()
                step(world, attempt)
                return
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(step(world, attempt))
                except Exception as error:
                    future.set_exception(Over(f"the task is over: {error}"))
                    raise


def _unwind(world: World, attempt: Attempt) -> None:
    raise _Abandoned
