"""The file of findings that a task's authors know and accept."""

import tomllib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import ConfigDict, Field, ValidationError

from degenbench._base.errors import UsageError, unknown
from degenbench._base.stored import Value, first_complaint
from degenbench._proving.audit.harbor.probing.probe import KINDS
from degenbench._proving.audit.harbor.result import TaskAudit

_UNAVAILABLE = "unavailable"


class Acceptance(Value):
    """One `[[accepted]]`. `task` and `path` are patterns as in a shell."""

    model_config = ConfigDict(extra="forbid")

    task: str
    kind: str
    path: str = "*"
    reason: str = Field(min_length=1)

    def __str__(self) -> str:
        return f"{self.kind} in {self.task}" + f" at {self.path}" * (self.path != "*")


class _File(Value):
    model_config = ConfigDict(extra="forbid")

    accepted: tuple[Acceptance, ...] = ()


def read_acceptances(path: Path) -> tuple[Acceptance, ...]:
    """Refuses a misspelt key or kind, which would otherwise accept too much or nothing."""
    try:
        entries = _File.model_validate(tomllib.loads(path.read_text(encoding="utf-8"))).accepted
    except ValidationError as error:
        raise UsageError(f"{path}: {first_complaint(error)}") from error
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path}: {error}") from error
    for entry in entries:
        if entry.kind not in (*KINDS, _UNAVAILABLE):
            raise unknown("kind of finding", entry.kind, [*KINDS, _UNAVAILABLE])
    return entries


def with_acceptances(
    tasks: Sequence[TaskAudit], entries: Sequence[Acceptance]
) -> tuple[list[TaskAudit], list[str]]:
    """Returns also the entries that match an audited task, and none of its findings."""
    used: set[Acceptance] = set()

    def reason(task: TaskAudit, kind: str, path: str | None = None) -> str | None:
        matching = [
            entry
            for entry in entries
            if entry.kind == kind and fnmatchcase(task.name, entry.task)
            if fnmatchcase(path or "", entry.path)
        ]
        used.update(matching)
        return matching[0].reason if matching else None

    marked = []
    for task in tasks:
        findings = tuple(
            each.model_copy(update={"accepted": reason(task, each.kind, each.path)})
            for each in task.findings
        )
        excuse = reason(task, _UNAVAILABLE) if task.status == _UNAVAILABLE else None
        marked.append(task.model_copy(update={"findings": findings, "accepted": excuse}))
    names = [task.name for task in tasks if task.status != _UNAVAILABLE]
    stale = (e for e in entries if e not in used and any(fnmatchcase(n, e.task) for n in names))
    return marked, list(map(str, stale))
