"""The record of one run: who solved what, under which limits, and with which verdict."""

from typing import Literal

from pydantic import Field, JsonValue

from degenbench._base.stored import Document, Value
from degenbench._model.cut import Cut
from degenbench._model.solver import UNKNOWN, Cost
from degenbench._model.task import Condition, Task
from degenbench._model.verdict import Verdict

Stop = Literal["finished", "budget", "refused", "crashed", "unavailable", "unknown"]
"""Why a solver stopped. With `unavailable` it had no fair chance, and its work is not graded."""

LOGS, INSTRUCTION_FILE = "logs", "instruction.md"
OWN_TASK = "task"
"""In a run of a part of a stored chain: the task that was cut for it."""


class RecordedTask(Value):
    """Which task ran. `rebuildable` says that anyone can make it again: it had no key."""

    id: str
    instance: str
    family: str
    preset: str
    condition: Condition
    digest: str
    key_id: str | None
    rebuildable: bool
    chain: Cut | None = None

    @classmethod
    def of(cls, task: Task) -> "RecordedTask":
        """All but the last two are the task's own attributes."""
        names = cls.model_fields.keys() - {"rebuildable", "chain"}
        own = {name: getattr(task, name) for name in names}
        return cls(**own, rebuildable=task.key_id is None, chain=task.cut)


class Timings(Value):
    """When a run was recorded and how long it took. None is unknown."""

    recorded_at: str
    solve_seconds: float | None
    verify_seconds: float | None


class PlayedStep(Value):
    """How a solver's time with one step of a chain ended, and what it took."""

    number: int
    stop: Stop
    seconds: float
    cost: Cost
    claimed: bool | None


class Record(Document):
    """The account of one run, stored as its `record.json`: who solved what, how, and how well.

    Reports are made from records alone. One holds a verdict, so it is as private as the task.
    """

    degenbench_version: str
    task: RecordedTask
    solver: dict[str, JsonValue]
    configuration: dict[str, JsonValue]
    cost: Cost = Field(default_factory=Cost)
    trajectory: str = UNKNOWN
    """The name of the ATIF file in the run."""
    digests: dict[str, str]
    timings: Timings
    stop: Stop
    notes: tuple[str, ...]
    verdict: Verdict
    mechanisms: tuple[str, ...] = ()
    """The difficulties that the task had, as its kit names them."""
    played: tuple[PlayedStep, ...] = ()
    """The steps of a sequential chain that the solver began. The verdict has their results."""

    def __bool__(self) -> bool:
        return self.verdict.ok
