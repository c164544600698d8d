"""One planned attempt, made exactly once."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from degenbench._base.errors import TaskError, Unavailable, UsageError
from degenbench._base.staging import turn
from degenbench._generating.generate import build
from degenbench._generating.recipe import Recipe
from degenbench._harnesses.adapters.prompts import filled
from degenbench._harnesses.asking import ask_all
from degenbench._harnesses.evaluation.settings import Agent, Setup
from degenbench._harnesses.retrying import CallFailed
from degenbench._model.job import RUNS, TASKS, Planned
from degenbench._model.provider import blame_in, stop_for
from degenbench._model.record import Record, Stop
from degenbench._model.task import TASK_FILE, Task
from degenbench._model.task_cache import load_once
from degenbench._results.regrading.stored_run import Skip, StoredRun
from degenbench._running.episode import Episode
from degenbench._running.run import drive, run_command, run_oracle
from degenbench._sandbox import best_level
from degenbench._sandbox.settings import Sandbox

if TYPE_CHECKING:
    from degenbench._harnesses.evaluation.client import Client

Source = tuple[Recipe, int] | Path
"""What a task is made from, or where it is stored."""

_NO_TIME_LIMIT = float(1 << 40)


class Result(NamedTuple):
    """The little that a job keeps of a run while it goes on."""

    outcome: str
    usd: float = 0
    outage: str = ""
    """Why the solver had no fair chance, if it had none. Such an attempt is made again."""

    @classmethod
    def of(cls, record: Record) -> "Result":
        """From a stored run."""
        usd = 0 if isinstance(record.cost.usd, str) else record.cost.usd
        was_graded = record.timings.verify_seconds is not None
        return cls(record.verdict.outcome, usd, "" if was_graded else record.verdict.reason or "?")


def stored_result(run: Path) -> Result | None:
    """None if there is no such run. A damaged one is left as it is, for its owner to look at."""
    if not run.exists():
        return None
    try:
        return Result.of(StoredRun.read(str(run)).record)
    except Skip:
        return Result("unreadable")


@dataclass
class Attempts:
    """Called for each planned attempt, in whichever process. It is safe to repeat."""

    job: Path
    setup: Setup
    running: set[Episode] = field(default_factory=set)
    is_cancelled: bool = False

    def __call__(self, order: tuple[Planned, Source]) -> Result:
        planned, source = order
        out = self.job / RUNS / planned.run
        # A worker of a job that was killed may still be at this very attempt.
        with turn(self.job / RUNS, planned.run):
            if (earlier := stored_result(out)) and not earlier.outage:
                return earlier
            try:
                task = self._task(planned, source)
            except Unavailable as error:
                return Result("unavailable", outage=str(error))
            notes = [f"an earlier try was unavailable: {earlier.outage}"] if earlier else []
            return Result.of(self._run(task, planned.attempt, out, notes))

    def cancel(self) -> None:
        """For threads, which no signal reaches: take down what they work on."""
        self.is_cancelled = True
        for episode in list(self.running):
            episode.discard()

    def _task(self, planned: Planned, source: Source) -> Task:
        if not isinstance(source, Path):
            recipe, seed = source
            with turn(self.job / TASKS, planned.name):
                if not ((source := self.job / TASKS / planned.name) / TASK_FILE).exists():
                    build(recipe, seed, source)
        return load_once(str(source))

    def _run(self, task: Task, number: int, out: Path, notes: list[str]) -> Record:
        setup = self.setup
        with ExitStack() as stack:
            work: Callable[[Episode], None] = self._work_without_model
            sandbox = setup.sandbox
            if setup.model:
                sandbox, work = stack.enter_context(_with_model(setup, task))
            solver = setup.solver | {"attempt": number}
            episode = Episode(task, out=out, solver=solver, sandbox=sandbox, force=bool(notes))
            episode.draft.notes += notes
            self.running.add(episode)
            stack.callback(self.running.discard, episode)
            if self.is_cancelled:
                raise KeyboardInterrupt
            return drive(episode, work)

    def _work_without_model(self, episode: Episode) -> None:
        if self.setup.agent:
            _run_agent(self.setup.agent, episode)
        elif self.setup.command:
            run_command(
                filled(self.setup.command, episode.step, ""), episode, shown=self.setup.command
            )
        else:
            run_oracle(episode)


def _run_agent(agent: Agent, episode: Episode) -> None:
    """An agent that raises has crashed, or met its provider's failure. The job goes on."""
    try:
        if inspect.iscoroutine(returned := agent(episode)):
            asyncio.run(cast(Coroutine[Any, Any, object], returned))
    except (Unavailable, TaskError):
        raise
    except Exception as error:
        blame, cause = blame_in(error), f"the agent raised {type(error).__name__}: {error}"
        if blame == "setup":
            raise UsageError(f"the model cannot be asked: {error}") from error
        logging.getLogger("degenbench").warning("%s", cause)
        episode.draft.printed["stderr.log"] = traceback.format_exc().encode(
            errors="backslashreplace"
        )
        if not episode.draft.outage:
            episode.finish(stop_for(blame) if blame else "crashed", reason=cause)


@contextmanager
def _with_model(setup: Setup, task: Task) -> Iterator[tuple[Sandbox, Callable[[Episode], None]]]:
    """The sandbox for an attempt, and the solver."""
    from degenbench._harnesses.evaluation import program, protocols, questions
    from degenbench._harnesses.evaluation.client import Client
    from degenbench._harnesses.evaluation.relay import Relay

    assert setup.model
    client, command, declines = Client(setup.model, setup.budget), setup.command, setup.refusal

    def solver(work: Callable[[Episode], tuple[Stop, str]]) -> Callable[[Episode], None]:
        return lambda episode: _conclude(episode, client, work)

    if task.condition == "knowledge":
        ask, can_type = questions.asker(client, declines), setup.model.knowledge == "chat"
        yield setup.sandbox, solver(lambda it: (ask_all(it, ask, can_type=can_type), ""))
    elif command:
        with (relay := Relay(client)).serving() as url:
            sandbox = replace(
                setup.sandbox, seconds=_NO_TIME_LIMIT, reach=[*setup.sandbox.reach, url]
            )
            yield sandbox, solver(lambda it: program.run_program(it, command, relay, url, declines))
    else:
        yield setup.sandbox, solver(lambda episode: protocols.work(episode, client, declines))


def _conclude(
    episode: Episode, client: "Client", work: Callable[[Episode], tuple[Stop, str]]
) -> None:
    if episode.task.condition == "knowledge":
        episode.draft.configuration["asked_by"] = client.model.knowledge
    else:
        # Before the model is paid for a turn that cannot be carried out.
        best_level(episode.sandbox.level)
    client.begin()
    try:
        stop, reason = work(episode)
    except CallFailed as failure:
        # A request that fails at the first turn would fail in every attempt.
        if failure.blame == "setup" or (failure.blame == "request" and not client.calls):
            raise UsageError(f"the model {client.model.name} cannot be asked: {failure}") from None
        stop, reason = stop_for(failure.blame), str(failure)
    steps = client.trajectory()
    episode.finish(stop, reason=reason, trajectory=steps if steps.steps else None)
