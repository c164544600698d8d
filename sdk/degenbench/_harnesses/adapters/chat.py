"""An episode for harnesses that chat with a model, and give it one shell tool."""

import asyncio
import atexit
from contextlib import suppress
from functools import partial
from pathlib import Path

from degenbench._base.errors import DegenbenchError, TaskError, Unavailable
from degenbench._base.threads import in_thread
from degenbench._generating.quiz import ANSWERS
from degenbench._harnesses.adapters.prompts import answers_in, command_report
from degenbench._model.provider import blame_for, stop_for
from degenbench._model.record import Record, Stop
from degenbench._model.refusal import Refusal
from degenbench._model.solver import SolverDescription, describe_solver, this_environment
from degenbench._model.task import Task
from degenbench._model.trajectory import Trajectory
from degenbench._running.commands import SHELL
from degenbench._running.episode import Episode
from degenbench._running.run import run_oracle
from degenbench._sandbox import best_level
from degenbench._sandbox.settings import Sandbox

_STOPPING_RULE = "the model stops calling its tool, or meets a limit"


class Over(DegenbenchError):
    """The episode takes no more commands: it has ended, or its world has failed."""


class ChatEpisode(Episode):
    """A harness calls us from separate hooks, so `start` and `end` stand for the `with` block."""

    def __init__(
        self,
        task: Task,
        out: Path,
        solver: SolverDescription,
        sandbox: Sandbox,
        command_seconds: float,
        declines: Refusal,
    ) -> None:
        described = describe_solver(
            solver, "unknown", environment=this_environment(), stopping_rule=_STOPPING_RULE
        )
        super().__init__(task, out=out, solver=described, sandbox=sandbox)
        self._command_seconds, self._declines = command_seconds, declines
        # A model that makes several calls at once still means them in order.
        self._turn = asyncio.Lock()
        self._starting: asyncio.Task[None] | None = None
        self._concluded: Task | None = None

    async def start(self) -> bool:
        """Whether the model can begin. If there is no world or no sandbox, `end` tells why.

        Cancelling this does not stop the start: `end` or `abandon` waits for it.
        """
        self._starting = self._starting or asyncio.create_task(self._start())
        await asyncio.shield(self._starting)
        return self.fault is None

    async def _start(self) -> None:
        # A harness may exit past all of our hooks, and the world must still come down.
        atexit.register(self.discard)
        try:
            await self.__aenter__()
            if self.task.condition != "knowledge":
                level = await in_thread(partial(best_level, self.sandbox.level))
                self.draft.configuration = {"sandbox": level, "seconds": self._command_seconds}
        except (Unavailable, TaskError) as error:
            self.fault = error

    async def run_command(self, command: str) -> str:
        """Run a model's shell command in the sandbox, and say what came of it."""
        script = command.encode(errors="replace")
        async with self._turn:
            try:
                ended = await self.exec_async(SHELL, stdin=script, seconds=self._command_seconds)
            except (DegenbenchError, OSError) as error:
                raise Over(f"the task is over: {error}") from error
        return command_report(ended)

    async def run_oracle(self) -> None:
        """Let the family's oracle be the solver."""
        self.draft.solver["name"] = "oracle"

        def solve() -> None:
            for _ in self.steps():
                run_oracle(self)

        try:
            if self.fault is None:
                await in_thread(solve)
        except Unavailable as error:
            self.fault = error

    async def end(self, stop: Stop, reply: str, steps: Trajectory, failure: str = "") -> Record:
        """Capture, verify and record.

        `reply`, the model's last words, answers a knowledge task. `failure` is the error of a call
        to the model, if that ended the attempt.
        """
        await self.start()
        self._conclude(stop, reply, steps, failure)
        await self.__aexit__(None, None, None)
        atexit.unregister(self.discard)
        if not self.is_stored:
            raise self.fault or Over("the attempt was abandoned")
        return self.record

    async def go_on(self, stop: Stop, reply: str, steps: Trajectory, failure: str = "") -> bool:
        """End a chain's step as `end` would, and say whether another has begun."""
        self._conclude(stop, reply, steps, failure)
        return await in_thread(self.next_step)

    async def abandon(self) -> None:
        """Take the world down and store nothing, unless the episode has ended already."""
        if self._starting:
            await asyncio.wait([self._starting])
        await in_thread(self.discard)
        atexit.unregister(self.discard)

    def _conclude(self, stop: Stop, reply: str, steps: Trajectory, failure: str) -> None:
        if not self._life or self._concluded is self.step:
            return
        self._concluded = self.step
        is_answer = self.task.condition == "knowledge" and answers_in(reply) != reply
        if self._is_finished:
            # The oracle has said for itself how it stopped.
            stop = self.draft.stop
        elif failure:
            stop, reply = stop_for(blame_for(None, failure)), ""
        elif stop == "finished" and not is_answer and self._declines(reply):
            stop = "refused"
        self.finish(stop, reason=failure, trajectory=steps if steps.steps else None)
        if self.task.condition == "knowledge" and reply.strip():
            with suppress(FileExistsError), (self.world.output / ANSWERS).open("xb") as file:
                file.write(answers_in(reply).encode(errors="replace"))
