"""What a verification says: an outcome, and the checks, measures and judgments behind it."""

from typing import Literal

from degenbench._stored import Document, Value

Outcome = Literal["passed", "failed", "not_attempted", "unavailable", "error"]
Status = Literal["passed", "failed", "skipped"]

EXIT_CODES: dict[Outcome, int] = {
    "passed": 0,
    "failed": 1,
    "not_attempted": 1,
    "unavailable": 3,
    "error": 4,
}


class Check(Value):
    """One condition of completion. `expected` and `observed` are private; `hint` is not."""

    name: str
    status: Status
    expected: str = ""
    observed: str = ""
    hint: str = ""
    needs_observed: bool = False
    """Set on a check that was skipped because nobody watched the run."""


class Measure(Value):
    """A count with its denominator, such as 23 of 24 files."""

    name: str
    count: int
    total: int


class Judgment(Value):
    """A rating. `value` is None where nothing was rated; that is never the same as 0."""

    name: str
    value: float | None
    rater: str
    note: str = ""


class Verdict(Document):
    """The result of one verification. It holds expected values: keep it as private as the task."""

    outcome: Outcome
    reward: float | None = None
    progress: float | None = None
    reason: str = ""
    """For `unavailable` and `error`: the cause and its cure."""
    task_id: str | None = None
    family: str | None = None
    checker_version: int | None = None
    backend: str | None = None
    """The engine that ran the submission, in families that have several."""
    waived: tuple[str, ...] = ()
    """The checks that `outputs_only` set aside."""
    checks: tuple[Check, ...] = ()
    measures: tuple[Measure, ...] = ()
    judgments: tuple[Judgment, ...] = ()

    def feedback(self) -> str:
        """The part of the verdict that a solver may see."""
        lines = [f"outcome: {self.outcome}"]
        for check in self.checks:
            hint = f" - {check.hint}" if check.hint else ""
            lines.append(f"{check.name}: {check.status}{hint}")
        return "\n".join(lines)
