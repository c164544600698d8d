"""A sandbox that lasts: what one command starts there, the next finds running."""

import shutil
import socket
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from degenbench._base.errors import Unavailable, UsageError
from degenbench._base.folders import StrPath
from degenbench._base.scratch import scratch_folder
from degenbench._sandbox import best_level
from degenbench._sandbox.program import (
    SYSTEM_PATH,
    arguments_of,
    bring_in,
    find_script,
    locate,
    python_installation,
    refuse_hidden,
)
from degenbench._sandbox.settings import Ended, Launch, Level, Role, Sandbox, Stay
from degenbench._sandbox.space import guarded_space
from degenbench._sandbox.view import build_view

_STEWARD = Path(__file__).with_name("steward.py")
# From standard input, so that the source does not fill the list of processes.
_BOOT = "import sys; exec(sys.stdin.read())"
_FOR_EVER = float(1 << 40)
_KILLED = 137


class Room:
    """From `open_room`. Commands may run side by side; if they wreck the room, they only fail."""

    level: Level

    def __init__(
        self, launch: Launch, level: Level, channel: socket.socket, stay: Stay, life: Future[Ended]
    ) -> None:
        self.level = level
        self._launch, self._channel, self._stay, self._life = launch, channel, stay, life

    def run(
        self,
        argv: Sequence[StrPath],
        *,
        stdin: bytes = b"",
        seconds: float | None = None,
        environment: Mapping[str, str] | None = None,
        streams: int | None = None,
    ) -> Ended:
        """Run a program from the room's own PATH, and wait for it but not for what it started.

        Time that it loses to a busy or paused machine does not count towards `seconds`.
        `streams` takes the place of all three: with a Unix socket, it can send descriptors out.
        """
        limits = self._launch.sandbox
        command = Launch(
            argv=arguments_of(argv),
            work=self._launch.work,
            sandbox=replace(limits, seconds=Sandbox.seconds if seconds is None else seconds),
            environment=environment or {},
            stdin=stdin,
            terminal=streams,
        )
        return self._run(command)

    def exec(self, launch: Launch) -> Ended:
        """Run a solver's command, whose program or script may lie outside: for `LiveWorld.exec`."""
        argv, work = arguments_of(launch.argv), self._launch.work
        own_path = self._launch.environment.get("PATH", "")
        own = None if "/" in argv[0] else shutil.which(argv[0], path=own_path)
        if own and not find_script(argv, work):
            return self._run(launch)
        program = Path(own) if own else locate(argv[0], work)
        *_, copies = shared = [Path(path).resolve() for path in self._launch.sandbox.share]
        python = python_installation(Path(self._launch.argv[0]))
        view = build_view([*python, *shared], self._launch.hide)
        if not program.is_relative_to(work):
            for folder in python_installation(program):
                if not view.shows(folder):
                    raise UsageError(
                        f"{program} is not in this world; let {folder} in with --share"
                    )
        refuse_hidden(argv, program, launch, view)
        return self._run(replace(launch, argv=bring_in(argv, program, view, copies, work)))

    def _run(self, launch: Launch) -> Ended:
        # Imported here because they use modules that only Linux has.
        from degenbench._sandbox.account import share_with_owner
        from degenbench._sandbox.errand import run_errand
        from degenbench._sandbox.plan import environment_of

        environment = {**self._launch.environment, **launch.environment}
        environment = environment_of(self.level, replace(launch, environment=environment), None)
        if not self._life.done():
            share_with_owner(launch.work)
            launcher = self._stay.launcher
            if ended := run_errand(self._channel, launch, environment, self.level, launcher):
                return ended
        self._launch.time_is_up.set()
        exceeded = None if self._life.exception() else self._life.result().exceeded
        return Ended(
            returncode=_KILLED,
            stdout=b"",
            stderr=b"the environment has ended, with everything that ran in it\n",
            exceeded=None if exceeded == "seconds" else exceeded,
            level=self.level,
        )


@contextmanager
def open_room(
    work: Path,
    sandbox: Sandbox,
    *,
    role: Role = "user",
    hide: Sequence[Path] = (),
    environment: Mapping[str, str] | None = None,
) -> Iterator[Room]:
    """Hold a sandbox open on the folder `work`. Nothing in it outlives the block.

    The limits on memory, output and processes hold for the room as a whole. A `root` has uid 0 but
    no rights, where there are namespaces. A `network_admin` can make networks of its own.
    """
    level = _level_for(role, sandbox)
    from degenbench._sandbox import steward
    from degenbench._sandbox.session import run_at

    life: Future[Ended] = Future()
    with ExitStack() as stack:
        stack.enter_context(guarded_space(work))
        ours, theirs = map(stack.enter_context, socket.socketpair(type=socket.SOCK_SEQPACKET))
        (copies := stack.enter_context(scratch_folder())).chmod(0o755)
        launch = Launch(
            argv=[_python(level), "-I", "-S", "-c", _BOOT, str(theirs.fileno()), role],
            work=work,
            sandbox=replace(sandbox, seconds=_FOR_EVER, share=[*sandbox.share, copies]),
            environment=environment or {},
            hide=hide,
            stdin=_STEWARD.read_bytes(),
            # The room itself has no time limit to be fair about.
            by_solver=True,
        )
        stay = Stay(role, theirs.fileno())

        def live() -> None:
            with theirs:
                try:
                    life.set_result(run_at(level, launch, stay))
                except BaseException as error:
                    life.set_exception(error)

        def end() -> None:
            with suppress(OSError):
                ours.shutdown(socket.SHUT_RDWR)
            launch.time_is_up.set()
            thread.join()

        (thread := threading.Thread(target=live, daemon=True)).start()
        stack.callback(end)
        if ours.recv(16) != steward.READY:
            cause = life.result().stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(f"cannot set up a lasting sandbox: {cause}")
        yield Room(launch, level, ours, stay, life)


def _level_for(role: Role, sandbox: Sandbox) -> Level:
    if role != "network_admin":
        return best_level(sandbox.level)
    if sandbox.level == "landlock":
        raise Unavailable("a network of its own needs namespaces; pass --sandbox auto")
    if sandbox.network:
        raise UsageError(
            "this world has networks of its own, so the machine's cannot be let in; "
            "keep the agent outside, and send its commands through `world.exec`"
        )
    return best_level("namespaces")


def _python(level: Level) -> Path:
    """Without mounts, another user may be unable to reach the Python that runs us."""
    system = shutil.which("python3", path=SYSTEM_PATH) if level == "landlock" else None
    found = Path(system or sys.executable)
    return found.parent.resolve() / found.name
