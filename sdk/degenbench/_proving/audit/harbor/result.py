"""What the audit of Harbor tasks found."""

from typing import Literal

from degenbench._base.stored import Document, Value
from degenbench._proving.audit.harbor.probing.probe import SEVERITIES, Severity


class Evidence(Value):
    """One trial that shows a fault."""

    change: str
    severity: Severity
    outcome: str
    """Such as `reward 1`."""
    script: str
    """The file with what the agent runs in its container."""


class TaskFinding(Value):
    """One fault of a task, with all the trials that show it. The gravest comes first."""

    kind: str
    severity: Severity
    step: str | None
    path: str | None
    """In the container."""
    summary: str
    evidence: tuple[Evidence, ...]
    command: str
    """Repeats the first trial in a new container."""
    accepted: str | None = None
    """The reason in the file of accepted findings."""

    def headline(self) -> str:
        """All but the evidence, in one line."""
        place = ", ".join(filter(None, [self.step and f"step {self.step}", self.path]))
        text = f"{self.severity} {self.kind}: {self.summary}" + f" ({place})" * bool(place)
        return text + f" [accepted: {self.accepted}]" * bool(self.accepted)

    def fails(self, fail_on: str) -> bool:
        """Whether it is that grave, and not accepted."""
        grave = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on in SEVERITIES else ()
        return self.severity in grave and self.accepted is None


class TaskAudit(Value):
    """One task. If it is `unavailable`, that it has no findings means nothing."""

    name: str
    folder: str
    status: Literal["audited", "unavailable"]
    reason: str | None = None
    accepted: str | None = None
    """Why it may be unavailable, from the file of accepted findings."""
    findings: tuple[TaskFinding, ...] = ()
    answer: tuple[str, ...] = ()
    """The files that the trials changed."""
    trials: int = 0
    untried: int = 0
    """Trials that the budget had no time for, or that the agent had no right to make."""
    build_seconds: float = 0
    seconds: float = 0
    """Without the build."""
    digest: str = ""
    """Of the task, its answer and the options. While it stays, so does the result."""


class SetAudit(Document):
    """The result of `audit_tasks`."""

    ok: bool
    """Whether no finding reaches `fail_on` and every task was audited, but for accepted ones."""
    fail_on: str
    total: int
    audited: int
    failing: int
    """The tasks with a finding that reaches `fail_on`."""
    folder: str
    tasks: tuple[TaskAudit, ...]
    unused_acceptances: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.ok

    def headline(self) -> str:
        """The counts, with both denominators."""
        grave = sum(any(f.severity == "high" for f in task.findings) for task in self.tasks)
        text = f"{self.audited:,} of {self.total:,} tasks audited"
        if self.audited < self.total:
            text += f", {self.total - self.audited:,} unavailable"
        return f"{text}; {grave:,} with a high finding"


class Repetition(Document):
    """One trial, run again."""

    rewards: dict[str, float] | None
    outcome: str
    script_output: str
    test_output: str
