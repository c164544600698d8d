"""A sandbox that lasts: what one command starts there, the next finds running."""

import os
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
    arguments_of,
    bring_in,
    find_script,
    locate,
    python_installation,
    refuse_hidden,
)
from degenbench._sandbox.relay import serve_listeners
from degenbench._sandbox.settings import Ended, Lasting, Launch, Level, Limit, Role, Sandbox
from degenbench._sandbox.space import guarded_space

_FOR_EVER = float(1 << 40)
_KILLED = 137


class PythonOutside(UsageError):
    """A command needs a Python that was not let in when the sandbox was built."""


class Room:
    """A lasting sandbox, from `open_room`.

    Its commands share `/tmp` and see each other's processes, and what one starts goes on running.
    They may run side by side. If they wreck the sandbox or exhaust a limit, they only fail.
    """

    level: Level

    def __init__(
        self,
        launch: Launch,
        level: Level,
        channel: socket.socket,
        lasting: Lasting,
        life: Future[Ended],
    ) -> None:
        self.level = level
        self._launch, self._channel, self._lasting, self._life = launch, channel, lasting, life
        self._programs: dict[tuple[str, str | None], tuple[str, Path | None]] = {}
        self._turn = threading.Lock()

    def run(
        self,
        argv: Sequence[StrPath],
        *,
        stdin: bytes = b"",
        seconds: float | None = None,
        environment: Mapping[str, str] | None = None,
        streams: int | None = None,
    ) -> Ended:
        """Run a program from the sandbox's own PATH, and wait for it but not for what it started.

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
        return self._run(command, None)

    def exec(self, launch: Launch) -> Ended:
        """Run a solver's command, whose program or script may lie outside: for `LiveWorld.exec`."""
        argv = arguments_of(launch.argv)
        # Finding a program takes as long as running a short one, and agents use few.
        known_as = argv[0], os.environ.get("PATH")
        is_plain = "/" not in argv[0] and not find_script(argv, launch.work)
        if is_plain and known_as in self._programs:
            argv[0], python = self._programs[known_as]
        else:
            argv, python = self._reachable(argv, launch)
            if is_plain and not argv[0].startswith(f"{launch.work}/"):
                self._programs[known_as] = argv[0], python
        return self._run(replace(launch, argv=argv), python)

    @property
    def has_ended(self) -> bool:
        """Whether a limit, or a command's mischief, has taken the sandbox down."""
        return self._life.done()

    @property
    def exceeded(self) -> Limit | None:
        """Once it has ended, the limit that was its end, if any."""
        exceeded = None if self._life.exception() else self._life.result().exceeded
        return None if exceeded == "seconds" else exceeded

    def _reachable(self, argv: list[str], launch: Launch) -> tuple[list[str], Path | None]:
        """The command as it runs inside, and the folder of its Python, if that is no system's."""
        work, view = self._launch.work, self._lasting.view
        own_path = self._launch.environment.get("PATH", "")
        own = None if "/" in argv[0] else shutil.which(argv[0], path=own_path)
        script = find_script(argv, work)
        if own and not script:
            return argv, None
        program = Path(own) if own else locate(argv[0], work)
        python = [] if program.is_relative_to(work) else list(python_installation(program))
        if view is None:
            if script:
                argv[script] = os.path.abspath(argv[script])
            return [str(program), *argv[1:]], program.parent if python else None
        if outside := [folder for folder in python if not view.shows(folder)]:
            raise PythonOutside(f"{program} is not in this world; let {outside[0]} in with --share")
        refuse_hidden(argv, program, launch, view)
        copies = Path(self._launch.sandbox.share[-1])
        return bring_in(argv, program, view, copies, work), program.parent if python else None

    def _run(self, launch: Launch, programs: Path | None) -> Ended:
        # Imported here because they use modules that only Linux has.
        from degenbench._sandbox.account import share_with_owner
        from degenbench._sandbox.command import Command
        from degenbench._sandbox.plan import environment_of

        variables = environment_of(self.level, launch, programs) | dict(self._launch.environment)
        variables |= launch.environment
        reply = b""
        if not self.has_ended:
            share_with_owner(launch.work)
            with ExitStack() as stack, suppress(OSError):
                with self._turn:
                    self._lasting.is_idle = False
                    command = Command.send(self._channel, launch, variables, stack)
                    number = self._lasting.sent = self._lasting.sent + 1
                    self._lasting.running += 1
                try:
                    reply = command.wait(self._channel, self._lasting.launcher)
                finally:
                    with self._turn:
                        self._lasting.running -= 1
                        is_last = number == self._lasting.sent and not self._lasting.running
                        self._lasting.is_idle = is_last and reply[1:] == b"\1"
        if reply:
            stdout, stderr = map(bytes, command.printed.values() or (b"", b""))
            code, exceeded = reply[0], command.exceeded
        else:
            self._launch.time_is_up.set()
            stdout, stderr = b"", b"the environment has ended, with everything that ran in it\n"
            code, exceeded = _KILLED, self.exceeded
        return Ended(
            returncode=code, stdout=stdout, stderr=stderr, exceeded=exceeded, level=self.level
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

    The limits on memory, output and processes hold for the sandbox as a whole. A `root` has uid 0
    but no rights, where there are namespaces. A `network_admin` can make networks of its own.
    """
    place = Launch(argv=(), work=work, sandbox=sandbox, environment=environment or {}, hide=hide)
    level = _level_for(role, sandbox)
    with guarded_space(work), lasting_sandbox(level, place, role) as opened:
        yield opened


@contextmanager
def lasting_sandbox(level: Level, place: Launch, role: Role = "user") -> Iterator[Room]:
    """With the folders, endpoints, limits and variables of `place`, whose command is not run."""
    from degenbench._sandbox import init
    from degenbench._sandbox.supervisor import run_at

    life: Future[Ended] = Future()
    with ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair(type=socket.SOCK_SEQPACKET))
        (copies := stack.enter_context(scratch_folder())).chmod(0o755)
        launch = replace(
            place,
            # Without mounts, another user may be unable to reach our Python, and `init` needs none.
            argv=["true" if level == "landlock" else sys.executable],
            sandbox=replace(place.sandbox, seconds=_FOR_EVER, share=[*place.sandbox.share, copies]),
            time_is_up=threading.Event(),
            # The sandbox itself has no time limit to be fair about.
            by_solver=True,
        )
        lasting = Lasting(role, theirs.fileno())

        def live() -> None:
            with theirs:
                try:
                    life.set_result(run_at(level, launch, lasting))
                except BaseException as error:
                    life.set_exception(error)

        def end() -> None:
            with suppress(OSError):
                ours.shutdown(socket.SHUT_RDWR)
            launch.time_is_up.set()
            thread.join()

        (thread := threading.Thread(target=live, daemon=True)).start()
        relays = stack.enter_context(ExitStack())
        stack.callback(end)
        if serve_listeners(ours, relays) != init.READY:
            cause = life.result().stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(f"cannot set up a lasting sandbox: {cause}")
        yield Room(launch, level, ours, lasting, life)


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
