"""What a training loop pays for each task and each episode, beside the first release.

`$DEGENBENCH_RELEASE` is a Python that has that release; `$FAMILIES` may name some, with commas.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, ratio_row

_FAMILIES = "mail,packages,ps3,network,service"
_SLOW_TO_GENERATE = ("ps3", "service")
_ROUNDS = 2
# The first seed pays for the imports. Processes that have ended count towards the CPU time.
_MEASURE = """
import os, sys, time
import degenbench

wall = cpu = 0
for seed in range(6):
    started = time.perf_counter()
    task = degenbench.generate(sys.argv[1], seed=seed, out=f"task-{seed}", force=True)
    seconds, before = time.perf_counter() - started, sum(os.times()[:4])
    assert degenbench.run(task, out=f"run-{seed}", force=True).verdict.outcome == "passed"
    if seed:
        wall, cpu = wall + seconds, cpu + sum(os.times()[:4]) - before
print(wall / seed, cpu / seed)
"""


def rows(scratch: Path) -> Iterator[Row]:
    """Each release makes and solves five tasks of its own default preset."""
    pythons = sys.executable, os.path.abspath(os.environ["DEGENBENCH_RELEASE"])
    for family in os.environ.get("FAMILIES", _FAMILIES).split(","):
        rounds = [[_measure(each, family, scratch) for each in pythons] for _ in range(_ROUNDS)]
        (making, cpu), (their_making, their_cpu) = (
            map(min, zip(*side, strict=True)) for side in zip(*rounds, strict=True)
        )
        work, rates = f"`{family}` oracle episodes a CPU-second", f"{1 / cpu:.2f} against "
        yield ratio_row(work, "0.1.0", their_cpu / cpu, f"{rates}{1 / their_cpu:.2f}", least=2)
        if family in _SLOW_TO_GENERATE:
            times = f"{making:.2f} against {their_making:.2f} s"
            yield ratio_row(f"`generate {family}`", "0.1.0", making / their_making, times, most=0.5)


def _measure(python: str, family: str, scratch: Path) -> list[float]:
    printed = subprocess.check_output([python, "-c", _MEASURE, family], cwd=scratch)
    return [float(word) for word in printed.split()]
