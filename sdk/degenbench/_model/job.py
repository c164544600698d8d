"""The files of a job from `evaluate`, which its writer and the reports share."""

from pydantic import JsonValue

from degenbench._base.stored import Document, Value
from degenbench._model.cut import Cut
from degenbench._model.task import Condition

JOB_FILE, PLAN_FILE = "job.json", "plan.jsonl"
TASKS, RUNS = "tasks", "runs"


class JobFile(Document):
    """The contents of `job.json`: what must stay the same for the job to be resumed."""

    degenbench_version: str
    solver: dict[str, JsonValue]
    settings: dict[str, JsonValue]
    attempts: int
    """The lines of `plan.jsonl`."""
    plan_sha256: str


class Planned(Value):
    """One line of `plan.jsonl`: an attempt, which is there before its task and its run are."""

    name: str
    """The task's folder in `tasks/`, unless the job was given stored tasks."""
    task: str
    instance: str
    family: str
    preset: str
    condition: Condition
    attempt: int
    chain: Cut | None = None

    @property
    def run(self) -> str:
        """The run's folder in `runs/`."""
        return f"{self.name}-{self.attempt}"
