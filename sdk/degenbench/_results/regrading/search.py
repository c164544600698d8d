"""Finding stored runs, and the tasks that they belong to."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from degenbench._base.errors import DegenbenchError, TaskError, UsageError
from degenbench._base.folders import (
    RECORD_FILE,
    StrPath,
    existing_folder,
    is_unfinished,
    looks_like_a_run,
)
from degenbench._base.messages import some
from degenbench._model.task import TASK_FILE, Task, load
from degenbench._model.task_cache import load_once

Paths = StrPath | Iterable[StrPath]


@dataclass
class Found:
    """The run and task folders below some paths."""

    runs: dict[str, str] = field(default_factory=dict)
    """Each run's real path, and its name as the caller would spell it."""
    tasks: list[str] = field(default_factory=list)


def folders_of(paths: Paths, role: str) -> list[str]:
    """Take one folder or several."""
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(existing_folder(path, role)) for path in several]


def search(folders: list[str]) -> Found:
    """Never look inside a run, where a solver may have left something that looks like one."""
    found, seen = Found(), set[str]()
    pending = [(os.path.realpath(folder), folder) for folder in reversed(folders)]
    while pending:
        real, shown = pending.pop()
        if real in seen:
            continue
        try:
            with os.scandir(real) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            raise UsageError(f"cannot search {shown}: {error.strerror}") from error
        inner = {name for name, entry in entries.items() if _is_folder(entry)}
        if looks_like_a_run(entries, inner):
            found.runs.setdefault(real, shown)
        elif TASK_FILE in entries and "private" in inner:
            found.tasks.append(real)
        else:
            seen.add(real)
            for name in sorted(inner, reverse=True):
                entry = entries[name]
                target = os.path.realpath(entry) if entry.is_symlink() else entry.path
                pending.append((target, os.path.join(shown, name)))
    return found


def _is_folder(entry: os.DirEntry[str]) -> bool:
    if is_unfinished(entry.name) or entry.name in (".git", "lost+found"):
        return False
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def tasks_in(parent: str) -> list[str]:
    """The task folders directly in `parent`."""
    try:
        children = [os.path.join(parent, name) for name in sorted(os.listdir(parent))]
    except OSError:
        return []
    return [path for path in children if os.path.isfile(os.path.join(path, TASK_FILE))]


class TaskIndex:
    """Task folders by digest. Every copy is listed, since the first may be damaged."""

    def __init__(self, tasks: Iterable[str]) -> None:
        self._copies: dict[tuple[str, str], list[str]] = {}
        for path in dict.fromkeys(tasks):
            # A task that cannot be read matters only to its own runs, which will say so.
            with suppress(DegenbenchError):
                task = load(path)
                self._copies.setdefault((task.digest, task.id), []).append(path)

    def copies_for(self, run: str) -> list[str]:
        """A quick look at the record. What is wrong with one is for its check to say."""
        path = os.path.join(run, RECORD_FILE)
        if self._copies and os.path.isfile(path):
            with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
                with open(path, "rb") as file:
                    task = json.loads(file.read())["task"]
                return self._copies[task["digest"], task["id"]]
        return []


def find_runs(paths: Paths, tasks: Paths) -> tuple[list[str], dict[str, str], TaskIndex]:
    """The folders named, the runs in them, and the tasks below, beside or in `tasks`."""
    folders = folders_of(paths, "runs")
    found = search(folders)
    if not found.runs:
        raise UsageError(f"there is no run (a folder with {RECORD_FILE}) in {some(folders)}")
    parents = {os.path.dirname(run) for run in map(os.path.realpath, folders) if run in found.runs}
    beside = [task for parent in sorted(parents) for task in tasks_in(parent)]
    index = TaskIndex([*search(folders_of(tasks, "tasks")).tasks, *found.tasks, *beside])
    return folders, found.runs, index


def intact_task(copies: list[str]) -> Task:
    """The first of a task's copies that is whole."""
    if not copies:
        raise TaskError("the task was not found")
    for path in copies[:-1]:
        with suppress(TaskError):
            (task := load_once(path)).require_intact()
            return task
    return load_once(copies[-1])
