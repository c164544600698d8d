"""An emulator that runs in the sandbox while we talk to it, and that never outlives us."""

import os
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from pathlib import Path

from degenbench import Ended, Sandbox, Unavailable
from degenbench.kit import Launch, sandboxed
from degenbench_hw._gdb import PATIENCE

# The shell relays signals by name from a FIFO. However our process ends, the FIFO closes, and
# the shell kills the emulator. The FIFO has a writer until `started` exists, so opening it
# cannot block.
_SUPERVISOR = """
exec 3<../signals
"$@" >../log 2>&1 3<&- &
emulator=$!
: >../started
(while read -r name; do kill -s "$name" $emulator; done; kill -s KILL $emulator) <&3 &
wait $emulator
"""
_A_YEAR = 365 * 24 * 3600
_MOST_LOG_BYTES = 1 << 16
_SECONDS_TO_GIVE_UP = 2

SOCKET = "../gdb.sock"
"""Where an emulator's stub listens, from its own folder: a full path may be too long."""


def sharing(program: str, sandbox: Sandbox) -> tuple[Path, Sandbox]:
    """A program's real path, and a sandbox that shows it and what its prefix installs for it."""
    path = Path(program).resolve()
    shared = [path]
    if path.name == "AppRun":
        shared = [path.parent]
    elif path.parent.name == "bin":
        names = ("bin", "lib", "lib64", "plugins")
        shared = [path.parent.parent / name for name in names]
    outside = [p for p in shared if p.exists() and not p.resolve().is_relative_to("/usr")]
    return path, replace(sandbox, share=[*sandbox.share, *outside])


class Emulator:
    """A command that may write to `work` alone."""

    def __init__(
        self,
        argv: Sequence[str | Path],
        work: Path,
        sandbox: Sandbox,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._name = Path(argv[0]).name
        (work / "log").touch()
        self._log = (work / "log").open("rb")
        os.mkfifo(work / "signals")
        self._signals = os.fdopen(os.open(work / "signals", os.O_RDWR), "wb", buffering=0)
        self._started, self._socket = work / "started", work / Path(SOCKET).name
        launch = Launch(
            argv=["sh", "-c", _SUPERVISOR, "sh", *argv],
            work=work,
            # Each call has a time limit of its own.
            sandbox=replace(sandbox, seconds=_A_YEAR),
            environment=environment or {},
        )
        self._ended = Future[Ended]()
        # A daemon, or a machine that nobody closed would keep Python from exiting.
        self._thread = threading.Thread(target=self._run, args=[launch], daemon=True)
        self._thread.start()

    def _run(self, launch: Launch) -> None:
        try:
            self._ended.set_result(sandboxed(launch))
        except Exception as error:
            self._ended.set_exception(error)

    def await_socket(self) -> Path:
        """Wait until the emulator's stub is at `SOCKET`, and return its full path."""
        deadline = time.monotonic() + PATIENCE
        while not self._socket.is_socket():
            if self._ended.done() or time.monotonic() > deadline:
                said = self.last_words()
                raise Unavailable(f"{self._name} opened no gdb stub; it said: {said!r}")
            time.sleep(0.005)
        return self._socket

    def last_words(self) -> str:
        """The end of its output. One that is giving up gets a moment to say why."""
        wait([self._ended], _SECONDS_TO_GIVE_UP)
        said = self._ended.result().stderr if self._ended.done() else b""
        return (self.log() + said.decode(errors="replace")).strip()[-400:]

    def signal(self, name: str) -> None:
        """Send a signal, such as QUIT."""
        self._signals.write(f"{name}\n".encode())

    def log(self) -> str:
        """The end of what it has printed."""
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), _MOST_LOG_BYTES, max(size - _MOST_LOG_BYTES, 0))
        return tail.decode(errors="replace")

    def close(self) -> None:
        """Kill it, and wait until it and its children are gone.

        Raises `Unavailable` if the disk ran out meanwhile, since that looks like a crash.
        """
        while not (self._started.exists() or self._ended.done()):
            time.sleep(0.005)
        self._signals.close()
        self._thread.join()
        self._log.close()
        self._ended.result()
