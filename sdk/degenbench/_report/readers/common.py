"""What the readers of other harnesses share."""

import json
import os
from collections.abc import Mapping
from typing import Any, get_args

from degenbench._findings import tidy
from degenbench._report.trial import LARGEST_FIGURE, Trial, spell
from degenbench._solver import claim_in
from degenbench._text import decode_text
from degenbench._trajectory import Trajectory
from degenbench._verdict import Check, Outcome


def read_json(path: str) -> Any:
    """A file as any editor may have saved it. A FIFO is never waited for."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(f"{os.path.basename(path)} is not a regular file")
    with open(path, "rb") as file:
        return json.loads(decode_text(file.read()))


def number(value: object) -> float | None:
    """None for anything that is not a number of a likely size."""
    return float(value) if isinstance(value, int | float) and abs(value) <= LARGEST_FIGURE else None


def take_task(trial: Trial, task: Mapping[str, Any]) -> None:
    """Take what our adapters and exports log of a task."""
    trial.family, trial.preset, trial.condition, trial.instance, trial.task_revision = (
        spell(task[key]) for key in ("family", "preset", "condition", "instance", "digest")
    )


def take_summary(trial: Trial, summary: Mapping[str, Any]) -> None:
    """Take the part of a verdict that our adapters log."""
    if summary["outcome"] not in get_args(Outcome):
        raise ValueError(f"unknown outcome {summary['outcome']!r}")
    trial.ending, trial.cause = summary["outcome"], tidy(summary["reason"])
    trial.checker, trial.attempted = spell(summary["checker_version"]), True
    trial.take_checks(Check(name=name, status=each) for name, each in summary["checks"].items())
    trial.measures = {tidy(k): (int(n), int(of)) for k, (n, of) in summary["measures"].items()}
    trial.judgments = {
        (tidy(name), tidy(rater)): number(value)
        for name, (value, rater) in summary["judgments"].items()
    }


def take_figures(trial: Trial, figures: Mapping[str, object]) -> None:
    """Take another benchmark's further numbers, of which a report gives the mean."""
    known = ((name, number(value)) for name, value in figures.items())
    trial.measures = {tidy(name): (value, 1) for name, value in known if value is not None}


def take_trajectory(trial: Trial, trajectory: Trajectory) -> None:
    """Take the claim, the cost, and for another benchmark whether anything was tried."""
    trial.claimed, cost = claim_in(trajectory.last_words()), trajectory.cost()
    if trial.usd is None:
        trial.usd = number(cost.usd)
    if trial.tokens is None:
        trial.tokens = sum_of_tokens(cost.input_tokens, cost.output_tokens)
    if trial.attempted is None:
        own = (step for step in trajectory.steps if step.source == "agent")
        trial.attempted = any(step.tool_calls or step.message for step in own)


def sum_of_tokens(read: object, written: object) -> int | None:
    """None unless both are known."""
    if type(read) is int and type(written) is int and number(read + written) is not None:
        return read + written
    return None
