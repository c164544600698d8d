"""Storing a run with its record."""

import os
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import cast, get_args

from pydantic import JsonValue, ValidationError

from degenbench._base.errors import DegenbenchError, Unavailable, UsageError, unknown
from degenbench._base.folders import RECORD_FILE, StrPath, existing_folder, require_outside
from degenbench._base.messages import tidy
from degenbench._base.new_folder import new_folder
from degenbench._base.stored import first_complaint, write_json
from degenbench._base.version import __version__
from degenbench._generating.quiz import kit_for
from degenbench._model.findings import Mismatch
from degenbench._model.record import (
    INSTRUCTION_FILE,
    LOGS,
    PlayedStep,
    Record,
    RecordedTask,
    Stop,
    Timings,
)
from degenbench._model.solver import (
    UNKNOWN,
    Cost,
    SolverDescription,
    claim_in,
    claim_of_all,
    describe_cost,
    describe_solver,
)
from degenbench._model.submission import Submission
from degenbench._model.task import Task, as_task
from degenbench._model.trajectory import MOST_BYTES, TRAJECTORY_FILE, Trajectory
from degenbench._model.verdict import Verdict
from degenbench._running.commands import COMMANDS, PLACES_FILE, Command, Places, Told, as_trajectory
from degenbench._running.copying import copy_submission
from degenbench._running.observation import read_observation
from degenbench._running.verify import judge, verdict_of_failure
from degenbench._sandbox.settings import Sandbox
from degenbench.formats._hashing import hash_files

GivenTrajectory = StrPath | Mapping[str, object] | Trajectory

_GUIDANCE = {"guided": "plan", "independent": "none", "knowledge": "none"}


@dataclass
class RecordDraft:
    """A record in the making: what is known of a solver's work, apart from its files."""

    solver: dict[str, JsonValue]
    stop: Stop = "unknown"
    seconds: float | None = None
    configuration: dict[str, JsonValue] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    trajectory: Trajectory | None = None
    cost: Cost | None = None
    last_words: str = ""
    printed: dict[str, bytes] = field(default_factory=dict)
    """The contents of `stdout.log` and `stderr.log`."""
    commands: list[Command] = field(default_factory=list)
    told: list[Told] = field(default_factory=list)
    places: Places | None = None
    outage: Unavailable | None = None
    """With the stop `unavailable`: why the solver had no fair chance."""
    played: list[PlayedStep] = field(default_factory=list)

    def conclude(
        self,
        stop: str,
        reason: str,
        cost: Mapping[str, object] | None,
        trajectory: GivenTrajectory | None,
    ) -> None:
        """Take what a harness says at the end."""
        if stop not in get_args(Stop):
            raise unknown("stop", stop, get_args(Stop))
        if stop == "unavailable" and not reason.strip():
            raise UsageError("the stop `unavailable` needs a reason, such as the provider's error")
        self.stop = cast(Stop, stop)
        self.outage = Unavailable(reason) if stop == "unavailable" else None
        if reason and not self.outage:
            self.notes.append(tidy(reason))
        self.cost = describe_cost(cost) if cost else self.cost
        self.trajectory = self.trajectory if trajectory is None else _given_trajectory(trajectory)

    def meet_limit(self, note: str) -> None:
        """The solver has used up a budget. Its work is graded all the same."""
        self.stop = "unavailable" if self.outage else "budget"
        if note not in self.notes:
            self.notes.append(note)


def record(
    task: Task | StrPath,
    submission: StrPath,
    *,
    out: StrPath,
    observed: StrPath | None = None,
    solver: SolverDescription = "unknown",
    stop: str = "unknown",
    reason: str = "",
    seconds: float | None = None,
    cost: Mapping[str, object] | None = None,
    trajectory: StrPath | Mapping[str, object] | None = None,
    logs: StrPath | None = None,
    outputs_only: bool = False,
    sandbox: Sandbox | None = None,
    force: bool = False,
) -> Record:
    """Verify a submission that came from your own agent loop, and store it as the run `out`.

    `solver` is a name, or a JSON object with a `name` and whatever else describes it.
    `trajectory` is in ATIF, and `logs` a folder of intermediate outputs. With
    `stop="unavailable"` and a `reason`, the work is kept but not graded.
    """
    task = as_task(task)
    draft = RecordDraft(describe_solver(solver, "unknown"), seconds=seconds)
    draft.conclude(stop, reason, cost, trajectory)
    source = existing_folder(submission, "submission")
    watched = None if observed is None else existing_folder(observed, "observed")
    kept = None if logs is None else existing_folder(logs, "logs")
    require_outside(out, task.path, *filter(None, (source, watched, kept)))
    with new_folder(out, force=force, spare=[task.path]) as folder:
        left_out = copy_submission(Submission(source), folder / "submission")
        draft.notes += left_out_notes(left_out)
        if kept:
            draft.notes += left_out_notes(copy_submission(Submission(kept), folder / LOGS))
        if watched:
            shutil.copytree(watched, folder / "observed", symlinks=True)
        if draft.outage:
            return write_record(task, folder, draft, verdict_of_failure(task, draft.outage), None)
        started = time.perf_counter()
        verdict = judge(task, source, watched, outputs_only=outputs_only, sandbox=sandbox)
        return write_record(task, folder, draft, verdict, time.perf_counter() - started)


