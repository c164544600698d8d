"""Seeded tasks for agents, oracles that solve them, and checkers that are shown to be right."""

from typing import TYPE_CHECKING

from degenbench._errors import DegenbenchError, FormatError, TaskError, Unavailable, UsageError
from degenbench._lazy import lazy_names
from degenbench._version import __version__

if TYPE_CHECKING:
    from degenbench import formats as formats
    from degenbench import kit as kit
    from degenbench import knowledge as knowledge
    from degenbench._audit.audit import audit
    from degenbench._audit.result import Audit
    from degenbench._diff import Difference, diff
    from degenbench._doctor import doctor, families
    from degenbench._generate import generate
    from degenbench._harbor.export import export_harbor
    from degenbench._record import Record, record
    from degenbench._regrading.batch import verify_many
    from degenbench._regrading.regrade import regrade
    from degenbench._regrading.result import Regrading
    from degenbench._report.report import report
    from degenbench._report.result import Report
    from degenbench._run import run
    from degenbench._sandbox.settings import Ended, Sandbox
    from degenbench._task import Task, load
    from degenbench._task_set import generate_set
    from degenbench._validation.result import Validation
    from degenbench._validation.sweep import validate
    from degenbench._verdict import Check, Judgment, Measure, Verdict
    from degenbench._verify import verify
    from degenbench._world import World

__all__ = [
    "Audit",
    "Check",
    "DegenbenchError",
    "Difference",
    "Ended",
    "FormatError",
    "Judgment",
    "Measure",
    "Record",
    "Regrading",
    "Report",
    "Sandbox",
    "Task",
    "TaskError",
    "Unavailable",
    "UsageError",
    "Validation",
    "Verdict",
    "World",
    "__version__",
    "audit",
    "diff",
    "doctor",
    "export_harbor",
    "families",
    "generate",
    "generate_set",
    "load",
    "record",
    "regrade",
    "report",
    "run",
    "validate",
    "verify",
    "verify_many",
]

# Loaded on first use, so that `import degenbench` costs nothing.
_NAMES_BY_MODULE = {
    "_audit.audit": ("audit",),
    "_audit.result": ("Audit",),
    "_diff": ("Difference", "diff"),
    "_doctor": ("doctor", "families"),
    "_generate": ("generate",),
    "_harbor.export": ("export_harbor",),
    "_record": ("Record", "record"),
    "_regrading.batch": ("verify_many",),
    "_regrading.regrade": ("regrade",),
    "_regrading.result": ("Regrading",),
    "_report.report": ("report",),
    "_report.result": ("Report",),
    "_run": ("run",),
    "_sandbox.settings": ("Ended", "Sandbox"),
    "_task": ("Task", "load"),
    "_task_set": ("generate_set",),
    "_validation.result": ("Validation",),
    "_validation.sweep": ("validate",),
    "_verdict": ("Check", "Judgment", "Measure", "Verdict"),
    "_verify": ("verify",),
    "_world": ("World",),
    "formats": (),
    "kit": (),
    "knowledge": (),
}

if not TYPE_CHECKING:
    __getattr__ = lazy_names(__name__, _NAMES_BY_MODULE)


def __dir__() -> list[str]:
    return [*__all__, "formats", "kit", "knowledge"]
