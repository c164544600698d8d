"""Writing one task in Harbor's layout."""

import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from degenbench._base.entry_points import ORACLES, registered
from degenbench._base.errors import TaskError, UsageError
from degenbench._base.folders import remove_tree
from degenbench._base.scratch import scratch_folder
from degenbench._base.templates import fill_template
from degenbench._base.version import __version__
from degenbench._generating.generate import build
from degenbench._generating.quiz import ANSWERS, copy_key, kit_for
from degenbench._generating.recipe import Recipe
from degenbench._generating.task_set import folder_name
from degenbench._harnesses.harbor import bridge
from degenbench._harnesses.harbor.packing import write_tar
from degenbench._harnesses.harbor.runtime import PYTHON
from degenbench._model.kit import Need
from degenbench._model.registry import kit_of, oracle_of
from degenbench._model.task import TASK_FILE, Step, Task, digest_of_files, load
from degenbench._running.observation import public_names
from degenbench._sandbox.settings import COMMAND_SECONDS, Sandbox
from degenbench.formats._hashing import hash_files

ORGANISATION = "degenbench"

_RUNTIME = "runtime.tar.gz"
_PUBLIC = "public.tar.gz"
_TASK = "task.tar.gz"
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.:=~-]*(?<!-)")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,200}")


@dataclass(frozen=True, kw_only=True)
class Order:
    """All that it takes to export one task, in this process or in another."""

    source: tuple[Recipe, int] | Path
    """A recipe with a seed, or a stored task."""
    out: Path
    """The folder of the task set."""
    base_image: str
    network: bool
    reward: str
    runtime: Path
    runtime_sha256: str


@dataclass(frozen=True)
class Traits:
    """What a task asks of its containers. A knowledge task asks for nothing."""

    agent_packages: Iterable[str] = ()
    checker_packages: Iterable[str] = ()
    repositories: Iterable[str] = ()
    solver_inside: bool = False
    needs_namespaces: bool = False


def export_task(order: Order) -> tuple[str, str]:
    """Write one task, and return its folder's name and Harbor's digest. It is safe to repeat."""
    with scratch_folder() as scratch:
        source = order.source
        task = load(source) if isinstance(source, Path) else build(*source, scratch / "task")
        task.require_intact()
        name = folder_name(task.family, task.condition, task.id)
        if not _NAME.fullmatch(name):
            raise UsageError(f"{name!r} cannot name a Harbor task: use letters, digits, - and _")
        folder = order.out / name
        remove_tree(folder)
        _write(task, folder, order)
    return name, _digest(folder, order.runtime_sha256)


def fill(template: str, /, **blanks: str) -> str:
    """The text of a file in `templates/`, with each `{{name}}` replaced."""
    return fill_template(__package__, f"templates/{template}", blanks)


def _write(task: Task, folder: Path, order: Order) -> None:
    traits = _traits(task)
    agent, sidecar, tests = folder / "environment", folder / "environment/world", folder / "tests"
    privileged, network = json.dumps(traits.needs_namespaces), json.dumps(order.network)
    base = f"FROM {order.base_image}\n{fill('python.Dockerfile', python=PYTHON)}"
    base += _installation(traits.agent_packages, traits.repositories)
    trusted = base + _installation(traits.checker_packages, traits.repositories)
    trusted += fill("trusted.Dockerfile", python=PYTHON)
    closing = fill("folders.md")
    main = base + fill("agent.Dockerfile", python=PYTHON)
    if traits.solver_inside:
        closing += fill("inside.md", seconds=str(COMMAND_SECONDS))
        main += fill("inside.Dockerfile")
    for step in _steps_of(task):
        _write_step(step, folder / "steps" / _name_of(step), closing)
    if not _steps_of(task):
        _write_text(folder / "instruction.md", task.instruction + closing)
    _write_text(folder / "task.toml", _configuration(task, folder.name, traits, order.network))

    _write_text(agent / "Dockerfile", main)
    _write_text(agent / ".dockerignore", f"{sidecar.name}\n")
    _write_text(agent / "docker-compose.yaml", fill("agent.yaml", privileged=privileged))
    _write_text(agent / "bridge.py", f"#!/usr/bin/env {PYTHON}\n{_source_of_bridge()}")
    _pack_public(task, agent)

    _write_text(sidecar / "Dockerfile", trusted + fill("sidecar.Dockerfile", network=network))
    write_tar(sidecar / _TASK, {name: task.path / name for name in (TASK_FILE, *task.files)})
    _share(order.runtime, sidecar / _RUNTIME)

    _write_text(tests / "Dockerfile", trusted + fill("verifier.Dockerfile"))
    _write_text(tests / "docker-compose.yaml", fill("verifier.yaml", privileged=privileged))
    _write_text(tests / "test.sh", fill("test.sh", reward=order.reward))
    _share(sidecar / _TASK, tests / _TASK)
    _share(order.runtime, tests / _RUNTIME)

    solution = folder / "solution"
    if task.condition == "knowledge":
        _write_text(solution / "solve.sh", fill("copy-key.sh", answers=ANSWERS))
        copy_key(task, solution)
    elif task.family in registered(ORACLES):
        _write_text(solution / "solve.sh", fill("solve.sh", python=PYTHON, family=task.family))
        _share(order.runtime, solution / _RUNTIME)


