"""`verify_many`: a verdict for each of many submissions."""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from degenbench._base.errors import DegenbenchError, TaskError, UsageError
from degenbench._base.folders import StrPath, existing_folder
from degenbench._base.messages import tidy
from degenbench._base.pool import map_in_chunks
from degenbench._model.findings import Mismatch
from degenbench._model.submission import Submission
from degenbench._model.verdict import Verdict
from degenbench._results.regrading.journal import Line, key_of, open_journal
from degenbench._results.regrading.search import (
    Paths,
    TaskIndex,
    folders_of,
    intact_task,
    search,
    tasks_in,
)
from degenbench._results.regrading.stored_run import Skip, StoredRun, checker_version
from degenbench._running.verify import verify
from degenbench._sandbox.settings import Sandbox

Item = StrPath | tuple[StrPath, StrPath] | tuple[StrPath, StrPath, StrPath | None]


class _Case(NamedTuple):
    task_copies: list[str]
    folder: str
    observed: str | None = None
    is_run: bool = False


class _Verified(Line):
    """`basis` stands for all that the verdict rests on, as it was at the time."""

    submission: str
    basis: str | None
    verdict: Verdict


def verify_many(
    items: Iterable[Item],
    *,
    tasks: Paths = (),
    out: StrPath | None = None,
    outputs_only: bool = False,
    sandbox: Sandbox | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Verdict]:
    """Yield a verdict for each item, in order, as the caller iterates. No run is altered.

    An item is `(task, submission)`, `(task, submission, observed)`, or a run folder, whose task is
    found by digest below `tasks` or beside it. With `out`, each verdict is first appended to that
    JSON Lines file, and a second call checks only what is missing there.
    """
    if isinstance(items, str | os.PathLike):
        raise UsageError("items is a list, even of one item; `regrade` searches a folder for runs")
    cases = _cases(items, TaskIndex(search(folders_of(tasks, "tasks")).tasks))
    work = partial(_verify, sandbox or Sandbox(), outputs_only, out is not None)
    work_off = partial(map_in_chunks, work, lost=_lost, jobs=jobs, scheduler=scheduler)

    def still_holds(case: _Case, line: _Verified) -> bool:
        decided = line.verdict.reward is not None and line.basis is not None
        return decided and line.basis == _basis(case, outputs_only)

    def journaled(path: Path) -> Generator[_Verified, None, None]:
        with open_journal(path, _Verified) as journal:
            yield from journal.complete(cases, _key, still_holds, work_off)

    return _verdicts(work_off(cases) if out is None else journaled(Path(out)))


def _verdicts(lines: Generator[_Verified, None, None]) -> Iterator[Verdict]:
    with closing(lines):
        yield from (line.verdict for line in lines)


def _cases(items: Iterable[Item], index: TaskIndex) -> Iterator[_Case]:
    """Paths become absolute, because a cluster's workers have other working directories."""
    index_in = cache(lambda parent: TaskIndex(tasks_in(parent)))
    for item in items:
        match item:
            case str() | os.PathLike():
                run = os.path.realpath(existing_folder(item, "run"))
                copies = index.copies_for(run) or index_in(os.path.dirname(run)).copies_for(run)
                yield _Case(copies, run, is_run=True)
            case (task, submission) | (task, submission, None):
                yield _Case([_absolute(task)], _absolute(submission))
            case (task, submission, observed) if observed is not None:
                yield _Case([_absolute(task)], _absolute(submission), _absolute(observed))
            case _:
                raise UsageError(f"expected a run or (task, submission[, observed]), not {item!r}")


def _absolute(path: StrPath) -> str:
    return os.path.join(os.getcwd(), path)


def _verify(sandbox: Sandbox, outputs_only: bool, journaled: bool, case: _Case) -> _Verified:
    basis = _basis(case, outputs_only) if journaled else None
    try:
        if case.is_run:
            run = StoredRun.read(case.folder)
            verdict = run.check(
                run.task_among(case.task_copies), sandbox, outputs_only=outputs_only
            )
        else:
            verdict = verify(
                intact_task(case.task_copies),
                case.folder,
                observed=case.observed,
                outputs_only=outputs_only,
                sandbox=sandbox,
            )
    except Skip as skip:
        verdict = skip.verdict()
    except TaskError as error:
        return _lost(case, error)
    return _Verified(key=_key(case), submission=tidy(case.folder), basis=basis, verdict=verdict)


def _lost(case: _Case, error: Exception) -> _Verified:
    verdict = Verdict(outcome="error", reason=tidy(str(error)))
    return _Verified(key=_key(case), submission=tidy(case.folder), basis=None, verdict=verdict)


def _key(case: _Case) -> str:
    return key_of(*case)


def _basis(case: _Case, outputs_only: bool) -> str | None:
    """Folder names get used again, and a stored verdict must not pass for the new contents'."""
    try:
        task = intact_task(case.task_copies)
        states = [
            (entry.path, entry.stat.st_size, entry.stat.st_mtime_ns, entry.stat.st_ctime_ns)
            for folder in filter(None, (case.folder, case.observed))
            for entry in Submission(folder).walk()
        ]
    except (DegenbenchError, Mismatch):
        return None
    return key_of(task.digest, checker_version(task.family, task.condition), outputs_only, states)
