"""Finding kits, oracles and commands through entry points, ours like anyone else's."""

import os
import sys
from functools import cache, lru_cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any

from degenbench._errors import DegenbenchError, Unavailable

if TYPE_CHECKING:
    from degenbench._protocol import Kit, Oracle

KITS = "degenbench.kits"
ORACLES = "degenbench.oracles"
COMMANDS = "degenbench.commands"


def registered(group: str) -> dict[str, EntryPoint]:
    """The entry points of a group, by name. Nothing is imported."""
    found: dict[str, EntryPoint] = {}
    for point in _entry_points(group, tuple(map(_stamp, sys.path))):
        rival = found.setdefault(point.name, point)
        if rival.value != point.value:
            raise DegenbenchError(
                f"{group} has {point.name!r} twice, as {rival.value} and as {point.value}; "
                "uninstall or rename one"
            )
    return dict(sorted(found.items()))


@lru_cache(maxsize=16)
def _entry_points(group: str, state_of_the_path: object) -> tuple[EntryPoint, ...]:
    """Reading them takes milliseconds, and only an installation changes them."""
    return tuple(entry_points(group=group))


def _stamp(folder: str) -> tuple[str, int | None]:
    try:
        return folder, os.stat(folder or ".").st_mtime_ns
    except OSError:
        return folder, None


def load_entry(group: str, name: str) -> object:
    """Import what is registered under a name."""
    point = registered(group).get(name)
    if point is None:
        raise Unavailable(f"nothing in {group} is named {name!r}; install the package that has it")
    try:
        loaded: object = point.load()
    except ImportError as error:
        raise Unavailable(f"cannot load {point.value}: {error}; install what it needs") from error
    return loaded


@cache
def kit_of(family: str) -> "Kit[Any]":
    """The kit of a family."""
    from degenbench._protocol import Kit

    kit = load_entry(KITS, family)
    if not isinstance(kit, Kit):
        raise DegenbenchError(f"{KITS} entry {family!r} is not a degenbench.kit.Kit")
    return kit


@cache
def oracle_of(family: str) -> "Oracle":
    """The oracle of a family."""
    from degenbench._protocol import Oracle

    oracle = load_entry(ORACLES, family)
    if not isinstance(oracle, Oracle):
        raise DegenbenchError(f"{ORACLES} entry {family!r} is not a degenbench.kit.Oracle")
    return oracle
