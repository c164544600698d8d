"""Temporary folders that do not pile up, even when their process is killed."""

import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from degenbench._base.folders import remove_tree

BORROWED_IDS = range(60578, 61184)
"""For root's solvers: unassigned by Debian and systemd, and among a container's 65,536 ids."""

# With its inode, since a mount or a sandbox can show another folder, unlocked, under that name.
_NAME = re.compile(r"degenbench-\w{8}-i([0-9a-f]+)")
_SECONDS_BETWEEN_SWEEPS = 60

_swept_at: dict[str, float] = {}
_lasting: dict[int, Path] = {}
_turn = threading.Lock()


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[Path]:
    """A private folder, by default in `$TMPDIR`, that is deleted when the block ends.

    It is locked meanwhile. One without a lock has lost its process, and a later call deletes it.
    """
    _sweep(parent := parent or tempfile.gettempdir())
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="degenbench-", dir=parent)).resolve()
        # Where a file system has no such locks, it keeps a name that is never swept.
        with suppress(OSError):
            folder = folder.rename(f"{folder}-i{_lock(folder, stack).st_ino:x}")
        stack.callback(remove_tree, folder)
        yield folder


def kept_name(folder: Path) -> Path:
    """What to rename a scratch folder to, so that it stays."""
    return folder.with_suffix(".kept")


def folder_until_exit() -> Path:
    """One for the whole process. If somebody has emptied `$TMPDIR`, it is a new one."""
    # Unlike `atexit`, this also runs in a pool's workers, and not in a fork for its parent.
    from multiprocessing.util import Finalize

    with _turn:
        if not ((folder := _lasting.get(os.getpid())) and folder.is_dir()):
            stack = ExitStack()
            folder = _lasting[os.getpid()] = stack.enter_context(scratch_folder())
            Finalize(None, stack.close, exitpriority=0)
    return folder


def _lock(folder: Path, stack: ExitStack) -> os.stat_result:
    """Hold it until the stack ends, or raise `OSError`."""
    if sys.platform == "win32":
        raise OSError("folders cannot be locked here")
    import fcntl

    stack.callback(os.close, held := os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW))
    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return os.fstat(held)


def _sweep(parent: str) -> None:
    now = time.monotonic()
    if sys.platform == "win32" or now < _swept_at.get(parent, -1e9) + _SECONDS_BETWEEN_SWEEPS:
        return
    _swept_at[parent], user = now, os.geteuid()
    with suppress(OSError):
        for name in filter(None, map(_NAME.fullmatch, os.listdir(parent))):
            with suppress(OSError), ExitStack() as stack:
                found = _lock(folder := Path(parent, name[0]), stack)
                is_ours = found.st_uid == user or (user == 0 and found.st_uid in BORROWED_IDS)
                if is_ours and f"{found.st_ino:x}" == name[1]:
                    remove_tree(folder)
