"""The logs of Inspect AI, whoever wrote the task. Only Inspect itself can open them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from degenbench._base.errors import Unavailable, extra_cure
from degenbench._base.messages import tidy
from degenbench._model.trajectory import Trajectory
from degenbench._results.readers import common
from degenbench._results.readers.harness_logs import (
    SOLVER_KEY,
    STOP_KEY,
    Json,
    chosen,
    inspect_stop,
    inspect_trajectory,
    sampling_in,
)
from degenbench._results.readers.run_result import RunResult, explain, number, spell, unreadable

try:
    from inspect_ai.log import EvalLog, read_eval_log, read_eval_log_sample, read_eval_log_samples
except ImportError as error:
    raise Unavailable(f"an Inspect log needs Inspect; run: {extra_cure('inspect')}") from error


_LETTERS = {"C": 1, "I": 0, "P": 0.5, "N": 0}
_LIMITS = "message_limit token_limit turn_limit time_limit working_limit cost_limit"


def read_log(path: str) -> Iterator[RunResult]:
    """A run for each sample and epoch that was planned."""
    try:
        log = read_eval_log(path, header_only=True)
    # Inspect lets through whatever its ZIP, Zstandard and JSON readers raise.
    except Exception as error:
        yield unreadable(path, error)
        return
    blank, version = _blank(path, log), log.eval.packages.get("inspect_ai", "")
    epochs = range(1, (log.eval.config.epochs or 1) + 1)
    left = {
        (str(each), epoch): None for each in log.eval.dataset.sample_ids or () for epoch in epochs
    }
    try:
        for sample in read_eval_log_samples(path, False, resolve_attachments=True):
            run = _named(blank, str(sample.id), sample.epoch)
            _take_sample(run, found := sample.model_dump(mode="json"))
            common.take_trajectory(run, _trajectory(version, found))
            run.trajectory = partial(_trajectory_at, path, version, sample.id, sample.epoch)
            left.pop((str(sample.id), sample.epoch), None)
            yield run
    except Exception as error:
        blank.ending, blank.cause = "unreadable", explain(error)
        left = left or {("?", 0): None}
    yield from (_named(blank, *missing) for missing in left)


def _blank(path: str, log: EvalLog) -> RunResult:
    """What holds for every sample."""
    run = RunResult(name=tidy(path), ending="unfinished", cause="it is not in the log")
    run.family, run.task_revision = spell(log.eval.task), spell(log.eval.task_version)
    solvers = [step.solver for step in log.plan.steps if step.solver != "degenbench/_start_world"]
    settings = {
        **log.eval.model_generate_config.model_dump(),
        **log.plan.config.model_dump(exclude_none=True),
    }
    run.slot, run.started = log.eval.task_id, log.eval.created
    is_ours = any(step.solver == "degenbench/_start_world" for step in log.plan.steps)
    run.describe(
        {
            "name": "oracle" if solvers == ["degenbench/oracle"] else log.eval.model,
            "harness": f"inspect {log.eval.packages.get('inspect_ai', '')}",
            "prompt_format": "chat",
            "tools": None if is_ours else ", ".join(solvers),
            "sampling": sampling_in(settings),
            "budget": None if is_ours else chosen(log.eval.config.model_dump(), _LIMITS),
        }
    )
    return run


def _named(blank: RunResult, sample: str, epoch: int) -> RunResult:
    name, slot = tidy(f"{blank.name}: {sample}, epoch {epoch}"), f"{blank.slot} {sample} {epoch}"
    return replace(blank, name=name, slot=slot, task=tidy(sample), attempt=epoch)


def _take_sample(run: RunResult, sample: Json) -> None:
    run.identity, run.started = sample["uuid"], sample.get("started_at") or ""
    ended_by = next((each["stop_reason"] for each in sample["output"]["choices"]), None)
    run.stop = spell(sample["store"].get(STOP_KEY) or inspect_stop(bool(sample["limit"]), ended_by))
    if described := sample["store"].get(SOLVER_KEY):
        run.describe({**described, "name": run.solver})
    if {"family", "instance", "key_id"} <= sample["metadata"].keys():
        common.take_task(run, sample["metadata"])
    scores = sample["scores"] or {}
    score = next(iter(scores.values()), None)
    is_ours = score and "checker_version" in (score["metadata"] or {})
    kinds = [each.get("type") or each["event"] for each in sample["events"]]
    # An error before the scorers began is the provider's, even if the sample was then scored.
    was_solving = "scorers" not in kinds[: kinds.index("error") if "error" in kinds else None]
    if sample["error"] and was_solving and not (is_ours and STOP_KEY in sample["store"]):
        common.take_failure(run, sample["error"]["message"])
    elif score and is_ours:
        common.take_summary(run, score["metadata"])
    elif sample["error"]:
        run.ending, run.cause = "error", tidy(sample["error"]["message"])
    elif score is None:
        run.cause = "it was not scored"
    else:
        _take_scores(run, {name: each["value"] for name, each in scores.items()})


def _take_scores(run: RunResult, values: Json) -> None:
    """The first scorer decides. Of several values, it is `reward` or else the first."""
    figures: dict[str, object] = {}
    for scorer, value in values.items():
        parts = value if isinstance(value, dict) else {"": value}
        for name in sorted(parts, key=lambda name: name != "reward"):
            each = parts[name]
            figures[f"{scorer} {name}".strip()] = (
                _LETTERS.get(each) if isinstance(each, str) else each
            )
    common.take_figures(run, figures)
    if (reward := number(next(iter(figures.values()), None))) is None:
        run.ending, run.cause = "error", "its score is not a number"
    else:
        run.ending, run.cause = "passed" if reward >= 1 else "failed", ""


def _trajectory(version: str, sample: Json) -> Trajectory:
    return inspect_trajectory(version, sample["messages"], sample["events"])


def _trajectory_at(path: str, version: str, sample_id: int | str, epoch: int) -> Trajectory:
    sample = read_eval_log_sample(path, sample_id, epoch, resolve_attachments=True)
    return _trajectory(version, sample.model_dump(mode="json"))
