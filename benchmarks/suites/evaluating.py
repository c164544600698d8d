"""`eval --oracle` beside Harbor's and Inspect's oracles, and the memory of a long job.

Harbor runs on podman, and so needs root.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import degenbench
from benchmarks.measure import Row, growth_row, ratio_row

_ROOT = Path(__file__).parents[2]
_TASKS, _HARBOR_TASKS, _JOBS = 100, 4, "2"
_LONG_JOB = """
import sys, degenbench

def look(tally):
    if tally.done in (tally.total // 10, tally.total):
        print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))

options = {"preset": "easy", "seeds": range(500), "attempts": 20}
degenbench.evaluate("nntp", oracle=True, out=sys.argv[1], progress=look, **options)
"""


def rows(scratch: Path) -> Iterator[Row]:
    """Whole commands from start to exit, each on two workers. Harbor's images are built before."""
    programs, seeds = Path(sys.executable).parent, f"0:{_TASKS}"
    ours = [f"{programs}/degenbench", "eval", "nntp", "--seeds", seeds, "--oracle", "--out", "job"]
    inspect = [f"{programs}/inspect", "eval", "degenbench/tasks", "-T", "families=nntp"]
    inspect += ["-T", f'seeds="{seeds}"', "--solver", "degenbench/oracle", "--model", "none"]
    rate = _a_minute([*ours, "--jobs", _JOBS], scratch, "job", _TASKS)
    peers = {
        "Inspect": (_a_minute([*inspect, "--max-samples", _JOBS], scratch, "logs", _TASKS), 1),
        "Harbor": (_harbor_a_minute(scratch), 10),
    }
    for name, (theirs, goal) in peers.items():
        rates = f"{rate:,.0f} against {theirs:,.1f} attempts a minute"
        yield ratio_row("`eval --oracle` of `nntp`", name, rate / theirs, rates, least=goal)
    printed = subprocess.check_output([sys.executable, "-c", _LONG_JOB, scratch / "long"])
    early, late = (int(word) * 1024 / 1e6 for word in printed.split())
    yield growth_row("Memory after 10,000 attempts", "after 1,000", late, early, most=1.1)


def _a_minute(command: list[str], scratch: Path, results: str, count: int) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    if (outcomes := degenbench.report(scratch / results).outcomes)["passed"] != count:
        raise AssertionError(f"{command} did not pass every task: {outcomes}")
    return 60 * count / seconds


def _harbor_a_minute(scratch: Path) -> float:
    subprocess.run([_ROOT / "tools/harbor-environment"], check=True)
    activated = ["bash", "-c", 'source "$0" && exec "$@"', f"{_ROOT}/build/harbor/activate"]
    names = degenbench.export_harbor(
        "nntp",
        seeds=range(_HARBOR_TASKS),
        out=scratch / "set",
        base_image="localhost/bookworm",
        network=True,
        unkeyed=True,
    )
    for name in names:
        for context in ("environment", "environment/world", "tests"):
            build = ["podman", "build", "--network", "host", f"{scratch}/set/{name}/{context}"]
            subprocess.run([*activated, *build], check=True, stdout=subprocess.DEVNULL)
    run = ["harbor", "run", "-p", "set", "-a", "oracle", "-e", "podman", "-o", "trials"]
    return _a_minute([*activated, *run, "--n-concurrent", _JOBS], scratch, "trials", _HARBOR_TASKS)
