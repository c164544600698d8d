"""What a validation found."""

from typing import Literal

from pydantic import Field

from degenbench._stored import Document, Value

ProblemKind = Literal[
    "false_accept",
    "false_reject",
    "wrong_reason",
    "error",
    "unstable",
    "leak",
    "untripped",
    "unavailable",
]
TrialKind = Literal["oracle", "equivalent", "wrong", "junk"]


class Problem(Value):
    """One reason why a task or its checker is not proven."""

    kind: ProblemKind
    family: str
    seed: int | None = None
    trial: str | None = None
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
    checks: dict[str, tuple[str, ...]]
    """The names of each family's checks: the columns of its matrix."""
    matrix: tuple[Row, ...]
    problems: tuple[Problem, ...]
