"""What a command costs in a world's sandbox, and what many open worlds cost."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import degenbench
from benchmarks.measure import Row, best_seconds, ratio_row
from degenbench._sandbox.launcher import descendants, process_tree

_COMMAND = ["bash", "-c", "true"]
_WORLDS = 64
_IDLE_SECONDS = 3


def rows(scratch: Path) -> Iterator[Row]:
    """In a world that only serves, and in one that the solver works inside."""
    tasks = [degenbench.generate(name, seed=1, out=scratch / name) for name in ("nntp", "network")]
    for task in tasks:
        yield _command_row(task, scratch / f"{task.family}-run")
    for task in tasks:
        yield _many_worlds_row(task)


def _command_row(task: degenbench.Task, out: Path) -> Row:
    with degenbench.Episode(task, out=out) as episode:
        inside, bare = best_seconds(
            lambda: episode.exec(_COMMAND), lambda: subprocess.run(_COMMAND, capture_output=True)
        )
        episode.discard()
    work, times = f"`exec` of `bash -c true` in `{task.family}`", f"{inside * 1e3:.2f} against "
    return ratio_row(work, "no sandbox", inside / bare, f"{times}{bare * 1e3:.2f} ms", most=2)


def _many_worlds_row(task: degenbench.Task) -> Row:
    before = _megabytes()
    with ExitStack() as stack:
        worlds = [stack.enter_context(task.serve()) for _ in range(_WORLDS)]
        assert [world.exec(_COMMAND).returncode for world in worlds] == [0] * _WORLDS
        cpu_seconds = time.process_time()
        time.sleep(_IDLE_SECONDS)
        load = (time.process_time() - cpu_seconds) / _IDLE_SECONDS
        each = (_megabytes() - before) / _WORLDS
        descriptors = len(os.listdir("/proc/self/fd")) / _WORLDS
    detail = f"{descriptors:.0f} descriptors each; {load:.0%} of a core while all wait"
    return Row(
        f"{_WORLDS} `{task.family}` worlds at once", "", f"{each:.1f} MB each", detail=detail
    )


def _megabytes() -> float:
    """Of this process and all below it, with each shared page counted once."""
    total = 0
    for pid in (os.getpid(), *descendants(os.getpid(), process_tree())):
        with suppress(OSError):
            lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
            total += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return total * 1024 / 1e6
