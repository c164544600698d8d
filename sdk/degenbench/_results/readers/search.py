"""Finding the results below some paths, and reading each attempt once."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from degenbench._base.errors import UsageError
from degenbench._base.folders import RECORD_FILE, is_unfinished, looks_like_a_run
from degenbench._base.messages import some, tidy
from degenbench._model.job import JOB_FILE, PLAN_FILE
from degenbench._model.refusal import Refusal
from degenbench._model.task import TASK_FILE
from degenbench._results.readers.harbor import read_job, read_trial
from degenbench._results.readers.jobs import read_own_job
from degenbench._results.readers.run_result import RunResult, unreadable
from degenbench._results.readers.runs import read_run
from degenbench._results.readers.verifiers import read_traces

Source = Callable[[], Iterable[RunResult]]

_KINDS = "run, Harbor job, verifiers traces.jsonl or Inspect log"
_INSPECT_LOG = re.compile(r".*\.eval|\d{4}-\d\d-\d\dT.*\.json")


def read_runs(
    paths: list[str], declines: Refusal, progress: Callable[[int, int], None] | None
) -> tuple[list[RunResult], int]:
    """The runs, and how many further readings of the same attempts were set aside."""
    seen: set[str] = set()
    sources = [source for path in paths for source in _named(path, seen)]
    runs: dict[object, RunResult] = {}
    count = 0
    for done, source in enumerate(sources, start=1):
        for run in source():
            count += 1
            run.settle(declines)
            run.origin = done
            key = (run.identity, run.task) if run.identity else count
            if earlier := runs.get(key):
                run.slot = earlier.slot = run.slot or earlier.slot
            if earlier is None or earlier.rank <= run.rank:
                runs[key] = run
        if progress:
            progress(done, len(sources))
    if not runs:
        raise UsageError(f"there is no {_KINDS} in {some(paths)}")
    kept = _without_superseded(list(runs.values()))
    return kept, count - len(kept)


def _without_superseded(runs: list[RunResult]) -> list[RunResult]:
    """A resumed job makes again what was not tried, and its first log still lists that."""
    best: dict[str, RunResult] = {}
    for run in sorted((r for r in runs if r.slot), key=lambda r: (r.was_tried, r.started)):
        best[run.slot] = run
    return [run for run in runs if not run.slot or run.was_tried or best[run.slot] is run]


def _named(path: str, seen: set[str]) -> Iterator[Source]:
    if os.path.basename(path) in (RECORD_FILE, "result.json") and os.path.isfile(path):
        path = os.path.dirname(path) or "."
    if os.path.isdir(path):
        yield from _search(path, seen)
    elif not os.path.isfile(path) or not path.endswith((".jsonl", ".eval", ".json")):
        problem = f"is no {_KINDS}" if os.path.lexists(path) else "does not exist"
        raise UsageError(f"{path} {problem}")
    elif _is_new(os.path.realpath(path), seen):
        yield partial(read_traces if path.endswith(".jsonl") else _read_inspect_log, path)


def _search(root: str, seen: set[str]) -> Iterator[Source]:
    """Never look inside a run, a trial or a task, where a solver may have left a look-alike."""
    pending = [(root, os.path.realpath(root))]
    while pending:
        folder, real = pending.pop()
        if not _is_new(real, seen):
            continue
        try:
            inner, files, links = _list(folder)
        except OSError as error:
            yield partial(list, [unreadable(folder, error)])
            continue
        if source := _as_one_source(folder, real, inner, files, seen):
            yield source
        elif TASK_FILE not in files and "task.toml" not in files:
            for name in sorted(files):
                is_log = name == "traces.jsonl" or _INSPECT_LOG.fullmatch(name)
                if is_log and os.path.isfile(path := os.path.join(folder, name)):
                    yield from _named(path, seen)
            for name in sorted(inner - {".git", "lost+found"}, reverse=True):
                path = os.path.join(folder, name)
                pending.append(
                    (path, os.path.realpath(path) if name in links else f"{real}/{name}")
                )


def _list(folder: str) -> tuple[set[str], set[str], set[str]]:
    with os.scandir(folder) as listing:
        entries = list(listing)
    inner = {
        each.name
        for each in entries
        if (os.path.isdir(each) if each.is_symlink() else each.is_dir())
    }
    links = {each.name for each in entries if each.is_symlink()}
    return inner, {each.name for each in entries} - inner, links


def _as_one_source(
    folder: str, real: str, inner: set[str], files: set[str], seen: set[str]
) -> Source | None:
    if looks_like_a_run(files, inner):
        return lambda: [read_run(folder)]
    if {JOB_FILE, PLAN_FILE} <= files:
        return partial(read_own_job, folder, seen)
    is_staged = any(map(is_unfinished, real.split(os.sep)[-2:]))
    if "observed" in inner and (is_staged or "submission" in inner):
        cause = f"it has no {RECORD_FILE}"
        return lambda: [RunResult(name=tidy(folder), ending="unfinished", cause=cause)]
    if "trial.log" in files or _is_bare_trial(folder, files):
        return lambda: [read_trial(folder, {})]
    trials = sorted(name for name in inner if "__" in name)
    if "job.log" in files or (trials and {"result.json", "lock.json"} & files):
        # A trial that was named by itself as well is still known by its id.
        seen.update(f"{real}/{name}" for name in trials)
        others = (name for name in inner if os.path.exists(f"{folder}/{name}/config.json"))
        return partial(
            read_job, folder, [os.path.join(folder, n) for n in sorted({*trials, *others})]
        )
    return None


def _is_bare_trial(folder: str, files: set[str]) -> bool:
    """Logs are often left behind when results are shared."""
    if "result.json" not in files or not os.path.isfile(
        path := os.path.join(folder, "result.json")
    ):
        return False
    try:
        with open(path, "rb") as file:
            return b'"trial_name"' in file.read(4096)
    except OSError:
        return False


def _is_new(real: str, seen: set[str]) -> bool:
    is_new = real not in seen
    seen.add(real)
    return is_new


def _read_inspect_log(path: str) -> Iterable[RunResult]:
    from degenbench._results.readers.inspect import read_log

    return read_log(path)
