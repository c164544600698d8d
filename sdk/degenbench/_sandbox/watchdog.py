"""Reading a command's output while holding it to its budget."""

import os
import selectors
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from degenbench._sandbox.launcher import descendants
from degenbench._sandbox.settings import Limit, Sandbox

KEPT_PER_STREAM = 16 << 20
POLL_SECONDS = 0.1
_SMALLEST_ENTRY = 4096


class Watchdog:
    """Resource limits hold per process and per file; only polling sees the sums."""

    def __init__(self, limits: Sandbox, work: Path, time_is_up: threading.Event) -> None:
        self.stdout = bytearray()
        self.stderr = bytearray()
        self.exceeded: Limit | None = None
        self._limits = limits
        self._work = work
        self._time_is_up = time_is_up
        self._printed = 0
        self._stored_before = _stored_bytes(work, 1 << 62)

    def watch(self, process: "subprocess.Popen[bytes]", stop: Callable[[], None]) -> None:
        """Return when the command's pipes have closed. `stop` is called at the first limit."""
        deadline = time.monotonic() + self._limits.seconds
        next_poll = time.monotonic() + POLL_SECONDS
        with selectors.DefaultSelector() as pipes:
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
                deadline = now if self._time_is_up.is_set() else deadline
                if self.exceeded is None and now >= min(next_poll, deadline):
                    self.exceeded = "seconds" if now >= deadline else self._overrun(process.pid)
                    if self.exceeded:
                        stop()
                    # A huge tree is slow to measure: never spend over a tenth of the time on it.
                    next_poll = now + max(POLL_SECONDS, 10 * (time.monotonic() - now))
        if self.exceeded is None and self._wrote_too_much():
            self.exceeded = "output"

    def _overrun(self, pid: int) -> Limit | None:
        if sum(map(_resident_bytes, descendants(pid))) > self._limits.memory:
            return "memory"
        return "output" if self._wrote_too_much() else None

    def _wrote_too_much(self) -> bool:
        allowed = self._limits.output + self._stored_before - self._printed
        return _stored_bytes(self._work, allowed) >= allowed


def _resident_bytes(pid: int) -> int:
    try:
        lines = Path(f"/proc/{pid}/status").read_bytes().splitlines()
    except OSError:
        return 0
    own = (line for line in lines if line.startswith((b"RssAnon:", b"RssShmem:")))
    return 1024 * sum(int(line.split()[1]) for line in own)


def _stored_bytes(folder: Path, enough: int) -> int:
    total, pending = 0, [str(folder)]
    while pending and total < enough:
        # The solver deletes and renames while we count.
        with suppress(OSError), os.scandir(pending.pop()) as listing:
            for entry in listing:
                total += max(entry.stat(follow_symlinks=False).st_size, _SMALLEST_ENTRY)
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    return total
