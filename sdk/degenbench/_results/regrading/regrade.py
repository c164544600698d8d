"""`regrade`: new verdicts for stored runs, and the list of those that changed."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from degenbench._base.folders import RECORD_FILE
from degenbench._base.messages import tidy
from degenbench._base.pool import map_in_chunks
from degenbench._results.regrading.journal import Line, key_of, open_journal
from degenbench._results.regrading.replacement import (
    Replacement,
    put_in_place,
    replacement_for,
    sha256_of,
)
from degenbench._results.regrading.result import Change, Grade, Regrading, SkipKind, Skipped
from degenbench._results.regrading.search import Paths, find_runs
from degenbench._results.regrading.stored_run import Skip, StoredRun, checker_version
from degenbench._sandbox.settings import Sandbox

_JOURNAL_FILE = ".degenbench-regrade.jsonl"


class _Case(NamedTuple):
    run: str
    task_copies: list[str]


class _Checked(Line):
    """What came of one run: either why it was skipped, or all the rest."""

    skip: tuple[SkipKind, str] | None = None
    record_sha256: str = ""
    checker_version: int | None = None
    change: tuple[Grade, Grade] | None = None
    replacement: Replacement | None = None


def regrade(
    paths: Paths,
    *,
    tasks: Paths = (),
    dry_run: bool = False,
    sandbox: Sandbox | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Regrading:
    """Check every run below `paths` again, and store each new verdict beside the old one.

    Tasks are found by digest, below `tasks` and `paths`. `dry_run` writes nothing. After an
    interruption, the same call goes on where it stopped. `progress` gets (done, total).
    """
    folders, runs, index = find_runs(paths, tasks)
    cases = (_Case(run, index.copies_for(run)) for run in runs)
    work = partial(_check, sandbox or Sandbox())
    work_off = partial(map_in_chunks, work, lost=_lost, jobs=jobs, scheduler=scheduler)
    if dry_run:
        with closing(work_off(cases)) as lines:
            return _add_up(runs, lines, progress, store=False)
    path = Path(folders[0], _JOURNAL_FILE)
    with open_journal(path, _Checked) as journal:
        with closing(journal.complete(cases, _key, _still_holds, work_off)) as lines:
            regrading = _add_up(runs, lines, progress, store=True)
        # The next call is a new pass: a checker may have changed without a new version.
        path.unlink(missing_ok=True)
    return regrading.model_copy(update={"resumed": journal.resumed})


def _check(sandbox: Sandbox, case: _Case) -> _Checked:
    try:
        run = StoredRun.read(case.run)
        verdict = run.check(run.task_among(case.task_copies), sandbox)
        if verdict.outcome == "unavailable" or verdict.outcome == "error":
            raise Skip(verdict.outcome, verdict.reason)
    except Skip as skip:
        return _Checked(key=_key(case), skip=(skip.kind, str(skip)))
    before, after = Grade.of(run.record.verdict), Grade.of(verdict)
    same = before.model_copy(update={"checker_version": after.checker_version}) == after
    return _Checked(
        key=_key(case),
        record_sha256=sha256_of(run.data),
        checker_version=verdict.checker_version,
        change=None if same else (before, after),
        replacement=replacement_for(run, verdict),
    )


def _lost(case: _Case, death: Exception) -> _Checked:
    return _Checked(key=_key(case), skip=("error", str(death)))


def _key(case: _Case) -> str:
    return key_of(case.run)


def _still_holds(case: _Case, line: _Checked) -> bool:
    """A skipped run gets another try, and so does one whose record or checker is new."""
    try:
        run = StoredRun.read(case.run)
    except Skip:
        return False
    replaced = line.replacement is not None and line.replacement.text.encode() == run.data
    return (replaced or line.record_sha256 == sha256_of(run.data)) and (
        line.checker_version == checker_version(run.record.task.family, run.record.task.condition)
    )


def _add_up(
    runs: Mapping[str, str],
    lines: Iterable[_Checked],
    progress: Callable[[int, int], None] | None,
    *,
    store: bool,
) -> Regrading:
    changed, skipped, updated = [], [], 0
    for done, ((folder, name), line) in enumerate(zip(runs.items(), lines, strict=True), start=1):
        skip = line.skip
        if line.replacement and store:
            try:
                put_in_place(line.replacement, Path(folder), line.record_sha256)
                updated += 1
            except OSError as error:
                skip = "error", f"cannot replace {RECORD_FILE}: {error.strerror}"
        if skip:
            skipped.append(Skipped(run=tidy(name), kind=skip[0], reason=skip[1]))
        elif line.change:
            changed.append(Change(run=tidy(name), before=line.change[0], after=line.change[1]))
        if progress:
            progress(done, len(runs))
    return Regrading(
        runs=len(runs),
        unchanged=len(runs) - len(changed) - len(skipped),
        updated=updated,
        changed=tuple(changed),
        skipped=tuple(skipped),
    )
