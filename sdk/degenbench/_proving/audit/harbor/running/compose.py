"""The services of a task's Compose file, as arguments for the engine.

Compose itself is not called: podman may come without it, and it takes seconds for each trial.
"""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import yaml

from degenbench._base.errors import Unavailable
from degenbench._proving.audit.harbor.running.task import COMPOSE_FILE, MAIN, Healthcheck

_FLAGS = {
    "cap_add": "--cap-add",
    "cap_drop": "--cap-drop",
    "dns": "--dns",
    "extra_hosts": "--add-host",
    "hostname": "--hostname",
    "security_opt": "--security-opt",
    "shm_size": "--shm-size",
    "tmpfs": "--tmpfs",
    "user": "--user",
    "working_dir": "--workdir",
}
_READ = {"build", "command", "depends_on", "entrypoint", "environment", "healthcheck", "image"}
_READ |= {"network_mode", "privileged", "read_only", "volumes", *_FLAGS}
_WITHOUT_BEARING = {"container_name", "cpus", "deploy", "expose", "init", "labels", "logging"}
_WITHOUT_BEARING |= {"mem_limit", "networks", "pids_limit", "platform", "ports", "pull_policy"}
_WITHOUT_BEARING |= {"restart", "stdin_open", "stop_grace_period", "stop_signal", "tty"}
_PRIVILEGES = ("privileged", "cap_add", "security_opt")
_VARIABLE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)(?::?-([^}]*))?\})")
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Build:
    """How an image is made."""

    context: Path
    dockerfile: Path
    options: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Service:
    """One container of a task."""

    name: str
    image: str | Build
    options: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    network_mode: str | None = None
    volumes: tuple[tuple[str, str], ...] = ()
    """Each named volume, with its place and options as in `--volume`."""
    copies: tuple[tuple[Path, str], ...] = ()
    """What Compose would mount from the task's folder. A copy leaves the task as it is."""
    healthcheck: Healthcheck | None = None
    runs_to_its_end: bool = False


