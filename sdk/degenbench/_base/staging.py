"""The hidden folders in which outputs are made, and the locks that tell live ones from dead."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from degenbench._base.folders import UNFINISHED, is_unfinished, remove_tree

_LOCK = "lock"


@contextmanager
def staging_area(parent: Path, label: str) -> Iterator[Path]:
    """A private folder in `parent`, which may still hold what a killed writer left there.

    Its name follows from `label`, so the next writer finds it without listing `parent`.
    """
    for number in count():
        with _claimed(area := parent / f"{UNFINISHED}{label}-{number}") as is_ours:
            if is_ours:
                yield area
                return


@contextmanager
def turn(parent: Path, label: str) -> Iterator[None]:
    """Wait until no other writer with this label is in such a block."""
    while True:
        with _claimed(area := parent / f"{UNFINISHED}{label}-turn") as is_ours:
            # Where nothing can be locked, waiting would never end.
            if is_ours or is_ours is None:
                yield
                return
        if _is_foreign(area):
            yield
            return
        time.sleep(0.01)


def remove_dead(folder: Path, rescue: Callable[[Path, str], None] | None = None) -> None:
    """Delete what killed writers have left in `folder`, once `rescue` has seen area and label."""
    for path in [folder / name for name in os.listdir(folder) if is_unfinished(name)]:
        if path.is_symlink() or path.is_file():
            path.unlink(missing_ok=True)
            continue
        with _claimed(path) as is_ours:
            if is_ours:
                if rescue:
                    rescue(path, path.name.removeprefix(UNFINISHED).rpartition("-")[0])
                empty_area(path)


def empty_area(area: Path) -> None:
    """Delete all but the lock."""
    for name in set(os.listdir(area)) - {_LOCK}:
        if stat.S_ISDIR((area / name).lstat().st_mode):
            remove_tree(area / name)
        else:
            (area / name).unlink()


@contextmanager
def _claimed(area: Path) -> Iterator[bool | None]:
    """Whether we hold the folder, or None if there is no telling. It goes if it is left empty."""
    with ExitStack() as stack:
        try:
            area.mkdir(0o700)
            is_new = True
        except FileExistsError:
            is_new = False
        try:
            is_ours = _lock(area, stack, is_new)
        except FileNotFoundError:
            is_ours = False
        if is_ours:
            stack.callback(_release, area)
        yield is_ours


def _lock(area: Path, stack: ExitStack, is_new: bool) -> bool | None:
    """The kernel frees a lock however its holder ends."""
    if sys.platform == "win32":
        return is_new or None
    import fcntl

    if not is_new and _is_foreign(area):
        return False
    lock = stack.enter_context((area / _LOCK).open("ab"))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        return is_new or None
    # Its last holder may have deleted it after we opened it.
    return os.path.samestat(os.fstat(lock.fileno()), os.stat(area / _LOCK))


def _is_foreign(area: Path) -> bool:
    """In a shared folder, anyone can put a link or a folder of theirs under a known name."""
    try:
        found = area.lstat()
    except FileNotFoundError:
        return False
    return not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid()


def _release(area: Path) -> None:
    with suppress(OSError):
        (area / _LOCK).unlink(missing_ok=True)
        area.rmdir()
