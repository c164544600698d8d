"""The folders that callers name, and files that appear whole."""

import os
import shutil
import subprocess
from collections.abc import Container, Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager
from pathlib import Path

from degenbench._base.errors import UsageError

StrPath = str | os.PathLike[str]

RECORD_FILE = "record.json"
UNFINISHED = ".degenbench-unfinished-"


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
    return folder / f"{UNFINISHED}{os.urandom(6).hex()}"


def is_unfinished(name: str) -> bool:
    """Whether a name is that of an output in the making."""
    return name.startswith(UNFINISHED)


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


@contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """Another name for a Unix socket, since its address may have only 107 bytes."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
