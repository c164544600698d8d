"""From a run, as a report reads it, to its transcript."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from degenbench._base.folders import RECORD_FILE
from degenbench._base.messages import tidy
from degenbench._model.findings import Mismatch
from degenbench._model.record import INSTRUCTION_FILE, Record
from degenbench._model.solver import SETUP, UNKNOWN
from degenbench._model.submission import Submission
from degenbench._model.trajectory import Trajectory
from degenbench._model.verdict import SIGNALS, Check
from degenbench._results.readers.run_result import RunResult, explain
from degenbench._results.regrading.stored_run import StoredRun
from degenbench._results.transcripts.files import RunFiles
from degenbench._results.transcripts.steps import shortened, steps_of
from degenbench._results.transcripts.transcript import DeliveredFile, Step, Transcript
from degenbench._running.commands import COMMANDS, PLACES_FILE, Command, Places, as_text

_CHECK_FIELDS = ("name", "status", "expected", "observed", "hint")


def record_of(run: RunResult) -> Record | None:
    """None unless it is one of our own run folders."""
    is_ours = run.folder and os.path.isfile(os.path.join(run.folder, RECORD_FILE))
    return StoredRun.read(run.folder).record if is_ours else None


def commands_of(run: RunResult) -> list[Command]:
    """Those that we ran for it."""
    path = Path(run.folder, COMMANDS.name)
    return (run.folder and path.is_file() and COMMANDS.read(path.parent)) or []


def places_of(run: RunResult) -> Places | None:
    """Those of its world, if it ran commands there."""
    with suppress(Mismatch):
        if os.path.isdir(run.folder):
            return Submission(run.folder).read_model(PLACES_FILE, Places)
    return None


def transcript_of(run: RunResult, instruction: str = "") -> Transcript:
    """`instruction` is for a run that has not stored its own."""
    record, files = record_of(run), RunFiles()
    notes = [*filter(None, [run.cause]), *map(tidy, record.notes if record is not None else ())]
    if os.path.isdir(run.folder):
        files = RunFiles.read(Path(run.folder), record.digests if record is not None else {})
        with suppress(Mismatch):
            instruction = Submission(run.folder).read_text(INSTRUCTION_FILE)
    steps, unplaced = steps_of(_trajectory(run, notes), commands_of(run), files)
    instruction, steps = _without_instruction(shortened(instruction), steps)
    return Transcript(
        name=os.path.basename(run.name.rstrip("/")),
        outcome=run.ending,
        stop=run.stop,
        progress=run.progress,
        settings=dict(_settings(run, record)),
        costs=dict(_costs(run, record, steps)),
        notes=(*notes, *files.notes),
        instruction=instruction,
        steps=tuple(steps),
        world=tuple(unplaced),
        files=tuple(files.delivered),
        checks=tuple(
            Check.model_validate(
                {k: tidy(v or "") for k, v in zip(_CHECK_FIELDS, row, strict=True)}
            )
            for row in run.checks
        ),
        measures=dict(_measures(run)),
        places=dict(_words_for(places_of(run))),
    )


def made_public(transcript: Transcript, *, is_secret: bool) -> Transcript:
    """What the solver itself saw and did, and the checks without their values.

    With `is_secret`, not even that: it would give away a task with a key, or an oracle's answer.
    """
    steps = (step.model_copy(update={"world": (), "script": ""}) for step in transcript.steps)
    files = (DeliveredFile(path=it.path, kind=it.kind, size=it.size) for it in transcript.files)
    checks = (
        Check(name=it.name, status=it.status, hint="" if is_secret else it.hint)
        for it in transcript.checks
    )
    settings = {k: v for k, v in transcript.settings.items() if k not in ("mechanisms", "command")}
    told = "the instruction, the steps and the files" if is_secret else "the files' contents"
    return transcript.model_copy(
        update={
            "visibility": "public",
            "name": "run",
            "settings": settings,
            "notes": (f"Left out as private: {told}, the world's logs, and the checks' values.",),
            "instruction": "" if is_secret else transcript.instruction,
            "steps": () if is_secret else tuple(steps),
            "world": (),
            "files": () if is_secret else tuple(files),
            "checks": tuple(checks),
            "measures": {},
            "places": {},
        }
    )


def _trajectory(run: RunResult, notes: list[str]) -> Trajectory | None:
    try:
        return run.trajectory() if run.trajectory else None
    # Inspect lets through whatever its readers raise.
    except Exception as error:
        notes.append(f"The trajectory cannot be read: {explain(error)}")
        return None


def _without_instruction(instruction: str, steps: list[Step]) -> tuple[str, list[Step]]:
    """A chat's first message is the instruction, with whatever the harness has added."""
    first = next((step for step in steps if step.source != "system"), None)
    if first and first.source == "user" and instruction.strip() in first.message:
        return first.message, [step for step in steps if step is not first]
    return instruction, steps


def _settings(run: RunResult, record: Record | None) -> Iterator[tuple[str, str]]:
    known: dict[str, object] = {
        **{name: getattr(run, name) for name in ("family", "preset", "mode", "condition", "task")},
        "task digest": run.task_revision,
        "checker": run.checker,
        "mechanisms": ", ".join(run.mechanisms),
        **{name: getattr(run, name) for name in ("solver", "series", "stage", "attempt")},
        "step": None if run.step is None else f"{run.step:.15g}",
        **dict(zip(SETUP, run.setup, strict=True)),
        **(record.configuration if record is not None else {}),
    }
    for name, value in known.items():
        if value not in (None, "", UNKNOWN, []):
            text = value if isinstance(value, str) else json.dumps(value)
            yield tidy(name.replace("_", " ")), tidy(text)


def _measures(run: RunResult) -> Iterator[tuple[str, str]]:
    yield from ((name, f"{n:,.12g} of {of:,.12g}") for name, (n, of) in run.measures.items())
    for step in run.steps:
        figures = (
            f"{it} {value:.2f}" for it in SIGNALS if (value := getattr(step, it)) is not None
        )
        yield tidy(f"step {step.number}, {step.name}"), ", ".join(figures).replace("_pass_rate", "")


def _costs(run: RunResult, record: Record | None, steps: list[Step]) -> Iterator[tuple[str, str]]:
    if calls := sum(bool(step.tool) for step in steps):
        yield "calls", f"{calls:,}"
    if record is not None and (seconds := record.timings.solve_seconds) is not None:
        yield "seconds", f"{seconds:,.1f}"
    if run.tokens is not None:
        yield "tokens", f"{run.tokens:,}"
    if run.usd is not None:
        yield "USD", f"{run.usd:,.4f}"


def _words_for(places: Places | None) -> Iterator[tuple[str, str]]:
    if places:
        yield as_text(places.work), "WORK"
        for name, url in places.endpoints.items():
            with suppress(ValueError):
                yield str(urlsplit(url).port), tidy(f"PORT_OF_{name}")
