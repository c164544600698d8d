"""The logs of Inspect AI, whoever wrote the task. Only Inspect itself can open them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from degenbench._adapters.harness_logs import (
    Json,
    chosen,
    inspect_stop,
    inspect_trajectory,
    sampling_in,
)
from degenbench._errors import Unavailable, extra_cure
from degenbench._findings import tidy
from degenbench._report.readers import common
from degenbench._report.trial import Trial, explain, spell, unreadable
from degenbench._trajectory import Trajectory

try:
    from inspect_ai.log import EvalLog, read_eval_log, read_eval_log_sample, read_eval_log_samples
except ImportError as error:
    raise Unavailable(f"an Inspect log needs Inspect; run: {extra_cure('inspect')}") from error


_LETTERS = {"C": 1, "I": 0, "P": 0.5, "N": 0}
_LIMITS = "message_limit token_limit turn_limit time_limit working_limit cost_limit"


def read_log(path: str) -> Iterator[Trial]:
    """A trial for each sample and epoch that was planned."""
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
            trial = _named(blank, str(sample.id), sample.epoch)
            _take_sample(trial, found := sample.model_dump(mode="json"))
            common.take_trajectory(trial, _trajectory(version, found))
            trial.trajectory = partial(_trajectory_at, path, version, sample.id, sample.epoch)
            left.pop((str(sample.id), sample.epoch), None)
            yield trial
    except Exception as error:
        blank.ending, blank.cause = "unreadable", explain(error)
        left = left or {("?", 0): None}
    yield from (_named(blank, *missing) for missing in left)


def _blank(path: str, log: EvalLog) -> Trial:
    """What holds for every sample."""
    trial = Trial(name=tidy(path), ending="unfinished", cause="it is not in the log")
    trial.family, trial.task_revision = spell(log.eval.task), spell(log.eval.task_version)
    solvers = [step.solver for step in log.plan.steps if step.solver != "degenbench/_start_world"]
    settings = {
        **log.eval.model_generate_config.model_dump(),
        **log.plan.config.model_dump(exclude_none=True),
    }
    trial.describe(
        {
            "name": "oracle" if solvers == ["degenbench/oracle"] else log.eval.model,
            "harness": f"inspect {log.eval.packages.get('inspect_ai', '')}",
            "prompt_format": "chat",
            "tools": ", ".join(solvers),
            "sampling": sampling_in(settings),
            "budget": chosen(log.eval.config.model_dump(), _LIMITS),
        }
    )
    return trial


def _named(blank: Trial, sample: str, epoch: int) -> Trial:
    return replace(
        blank, name=tidy(f"{blank.name}: {sample}, epoch {epoch}"), task=tidy(sample), attempt=epoch
    )


def _take_sample(trial: Trial, sample: Json) -> None:
    trial.identity, trial.started = sample["uuid"], sample.get("started_at") or ""
    ended_by = next((each["stop_reason"] for each in sample["output"]["choices"]), None)
    trial.stop = inspect_stop(bool(sample["limit"]), ended_by)
    if {"family", "instance", "key_id"} <= sample["metadata"].keys():
        common.take_task(trial, sample["metadata"])
    scores = sample["scores"] or {}
    score = next(iter(scores.values()), None)
    if score and "checker_version" in (score["metadata"] or {}):
        common.take_summary(trial, score["metadata"])
    elif sample["error"]:
        was_scoring = any(each.get("type") == "scorers" for each in sample["events"])
        trial.ending = "error" if was_scoring else "unavailable"
        trial.cause = tidy(sample["error"]["message"])
    elif score is None:
        trial.cause = "it was not scored"
    else:
        _take_scores(trial, {name: each["value"] for name, each in scores.items()})


def _take_scores(trial: Trial, values: Json) -> None:
    """The first scorer decides. Of several values, it is `reward` or else the first."""
    figures: dict[str, object] = {}
    for scorer, value in values.items():
        parts = value if isinstance(value, dict) else {"": value}
        for name in sorted(parts, key=lambda name: name != "reward"):
            each = parts[name]
            figures[f"{scorer} {name}".strip()] = (
                _LETTERS.get(each) if isinstance(each, str) else each
            )
    common.take_figures(trial, figures)
    if (reward := common.number(next(iter(figures.values()), None))) is None:
        trial.ending, trial.cause = "error", "its score is not a number"
    else:
        trial.ending, trial.cause = "passed" if reward >= 1 else "failed", ""


def _trajectory(version: str, sample: Json) -> Trajectory:
    return inspect_trajectory(version, sample["messages"], sample["events"])


def _trajectory_at(path: str, version: str, sample_id: int | str, epoch: int) -> Trajectory:
    sample = read_eval_log_sample(path, sample_id, epoch, resolve_attachments=True)
    return _trajectory(version, sample.model_dump(mode="json"))
