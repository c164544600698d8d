"""Working out everything that the launcher must do for one command."""

import ipaddress
import marshal
import os
import shutil
import stat
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType

from degenbench._base.errors import Unavailable, UsageError
from degenbench._sandbox import bubblewrap, init, landlock
from degenbench._sandbox.program import (
    SYSTEM_PATH,
    arguments_of,
    bring_in,
    find_script,
    locate,
    python_installation,
    refuse_hidden,
)
from degenbench._sandbox.relay import Address, addresses
from degenbench._sandbox.settings import CheckerLaunch, Lasting, Launch, Level
from degenbench._sandbox.view import build_view, open_view

_START_INIT = (
    "import marshal, sys; c, *a = marshal.loads(sys.stdin.buffer.read()); exec(c); main(*a)"
)


@dataclass
class Plan:
    """The launcher's orders, in built-in types only."""

    argv: list[str]
    environment: dict[str, str]
    directory: str
    uid: int | None
    stdin: bytes
    relay: list[Address] = field(default_factory=list)
    staged: list[str] = field(default_factory=list)
    tmpfs_sizes: dict[str, int] = field(default_factory=dict)
    most_user_namespaces: int | None = None
    grants: list[tuple[str, str]] = field(default_factory=list)
    ports: list[int] | None = None
    needed: list[str] = field(default_factory=list)
    bubblewrap_options: list[str] = field(default_factory=list)
    init: tuple[CodeType, int, str, dict[str, int], list[Address]] | None = None
    """For a lasting sandbox, in place of `argv`: the module `init`, and the arguments of `main`."""


def make_plan(
    level: Level, launch: Launch, control: Path, uid: int | None, lasting: Lasting | None
) -> Plan:
    """`control` is an empty folder for the files that the plan needs; `uid` the user to become."""
    argv = arguments_of(launch.argv)
    program = locate(argv[0], launch.work)
    python = [] if program.is_relative_to(launch.work) else list(python_installation(program))
    environment = environment_of(level, launch, program.parent if python else None)
    start = str(launch.directory if isinstance(launch, CheckerLaunch) else launch.work / "home")
    resources = _resource_limits(level, launch, lasting)
    reached = [*launch.endpoints, *launch.sandbox.reach]
    endpoints = [] if launch.sandbox.network else addresses(reached)
    first = (
        (code_of(init), lasting.channel, lasting.role, resources, endpoints) if lasting else None
    )
    limits = [] if lasting else _prlimit(resources)
    if level == "none":
        if script := find_script(argv, launch.work):
            argv[script] = os.path.abspath(argv[script])
        return Plan(
            [*limits, str(program), *argv[1:]], environment, start, uid, launch.stdin, init=first
        )

    copies = control / "program"
    copies.mkdir()
    for folder in (control, copies):
        folder.chmod(0o755)
    shared = [*python, *(_shareable(path, uid) for path in launch.sandbox.share)]
    is_checker = isinstance(launch, CheckerLaunch)
    view = (
        open_view([*shared, copies]) if is_checker else build_view([*shared, copies], launch.hide)
    )
    if lasting:
        lasting.view = view
    refuse_hidden(argv, program, launch, view)
    command = [*limits, *bring_in(argv, program, view, copies, launch.work)]
    if level == "landlock":
        return Plan(
            command,
            environment,
            start,
            uid,
            launch.stdin,
            grants=landlock.grants(view, launch.work),
            ports=None if launch.sandbox.network else [port for _, port in endpoints],
            needed=[str(path) for path in (launch.work, copies, *shared)],
            init=first,
        )
    _require_loopback(endpoints)
    if lasting:
        command += ["-I", "-S", "-c", _START_INIT]
    call = bubblewrap.invocation(launch, view, control, environment, uid is not None, lasting)
    return Plan(
        [call.program, *command],
        {},
        "/",
        uid,
        relay=endpoints,
        staged=call.staged,
        tmpfs_sizes=call.tmpfs_sizes,
        most_user_namespaces=call.most_user_namespaces,
        bubblewrap_options=call.options,
        stdin=marshal.dumps(first) if lasting else launch.stdin,
    )


def environment_of(level: Level, launch: Launch, programs: Path | None) -> dict[str, str]:
    """All of a command's variables. `programs` comes first on its PATH."""
    if unset := [name for name in launch.sandbox.env if name not in os.environ]:
        raise UsageError(f"cannot let {', '.join(unset)} into the sandbox: it is not set")
    return {
        "PATH": f"{programs}:{SYSTEM_PATH}" if programs else SYSTEM_PATH,
        "HOME": str(launch.work / "home"),
        "TMPDIR": "/tmp" if level == "namespaces" else str(launch.work / "home"),
        "LANG": "C.UTF-8",
        **{name: os.environ[name] for name in launch.sandbox.env},
        **launch.environment,
    }


@cache
def code_of(module: ModuleType) -> CodeType:
    """For another Python to run, which then need not find, read or compile the module."""
    return compile(Path(str(module.__file__)).read_bytes(), module.__name__, "exec")


def _resource_limits(level: Level, launch: Launch, lasting: Lasting | None) -> dict[str, int]:
    limits = launch.sandbox
    # `data`, since runtimes such as Node reserve far more address space than they use.
    chosen = {"data": int(limits.memory), "fsize": int(limits.output), "core": 0}
    # Without a user of its own, the count would include all of the caller's processes.
    return chosen if level == "none" else chosen | {"nproc": limits.processes + bool(lasting)}


def _prlimit(limits: dict[str, int]) -> list[str]:
    prlimit = shutil.which("prlimit", path=SYSTEM_PATH)
    if prlimit is None:
        raise Unavailable("prlimit is missing; install it with: sudo apt-get install util-linux")
    return [prlimit, *(f"--{name}={most}" for name, most in limits.items()), "--"]


def _shareable(given: str | os.PathLike[str], uid: int | None) -> Path:
    path = Path(given).resolve()
    if not path.exists() or path.parent == path or path == Path("/tmp"):
        problem = "name a narrower folder" if path.exists() else "it does not exist"
        raise UsageError(f"cannot let {os.fspath(given)} into the sandbox: {problem}")
    if uid is not None and not path.stat().st_mode & stat.S_IROTH:
        raise UsageError(
            f"root's solvers run as another user, who cannot read {path}; run: chmod o+rX {path}"
        )
    return path


def _require_loopback(endpoints: list[Address]) -> None:
    for host, _ in endpoints:
        try:
            is_loopback = ipaddress.ip_address(host).is_loopback
        except ValueError:
            is_loopback = False
        if not is_loopback:
            raise UsageError(f"a world on {host} is out of the sandbox's reach without --network")
