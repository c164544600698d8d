"""Regrading 10,000 NNTP runs on one worker and on two. It needs two idle cores and 1 GB of disk."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import degenbench
from benchmarks.measure import Row, growth_row, peak_megabytes, ratio_row

_RUNS = 10_000
_TASKS = 100
_ROUNDS = 2
_REGRADE = """
import sys, degenbench
assert not degenbench.regrade(sys.argv[1], tasks=sys.argv[2], jobs=int(sys.argv[3])).skipped
"""


def rows(scratch: Path) -> Iterator[Row]:
    """Whole commands, from start to exit, so the search and the workers' start-up count."""
    runs, tasks = _store_runs(scratch)
    # They take turns, so that a busy spell hits both alike.
    rounds = [[_seconds(runs, tasks, jobs) for jobs in (1, 2)] for _ in range(_ROUNDS)]
    one, two = map(min, zip(*rounds, strict=True))
    work = f"`regrade` of {_RUNS:,} NNTP runs"
    speeds = f"{_RUNS / two:,.0f} against {_RUNS / one:,.0f} a second"
    yield ratio_row(f"{work}, two workers", "one", one / two, speeds, least=1.7)
    for jobs, who in ((1, "one job"), (2, "the parent of two workers")):
        few, many = (peak_megabytes(_REGRADE, path, tasks, jobs) for path in (runs / "0", runs))
        yield growth_row(f"{work}: memory of {who}", "a tenth of them", many, few, most=1.25)


def _store_runs(scratch: Path) -> tuple[Path, Path]:
    """Copies of the oracle's runs, in ten folders."""
    for seed in range(_TASKS):
        task = degenbench.generate(
            "nntp", seed=seed, preset="nntp-014", out=scratch / f"tasks/{seed}"
        )
        degenbench.run(task, out=(run := scratch / f"originals/{seed}"))
        for copy in range(_RUNS // _TASKS):
            shutil.copytree(run, scratch / f"runs/{copy % 10}/{seed}-{copy}")
    return scratch / "runs", scratch / "tasks"


def _seconds(runs: Path, tasks: Path, jobs: int) -> float:
    command = ["regrade", str(runs), "--tasks", str(tasks), "--jobs", str(jobs), "--json"]
    started = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-m", "degenbench", *command], stderr=subprocess.DEVNULL
    )
    seconds = time.perf_counter() - started
    assert json.loads(printed)["unchanged"] == _RUNS
    return seconds
