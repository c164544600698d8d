"""What a validation found."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from degenbench._base.stored import Document, Value

ProblemKind = Literal[
    "false_accept",
    "false_reject",
    "wrong_reason",
    "error",
    "unstable",
    "leak",
    "untripped",
    "same_task",
    "unavailable",
]
TrialKind = Literal["oracle", "equivalent", "wrong", "junk"]
Aspect = Literal["runs", "solvable", "right_answers_pass", "traps_bite", "no_leaks", "seeds_differ"]

QUESTIONS: Mapping[Aspect, str] = {
    "runs": "Does it all run, with steady verdicts?",
    "solvable": "Is each task solvable?",
    "right_answers_pass": "Do other right answers pass?",
    "traps_bite": "Does every trap bite?",
    "no_leaks": "Does nothing leak?",
    "seeds_differ": "Do the seeds differ?",
}


class Problem(Value):
    """One reason why a task or its checker is not proven."""

    kind: ProblemKind
    family: str
    seed: int | None = None
    trial: str | None = None
    detail: str
    command: str = ""
    """Shows the problem again."""

    @property
    def aspect(self) -> Aspect:
        """The question to which it is a no."""
        if self.kind == "false_reject":
            return "solvable" if self.trial == "oracle" else "right_answers_pass"
        if self.kind == "same_task" or (self.kind, self.trial) == ("false_accept", "another_seed"):
            return "seeds_differ"
        if self.kind in ("false_accept", "wrong_reason", "untripped"):
            return "traps_bite"
        return "no_leaks" if self.kind == "leak" else "runs"

    def __str__(self) -> str:
        seed = "" if self.seed is None else f" seed {self.seed}"
        return (
            f"{self.kind}: {self.family}{seed}{f' {self.trial}' * bool(self.trial)}: {self.detail}"
        )


class Answer(Value):
    """One of the `QUESTIONS`, for one family."""

    family: str
    aspect: Aspect
    holds: bool | None
    """None if nothing was tried that could tell."""
    detail: str


class Row(Value):
    """One row of the matrix: how often a trial answer ran, passed, and failed each check."""

    family: str
    trial: str
    kind: TrialKind
    runs: int = 0
    passed: int = 0
    failed_checks: dict[str, int] = Field(default_factory=dict)


class Validation(Document):
    """The result of `validate`. It is `ok` only if there is no problem of any kind."""

    ok: bool
    tasks: int
    right_answers: int
    wrong_answers: int
    false_accepts: int
    false_rejects: int
    answers: tuple[Answer, ...]
    checks: dict[str, tuple[str, ...]]
    """The names of each family's checks: the columns of its matrix."""
    matrix: tuple[Row, ...]
    problems: tuple[Problem, ...]

    def __bool__(self) -> bool:
        return self.ok
