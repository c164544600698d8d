"""A Harbor task's folder and `task.toml`, as far as an audit needs them. Follows Harbor 0.26."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, ValidationError

from degenbench._base.errors import Unavailable
from degenbench._base.stored import Value, first_complaint

CONFIGURATION = "task.toml"
COMPOSE_FILE = "docker-compose.yaml"
MAIN = "main"

_VARIABLE = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}")
_CANARY = re.compile(r"\A(?:\s*(?:<!--.*canary.*-->|#.*canary.*)\n)+", re.IGNORECASE)


class Healthcheck(Value):
    """A command that succeeds once a container is ready."""

    command: str
    interval_sec: float = 5
    timeout_sec: float = 30
    start_period_sec: float = 0
    retries: int = 3


class Environment(Value):
    """`[environment]` or `[verifier.environment]`."""

    docker_image: str | None = None
    build_timeout_sec: float = 600
    os: str = "linux"
    gpus: int | None = None
    workdir: str | None = None
    env: dict[str, str] = Field(default_factory=dict)
    network_mode: str | None = None
    allow_internet: bool | None = None
    healthcheck: Healthcheck | None = None


class Hook(Value):
    """`[[verifier.collect]]`."""

    command: str
    service: str = MAIN
    timeout_sec: float = 60
    user: str | int | None = None


class Artifact(Value):
    """A path that a separate verifier receives."""

    source: str
    service: str = MAIN
    exclude: tuple[str, ...] = ()


class Phase(Value):
    """`[agent]`, `[solution]` or `[verifier]`."""

    timeout_sec: float | None = None
    user: str | int | None = None
    network_mode: str | None = None
    env: dict[str, str] = Field(default_factory=dict)
    environment_mode: str | None = None
    environment: Environment | None = None
    collect: tuple[Hook, ...] = ()

    def has_network(self, environment: Environment) -> bool:
        """An allowlist counts as none."""
        legacy = "no-network" if environment.allow_internet is False else "public"
        return (self.network_mode or environment.network_mode or legacy) == "public"

    def below(self, step: "Phase") -> "Phase":
        """With what a step says in place of what the task says."""
        own = {name: getattr(step, name) for name in step.model_fields_set}
        if step.environment and not step.environment_mode:
            own["environment_mode"] = "separate"
        added = {"env": self.env | step.env, "collect": self.collect + step.collect}
        return self.model_copy(update=own | added)


class _Part(Value):
    name: str = ""
    agent: Phase = Phase()
    verifier: Phase = Phase()
    artifacts: tuple[str | Artifact, ...] = ()
    healthcheck: Healthcheck | None = None


class _Configuration(_Part):
    environment: Environment = Environment()
    solution: Phase = Phase()
    steps: tuple[_Part, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Step:
    """One instruction with its solution and tests. A task without steps is one without a name."""

    name: str | None
    instruction: str
    agent: Phase
    verifier: Phase
    artifacts: tuple[Artifact, ...]
    healthcheck: Healthcheck | None
    tests: tuple[Path, ...]
    """Laid over each other in this order."""
    solution: Path | None
    workdir: Path | None

    @property
    def is_separate(self) -> bool:
        """Whether the tests run in a container of their own."""
        implied = "separate" if self.verifier.environment else "shared"
        return (self.verifier.environment_mode or implied) == "separate"


@dataclass(frozen=True)
class HarborTask:
    """What a task's files say."""

    folder: Path
    environment: Environment
    solution_env: Mapping[str, str]
    steps: tuple[Step, ...]


def read_task(folder: Path) -> HarborTask:
    """Raises `Unavailable` for a task that cannot be read, or not run in a Linux container."""
    try:
        text = (folder / CONFIGURATION).read_text(encoding="utf-8")
        whole = _Configuration.model_validate(tomllib.loads(text))
        steps = tuple(_step(folder, whole, part) for part in whole.steps or [_Part()])
    except ValidationError as error:
        raise Unavailable(f"{CONFIGURATION}: {first_complaint(error)}") from error
    except (OSError, ValueError) as error:
        raise Unavailable(f"cannot read the task: {error}") from error
    if whole.environment.os.lower() != "linux":
        raise Unavailable(f"it needs a {whole.environment.os} container")
    if whole.environment.gpus:
        raise Unavailable("it needs a GPU")
    for step in steps:
        if not step.is_separate and not any((each / "test.sh").is_file() for each in step.tests):
            raise Unavailable(f"{step.name or 'it'} has no tests/test.sh")
    for path in folder.rglob("*"):
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(folder):
            raise Unavailable(f"the link {path.relative_to(folder)} leads out of the task")
    return HarborTask(folder, whole.environment, whole.solution.env, steps)


def tasks_in(folder: Path) -> Iterator[Path]:
    """The folder if it is a task, and otherwise the tasks at any depth below it."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if CONFIGURATION in files:
            folders.clear()
            yield Path(parent)


def resolved(variables: Mapping[str, str], granted: Mapping[str, str]) -> dict[str, str]:
    """Fill in each `${NAME}`. Unlike Harbor, only from the variables that the caller has named."""

    def value(text: str) -> str:
        if not (match := _VARIABLE.fullmatch(text)):
            return text
        if (found := granted.get(match[1], match[2])) is None:
            raise Unavailable(f"it needs the variable {match[1]}; pass --env {match[1]}")
        return found

    return {name: value(text) for name, text in variables.items()}


def _step(task: Path, whole: _Configuration, part: _Part) -> Step:
    own = task / "steps" / part.name if part.name else task
    if not own.resolve().is_relative_to(task):
        raise ValueError(f"{part.name!r} cannot name a step")
    solutions = (each / "solution" for each in (own, task))
    listed = ("/logs/artifacts", *whole.artifacts, *part.artifacts)
    return Step(
        name=part.name or None,
        instruction=_CANARY.sub("", (own / "instruction.md").read_text("utf-8", "replace")),
        agent=whole.agent.below(part.agent),
        verifier=whole.verifier.below(part.verifier),
        artifacts=tuple(Artifact(source=a) if isinstance(a, str) else a for a in listed),
        healthcheck=part.healthcheck,
        tests=tuple(filter(Path.is_dir, dict.fromkeys([task / "tests", own / "tests"]))),
        solution=next((each for each in solutions if (each / "solve.sh").is_file()), None),
        workdir=own / "workdir" if part.name and (own / "workdir").is_dir() else None,
    )
