"""The record of one run: who solved what, under which limits, and with which verdict."""

import os
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, cast, get_args

from pydantic import JsonValue, TypeAdapter, ValidationError

from degenbench._copying import copy_submission
from degenbench._errors import UsageError
from degenbench._findings import Mismatch, tidy
from degenbench._folders import StrPath, new_folder
from degenbench._sandbox.settings import Sandbox
from degenbench._stored import Document, Value, first_complaint, write_json
from degenbench._submission import Submission
from degenbench._task import Condition, Task, as_task
from degenbench._variant import unknown
from degenbench._verdict import Verdict
from degenbench._verify import RECORD_FILE, existing_folder, judge
from degenbench._version import __version__
from degenbench.formats._hashing import hash_files

Stop = Literal["finished", "budget", "refused", "crashed", "unknown"]
SolverDescription = str | Mapping[str, JsonValue]


class RecordedTask(Value):
    """Which task ran. `rebuildable` says that anyone can make it again: it had no key."""

    id: str
    instance: str
    family: str
    preset: str
    condition: Condition
    digest: str
    key_id: str | None
    rebuildable: bool


class Timings(Value):
    """When a run was recorded and how long it took. None is unknown."""

    recorded_at: str
    solve_seconds: float | None
    verify_seconds: float | None


class Record(Document):
    """The contents of `record.json`. It holds a verdict, so it is as private as the task."""

    degenbench_version: str
    task: RecordedTask
    solver: dict[str, JsonValue]
    configuration: dict[str, JsonValue]
    digests: dict[str, str]
    timings: Timings
    stop: Stop
    notes: tuple[str, ...]
    verdict: Verdict


@dataclass
class Attempt:
    """What is known of a solver's work, apart from its files."""

    solver: dict[str, JsonValue]
    stop: Stop = "unknown"
    seconds: float | None = None
    configuration: dict[str, JsonValue] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def record(
    task: Task | StrPath,
    submission: StrPath,
    *,
    out: StrPath,
    observed: StrPath | None = None,
    solver: SolverDescription = "unknown",
    stop: str = "unknown",
    seconds: float | None = None,
    outputs_only: bool = False,
    sandbox: Sandbox | None = None,
    force: bool = False,
) -> Record:
    """Verify a submission that came from your own agent loop, and store it as the run `out`.

    `solver` is a name, or a JSON object with a `name` and whatever else describes it.
    """
    task = as_task(task)
    if stop not in get_args(Stop):
        raise unknown("stop", stop, get_args(Stop))
    source = existing_folder(submission, "submission")
    watched = None if observed is None else existing_folder(observed, "observed")
    for given in filter(None, (source, watched)):
        if Path(out).resolve().is_relative_to(given.resolve()):
            raise UsageError(f"the run folder {os.fspath(out)} must lie outside {given}")
    attempt = Attempt(describe_solver(solver, "unknown"), cast(Stop, stop), seconds)
    with new_folder(out, force=force, spare=[task.path]) as folder:
        left_out = copy_submission(Submission(source), folder / "submission")
        attempt.notes += left_out_notes(left_out)
        if watched:
            shutil.copytree(watched, folder / "observed", symlinks=True)
        started = time.perf_counter()
        verdict = judge(task, source, watched, outputs_only=outputs_only, sandbox=sandbox)
        return write_record(task, folder, attempt, verdict, time.perf_counter() - started)


def describe_solver(solver: SolverDescription | None, default_name: str) -> dict[str, JsonValue]:
    """Bring a solver's description into the form that records keep."""
    given = {"name": solver} if isinstance(solver, str) else dict(solver or {})
    try:
        return TypeAdapter(dict[str, JsonValue]).validate_python({"name": default_name, **given})
    except ValidationError as error:
        raise UsageError(f"describe the solver in JSON values: {first_complaint(error)}") from error


def left_out_notes(left_out: Sequence[str]) -> list[str]:
    """Notes on what could not be stored of a submission."""
    return [tidy(f"not stored: {line}") for line in left_out[:100]]


def write_record(
    task: Task, folder: Path, attempt: Attempt, verdict: Verdict, verify_seconds: float | None
) -> Record:
    """Complete a run folder with its `record.json`."""
    (folder / "submission").mkdir(exist_ok=True)
    stored = Record(
        degenbench_version=__version__,
        task=RecordedTask(
            id=task.id,
            instance=task.instance,
            family=task.family,
            preset=task.preset,
            condition=task.condition,
            digest=task.digest,
            key_id=task.key_id,
            rebuildable=task.key_id is None,
        ),
        solver=attempt.solver,
        configuration=attempt.configuration,
        digests=_digests(folder),
        timings=Timings(
            recorded_at=datetime.now(UTC).isoformat(timespec="seconds"),
            solve_seconds=None if attempt.seconds is None else round(attempt.seconds, 4),
            verify_seconds=None if verify_seconds is None else round(verify_seconds, 4),
        ),
        stop=attempt.stop,
        notes=tuple(attempt.notes),
        verdict=verdict,
    )
    write_json(folder / RECORD_FILE, stored)
    return stored


def _digests(folder: Path) -> dict[str, str]:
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
