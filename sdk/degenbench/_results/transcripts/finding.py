"""Finding the one run that a caller names."""

import glob
import os
from pathlib import Path

from degenbench._base.errors import UsageError
from degenbench._base.folders import RECORD_FILE, StrPath
from degenbench._base.messages import some
from degenbench._model.refusal import refusal_rule
from degenbench._results.readers.run_result import RunResult
from degenbench._results.readers.search import read_runs


def names_a_run(address: StrPath) -> bool:
    """Whether it is a run, a trial or a log, and so no task or set of tasks."""
    path = Path(_split(address)[0])
    marks = (RECORD_FILE, "trial.log", "result.json", "traces.jsonl")
    return path.is_file() or any((path / name).is_file() for name in marks)


def find_run(address: StrPath) -> RunResult:
    """`PATH`. Of several runs there, `PATH:N` is the Nth, and `PATH:TASK` a task's only one."""
    path, wanted = _split(address)
    runs, _ = read_runs([path], refusal_rule(None), None)
    numbered = dict(enumerate(runs, start=1))
    chosen = {n: run for n, run in numbered.items() if wanted in ("", str(n))} or {
        n: run for n, run in numbered.items() if run.task.startswith(wanted)
    }
    if len(chosen) != 1:
        listed = (f"{n} ({r.family} {r.task}, {r.ending})" for n, r in (chosen or numbered).items())
        problem = f"has {len(chosen):,} runs" if chosen else "names no run"
        raise UsageError(f"{os.fspath(address)} {problem}; add :N to {path} for {some(listed, 20)}")
    (run,) = chosen.values()
    if run.ending == "unreadable":
        raise UsageError(f"cannot read {run.name}: {run.cause}")
    return _stored_copy(run, Path(path))


def _split(address: StrPath) -> tuple[str, str]:
    path, _, wanted = (whole := os.fspath(address)).rpartition(":")
    return (path, wanted) if os.path.exists(path) and not os.path.exists(whole) else (whole, "")


def _stored_copy(run: RunResult, log: Path) -> RunResult:
    """Our adapters store each run beside their harness's log, and that copy has far more."""
    if run.folder and not os.path.isdir(run.folder):
        pattern = f"*/runs/{glob.escape(os.path.basename(run.folder))}/{RECORD_FILE}"
        for parent in (Path(), *log.absolute().parents[:4]):
            for record in parent.glob(pattern):
                return find_run(record.parent)
    return run
