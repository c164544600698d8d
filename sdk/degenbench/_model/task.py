"""A stored task: its description, its files, and the proof that they are intact."""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar, cast

from pydantic import BaseModel, JsonValue, ValidationError, field_validator

from degenbench._base.errors import DegenbenchError, FormatError, TaskError, UsageError
from degenbench._base.folders import StrPath
from degenbench._base.stored import Document, first_complaint
from degenbench._model.cut import Cut, Mode
from degenbench._model.reference import REFERENCE, unpack
from degenbench.formats._hashing import hash_files

if TYPE_CHECKING:
    from degenbench._running.world import World
    from degenbench._sandbox.settings import Sandbox

M = TypeVar("M", bound=BaseModel)
Condition = Literal["independent", "guided", "knowledge"]

TASK_FILE = "task.json"
SEED_FILE = "private/seed.json"
STEPS = "private/steps"
"""A chain's steps lie below this, each in a folder with its number."""

# File times tick coarsely, so an unchanged time proves nothing about a file this fresh.
_SETTLED_NS = 2_000_000_000


class Description(Document):
    """The contents of `task.json`."""

    id: str
    instance: str
    family: str
    preset: str
    variant: dict[str, JsonValue]
    material: str | None = None
    """The digest of the designer's own files, if it was built around any."""
    condition: Condition
    chain: Cut | None = None
    steps: tuple[str, ...] = ()
    """The names of a chain's steps, from the first to the last one that is played."""
    generator_version: int
    checker_version: int | None = None
    """The checker of its day. A verdict names the one that gave it."""
    tools: dict[str, str]
    key_id: str | None
    files: dict[str, str]

    @field_validator("files")
    @classmethod
    def _stay_inside(cls, files: dict[str, str]) -> dict[str, str]:
        for path in files:
            if not path.startswith(("public/", "private/")) or ".." in path.split("/"):
                raise ValueError(f"{path!r} is not a path in public/ or private/")
        return files


class SeedFile(Document):
    """The contents of `private/seed.json`."""

    seed: int


class Task:
    """A stored task: a folder with a public side for the solver, and a private one for the checker.

    Get one from `generate` or `load`. Nothing in it changes once it is made, so one object may
    serve many episodes and threads, and a run is always judged from these files.
    """

    def __init__(self, path: Path, description: Description) -> None:
        self.path = path
        self.public = path / "public"
        self.private = path / "private"
        self.id = description.id
        self.instance = description.instance
        self.family = description.family
        self.preset = description.preset
        self.variant = description.variant
        self.material = description.material
        self.condition = description.condition
        self.key_id = description.key_id
        self.files = description.files
        self.tools = description.tools
        self.cut = description.chain
        self.description = description
        self._seen_intact: dict[str, tuple[int, ...]] = {}
        self._parsed: dict[tuple[str, type[BaseModel]], BaseModel] = {}

    def __repr__(self) -> str:
        return f"<Task {self.family} {self.id} at {self.path}>"

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def digest(self) -> str:
        """One SHA-256 over all of the task's files."""
        return digest_of_files(self.files)

    @property
    def mode(self) -> Mode | None:
        """How a chain is played. Any other task has no mode."""
        return self.cut.mode if self.cut else None

    @cached_property
    def steps(self) -> "tuple[Step, ...]":
        """The steps that a solver plays: none unless this is a chain, and one if it is flat."""
        steps: tuple[Step, ...] = ()
        for name in self.description.steps:
            steps += (Step(self, name, steps),)
        return steps[-1:] if self.mode == "flat" else steps

    @property
    def instruction(self) -> str:
        """The text to give a solver. Of a chain, it is that of the first step to be played."""
        return (self.public / "instruction.md").read_text(encoding="utf-8")

    def read_model(self, path: str, model: type[M]) -> M:
        """One of the task's JSON files, such as `private/truth.json`, parsed only once."""
        if (path, model) not in self._parsed:
            try:
                self._parsed[path, model] = model.model_validate_json(
                    (self.path / path).read_bytes()
                )
            except OSError as error:
                raise TaskError(f"damaged task: {path}: {error.strerror}") from error
            except ValidationError as error:
                raise TaskError(f"damaged task: {path}: {first_complaint(error)}") from error
        return cast(M, self._parsed[path, model])

    def serve(
        self,
        *,
        host: str = "127.0.0.1",
        observed: StrPath | None = None,
        sandbox: "Sandbox | None" = None,
    ) -> "World":
        """The task's world, for a `with` or `async with` block.

        Its logs go to `observed`, by default a temporary folder that lasts until Python exits.
        """
        from degenbench._running.world import World

        return World(self, host=host, observed=observed, sandbox=sandbox)

    def require_intact(self) -> None:
        """Raise `TaskError` unless every file has its recorded digest."""
        settled_before = time.time_ns() - _SETTLED_NS
        root = f"{self.path}/"
        try:
            states = {path: _state(root + path) for path in self.files}
            doubtful = [path for path in states if self._seen_intact.get(path) != states[path]]
            digests = hash_files([root + path for path in doubtful])
        except OSError as error:
            name = str(error.filename).removeprefix(root)
            raise TaskError(f"damaged task: {name}: {error.strerror}") from error
        except (FormatError, UsageError) as error:
            raise TaskError(f"damaged task: {str(error).replace(root, '')}") from error
        for path, digest in zip(doubtful, digests, strict=True):
            if digest != self.files[path]:
                raise TaskError(f"damaged task: {path} differs from its digest in {TASK_FILE}")
            if states[path][0] < settled_before:
                self._seen_intact[path] = states[path]


