"""Output folders that appear whole or not at all, wherever their writer is stopped.

An output is made in a staging area beside its target, and gets the target's name in one system
call. Where that cannot be, as on a mount point, its entries move one by one: the target then shows
a marker, and the area is a journal from which this writer or the next finishes or undoes the move.
"""

import errno
import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from degenbench._base.disk import is_full, is_nearly_full
from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath, is_unfinished
from degenbench._base.staging import empty_area, remove_dead, staging_area, turn

MARKER = "DEGENBENCH-UNFINISHED"

# The folders of an area. `_OLD` becomes `_REPLACED` once all of the old contents are in it.
_NEW, _OLD, _REPLACED, _STAND_IN = "new", "old", "replaced", "stand-in"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def new_folder(out: StrPath, *, force: bool = False, spare: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a folder to fill; its contents become `out` only if the block ends without error.

    `out` must be absent or empty. `force` replaces what it holds, unless that would delete the
    working directory, the home folder or a path in `spare`.
    """
    target, shown, spare = Path(out).resolve(), os.fspath(out), list(spare)
    if target.exists() and not target.is_dir():
        raise UsageError(f"{shown} exists and is not a folder; choose another name")
    with ExitStack() as stack:
        try:
            base, label = _place_for_staging(target)
            area = stack.enter_context(staging_area(base, label))
            stack.callback(_settle, area, target)
            _settle(area, target)
            _refuse_to_overwrite(target, shown, force, spare)
            _make_like(area / _NEW, target)
        except OSError as error:
            raise UsageError(f"cannot write to {shown}: {error.strerror}") from error
        try:
            yield area / _NEW
        except OSError as error:
            # A failed write names no file, and any other would be one of our staging area.
            if is_full(error) and (str(area) in str(error.filename) or is_nearly_full(area)):
                error.filename, error.filename2 = shown, None
            raise
        try:
            with turn(base, label):
                _refuse_to_overwrite(target, shown, force, spare)
                _put_in_place(area, target)
        except (UsageError, OSError) as error:
            problem = f"something else has written to {shown} meanwhile"
            if isinstance(error, OSError):
                problem = f"cannot replace {error.filename or shown}: {error.strerror}"
            # It may be a solver's work, which cannot be made again.
            _finish_or_undo(area, target)
            if os.listdir(area / _NEW):
                problem += f"; our output is kept in {keep(area / _NEW)}"
            raise UsageError(problem) from error


def keep(folder: Path) -> Path:
    """Save the folder that `new_folder` yielded from being deleted, and return its new name."""
    return folder.rename(folder.parent.with_name(f".degenbench-kept-{os.urandom(6).hex()}"))


def recover_in(parent: Path) -> None:
    """Clear up after the writers that were killed in `parent`, and leave their outputs whole.

    The next writer of an output does that too, but one that was finished gets no next writer.
    """

    def rescue(area: Path, label: str) -> None:
        if any((area / stage).exists() for stage in (_OLD, _REPLACED)):
            for name in os.listdir(parent):
                if _label_of(name) == label:
                    _finish_or_undo(area, parent / name)

    remove_dead(parent, rescue)


def _label_of(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:12]


def _place_for_staging(target: Path) -> tuple[Path, str]:
    if target.exists() and not _can_be_renamed(target):
        return target, "inside"
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.parent, _label_of(target.name)


def _can_be_renamed(folder: Path) -> bool:
    if os.name != "posix" or os.path.ismount(folder):
        return False
    if not all(os.access(each, os.W_OK) for each in (folder, folder.parent)):
        return False
    absent = os.urandom(16).hex()
    try:
        # A bind mount shows only in this: Linux compares mounts before it looks for the names.
        os.rename(folder / absent, folder.parent / absent)
    except OSError as error:
        if error.errno == errno.EXDEV:
            return False
    return os.geteuid() in (0, folder.stat().st_uid)


def _make_like(folder: Path, target: Path) -> None:
    """With the target's owner, mode and ACLs, which what is made in it may inherit."""
    folder.mkdir()
    if target.exists():
        found = target.stat()
        with suppress(OSError, AttributeError):
            os.chown(folder, found.st_uid, found.st_gid)
        with suppress(OSError):
            shutil.copystat(target, folder)


def _contents(folder: Path) -> list[Path]:
    names = os.listdir(folder)
    return [folder / name for name in names if not is_unfinished(name) and name != MARKER]


def _refuse_to_overwrite(target: Path, shown: str, force: bool, spare: Iterable[Path]) -> None:
    if not target.exists() or not _contents(target):
        return
    if not force:
        raise UsageError(f"{shown} is not empty; choose another folder, or pass --force")
    for precious in (Path.cwd(), Path(os.path.expanduser("~")), *spare):
        if precious.resolve().is_relative_to(target):
            raise UsageError(f"replacing {shown} would delete {precious}; choose another folder")


def _put_in_place(area: Path, target: Path) -> None:
    if not target.exists():
        (area / _NEW).rename(target)
        return
    remove_dead(target)
    names = os.listdir(target)
    # A live staging area in it, ours or another's, must stay where it is.
    is_busy = any(map(is_unfinished, names))
    if not is_busy and (_exchange(area / _NEW, target) if names else _fill_unseen(area, target)):
        return
    (area / _OLD).mkdir()
    (target / MARKER).touch()
    for entry in _contents(target):
        _move(entry, area / _OLD)
    (area / _OLD).rename(area / _REPLACED)
    _finish_or_undo(area, target)


def _fill_unseen(area: Path, target: Path) -> bool:
    """An empty folder may be a shell's directory, so it is filled while another has its name."""
    new, aside, identity = area / _NEW, area / _STAND_IN, target.stat()

    def fill_and_bring_back() -> None:
        if aside.exists() and os.path.samestat(aside.stat(), identity):
            try:
                _move_all(new, aside)
                aside.rename(target)
            except OSError:
                _move_all(aside, new)
                aside.rename(target)
                raise

    _make_like(aside, target)
    try:
        is_possible = _exchange(aside, target)
        fill_and_bring_back()
    finally:
        fill_and_bring_back()
    return is_possible


def _exchange(one: Path, other: Path) -> bool:
    """Swap two names in one step. False where the system cannot, as on NFS."""
    if sys.platform != "linux":
        return False
    import ctypes

    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    arguments = _AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE
    return swap is not None and swap(*arguments) == 0


def _settle(area: Path, target: Path) -> None:
    """Leave the target whole, and only then delete what is no longer needed."""
    _finish_or_undo(area, target)
    empty_area(area)


def _finish_or_undo(area: Path, target: Path) -> None:
    """Safe to repeat, and to interrupt anywhere."""
    for stage, due in ((_OLD, _OLD), (_REPLACED, _NEW)):
        if (area / stage).exists():
            if (area / due).exists():
                target.mkdir(exist_ok=True)
                _move_all(area / due, target)
            (target / MARKER).unlink(missing_ok=True)


def _move_all(source: Path, target: Path) -> None:
    # Folders first: task.json or record.json, which mark the whole as done, arrive last.
    for entry in sorted(source.iterdir(), key=Path.is_file):
        _move(entry, target)


def _move(entry: Path, folder: Path) -> None:
    """A folder must be writable to get a new parent."""
    mode, moved = entry.lstat().st_mode, folder / entry.name
    if os.path.lexists(moved):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(moved))
    if not stat.S_ISDIR(mode) or mode & stat.S_IWUSR:
        entry.rename(moved)
        return
    try:
        entry.chmod(mode | stat.S_IWUSR)
        entry.rename(moved)
    finally:
        (entry if entry.exists() else moved).chmod(mode)
