"""Knowing a full disk, and saying what to do about it."""

import errno
import os
import shutil
import tempfile
from pathlib import Path

from degenbench._base.errors import Unavailable

NEARLY_FULL = 32 << 20
SMALLEST_ENTRY = 4096
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
CURE = "free some, or set $TMPDIR to a folder that has more"


def is_full(error: BaseException) -> bool:
    """Whether an error says that a disk or a quota has no space left."""
    # `copytree` keeps only the text of each error.
    if isinstance(error, shutil.Error):
        return any(f'"[Errno {n}]' in str(error).replace("'", '"') for n in _NO_SPACE)
    return isinstance(error, OSError) and error.errno in _NO_SPACE


def no_space(error: BaseException) -> Unavailable:
    """What to raise in place of an error for which `is_full` holds."""
    place = getattr(error, "filename", None) or f"a file, perhaps in {tempfile.gettempdir()}"
    is_temporary = tempfile.gettempdir() in str(place)
    return Unavailable(f"no space is left for {place}; {CURE if is_temporary else 'free some'}")


def free_bytes(folder: Path) -> int:
    """Each free inode stands for one small file, so that a lack of either shows."""
    if not hasattr(os, "statvfs"):
        return 1 << 62
    disk = os.statvfs(folder)
    free = disk.f_bavail * disk.f_frsize if disk.f_blocks else 1 << 62
    return min(free, disk.f_favail * SMALLEST_ENTRY) if disk.f_files else free


def is_nearly_full(folder: Path) -> bool:
    """Whether its disk may be the one that has refused a write."""
    return free_bytes(folder) < NEARLY_FULL