class Step(Task):
    """One step of a chain, with a public and a private side of its own.

    A chain's checker, trials and secrets get one as their task.
    """

    def __init__(self, chain: Task, name: str, earlier: "tuple[Step, ...]") -> None:
        self.chain, self.name, self.earlier = chain, name, earlier
        self.number = len(earlier) + 1
        folder = f"{STEPS}/{self.number}/"
        files = {k.removeprefix(folder): v for k, v in chain.files.items() if k.startswith(folder)}
        own = chain.description.model_copy(update={"files": files, "steps": ()})
        super().__init__(chain.path / folder, own)

    @classmethod
    def of(cls, task: Task) -> "Step":
        """The task, which must be a step."""
        if not isinstance(task, Step):
            raise DegenbenchError(f"{task!r} is no step of a chain")
        return task

    def copy_reference(self, folder: Path) -> None:
        """Put this step's reference solution into a folder, as a start for a trial answer."""
        unpack(self.path / REFERENCE, folder)

    def require_intact(self) -> None:
        """A step's checker reads those before it too."""
        self.chain.require_intact()


def digest_of_files(digests: Mapping[str, str]) -> str:
    """One SHA-256 over the paths of some files, and the SHA-256 of each."""
    listing = "".join(f"{path}\0{digest}\n" for path, digest in sorted(digests.items()))
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


def _state(path: str) -> tuple[int, ...]:
    found = os.stat(path)
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino


def load(path: StrPath) -> Task:
    """Open a stored task."""
    folder = Path(path).resolve()
    try:
        document = json.loads((folder / TASK_FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError) as error:
        if (folder / SEED_FILE).exists():
            raise TaskError(f"damaged task: {TASK_FILE} is missing") from error
        raise UsageError(f"{os.fspath(path)} is not a task folder: no {TASK_FILE}") from error
    except OSError as error:
        raise UsageError(f"cannot read {folder / TASK_FILE}: {error.strerror}") from error
    except ValueError as error:
        raise TaskError(f"damaged task: {TASK_FILE} is not JSON: {error}") from error
    if isinstance(document, dict) and document.get("format") != 1:
        raise TaskError(
            f"{TASK_FILE} has format {document.get('format')!r} and this release reads format 1; "
            "upgrade degenbench"
        )
    try:
        return Task(folder, Description.model_validate(document))
    except ValidationError as error:
        raise TaskError(f"damaged task: {TASK_FILE}: {first_complaint(error)}") from error


def as_task(task: Task | StrPath) -> Task:
    """Take a task or its path."""
    return task if isinstance(task, Task) else load(task)
