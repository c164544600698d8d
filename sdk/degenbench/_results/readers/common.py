"""What the readers of other harnesses share."""

import json
import os
from collections.abc import Mapping
from typing import Any, get_args

from degenbench._base.messages import tidy
from degenbench._base.text import decode_text
from degenbench._model.cut import Cut
from degenbench._model.provider import blame_for, stop_for
from degenbench._model.solver import claim_in, claim_of_all
from degenbench._model.trajectory import Trajectory
from degenbench._model.verdict import Check, Outcome, StepVerdict
from degenbench._results.readers.run_result import RunResult, number, spell


def read_json(path: str) -> Any:
    """A file as any editor may have saved it. A FIFO is never waited for."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(f"{os.path.basename(path)} is not a regular file")
    with open(path, "rb") as file:
        return json.loads(decode_text(file.read()))


def take_task(run: RunResult, task: Mapping[str, Any]) -> None:
    """Take what our adapters and exports log of a task."""
    run.family, run.preset, run.condition, run.instance, run.task_revision = (
        spell(task[key]) for key in ("family", "preset", "condition", "instance", "digest")
    )
    run.take_cut(Cut.model_validate(task["chain"]) if task.get("chain") else None)


def take_summary(run: RunResult, summary: Mapping[str, Any]) -> None:
    """Take the part of a verdict that our adapters log."""
    if summary["outcome"] not in get_args(Outcome):
        raise ValueError(f"unknown outcome {summary['outcome']!r}")
    run.ending, run.cause = summary["outcome"], tidy(summary["reason"])
    run.checker, run.attempted = spell(summary["checker_version"]), True
    run.progress, run.folder = number(summary.get("progress")), str(summary.get("run") or "")
    run.take_mechanisms(summary.get("mechanisms", ()))
    run.take_checks(Check(name=name, status=each) for name, each in summary["checks"].items())
    run.steps = tuple(map(StepVerdict.model_validate, summary.get("steps", ())))
    run.measures = {tidy(k): (int(n), int(of)) for k, (n, of) in summary["measures"].items()}
    run.judgments = {
        (tidy(name), tidy(rater)): number(value)
        for name, (value, rater) in summary["judgments"].items()
    }


def take_figures(run: RunResult, figures: Mapping[str, object]) -> None:
    """Take another benchmark's further numbers, of which a report gives the mean."""
    known = ((name, number(value)) for name, value in figures.items())
    run.measures = {tidy(name): (value, 1) for name, value in known if value is not None}


def take_effort(run: RunResult, trajectory: Trajectory) -> None:
    """Take what tells a refusal, and work without a delivery, from doing nothing."""
    is_sheet = run.condition == "knowledge"
    run.has_worked = trajectory.shows_work() and not is_sheet
    # Questions that were put one by one are refused one by one.
    if not (is_sheet and (trajectory.shows_work() or run.measures.get("accuracy", (0, 0))[0])):
        run.last_words = trajectory.last_words()


def take_failure(run: RunResult, cause: str) -> None:
    """A failed call to the model ended the run before it was graded."""
    run.stop, run.cause = stop_for(blame_for(None, cause)), tidy(cause)
    run.ending = "unavailable" if run.stop == "unavailable" else "failed"


def take_trajectory(run: RunResult, trajectory: Trajectory) -> None:
    """Take the claim, the cost, and for another benchmark whether anything was tried."""
    cost, claims = trajectory.cost(), [claim_in(it) for it in trajectory.last_words_of_steps()]
    # A log that does not tell a chain's steps apart has the claim in its solver's description.
    if len(claims) >= len(run.steps):
        run.claimed = claim_of_all(claims)
    take_effort(run, trajectory)
    if run.usd is None:
        run.usd = number(cost.usd)
    if run.tokens is None:
        run.tokens = sum_of_tokens(cost.input_tokens, cost.output_tokens)
    if run.attempted is None:
        own = (step for step in trajectory.steps if step.source == "agent")
        run.attempted = any(step.tool_calls or step.message for step in own)


def sum_of_tokens(read: object, written: object) -> int | None:
    """None unless both are known."""
    if type(read) is int and type(written) is int and number(read + written) is not None:
        return read + written
    return None
