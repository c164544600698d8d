"""Our own jobs, with the attempts that were planned and have no run."""

import os
from collections.abc import Iterator

from degenbench._base.messages import tidy
from degenbench._model.job import JOB_FILE, PLAN_FILE, RUNS, JobFile, Planned
from degenbench._results.readers.common import read_json
from degenbench._results.readers.run_result import MALFORMED, RunResult, spell, unreadable
from degenbench._results.readers.runs import read_run


def read_own_job(folder: str, seen: set[str]) -> Iterator[RunResult]:
    """`seen` has the runs that were named by themselves, and so are read already."""
    count, real = 0, os.path.realpath(os.path.join(folder, RUNS))
    try:
        job = JobFile.model_validate(read_json(os.path.join(folder, JOB_FILE)))
        with open(os.path.join(folder, PLAN_FILE), "rb") as plan:
            for planned in map(Planned.model_validate_json, plan):
                count += 1
                if f"{real}/{planned.run}" not in seen:
                    yield _attempt(
                        os.path.join(folder, RUNS, os.path.basename(planned.run)), planned, job
                    )
        if count != job.attempts:
            raise ValueError(f"{PLAN_FILE} has {count:,} of its {job.attempts:,} lines")
    except MALFORMED as error:
        yield unreadable(folder, error)


def _attempt(path: str, planned: Planned, job: JobFile) -> RunResult:
    run = RunResult(name=tidy(path), ending="unfinished", cause="it has no run", kind="no run")
    if os.path.isdir(path) and (run := read_run(path)).ending != "unreadable":
        return run
    run.family, run.preset, run.condition = (
        spell(planned.family),
        spell(planned.preset),
        planned.condition,
    )
    run.task, run.instance = spell(planned.task), spell(planned.instance)
    run.take_cut(planned.chain)
    run.describe(job.solver | {"attempt": planned.attempt})
    return run
