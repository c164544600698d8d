"""Space on a disk: what a solver takes of it, and whose doing it is when none is left."""

import errno
import os
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from degenbench._base.disk import CURE, NEARLY_FULL, SMALLEST_ENTRY, free_bytes, is_nearly_full
from degenbench._base.errors import Unavailable

LEAST_FREE = 128 << 20
"""What a world or a sandbox needs in `$TMPDIR`, beside a multiple of its inputs."""

_TIMES_THE_INPUTS = 4
_SOLVERS_SHARE = 0.75
_POLL_SECONDS = 0.05

_spaces: set["Space"] = set()
_watcher: threading.Thread | None = None
_turn = threading.Lock()


class Usage:
    """How much a folder has grown since this was made."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.free_at_first = free_bytes(folder)
        self.size_at_first = _tree_size(folder, _size_on_disk)[0]

    def growth(self, pids: list[int], enough: int = 1 << 62) -> int:
        """Deleted files count while one of `pids` holds them open. Counting stops at `enough`."""
        size, is_all = _tree_size(self.folder, _size_on_disk, enough + self.size_at_first)
        seen = size - self.size_at_first + _deleted_size(self.folder, pids)
        # A folder that was closed to us may hold all that the disk has lost.
        return seen if is_all else max(seen, self.free_at_first - free_bytes(self.folder))


class Space:
    """From `guarded_space`."""

    def __init__(self, usage: Usage) -> None:
        self._usage = usage
        self.shortage = ""
        """Set once others have taken the space."""
        self.is_used_up = False
        """Set once the work in the folder has taken the space itself."""

    def look(self) -> None:
        """See whether the disk is nearly full, and why."""
        folder = self._usage.folder
        if self.shortage or self.is_used_up or (free := free_bytes(folder)) >= NEARLY_FULL:
            return
        own = self._usage.growth(_our_processes())
        if own >= _SOLVERS_SHARE * (self._usage.free_at_first - free):
            self.is_used_up = True
        # Again, in case that the solver has deleted its files while we counted.
        elif is_nearly_full(folder):
            self.shortage = f"the disk of {folder.parent} ran out of space meanwhile; {CURE}"


@contextmanager
def guarded_space(folder: Path) -> Iterator[Space]:
    """Raise `Unavailable` if the disk of a work folder lacks space, at first or during the block.

    A program that meets a full disk just fails, so its failure would pass for a wrong answer.
    """
    usage = Usage(folder)
    # Without the holes, or a sparse answer could ask for more space than any disk has.
    needed = LEAST_FREE + _TIMES_THE_INPUTS * _tree_size(folder, _allocated)[0]
    if usage.free_at_first < needed:
        raise Unavailable(
            f"{folder.parent} has {usage.free_at_first >> 20:,} MiB of free space, "
            f"and {needed >> 20:,} MiB are needed; {CURE}"
        )
    space = Space(usage)
    try:
        with _watched(space):
            yield space
    except Exception as error:
        space.look()
        if space.shortage and not isinstance(error, Unavailable):
            raise Unavailable(space.shortage) from error
        raise
    space.look()
    if space.shortage:
        raise Unavailable(space.shortage)


@contextmanager
def _watched(space: Space) -> Iterator[None]:
    """One thread looks at all, since waking one for each would cost more than the looking."""
    global _watcher
    with _turn:
        _spaces.add(space)
        if not (_watcher and _watcher.is_alive()):
            (_watcher := threading.Thread(target=_watch, daemon=True)).start()
    try:
        yield
    finally:
        with _turn:
            _spaces.discard(space)


def _watch() -> None:
    global _watcher
    while True:
        time.sleep(_POLL_SECONDS)
        with _turn:
            if not (spaces := list(_spaces)):
                _watcher = None
                return
        for space in spaces:
            with suppress(OSError):
                space.look()


def _our_processes() -> list[int]:
    if not os.path.isdir("/proc/self/fd"):
        return []
    from degenbench._sandbox.launcher import descendants, process_tree

    return descendants(os.getpid(), process_tree())


def _tree_size(
    folder: Path, size_of: Callable[[os.stat_result], int], enough: int = 1 << 62
) -> tuple[int, bool]:
    """Also whether all of it could be seen."""
    total, is_all, pending = 0, True, [str(folder)]
    while pending and total < enough:
        try:
            with os.scandir(pending.pop()) as listing:
                for entry in listing:
                    # The solver deletes and renames while we count.
                    with suppress(FileNotFoundError):
                        found = entry.stat(follow_symlinks=False)
                        total += max(size_of(found), SMALLEST_ENTRY)
                        if stat.S_ISDIR(found.st_mode):
                            pending.append(entry.path)
        except OSError as error:
            is_all &= error.errno in (errno.ENOENT, errno.ENOTDIR)
    return total, is_all


def _deleted_size(folder: Path, pids: list[int]) -> int:
    sizes = {}
    for pid in pids:
        with suppress(OSError):
            for name in os.listdir(descriptors := f"/proc/{pid}/fd"):
                with suppress(OSError):
                    if os.readlink(link := f"{descriptors}/{name}").startswith(f"{folder}/"):
                        found = os.stat(link)
                        sizes[found.st_ino] = 0 if found.st_nlink else _size_on_disk(found)
    return sum(sizes.values())


def _size_on_disk(found: os.stat_result) -> int:
    """Holes count, since a reader gets them, and so do blocks reserved beyond the end."""
    return max(found.st_size, _allocated(found))


def _allocated(found: os.stat_result) -> int:
    return 512 * getattr(found, "st_blocks", 0)
