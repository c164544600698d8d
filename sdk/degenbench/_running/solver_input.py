"""The solver's own copy of a task's public side."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from degenbench._base.disk import is_full
from degenbench._base.folders import remove_tree
from degenbench._model.findings import Mismatch
from degenbench._model.task import Task
from degenbench._running.observation import public_names

_INPUT = "input"


def write_input(work: Path, task: Task) -> None:
    """By descriptor, because what a solver has left running may plant links meanwhile."""
    made: set[tuple[str, ...]] = set()
    for name in public_names(task):
        *folders, leaf = _INPUT, *name.split("/")
        with ExitStack() as stack:
            stack.callback(os.close, parent := os.open(work, os.O_DIRECTORY))
            for depth, folder in enumerate(folders, start=1):
                if (place := tuple(folders[:depth])) not in made:
                    os.mkdir(folder, dir_fd=parent)
                    made.add(place)
                parent = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
                stack.callback(os.close, parent)
            _copy(task.public / name, leaf, parent)


def replace_input(work: Path, step: Task) -> None:
    """Raises `Mismatch` if the solver stands in the way."""
    try:
        if os.path.lexists(work / _INPUT):
            old = (work / _INPUT).rename(work / f".input-{os.urandom(8).hex()}")
            if old.is_symlink() or not old.is_dir():
                old.unlink()
            else:
                remove_tree(old)
        write_input(work, step)
    except OSError as error:
        if is_full(error):
            raise
        raise Mismatch(f"the solver's folder refuses it ({error.strerror})") from error


def _copy(source: Path, name: str, parent: int) -> None:
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=parent)
    with open(descriptor, "wb") as copy, source.open("rb") as file:
        os.fchmod(descriptor, 0o755 if source.stat().st_mode & 0o100 else 0o644)
        shutil.copyfileobj(file, copy, 1 << 20)
