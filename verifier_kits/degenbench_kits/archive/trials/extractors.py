"""Extractors for the trials. They read nothing: each carries one of the generator's readings."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from degenbench import Task
from degenbench.kit import Job, Trial
from degenbench_kits.archive.shared import PROGRAM, UNSEEN_READINGS

_REPLAY = """\
import io, sys, tarfile
with tarfile.open(fileobj=io.BytesIO({reading!r}), encoding="utf-8") as tar:
    tar.extraction_filter = lambda member, path: member
    tar.extractall(sys.argv[2])
sys.exit({exit_code})
"""


def wrong_extractors(task: Task) -> Iterator[Trial]:
    """One that lacks each feature of the unseen delivery, and one that fails at its end."""
    for reading in sorted((task.path / UNSEEN_READINGS).iterdir()):
        is_right = reading.name == "right"
        name = "extractor_exits_with_1" if is_right else reading.name
        yield Trial(name, caught_by="extractor", change=partial(_write, reading, int(is_right)))


def beside_an_extractor(task: Task, trial: Trial) -> Trial:
    """A right tree gets a right extractor. A wrong one gets none, which saves running it."""
    if trial.solve and not trial.caught_by:
        return replace(trial, solve=partial(_with_extractor, task, trial.solve))
    if trial.change and trial.caught_by:
        return replace(trial, change=partial(_without_extractor, trial.change))
    return trial


def _without_extractor(change: Callable[[Path], None], submission: Path) -> None:
    change(submission)
    (submission / PROGRAM).unlink()


def _with_extractor(task: Task, solve: Callable[[Job], None], job: Job) -> None:
    solve(job)
    _write(task.path / UNSEEN_READINGS / "right", 0, job.output)


def _write(reading: Path, exit_code: int, submission: Path) -> None:
    program = _REPLAY.format(reading=reading.read_bytes(), exit_code=exit_code)
    (submission / PROGRAM).write_text(program, encoding="ascii")
