"""Making the solver's own program visible, so that `-- python3 solve.py` just works."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from degenbench._base.errors import UsageError
from degenbench._base.folders import unfinished_in
from degenbench._sandbox.settings import Launch
from degenbench._sandbox.view import SYSTEM, View

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_PYTHON = re.compile(r"python[\d.]*")
_INTERPRETER = re.compile(r"python[\d.]*|(ba|da|z)?sh|perl|ruby|node")
_INLINE_CODE = re.compile(r"-[A-Za-z]*[cme]")


def arguments_of(argv: Sequence[str | os.PathLike[str]]) -> list[str]:
    """A command as plain strings."""
    arguments = [os.fspath(argument) for argument in argv]
    if isinstance(argv, str) or not arguments or "\0" in "".join(arguments):
        raise UsageError('a command is a list of arguments without NUL, such as ["ls", "-l"]')
    return arguments


def locate(name: str, work: Path) -> Path:
    """The program that a shell would run."""
    found = shutil.which(name)
    # A version manager's shim needs the home folder, so the system's program stands in.
    if found is None or Path(found).parent.name == "shims":
        found = shutil.which(name, path=SYSTEM_PATH) or shutil.which(work / "home" / name)
    if found is None:
        cure = "make it executable" if os.path.isfile(name) else "install it, or give its path"
        raise UsageError(f"cannot run {name}: no such executable; {cure}")
    return Path(found).parent.resolve() / Path(found).name


def python_installation(program: Path) -> Iterator[Path]:
    """The folders that a Python outside the system needs: its environment and its base."""
    if not _PYTHON.fullmatch(program.name):
        return
    if (program.parent.parent / "pyvenv.cfg").exists():
        yield program.parent.parent
    prefix = program.resolve().parent.parent
    if not any(map(prefix.is_relative_to, SYSTEM)) and any(prefix.glob("lib/python3*/os.py")):
        yield from (prefix / "bin", prefix / "lib")


def refuse_hidden(argv: Sequence[str], program: Path, launch: Launch, view: View) -> None:
    """Raise if the program or its script is among what the sandbox hides."""
    script = find_script(argv, launch.work)
    for file in [program, *([Path(argv[script])] if script else [])]:
        if any(file.resolve().is_relative_to(path) for path in (*launch.hide, *view.packages)):
            raise UsageError(
                f"{file} is part of a task, a kit or an oracle; a solver cannot run it"
            )


def bring_in(argv: Sequence[str], program: Path, view: View, copies: Path, work: Path) -> list[str]:
    """Rewrite `argv` so that the program and an interpreter's script are there to be run.

    No other argument is let in: it might name the very file that must stay hidden.
    """

    def reachable(file: Path) -> str:
        real = file.resolve()
        if file.is_relative_to(work) or (view.shows(file) and view.shows(real)):
            return str(file)
        if view.shows(real):
            return str(real)
        return str(_copy(real, copies, file.name))

    script = find_script(argv, work)
    arguments = [reachable(program), *argv[1:]]
    if script:
        arguments[script] = reachable(Path(argv[script]).resolve())
    return arguments


def find_script(argv: Sequence[str], work: Path) -> int | None:
    """The position of the file on this machine that an interpreter is told to run."""
    if not _INTERPRETER.fullmatch(os.path.basename(argv[0])):
        return None
    for index, argument in enumerate(argv[1:], start=1):
        if os.path.isfile(argument):
            # A relative name means the solver's own file, if it has made one.
            own = not os.path.isabs(argument) and os.path.lexists(work / "home" / argument)
            return None if own or os.path.abspath(argument).startswith(f"{work}/") else index
        if not argument.startswith("-") or _INLINE_CODE.fullmatch(argument):
            break
    return None


def _copy(file: Path, copies: Path, name: str) -> Path:
    """One for each state of the file, since a command may still be running an earlier one."""
    found = file.stat()
    folder = copies / f"{found.st_dev:x}-{found.st_ino:x}-{found.st_ctime_ns:x}-{found.st_size:x}"
    if not (folder / name).exists():
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
        shutil.copyfile(file, unfinished := unfinished_in(folder))
        unfinished.chmod(0o755)
        unfinished.replace(folder / name)
    return folder / name
