"""Timing contenders side by side, and the rows that come of it."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

Work = Callable[[], object]

_SECONDS_A_ROW = 3.0
_FEWEST_ROUNDS = 5
# ru_maxrss would also count the parent that the process was forked from.
_PRINT_PEAK = """
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@dataclass(frozen=True)
class Row:
    """One line of the table. `met` is None for a figure without a goal."""

    work: str
    against: str
    figure: str
    goal: str = ""
    met: bool | None = None
    detail: str = ""


def ratio_row(
    work: str,
    against: str,
    ratio: float,
    detail: str,
    *,
    least: float | None = None,
    most: float | None = None,
) -> Row:
    """The goal, if there is one, is the `least` or the `most` that the ratio may be."""
    figure = f"{ratio:.2f}×"
    if least:
        return Row(work, against, figure, f"{least}×", ratio >= least, detail)
    if most:
        return Row(work, against, figure, f"{most}× or less", ratio <= most, detail)
    return Row(work, against, figure, detail=detail)


def memory_row(work: str, megabytes: float, detail: str, *, under: int) -> Row:
    """A peak beside its limit."""
    figure, goal = f"{megabytes:.0f} MB", f"under {under} MB"
    return Row(f"{work}: memory", "", figure, goal, megabytes < under, detail)


def growth_row(work: str, against: str, large: float, small: float, *, most: float) -> Row:
    """The peak in megabytes for a large input, beside that for a small one."""
    return ratio_row(work, against, large / small, f"{large:.0f} against {small:.0f} MB", most=most)


def best_seconds(*contenders: Work) -> list[float]:
    """Each one's best time. They take turns, so that a busy spell hits all of them alike."""
    best = [float("inf")] * len(contenders)
    deadline, rounds = time.perf_counter() + _SECONDS_A_ROW, 0
    while rounds < _FEWEST_ROUNDS or time.perf_counter() < deadline:
        rounds += 1
        for index, contender in enumerate(contenders):
            started = time.perf_counter()
            contender()
            best[index] = min(best[index], time.perf_counter() - started)
    return best


def race(
    work: str, size: int, ours: Work, peers: Mapping[str, tuple[Work, float | None]]
) -> Iterator[Row]:
    """A row for each peer, given with the ratio to reach. All must return the same result."""
    for name, (peer, goal) in peers.items():
        if ours() != peer():
            raise AssertionError(f"{work}: {name} gives another result than we do")
        our_seconds, their_seconds = best_seconds(ours, peer)
        speeds = f"{size / our_seconds / 1e6:,.0f} against {size / their_seconds / 1e6:,.0f} MB/s"
        yield ratio_row(work, name, their_seconds / our_seconds, speeds, least=goal)


def peak_megabytes(code: str, *arguments: object) -> float:
    """The most memory that a new Python holds while it runs `code`."""
    command = [sys.executable, "-c", code + _PRINT_PEAK, *map(str, arguments)]
    return int(subprocess.check_output(command).split()[-1]) * 1024 / 1e6