def _take_trajectory(folder: Path, draft: RecordDraft) -> None:
    """Store the given steps, or else those in the solver's logs. No fault in them costs the run."""
    try:
        if draft.trajectory is None and os.path.lexists(folder / LOGS / TRAJECTORY_FILE):
            logs = Submission(folder / LOGS)
            draft.trajectory = logs.read_model(TRAJECTORY_FILE, Trajectory, most_bytes=MOST_BYTES)
        if draft.trajectory:
            write_json(folder / TRAJECTORY_FILE, draft.trajectory.model_dump(exclude_unset=True))
    except (Mismatch, ValueError, RecursionError) as error:
        draft.trajectory = None
        if (note := tidy(f"not taken for ATIF: {error}")) not in draft.notes:
            draft.notes.append(note)


def _take_commands(folder: Path, draft: RecordDraft) -> None:
    """They are the trajectory too, if there is no other."""
    if draft.commands:
        (folder / COMMANDS.name).unlink(missing_ok=True)
        with COMMANDS.writing(folder) as write:
            for command in draft.commands:
                write(vars(command))
        write_json(folder / PLACES_FILE, draft.places)
    if draft.trajectory is None:
        steps = as_trajectory(draft.commands, draft.told).model_dump(exclude_unset=True)
        write_json(folder / TRAJECTORY_FILE, steps)


def _given_trajectory(given: GivenTrajectory) -> Trajectory:
    try:
        if isinstance(given, Mapping | Trajectory):
            return Trajectory.model_validate(given)
        file = Path(given).resolve()
        return Submission(file.parent).read_model(file.name, Trajectory, most_bytes=MOST_BYTES)
    except (Mismatch, ValidationError) as error:
        cause = first_complaint(error) if isinstance(error, ValidationError) else error
        raise UsageError(f"cannot use the trajectory, which must be in ATIF: {cause}") from error


def left_out_notes(left_out: Sequence[str]) -> list[str]:
    """Notes on what could not be stored of a submission."""
    return [tidy(f"not stored: {line}") for line in left_out[:100]]


def write_record(
    task: Task, folder: Path, draft: RecordDraft, verdict: Verdict, verify_seconds: float | None
) -> Record:
    """Complete a run folder with its `record.json`. Safe to repeat."""
    (folder / RECORD_FILE).unlink(missing_ok=True)
    (folder / "submission").mkdir(exist_ok=True)
    for name, data in draft.printed.items():
        (folder / name).write_bytes(data)
    with suppress(OSError):
        (folder / LOGS).rmdir()
    _take_trajectory(folder, draft)
    if has_steps := bool(draft.commands or draft.told):
        _take_commands(folder, draft)
    # The verdict has already said what is wrong with a damaged task.
    with suppress(DegenbenchError, FileNotFoundError, UnicodeError):
        seen = task.steps[: len(draft.played) or None] or [task]
        text = "\n".join(each.instruction for each in seen)
        (folder / INSTRUCTION_FILE).write_bytes(text.encode())
    trajectory, observation = draft.trajectory, read_observation(folder / "observed", task)
    network = {"network": True} if observation and observation.network else {}
    stored = Record(
        degenbench_version=__version__,
        task=RecordedTask.of(task),
        solver=_completed(draft, task),
        configuration=network | draft.configuration,
        cost=draft.cost or (trajectory.cost() if trajectory else Cost()),
        trajectory=TRAJECTORY_FILE if trajectory or has_steps else UNKNOWN,
        digests=digests_of_run(folder),
        timings=Timings(
            recorded_at=datetime.now(UTC).isoformat(timespec="seconds"),
            solve_seconds=None if draft.seconds is None else round(draft.seconds, 4),
            verify_seconds=None if verify_seconds is None else round(verify_seconds, 4),
        ),
        stop=draft.stop,
        notes=tuple(draft.notes),
        verdict=verdict,
        mechanisms=mechanisms_of(task, verdict),
        played=tuple(draft.played),
    )
    write_json(folder / RECORD_FILE, stored)
    return stored


def mechanisms_of(task: Task, verdict: Verdict) -> tuple[str, ...]:
    """Only a verdict with a reward shows that the task and its kit are there to be asked."""
    if verdict.reward is None:
        return ()
    return tuple(sorted({*kit_for(task.family, task.condition).mechanisms(task)}))


def _completed(draft: RecordDraft, task: Task) -> dict[str, JsonValue]:
    """The solver's description, with what the task and the solver's last words add."""
    claim = claim_in(draft.trajectory.last_words() if draft.trajectory else draft.last_words)
    if draft.played:
        claim = claim_of_all(step.claimed for step in draft.played)
    found: dict[str, JsonValue] = {"guidance": _GUIDANCE[task.condition], "claimed": claim}
    return draft.solver | {
        key: value
        for key, value in found.items()
        if value is not None and draft.solver[key] == UNKNOWN
    }


def digests_of_run(folder: Path) -> dict[str, str]:
    """The SHA-256 of each regular file that can be read, by its path."""
    paths: list[str] = []
    try:
        for entry in Submission(folder).walk():
            if entry.kind == "file" and os.access(folder / entry.path, os.R_OK):
                paths.append(entry.path)
    except Mismatch:
        # A submission at the reader's limits still gets its record, with the digests so far.
        pass
    digests = hash_files([folder / path for path in paths])
    # Undecodable bytes in a name are spelt as escapes, since JSON holds only text.
    names = (os.fsencode(path).decode(errors="backslashreplace") for path in paths)
    return dict(sorted(zip(names, digests, strict=True)))