def read_services(
    folder: Path, prebuilt: str | None, granted: Mapping[str, str], *, privileged: bool
) -> list[Service]:
    """The services that `folder` defines, in the order of their start."""
    try:
        return _services(folder, prebuilt, {**granted, "CONTEXT_DIR": str(folder)}, privileged)
    except (yaml.YAMLError, CycleError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise Unavailable(f"cannot read {COMPOSE_FILE}: {type(error).__name__}: {error}") from error


def _services(
    folder: Path, prebuilt: str | None, variables: Mapping[str, str], privileged: bool
) -> list[Service]:
    file = folder / COMPOSE_FILE
    document = yaml.safe_load(file.read_bytes()) if file.is_file() else None
    entries = _filled((document or {}).get("services") or {}, variables)
    main: dict[str, Any] = {"command": ["sh", "-c", "sleep infinity"]}
    main |= {"build": "."} if (folder / "Dockerfile").is_file() else {"image": prebuilt}
    entries[MAIN] = main | (entries.get(MAIN) or {})
    needs = {name: entry.get("depends_on") or {} for name, entry in entries.items()}
    finite = {
        name
        for each in needs.values()
        for name in each
        if isinstance(each, dict) and "completed" in str(each[name].get("condition"))
    }
    for name, entry in entries.items():
        _require_known(name, entry, privileged)
    hosts = {name: str(entry.get("network_mode")).split(":")[1:] for name, entry in entries.items()}
    order = TopologicalSorter({name: [*needs[name], *hosts[name]] for name in entries})
    return [_service(name, entries[name], folder, name in finite) for name in order.static_order()]


def _require_known(name: str, entry: dict[str, Any], privileged: bool) -> None:
    keys = {key for key in entry if not key.startswith("x-")}
    if odd := sorted(keys - _READ - _WITHOUT_BEARING):
        raise Unavailable(f"the audit does not support `{odd[0]}` in the Compose service {name}")
    wishes = [key for key in _PRIVILEGES if entry.get(key)]
    mode = entry.get("network_mode") or "bridge"
    wishes += [] if mode in ("none", "bridge") or mode.startswith("service:") else ["network_mode"]
    if wishes and not privileged:
        raise Unavailable(
            f"the service {name} asks for rights over this machine ({', '.join(wishes)}); "
            "pass --privileged if you trust the task"
        )


def _service(name: str, entry: dict[str, Any], folder: Path, is_finite: bool) -> Service:
    options = [f"{flag}={each}" for key, flag in _FLAGS.items() for each in _listed(entry.get(key))]
    # A name without a value would be filled in from our own environment.
    options += [f"--env={each}" for each in _listed(entry.get("environment")) if "=" in each]
    options += [f"--{k.replace('_', '-')}" for k in ("privileged", "read_only") if entry.get(k)]
    command = _words(entry.get("command"))
    if entry.get("entrypoint") is not None:
        program, *arguments = _words(entry["entrypoint"]) or [""]
        options, command = [*options, f"--entrypoint={program}"], [*arguments, *command]
    volumes, copies = [], []
    for source, target in map(_mount, entry.get("volumes") or ()):
        if source.startswith((".", "/", "~")):
            copies.append((_inside(folder, source), target.partition(":")[0]))
        elif source:
            volumes.append((source, target))
    return Service(
        name=name,
        image=_image(name, entry, folder),
        options=tuple(options),
        command=tuple(command),
        network_mode=entry.get("network_mode"),
        volumes=tuple(volumes),
        copies=tuple(copies),
        healthcheck=_healthcheck(entry.get("healthcheck") or {}),
        runs_to_its_end=is_finite,
    )


def _image(name: str, entry: dict[str, Any], folder: Path) -> str | Build:
    if not (build := entry.get("build")):
        if not re.match(r"\w", image := entry.get("image") or ""):
            raise Unavailable(f"the service {name} has neither a Dockerfile nor an image")
        return str(image)
    build = {"context": build} if isinstance(build, str) else build
    context = _inside(folder, build.get("context") or ".")
    options = [f"--build-arg={each}" for each in _listed(build.get("args")) if "=" in each]
    options += [f"--target={each}" for each in _listed(build.get("target"))]
    dockerfile = _inside(folder, str(context / build.get("dockerfile", "Dockerfile")))
    return Build(context, dockerfile, tuple(options))


def _inside(folder: Path, name: str) -> Path:
    task = next(each for each in folder.parents if (each / "task.toml").is_file())
    path = (folder / name).resolve()
    if name.startswith("~") or not path.is_relative_to(task):
        raise Unavailable(f"{COMPOSE_FILE} names {name}, which lies outside the task")
    if not path.exists():
        raise Unavailable(f"the task lacks {path.relative_to(task)}")
    return path


def _mount(volume: str | dict[str, Any]) -> tuple[str, str]:
    """Without a source for those that only Harbor can fill in, which are its log folders."""
    if isinstance(volume, dict):
        return volume.get("source") or "", volume["target"] + ":ro" * bool(volume.get("read_only"))
    source, colon, target = volume.partition(":")
    return (source, target) if colon else ("", source)


def _healthcheck(entry: dict[str, Any]) -> Healthcheck | None:
    test = entry.get("test") or ["NONE"]
    kind, *words = ["CMD-SHELL", test] if isinstance(test, str) else test
    if kind == "NONE" or entry.get("disable"):
        return None

    def seconds(key: str, default: str) -> float:
        parts = re.findall(r"([\d.]+)(ms|s|m|h)", str(entry.get(key, default)))
        return sum(float(number) * _UNITS[unit] for number, unit in parts)

    return Healthcheck(
        command=shlex.join(words) if kind == "CMD" else " ".join(words),
        interval_sec=seconds("interval", "30s"),
        timeout_sec=seconds("timeout", "30s"),
        start_period_sec=seconds("start_period", "0s"),
        retries=entry.get("retries", 3),
    )


def _filled(tree: Any, variables: Mapping[str, str]) -> Any:
    def value(match: re.Match[str]) -> str:
        return "$" if match[0] == "$$" else variables.get(match[1] or match[2], match[3] or "")

    if isinstance(tree, dict):
        return {key: _filled(item, variables) for key, item in tree.items()}
    if isinstance(tree, list):
        return [_filled(item, variables) for item in tree]
    return _VARIABLE.sub(value, tree) if isinstance(tree, str) else tree


def _listed(value: object) -> list[str]:
    """Compose takes one value, a list, or a table for `KEY=VALUE`s."""
    if isinstance(value, dict):
        given = {key: item for key, item in value.items() if item is not None}
        return [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in given.items()]
    return [] if value is None else list(map(str, value if isinstance(value, list) else [value]))


def _words(value: object) -> list[str]:
    return shlex.split(value) if isinstance(value, str) else _listed(value)
