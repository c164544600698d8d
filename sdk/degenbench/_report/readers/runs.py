"""Our own run folders."""

import os
from collections.abc import Mapping
from functools import partial

from degenbench._findings import tidy
from degenbench._regrading.stored_run import Skip, StoredRun
from degenbench._report.readers.common import number, read_json, sum_of_tokens
from degenbench._report.trial import Trial, spell, unreadable
from degenbench._trajectory import TRAJECTORY_FILE, Trajectory
from degenbench._verdict import Verdict

# A stored run may have been regraded since its harness logged it.
_ABOVE_ANY_LOG = (1 << 30, "")


def read_run(folder: str) -> Trial:
    """The record is taken as it stands; `regrade` checks it against its files."""
    try:
        record = StoredRun.read(folder).record
    except Skip as skip:
        return unreadable(folder, skip)
    task, cost = record.task, record.cost
    in_harness = record.solver.get("trace") or record.solver.get("sample")
    trial = Trial(
        name=tidy(folder),
        ending=record.verdict.outcome,
        identity=in_harness if isinstance(in_harness, str) and _is_an_id(in_harness) else None,
        rank=_ABOVE_ANY_LOG,
        family=spell(task.family),
        preset=spell(task.preset),
        condition=task.condition,
        task=spell(task.id),
        instance=spell(task.instance),
        task_revision=spell(task.digest),
        started=record.timings.recorded_at,
        stop=record.stop,
        could_rebuild=task.rebuildable and _had_network(record.configuration),
        usd=number(cost.usd),
        tokens=sum_of_tokens(cost.input_tokens, cost.output_tokens),
    )
    trial.describe(record.solver)
    take_verdict(trial, record.verdict)
    if record.trajectory == TRAJECTORY_FILE:
        trial.trajectory = partial(read_trajectory, os.path.join(folder, TRAJECTORY_FILE))
    return trial


def take_verdict(trial: Trial, verdict: Verdict) -> None:
    """A checker that was let off some of its checks is another checker."""
    trial.ending, trial.cause, trial.attempted = verdict.outcome, tidy(verdict.reason), True
    trial.checker = spell(verdict.checker_version) + (", outputs only" if verdict.waived else "")
    trial.take_checks(verdict.checks)
    trial.measures = {tidy(each.name): (each.count, each.total) for each in verdict.measures}
    trial.judgments = {(tidy(j.name), tidy(j.rater)): number(j.value) for j in verdict.judgments}


def read_trajectory(path: str) -> Trajectory:
    """A file in ATIF."""
    return Trajectory.model_validate(read_json(path))


def _had_network(configuration: Mapping[str, object]) -> bool:
    is_open = configuration.get("network") is True or configuration.get("sandbox") == "none"
    return is_open and "oracle_version" not in configuration


def _is_an_id(text: str) -> bool:
    """As the harnesses draw them. A caller's own `sample` may be a mere number."""
    return len(text) in (22, 32) and text.isalnum()
