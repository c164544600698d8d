"""Our own run folders."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from degenbench._base.messages import tidy
from degenbench._model.trajectory import TRAJECTORY_FILE, Trajectory
from degenbench._model.verdict import Verdict
from degenbench._results.readers.common import read_json, sum_of_tokens, take_effort
from degenbench._results.readers.run_result import MALFORMED, RunResult, number, spell, unreadable
from degenbench._results.regrading.stored_run import Skip, StoredRun

# A stored run may have been regraded since its harness logged it.
_ABOVE_ANY_LOG = (1 << 30, "")


def read_run(folder: str) -> RunResult:
    """The record is taken as it stands; `regrade` checks it against its files."""
    try:
        record = StoredRun.read(folder).record
    except Skip as skip:
        return unreadable(folder, skip)
    task, cost = record.task, record.cost
    in_harness = record.solver.get("trace") or record.solver.get("sample")
    run = RunResult(
        name=tidy(folder),
        folder=folder,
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
    run.describe(record.solver)
    run.take_cut(task.chain)
    run.take_mechanisms(record.mechanisms)
    take_verdict(run, record.verdict)
    if record.trajectory == TRAJECTORY_FILE:
        run.trajectory = partial(read_trajectory, os.path.join(folder, TRAJECTORY_FILE))
        # Only where it can change the outcome, since trajectories are most of a run's bytes.
        if run.ending == "not_attempted":
            with suppress(*MALFORMED):
                steps = run.trajectory()
                # A command or an oracle is not at work by merely being started.
                turns = (step for step in steps.steps if not step.chain_step())
                is_bare = all(step.source == "agent" and not step.message for step in turns)
                is_oracle = "oracle_version" in record.configuration
                if not (is_oracle or (is_bare and "command" in record.configuration)):
                    take_effort(run, steps)
    return run


def take_verdict(run: RunResult, verdict: Verdict) -> None:
    """A checker that was let off some of its checks is another checker."""
    run.ending, run.cause, run.attempted = verdict.outcome, tidy(verdict.reason), True
    run.checker = spell(verdict.checker_version) + (", outputs only" if verdict.waived else "")
    run.progress = number(verdict.progress)
    run.take_checks(verdict.checks)
    run.steps = tuple(step.model_copy(update={"checks": ()}) for step in verdict.steps)
    run.measures = {tidy(each.name): (each.count, each.total) for each in verdict.measures}
    run.judgments = {(tidy(j.name), tidy(j.rater)): number(j.value) for j in verdict.judgments}


def read_trajectory(path: str) -> Trajectory:
    """A file in ATIF."""
    return Trajectory.model_validate(read_json(path))


def _had_network(configuration: Mapping[str, object]) -> bool:
    is_open = configuration.get("network") is True or configuration.get("sandbox") == "none"
    return is_open and "oracle_version" not in configuration


def _is_an_id(text: str) -> bool:
    """As the harnesses draw them. A caller's own `sample` may be a mere number."""
    return len(text) in (22, 32) and text.isalnum()
