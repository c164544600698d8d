"""Reading a command's output while holding it to its budget."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from degenbench._sandbox.clock import POLL_SECONDS, Clock, processes_below
from degenbench._sandbox.settings import Lasting, Launch, Limit
from degenbench._sandbox.space import Usage

KEPT_PER_STREAM = 16 << 20

_POLL_SECONDS_AT_REST = 0.5


class Watchdog:
    """Resource limits hold per process and per file; only polling sees the sums."""

    def __init__(self, launch: Launch, lasting: Lasting | None) -> None:
        self._lasting = lasting
        self.stdout = bytearray()
        self.stderr = bytearray()
        self.exceeded: Limit | None = None
        self._limits = launch.sandbox
        self._time_is_up = launch.time_is_up
        self._by_solver = launch.by_solver
        self._printed = 0
        self._polled_at = 0.0
        self._idle_after: int | None = None
        self._usage = Usage(launch.work)

    def watch(self, process: "subprocess.Popen[bytes]", stop: Callable[[], None]) -> None:
        """Return when the command's pipes have closed. `stop` is called at the first limit."""
        clock = Clock(process.pid, is_wall=self._by_solver)
        next_poll = time.monotonic() + POLL_SECONDS
        with selectors.PollSelector() as pipes:
            for pipe, kept in ((process.stdout, self.stdout), (process.stderr, self.stderr)):
                if pipe:
                    pipes.register(pipe, selectors.EVENT_READ, kept)
            while pipes.get_map():
                for key, _ in pipes.select(POLL_SECONDS):
                    if not (chunk := os.read(key.fd, 1 << 16)):
                        pipes.unregister(key.fileobj)
                    self._printed += len(chunk)
                    key.data.extend(chunk[: KEPT_PER_STREAM - len(key.data)])
                now = time.monotonic()
                is_late = clock.seconds() >= self._limits.seconds or self._time_is_up.is_set()
                if self.exceeded is None and (
                    is_late or now >= max(next_poll, self._polled_at + self._period())
                ):
                    self.exceeded = "seconds" if is_late else self._overrun(process.pid)
                    if self.exceeded:
                        stop()
                    # A huge tree is slow to measure: never spend over a tenth of the time on it.
                    self._polled_at = now
                    next_poll = now + max(POLL_SECONDS, 10 * (time.monotonic() - now))
        if self.exceeded is None and self._wrote_too_much([]):
            self.exceeded = "output"

    def _period(self) -> float:
        """Most of the time an agent thinks, and many sandboxes wait at once."""
        is_waiting = self._lasting and not self._lasting.running
        return _POLL_SECONDS_AT_REST if is_waiting else POLL_SECONDS

    def _overrun(self, pid: int) -> Limit | None:
        # An idle sandbox needs one look, at what its last command has left.
        sent = self._lasting.sent if self._lasting and self._lasting.is_idle else None
        was_seen, self._idle_after = sent is not None and sent == self._idle_after, sent
        if was_seen:
            return None
        if (
            sum(map(_resident_bytes, pids := processes_below(pid, self._period())))
            > self._limits.memory
        ):
            return "memory"
        return "output" if self._wrote_too_much(pids) else None

    def _wrote_too_much(self, pids: list[int]) -> bool:
        allowed = self._limits.output - self._printed
        return self._usage.growth(pids, allowed) >= allowed


def _resident_bytes(pid: int) -> int:
    try:
        lines = Path(f"/proc/{pid}/status").read_bytes().splitlines()
    except OSError:
        return 0
    own = (line for line in lines if line.startswith((b"RssAnon:", b"RssShmem:")))
    return 1024 * sum(int(line.split()[1]) for line in own)