def _steps_of(task: Task) -> tuple[Step, ...]:
    """A flat task is an ordinary one to Harbor."""
    return task.steps if task.mode == "sequential" else ()


def _name_of(step: Step) -> str:
    if not _NAME.fullmatch(name := f"{step.number}-{step.name}"):
        raise TaskError(f"{step.chain.path} has the step {step.name!r}, which cannot name a folder")
    return name


def _write_step(step: Step, folder: Path, closing: str) -> None:
    _write_text(folder / "instruction.md", step.instruction + closing)
    if step.earlier:
        _write_text(folder / "workdir/setup.sh", fill("setup.sh", input=_PUBLIC))
        _pack_public(step, folder / "workdir")


def _pack_public(task: Task, folder: Path) -> None:
    write_tar(folder / _PUBLIC, {name: task.public / name for name in public_names(task)})


def _traits(task: Task) -> Traits:
    if task.condition == "knowledge":
        return Traits()
    kit = kit_of(task.family)
    oracle_needs = oracle_of(task.family).needs if task.family in registered(ORACLES) else ()
    # The oracle works in the agent's container, and must prove that its tools are enough.
    for_agent = {*kit.solver_packages, *_packages(oracle_needs, task)}
    for_checker = {*_packages(kit.needs, task), *["bubblewrap"] * kit.needs_namespaces}
    repositories = sorted({need.repository for need in (*kit.needs, *oracle_needs)} - {""})
    return Traits(
        for_agent, for_checker - for_agent, repositories, kit.solver_inside, kit.needs_namespaces
    )


def _packages(needs: Iterable[Need], task: Task) -> list[str]:
    """The versions come from a stored task, and end up in a shell command."""
    versions = defaultdict(str, task.tools)
    names = [name.format_map(versions) for need in needs for name in need.packages]
    if odd := [name for name in names if not _PACKAGE.fullmatch(name)]:
        raise TaskError(f"{task.path} asks for the package {odd[0]!r}, which cannot be one")
    return names


def _installation(packages: Iterable[str], repositories: Iterable[str]) -> str:
    names, others = " ".join(sorted(packages)), " && ".join(repositories) or "false"
    return fill("packages.Dockerfile", packages=names, repositories=others) if names else ""


def _configuration(task: Task, name: str, traits: Traits, network: bool) -> str:
    """No value here tells the seed. JSON spells these strings and lists as TOML does."""
    values = {
        "name": f"{ORGANISATION}/{name}",
        "version": __version__,
        "description": kit_of(task.family).summary,
        "family": task.family,
        "preset": task.preset,
        "condition": task.condition,
        "task_id": task.id,
        "instance": task.instance,
        "task_digest": task.digest,
        "keyed": task.key_id is not None,
        "outputs": kit_for(task.family, task.condition).outputs_of(task),
        "privileged": traits.needs_namespaces,
        "seconds": Sandbox.seconds,
        "network_mode": "public" if network else "no-network",
    }
    spelt = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    steps = "\n".join(fill("step.toml", name=_name_of(step)) for step in _steps_of(task))
    return fill(
        "task.toml", **spelt, mode=json.dumps(task.cut.label) if task.cut else "", steps=steps
    )


def _source_of_bridge() -> str:
    return Path(bridge.__file__).read_text(encoding="utf-8")


def _write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    if text.startswith("#!"):
        path.chmod(0o755)


def _share(source: Path, target: Path) -> None:
    """Every task needs its own copies, but where links work they need no space."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def _digest(folder: Path, runtime_sha256: str) -> str:
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    own = [name for name in names if not name.endswith(_RUNTIME)]
    digests = dict(zip(own, hash_files([folder / name for name in own]), strict=True))
    return f"sha256:{digest_of_files(dict.fromkeys(names, runtime_sha256) | digests)}"
