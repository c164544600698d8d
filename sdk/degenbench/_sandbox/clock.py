"""The time that a sandboxed command has had, however busy the machine is."""

import os
import time
from contextlib import suppress
from functools import lru_cache

from degenbench._sandbox.launcher import descendants, process_tree

POLL_SECONDS = 0.1

_LONGEST_STEP = 0.5
_SLOWEST_RATE = 0.05
# Running or waiting for a CPU, waiting for the disk, and stopped from outside.
_HELD_UP = (b"R", b"D", b"T")


class Clock:
    """Wall time, or for a checker the time that the command would have taken on an idle machine.

    The latter runs as CPU time while a process below `pid` is held up, and as wall time while all
    sleep. It skips a pause of the machine. It never quite stands still, so every command ends.
    """

    def __init__(self, pid: int, *, is_wall: bool) -> None:
        self._pid, self._is_wall = pid, is_wall
        self._read_at = time.monotonic()
        self._cpu_seconds = 0.0
        self._seconds = 0.0

    def seconds(self) -> float:
        """Since the clock was made. Ask about as often as `POLL_SECONDS`."""
        passed = time.monotonic() - self._read_at
        if self._is_wall:
            return passed
        if passed >= POLL_SECONDS:
            self._read_at += passed
            step = min(passed, _LONGEST_STEP)
            cpu_seconds, is_held_up = _activity(self._pid)
            had = cpu_seconds - self._cpu_seconds if is_held_up else step
            self._cpu_seconds = cpu_seconds
            self._seconds += min(max(had, _SLOWEST_RATE * step), step)
        return self._seconds


def processes_below(pid: int, period: float = POLL_SECONDS) -> list[int]:
    """Up to `period` seconds ago, so that sandboxes can share a reading of all processes."""
    return descendants(pid, _recent_tree(period, time.monotonic() // period))


@lru_cache(maxsize=8)
def _recent_tree(period: float, number: float) -> dict[int, list[int]]:
    return process_tree()


def _activity(pid: int) -> tuple[float, bool]:
    ticks, is_held_up = 0, False
    for each in (pid, *processes_below(pid)):
        with suppress(OSError, IndexError):
            # Its own user and system time, and those of the children that it has reaped.
            ticks += sum(map(int, _status(f"/proc/{each}")[11:15]))
            threads = (f"/proc/{each}/task/{name}" for name in os.listdir(f"/proc/{each}/task"))
            is_held_up = is_held_up or any(_status(path)[0] in _HELD_UP for path in threads)
    return ticks / os.sysconf("SC_CLK_TCK"), is_held_up


def _status(process: str) -> list[bytes]:
    with open(f"{process}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()
