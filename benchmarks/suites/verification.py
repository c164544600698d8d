"""What one verification of NNTP-014 costs, in a loop and from the command line."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import degenbench
from benchmarks.measure import Row, best_seconds

_CALLS = 200
_LOAD_THE_LIBRARIES = "import typer, pydantic\nclass Model(pydantic.BaseModel): field: int"


def rows(scratch: Path) -> Iterator[Row]:
    """Calls a second, and the start-up beside that of the libraries alone."""
    task = degenbench.generate("nntp", seed=14, preset="nntp-014", out=scratch / "task")
    run = scratch / "run"
    degenbench.run(task, out=run)
    # A task's files are hashed on every call until they are two seconds old.
    time.sleep(2.1)

    def verify_often(given: degenbench.Task | Path) -> None:
        for _ in range(_CALLS):
            verdict = degenbench.verify(given, run / "submission", observed=run / "observed")
            assert verdict.outcome == "passed"

    loaded, by_path = best_seconds(lambda: verify_often(task), lambda: verify_often(task.path))
    yield Row("`verify` of NNTP-014, task loaded", "", f"{_CALLS / loaded:,.0f} a second")
    yield Row("`verify` of NNTP-014, task by path", "", f"{_CALLS / by_path:,.0f} a second")
    # With compiled modules, as an installed package has them.
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(scratch), "PYTHONDONTWRITEBYTECODE": ""}
    python = partial(subprocess.check_output, env=environment)
    command, bare = best_seconds(
        partial(python, [sys.executable, "-m", "degenbench", "verify", task, run]),
        partial(python, [sys.executable, "-c", _LOAD_THE_LIBRARIES]),
    )
    times = f"{command * 1000:.0f} against {bare * 1000:.0f} ms"
    yield Row(
        "`degenbench verify`, start to exit",
        "loading typer and pydantic",
        f"{command / bare:.2f}× as long",
        detail=times,
    )
