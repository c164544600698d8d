"""The life of one run: start the world, let a solver work, capture, verify and record."""

import errno
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

from degenbench._base.errors import TaskError, Unavailable, UsageError
from degenbench._base.folders import StrPath, require_outside
from degenbench._base.messages import tidy
from degenbench._base.threads import AlsoAsync, in_thread
from degenbench._model.kit import Job
from degenbench._model.provider import blame_in, stop_for
from degenbench._model.record import Record
from degenbench._model.solver import SolverDescription, describe_solver, this_environment
from degenbench._model.task import Step, Task, as_task
from degenbench._model.verdict import Verdict
from degenbench._running.commands import Command, Places, Told, log_sizes, now
from degenbench._running.played import PlayedSteps
from degenbench._running.recording import GivenTrajectory, RecordDraft
from degenbench._running.run_folder import new_run_folder
from degenbench._running.verify import judge, verdict_of_failure
from degenbench._running.world import World, job_in, launch_in, run_in, steps_left_in
from degenbench._sandbox.settings import Ended, Launch, Sandbox


class _Discarded(BaseException):
    """Unwinds an episode that is not to be stored."""


class Episode(AlsoAsync):
    """One solver's attempt at one task, as a `with` or `async with` block.

    Entering the block starts the task's world. In it, your harness shows the solver `instruction`
    and runs its commands with `exec`. Leaving it captures the work, verifies it, and stores the run
    in the folder `out`; `record` then has the verdict. `run`, `serve`, `validate` and the adapters
    to other harnesses are all such blocks.

    An exception in the block is passed on once the run is stored with its cause. The work is graded
    as that of a solver that crashed, unless the exception is `Unavailable`, an interruption, or an
    outage that a provider's client reports. A world that cannot start is stored as unavailable too,
    and its error is raised on entering.

    A sequential chain is one episode too. Give each of its `steps()` to a fresh agent.
    """

    world: World
    """While the block lasts: the solver's `input`, `output` and `logs`."""

    def __init__(
        self,
        task: Task | StrPath,
        *,
        out: StrPath,
        solver: SolverDescription = "unknown",
        sandbox: Sandbox | None = None,
        host: str = "127.0.0.1",
        force: bool = False,
    ) -> None:
        self.task, self.out, self.sandbox = as_task(task), Path(out), sandbox or Sandbox()
        self.draft = RecordDraft(describe_solver(solver, "unknown", environment=this_environment()))
        """What the record will say of the solver."""
        self.fault: Exception | None = None
        """What went wrong on our side, if anything. The work is then not graded."""
        self.variables: dict[str, str] = {}
        """Environment variables for the solver's commands, beside those that name its folders."""
        self._host, self._force = host, force
        self._record: Record | None = None
        self._life: AbstractContextManager[None] | None = None
        self._has_begun = self._is_finished = self._takes_commands = False
        self._played = PlayedSteps(self.draft) if self.task.mode == "sequential" else None
        self._under_way: list[threading.Event] = []
        """For each command under way, what stops it."""
        self._changed, self._leaving = threading.Condition(), threading.Lock()

    @property
    def step(self) -> Task:
        """What the solver works on now: a chain's current `Step`, or else the task."""
        return self.world.step if hasattr(self, "world") else (*self.task.steps, self.task)[0]

    @property
    def instruction(self) -> str:
        """The text to give the solver now."""
        return self.step.instruction

    @property
    def endpoints(self) -> dict[str, str]:
        """The URLs of the world's servers, by name."""
        if not self._has_begun:
            raise UsageError("an episode has no endpoints before its `with` block")
        return self.world.endpoints

    @property
    def is_stored(self) -> bool:
        """Whether there is a `record`."""
        return self._record is not None

    @property
    def record(self) -> Record:
        """The stored run's record, with its verdict."""
        if self._record is None:
            raise UsageError("an episode has its record only after its `with` block")
        return self._record

    def __enter__(self) -> Self:
        if self._has_begun:
            raise UsageError("an episode is entered once; make another for another attempt")
        self._has_begun = True
        (life := self._live()).__enter__()
        self._life, self._takes_commands = life, True
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._leaving:
            if life := self._take_life():
                self._note_ending(error)
                self._end_chain()
                life.__exit__(None, None, None)

    def exec(
        self, argv: Sequence[StrPath], *, stdin: bytes = b"", seconds: float | None = None
    ) -> Ended:
        """Run a command as the solver, in the world's sandbox, and log it.

        Its files last from call to call, and what it starts in the background goes on running.
        """
        return self._run(self._launch(argv, stdin, seconds))

    async def exec_async(
        self, argv: Sequence[StrPath], *, stdin: bytes = b"", seconds: float | None = None
    ) -> Ended:
        """`exec` for an event loop. Cancelling it stops the command."""
        launch = self._launch(argv, stdin, seconds)
        try:
            return await in_thread(partial(self._run, launch))
        finally:
            launch.time_is_up.set()

    def solve(self, solver: Callable[[Job], None]) -> None:
        """Let a function work as an oracle does: in this process, with the solver's view."""
        with self._working(threading.Event()):
            solver(replace(job_in(self.world), exec=self.exec, tell=self._tell))

    def finish(
        self,
        stop: str = "finished",
        *,
        reason: str = "",
        cost: Mapping[str, object] | None = None,
        trajectory: GivenTrajectory | None = None,
        claimed: bool | None = None,
    ) -> None:
        """Say why the solver stopped, and what else the record should keep. This is optional.

        `stop="unavailable"` with a `reason` books an outage: the work is kept, and not graded.
        `trajectory` is in ATIF; without one, the commands make it. In a chain, all of this is said
        of the current step.
        """
        if self._life is None:
            raise UsageError("finish an episode inside its `with` block")
        self.draft.conclude(stop, reason, cost, trajectory)
        self._is_finished = True
        if claimed is not None and self._played:
            self._played.claimed = claimed
        elif claimed is not None:
            self.draft.solver = describe_solver(self.draft.solver | {"claimed": claimed}, "")

    def next_step(self) -> bool:
        """End a chain's step, whether it is solved or not, and start the next.

        Commands that still run are stopped, and what they started in the background goes on.
        False after the last step, after an outage, and for any task that has no steps.
        """
        with self._leaving:
            if not (self._life and self._played) or self.fault or self.draft.outage:
                return False
            if not steps_left_in(self.world):
                return False
            self.stop_commands()
            self._note_ending(None)
            self._played.end(Step.of(self.step), self.world.logs)
            try:
                if not self.world.next_step():
                    return False
            except Exception as error:
                self.fault = error
                return False
            self._played.begin()
            self._is_finished, self._takes_commands = False, True
            return True

    def steps(self) -> Iterator[Task]:
        """Each `step` in turn, with `next_step` in between. A task without steps comes once."""
        yield self.step
        while self.next_step():
            yield self.step

    def stop_commands(self) -> None:
        """Stop those that still run, wait for them, and take no more."""
        with self._changed:
            self._takes_commands = False
            for time_is_up in self._under_way:
                time_is_up.set()
            self._changed.wait_for(lambda: not self._under_way)

    def discard(self) -> None:
        """Take the world down and store nothing, unless the run is stored already."""
        with self._leaving, suppress(_Discarded):
            if life := self._take_life():
                life.__exit__(_Discarded, _Discarded(), None)

    def _serve(self, observed: Path) -> World:
        return self.task.serve(host=self._host, observed=observed, sandbox=self.sandbox)

    def _verify(self, submission: Path, observed: Path) -> Verdict:
        return judge(self.task, submission, observed, sandbox=replace(self.sandbox, reach=()))

    @contextmanager
    def _live(self) -> Iterator[None]:
        """The whole episode. The solver works while this is suspended."""
        task, draft, had_started = self.task, self.draft, False
        require_outside(self.out, task.path)
        with new_run_folder(self.out, force=self._force, task=task.path) as folder:
            try:
                with self._serve(folder.observed) as self.world:
                    work, endpoints = self.world.input.parent, self.world.endpoints
                    draft.places = Places(work=work.name, endpoints=endpoints)
                    had_started, started = True, time.perf_counter()
                    if self._played:
                        self._played.begin()
                    yield
                    draft.seconds = time.perf_counter() - started
                    folder.store_work(self.world, draft)
            except Exception as error:
                if folder.work.exists():
                    raise OSError(errno.ENOSPC, "the work could not be stored") from error
                # Once the solver has worked, no fault of ours may cost what there is of that work.
                if not had_started and not isinstance(error, Unavailable | TaskError):
                    raise
                self.fault = self.fault or error
            if obstacle := draft.outage or self.fault:
                verdict, seconds = verdict_of_failure(task, obstacle), None
            else:
                started = time.perf_counter()
                verdict = self._verify(folder.path / "submission", folder.observed)
                seconds = time.perf_counter() - started
            record = folder.store_record(task, draft, verdict, seconds)
        self._record = record
        if self.fault and not had_started:
            raise self.fault

    def _take_life(self) -> AbstractContextManager[None] | None:
        self.stop_commands()
        life, self._life = self._life, None
        return life

    def _note_ending(self, error: BaseException | None) -> None:
        draft = self.draft
        if error is None:
            draft.stop = draft.stop if self._is_finished else "finished"
            return
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        if isinstance(error, Unavailable | TaskError):
            draft.stop, self.fault = "unavailable", self.fault or error
        elif not isinstance(error, Exception) and not self._is_finished:
            draft.conclude("unavailable", f"the episode was interrupted by {cause}", None, None)
        elif (blame := blame_in(error)) and not self._is_finished:
            draft.conclude(stop_for(blame), cause, None, None)
        elif error is not self.fault:
            draft.stop = draft.stop if self._is_finished else "crashed"
            draft.notes.append(tidy(f"the harness raised {cause}"))

    def _end_chain(self) -> None:
        if not self._played:
            return
        step, left = Step.of(self.step), steps_left_in(self.world)
        if left and not self.fault and self.draft.stop in ("finished", "unknown"):
            # Steps that nobody showed to the solver must not count against it.
            reason = (
                f"the harness left after step {step.number} of {step.number + left}; "
                "it must play each of `Episode.steps()`"
            )
            self.draft.conclude("unavailable", reason, None, None)
        self._played.end(step, self.world.logs)
        self._played.join()

    def _tell(self, text: str) -> None:
        self.draft.told.append(Told(text, now(), log_sizes(self.world.observed)))

    def _launch(self, argv: Sequence[StrPath], stdin: bytes, seconds: float | None) -> Launch:
        self._require_open()
        launch = launch_in(self.world, argv, stdin=stdin, seconds=seconds)
        return replace(launch, environment={**self.variables, **launch.environment})

    def _run(self, launch: Launch) -> Ended:
        with self._working(launch.time_is_up):
            logged, started_at = log_sizes(self.world.observed), now()
            started = time.perf_counter()
            try:
                ended = run_in(self.world, launch)
            except (Unavailable, OSError) as error:
                # A harness may swallow it, and it still was not the solver's doing.
                self.fault = self.fault or error
                raise
            seconds = time.perf_counter() - started
            command = Command.of(launch, ended, started_at, seconds, logged)
            number = Step.of(self.step).number if self._played else None
            self.draft.commands.append(replace(command, chain_step=number))
            self.draft.configuration.setdefault("sandbox", ended.level)
            return ended

    @contextmanager
    def _working(self, time_is_up: threading.Event) -> Iterator[None]:
        with self._changed:
            self._require_open()
            self._under_way.append(time_is_up)
        try:
            yield
        finally:
            with self._changed:
                self._under_way.remove(time_is_up)
                self._changed.notify_all()

    def _require_open(self) -> None:
        if not self._takes_commands:
            raise UsageError("this episode is not running; use it inside its `with` block")
