"""Finding what packages have registered, ours like anyone else's."""

import os
import sys
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points

from degenbench._base.errors import DegenbenchError, Unavailable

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


def _stamp(folder: str) -> object:
    """The working directory is often on the path, and most changes there install nothing."""
    try:
        return _distributions_in(os.path.abspath(folder), os.stat(folder or ".").st_mtime_ns)
    except OSError:
        return folder


@lru_cache(maxsize=64)
def _distributions_in(folder: str, changed_at: int) -> object:
    names = sorted(
        name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info"))
    )
    return folder, *((name, os.stat(f"{folder}/{name}").st_mtime_ns) for name in names)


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
