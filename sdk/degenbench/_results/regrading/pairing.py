"""Stored runs with their tasks, for a family's commands that read them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath
from degenbench._model.task import Task

if TYPE_CHECKING:
    from degenbench._model.record import Record


def stored_runs(
    paths: Iterable[StrPath], *, family: str, tasks: Iterable[StrPath] = ()
) -> Iterator[tuple[Path, "Record", Task]]:
    """Each run of `family` below `paths`, found as `regrade` finds it, with its record and task.

    A run that is damaged, or whose task is not found, raises `UsageError`.
    """
    from degenbench._results.regrading.search import find_runs
    from degenbench._results.regrading.stored_run import Skip, StoredRun

    _, runs, index = find_runs(paths, tasks)
    for folder, shown in runs.items():
        try:
            run = StoredRun.read(folder)
            if run.record.task.family == family:
                run.require_intact()
                (task := run.task_among(index.copies_for(folder))).require_intact()
                yield Path(shown), run.record, task
        except Skip as skip:
            raise UsageError(f"{shown}: {skip}") from skip
