"""`observed/observation.json`: which task was watched, and what became of its inputs."""

import hashlib
from io import BufferedReader
from pathlib import Path
from typing import cast

from pydantic import ValidationError

from degenbench._base.stored import Document, write_json
from degenbench._model.findings import Mismatch
from degenbench._model.submission import Submission
from degenbench._model.task import Step, Task

OBSERVATION = "observation.json"


class Observation(Document):
    """Marks a folder of logs as ours, so that an empty folder never reads as an idle solver."""

    instance: str
    changed_inputs: tuple[str, ...] | None = None
    network: bool | None = None
    """Whether the solver had the machine's network, if that is known."""
    step: int | None = None
    """In a chain: the step with whose end these logs end."""


def write_observation(
    folder: Path, task: Task, *, network: bool, changed: tuple[str, ...] | None = None
) -> None:
    """Mark `folder`, and once the solver has ended, note which of its input files have changed."""
    observation = Observation(
        instance=task.instance,
        changed_inputs=changed,
        network=network,
        step=task.number if isinstance(task, Step) else None,
    )
    write_json(folder / OBSERVATION, observation)


def read_observation(folder: Path, task: Task) -> Observation | None:
    """The mark in `folder`, or None unless it holds observations of this task."""
    try:
        observation = Observation.model_validate_json((folder / OBSERVATION).read_bytes())
    except (OSError, ValidationError):
        return None
    return observation if observation.instance == task.instance else None


def logs_of_step(observed: Path, step: Step) -> Path:
    """Where the logs are kept as they were when a step ended, unless it was the last."""
    return observed / "steps" / str(step.number)


def changed_inputs(task: Task, work: Path) -> tuple[str, ...]:
    """The public files that are no longer as they were in the solver's folder `work`."""
    inputs = Submission(work, below="input")

    def is_unchanged(name: str) -> bool:
        try:
            with inputs.open(name, most_bytes=(task.public / name).stat().st_size) as file:
                digest = hashlib.file_digest(cast(BufferedReader, file), "sha256")
        except Mismatch:
            return False
        return digest.hexdigest() == task.files[f"public/{name}"]

    return tuple(name for name in public_names(task) if not is_unchanged(name))


def public_names(task: Task) -> list[str]:
    """The files that a solver gets, relative to `public/`."""
    return [path.removeprefix("public/") for path in task.files if path.startswith("public/")]
