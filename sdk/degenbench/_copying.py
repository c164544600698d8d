"""Copying an untrusted tree so that a checker sees the same in the copy."""

import os
import shutil
import stat
from pathlib import Path
from typing import BinaryIO

from degenbench._findings import Mismatch
from degenbench._submission import Entry, Submission

_CHUNK = 1 << 20


def copy_submission(submission: Submission, target: Path) -> list[str]:
    """Copy with modes, times and links, and return a line for each thing that was left out."""
    target.mkdir(exist_ok=True)
    copied: list[Entry] = []
    left_out: list[str] = []
    first_names: dict[tuple[int, int], Path] = {}
    try:
        for entry in submission.walk():
            try:
                _copy_entry(submission, entry, target / entry.path, first_names)
                copied.append(entry)
            except Mismatch as mismatch:
                left_out.append(mismatch.hint)
                # A file that cannot be read must not vanish, or a stray one would go unseen.
                if _fits(target / entry.path):
                    os.mkfifo(target / entry.path)
    except Mismatch as mismatch:
        left_out.append(mismatch.hint)
    # Last, and children first, because filling a folder changes its time and needs its mode.
    for entry in reversed(copied):
        path = target / entry.path
        if entry.kind != "link":
            # Set-id bits would lend the rights of whoever stores the run.
            path.chmod(stat.S_IMODE(entry.stat.st_mode) & ~(stat.S_ISUID | stat.S_ISGID))
        os.utime(path, ns=(entry.stat.st_atime_ns, entry.stat.st_mtime_ns), follow_symlinks=False)
    return left_out


def _fits(path: Path) -> bool:
    return len(os.fsencode(path)) < os.pathconf("/", "PC_PATH_MAX") - 256


def _copy_entry(
    submission: Submission, entry: Entry, path: Path, first_names: dict[tuple[int, int], Path]
) -> None:
    identity = (entry.stat.st_dev, entry.stat.st_ino)
    if not _fits(path):
        raise Mismatch(f"a path of {len(entry.path):,} characters is too long to store")
    if entry.kind == "folder":
        path.mkdir()
    elif entry.target is not None:
        path.symlink_to(entry.target)
    elif entry.kind == "special":
        # A FIFO stands for any special file: it fails the same checks and needs no rights.
        os.mkfifo(path)
    elif identity in first_names:
        path.hardlink_to(first_names[identity])
    else:
        with submission.open(entry.path) as file, path.open("xb") as copy:
            if entry.stat.st_blocks * 512 < entry.stat.st_size:
                _copy_keeping_holes(file, copy, entry.stat.st_size)
            else:
                shutil.copyfileobj(file, copy, _CHUNK)
        if entry.stat.st_nlink > 1:
            first_names[identity] = path


def _copy_keeping_holes(file: BinaryIO, copy: BinaryIO, size: int) -> None:
    hole = bytes(_CHUNK)
    while chunk := file.read(_CHUNK):
        if chunk == hole:
            copy.seek(_CHUNK, os.SEEK_CUR)
        else:
            copy.write(chunk)
    copy.truncate(size)
