"""Copying an untrusted tree so that a checker sees the same in the copy."""

import errno
import os
import stat
from pathlib import Path
from typing import BinaryIO

from degenbench._model.findings import Mismatch
from degenbench._model.submission import MOST_BYTES, OVERSIZE, Entry, Submission

_CHUNK = 1 << 20


def copy_submission(
    submission: Submission, target: Path, *, most_bytes: int = MOST_BYTES
) -> list[str]:
    """Copy with modes, times and links, and return a line for each thing that was left out.

    Beyond `most_bytes` in all, the largest files are left out.
    """
    target.mkdir(exist_ok=True)
    entries: list[Entry] = []
    left_out: list[str] = []
    try:
        entries += submission.walk(unreadable=left_out.append)
    except Mismatch as mismatch:
        return mark_oversize(target, mismatch.hint)
    copied: list[Entry] = []
    first_names: dict[tuple[int, int], Path] = {}
    too_large = _largest(entries, most_bytes)
    for entry in entries:
        try:
            if entry.path in too_large:
                raise Mismatch(f"{entry.path} is beyond the limit of {most_bytes:,} bytes in all")
            _copy_entry(submission, entry, target / entry.path, first_names)
            copied.append(entry)
        except Mismatch as mismatch:
            left_out.append(mismatch.hint)
            # A file that is not stored must not vanish, or a stray one would go unseen.
            if _fits(target / entry.path):
                os.mkfifo(target / entry.path)
    # Last, and children first, because filling a folder changes its time and needs its mode.
    for entry in reversed(copied):
        path = target / entry.path
        if entry.kind != "link":
            # Set-id bits would lend the rights of whoever stores the run.
            path.chmod(stat.S_IMODE(entry.stat.st_mode) & ~(stat.S_ISUID | stat.S_ISGID))
        os.utime(path, ns=(entry.stat.st_atime_ns, entry.stat.st_mtime_ns), follow_symlinks=False)
    return left_out


def mark_oversize(target: Path, why: str) -> list[str]:
    """Make an empty folder stand for a submission that was too large to store, and so fails."""
    (target / OVERSIZE).touch()
    return [why]


def _largest(entries: list[Entry], most_bytes: int) -> set[str]:
    """The files that do not fit once the smaller ones are in."""
    files = sorted((e for e in entries if e.kind == "file"), key=lambda e: e.stat.st_size)
    total, counted = 0, set()
    for index, entry in enumerate(files):
        if (identity := (entry.stat.st_dev, entry.stat.st_ino)) not in counted:
            counted.add(identity)
            if (total := total + entry.stat.st_size) > most_bytes:
                return {each.path for each in files[index:]}
    return set()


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
            _copy_keeping_holes(file.fileno(), copy, entry.stat.st_size)
        if entry.stat.st_nlink > 1:
            first_names[identity] = path


def _copy_keeping_holes(file: int, copy: BinaryIO, size: int) -> None:
    """No more than `size`, even of a file that still grows."""
    end = 0
    while end < size:
        try:
            start = os.lseek(file, end, os.SEEK_DATA)
            end = min(os.lseek(file, start, os.SEEK_HOLE), size)
        except OSError as error:
            if error.errno == errno.ENXIO:
                break
            raise
        copy.seek(start)
        for offset in range(start, end, _CHUNK):
            copy.write(os.pread(file, min(_CHUNK, end - offset), offset))
    copy.truncate(size)
