"""What regrading found."""

from typing import Literal

from degenbench._base.stored import Document, Value
from degenbench._model.verdict import Outcome, Verdict

SkipKind = Literal["never_ran", "damaged", "no_task", "unavailable", "error"]


class Grade(Value):
    """The gist of a verdict."""

    outcome: Outcome
    reward: float | None
    progress: float | None
    failed_checks: tuple[str, ...]
    checker_version: int | None

    @classmethod
    def of(cls, verdict: Verdict) -> "Grade":
        """Leave out what is private, and what is only wording."""
        return cls(
            outcome=verdict.outcome,
            reward=verdict.reward,
            progress=verdict.progress,
            failed_checks=tuple(sorted(c.name for c in verdict.checks if c.status == "failed")),
            checker_version=verdict.checker_version,
        )


class Change(Value):
    """A run whose outcome, progress or failed checks are not what they were."""

    run: str
    before: Grade
    after: Grade


class Skipped(Value):
    """A run that got no new verdict, and so keeps the one it had."""

    run: str
    kind: SkipKind
    reason: str


class Regrading(Document):
    """The result of `regrade`. Each run is `unchanged`, `changed` or `skipped`."""

    runs: int
    unchanged: int
    updated: int
    """Records that were rewritten: the changed ones, and those from another checker version."""
    resumed: int = 0
    """Runs that an interrupted call had checked already."""
    changed: tuple[Change, ...]
    skipped: tuple[Skipped, ...]
