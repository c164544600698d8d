"""The part of a verdict that may go into a harness's logs: nothing that was expected."""

from typing import Any

from degenbench._base.errors import unknown
from degenbench._model.task import Task
from degenbench._model.verdict import SIGNALS, Verdict

REWARDS = ("passed", "progress")
"""What an adapter can give as the reward: 1 or 0, or the partial credit."""


def known_reward(name: str) -> str:
    """Refuse any but those."""
    if name not in REWARDS:
        raise unknown("reward", name, REWARDS)
    return name


def described(task: Task) -> dict[str, Any]:
    """What a log may say of a task, and what a report reads there."""
    names = ("family", "preset", "condition", "instance", "digest", "key_id")
    chain = {"chain": task.cut.model_dump()} if task.cut else {}
    return {name: getattr(task, name) for name in names} | chain


def numbers_of(verdict: Verdict) -> dict[str, float]:
    """Each measure as a share, each judgment, and the means over a chain's steps.

    What is undefined is left out, and not 0.
    """
    numbers = {m.name: m.count / m.total for m in verdict.measures if m.total}
    for name in SIGNALS:
        if values := [value for it in verdict.steps if (value := getattr(it, name)) is not None]:
            numbers[name] = sum(values) / len(values)
    return numbers | {f"judged_{j.name}": j.value for j in verdict.judgments if j.value is not None}


def summary_of(verdict: Verdict) -> dict[str, object]:
    """Plain JSON values."""
    return {
        "outcome": verdict.outcome,
        "reward": verdict.reward,
        "progress": verdict.progress,
        "reason": verdict.reason,
        "checker_version": verdict.checker_version,
        "checks": {check.name: check.status for check in verdict.checks},
        "metrics": numbers_of(verdict),
        "measures": {each.name: [each.count, each.total] for each in verdict.measures},
        "judgments": {each.name: [each.value, each.rater] for each in verdict.judgments},
        "steps": [step.model_dump(exclude={"checks"}) for step in verdict.steps],
        "feedback": verdict.feedback(),
    }
