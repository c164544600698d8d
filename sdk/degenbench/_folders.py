"""The folders that callers name, outputs that appear whole or not at all, and scratch folders."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager
from pathlib import Path

from degenbench._errors import UsageError

StrPath = str | os.PathLike[str]

RECORD_FILE = "record.json"

_UNFINISHED = ".degenbench-unfinished-"


def existing_folder(path: StrPath, role: str) -> Path:
    """Refuse a mistyped or closed path, which must not be booked against a solver."""
    if not os.path.isdir(path):
        problem = "is not a folder" if os.path.exists(path) else "does not exist"
        raise UsageError(f"the {role} folder {os.fspath(path)} {problem}")
    if not os.access(path, os.R_OK | os.X_OK):
        raise UsageError(f"the {role} folder {os.fspath(path)} cannot be read: permission denied")
    return Path(path)


def looks_like_a_run(names: Container[str], folders: Set[str]) -> bool:
    """Judge a folder by the names in it, and by those of them that are folders."""
    # Git and object stores drop the empty submission of a solver that did nothing.
    return RECORD_FILE in names and ("submission" in folders or folders <= {"observed", "logs"})


def require_outside(out: StrPath, *inputs: Path) -> None:
    """Refuse an output that would alter one of the folders that it is made from."""
    for folder in inputs:
        if Path(out).resolve().is_relative_to(folder.resolve()):
            raise UsageError(f"{os.fspath(out)} must lie outside {folder}; choose another folder")


def unfinished_in(folder: Path) -> Path:
    """A new name for an output in the making."""
    return folder / f"{_UNFINISHED}{os.urandom(6).hex()}"


def is_unfinished(name: str) -> bool:
    """Whether a name comes from `unfinished_in`."""
    return name.startswith(_UNFINISHED)


def remove_tree(folder: Path) -> None:
    """Delete a folder of ours, whatever modes and depth a solver left in it. It may be absent."""
    if not os.path.lexists(folder):
        return
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        if os.name == "posix":
            for tool in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
                subprocess.run([*tool, "--", folder], check=False, capture_output=True)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder, deleted when the block ends."""
    folder = Path(tempfile.mkdtemp(prefix="degenbench-")).resolve()
    try:
        yield folder
    finally:
        remove_tree(folder)


@contextmanager
def new_folder(out: StrPath, *, force: bool = False, spare: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a folder to fill; its contents become `out` only if the block ends without error.

    `out` must be absent or empty. `force` replaces what it holds, unless that would delete the
    working directory, the home folder or a path in `spare`.
    """
    target = Path(out).resolve()
    _refuse_to_overwrite(target, os.fspath(out), force, spare)
    # An existing folder keeps its identity: it may be a mount point or a shell's directory.
    staging = unfinished_in(target if target.exists() else target.parent)
    try:
        staging.mkdir(parents=True)
    except OSError as error:
        raise UsageError(f"cannot write to {os.fspath(out)}: {error.strerror}") from error
    with ExitStack() as cleanup:
        cleanup.callback(remove_tree, staging)
        yield staging
        try:
            _refuse_to_overwrite(target, os.fspath(out), force, spare)
        except UsageError as error:
            # It may be a solver's work, which cannot be made again.
            cleanup.pop_all()
            raise UsageError(
                f"something else has written to {os.fspath(out)} meanwhile; "
                f"our output is kept in {staging}"
            ) from error
        if target.exists():
            _replace_contents(target, staging)
        else:
            staging.rename(target)


def require_free(paths: list[Path], force: bool) -> None:
    """Refuse output files that would replace something, before the work of making them."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise UsageError("each output needs a file of its own")
    for path in paths:
        if not path.parent.is_dir():
            raise UsageError(f"cannot write {path}: there is no folder {path.parent}")
        if os.path.lexists(path) and not (force and path.is_file()):
            cure = "pass --force" if path.is_file() else "it is not a regular file"
            raise UsageError(f"{path} exists; choose another name: {cure}")


def write_files(texts: Mapping[Path, str]) -> None:
    """Each file appears whole, and none unless all could be written."""
    with ExitStack() as stack:
        staged = {}
        for path, content in texts.items():
            target = path.resolve()
            staged[target] = unfinished = unfinished_in(target.parent)
            stack.callback(unfinished.unlink, missing_ok=True)
            try:
                unfinished.write_bytes(content.encode())
            except OSError as error:
                raise UsageError(f"cannot write {path}: {error.strerror}") from error
        for target, unfinished in staged.items():
            unfinished.replace(target)


def _contents(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if not is_unfinished(entry.name)]


def _refuse_to_overwrite(target: Path, shown: str, force: bool, spare: Iterable[Path]) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise UsageError(f"{shown} exists and is not a folder; choose another name")
    if not _contents(target):
        return
    if not force:
        raise UsageError(f"{shown} is not empty; choose another folder, or pass --force")
    for precious in (Path.cwd(), Path(os.path.expanduser("~")), *spare):
        if precious.resolve().is_relative_to(target):
            raise UsageError(f"replacing {shown} would delete {precious}; choose another folder")


def _replace_contents(target: Path, staging: Path) -> None:
    fresh = list(staging.iterdir())
    old = Path(tempfile.mkdtemp(dir=staging))
    try:
        for entry in _contents(target):
            _move(entry, old)
    except OSError as error:
        for entry in list(old.iterdir()):
            _move(entry, target)
        raise UsageError(f"cannot replace {error.filename}: {error.strerror}") from error
    # Folders first: task.json or record.json, which mark the whole as done, arrive last.
    for entry in sorted(fresh, key=Path.is_file):
        _move(entry, target)


def _move(entry: Path, folder: Path) -> None:
    """A folder must be writable to get a new parent."""
    mode = entry.lstat().st_mode
    is_closed = stat.S_ISDIR(mode) and not mode & stat.S_IWUSR
    if is_closed:
        entry.chmod(mode | stat.S_IWUSR)
    try:
        entry = entry.rename(folder / entry.name)
    finally:
        if is_closed:
            entry.chmod(mode)
