"""What a verification says: an outcome, and the checks, measures and judgments behind it."""

from collections.abc import Sequence
from typing import Literal, Protocol

from degenbench._base.stored import Document, Value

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

    def __bool__(self) -> bool:
        return self.status == "passed"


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


SIGNALS = ("strict_pass_rate", "isolated_pass_rate", "core_pass_rate", "verbosity", "erosion")
"""The figures of a `StepVerdict`."""


class StepVerdict(Value):
    """How one step of a chain went. Its cases are checks, named after the step that set them."""

    number: int
    name: str
    outcome: Outcome
    solved: bool
    """Whether `strict_pass_rate` is 1."""
    progress: float = 0
    strict_pass_rate: float = 0
    """The share of cases that pass, of this step and of all earlier ones."""
    isolated_pass_rate: float = 0
    """Of this step's."""
    core_pass_rate: float = 0
    """Of this step's main ones."""
    verbosity: float | None = None
    """The share of the program's lines that `scb-check` finds redundant. None is undefined."""
    erosion: float | None = None
    """The share of the program's complexity that lies in its complex functions."""
    verbosity_rose: bool | None = None
    """Since the step before."""
    erosion_rose: bool | None = None
    checks: tuple[Check, ...] = ()


class _Judged(Protocol):
    @property
    def outcome(self) -> Outcome: ...
    @property
    def checks(self) -> Sequence[Check]: ...


class Result:
    """The base of whatever a checker returns, so that a test can assert on it.

    A subclass provides `outcome` and `checks`.
    """

    @property
    def ok(self: _Judged) -> bool:
        """Whether the outcome is `passed`."""
        return self.outcome == "passed"

    def __bool__(self: _Judged) -> bool:
        return self.outcome == "passed"

    def require(self: _Judged) -> None:
        """Raise an `AssertionError` that says what differed, unless the outcome is `passed`."""
        __tracebackhide__ = True  # pytest then points at the caller.
        if self.outcome != "passed":
            reason = getattr(self, "reason", "")
            lines = [f"{self.outcome}: {reason}" if reason else self.outcome]
            lines += [
                f"  {check.name}: expected {check.expected}; observed {check.observed}"
                for check in self.checks
                if check.status == "failed"
            ]
            raise AssertionError("\n".join(lines))


class Verdict(Document, Result):
    """The result of one verification: an outcome, a reward, and the checks that decided them.

    It holds expected values, so keep it as private as the task. A solver may see `feedback()`.
    """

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
    steps: tuple[StepVerdict, ...] = ()
    """Those of a chain. It passes if every one is solved."""

    def feedback(self) -> str:
        """The part of the verdict that a solver may see."""
        lines = [f"outcome: {self.outcome}"]
        for check in self.checks:
            hint = f" - {check.hint}" if check.hint else ""
            lines.append(f"{check.name}: {check.status}{hint}")
        return "\n".join(lines)
