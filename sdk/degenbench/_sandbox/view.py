"""Which parts of the machine's file system a sandboxed command sees."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from glob import glob
from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

from degenbench._base.entry_points import KITS, ORACLES, registered
from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath

SYSTEM = tuple(
    Path("/", name) for name in ("usr", "etc", "opt", "bin", "sbin", "lib", "lib32", "lib64")
)
# Where a prefix, or a folder of environments, may hold another installation of a package.
_SITE_PATTERNS = tuple(
    f"{prefix}lib*/python3*/*-packages" for prefix in ("", "*/", "*/.venv/", "*/envs/*/")
)
# A search for kits costs more than a short command does, so its result holds for a period.
_SECONDS_BETWEEN_SEARCHES = 10


@dataclass(frozen=True)
class View:
    """Read-only trees and holes in them. For any path, the deepest rule above it decides."""

    rules: dict[Path, bool]
    packages: frozenset[Path]
    """The holes that are Python packages."""

    def shows(self, path: Path) -> bool:
        """Whether `path` is visible."""
        steps = path.parts
        above = (self._by_steps.get(steps[:depth]) for depth in range(len(steps), 0, -1))
        return next((shown for shown in above if shown is not None), False)

    @cached_property
    def _by_steps(self) -> dict[tuple[str, ...], bool]:
        return {path.parts: shown for path, shown in self.rules.items()}

    def changes(self) -> list[tuple[Path, bool]]:
        """The rules that differ from their surroundings, outermost first."""
        return [
            (path, shown)
            for path, shown in sorted(self.rules.items())
            if shown != self.shows(path.parent) and path.exists()
        ]


def build_view(shared: Iterable[Path], hide: Iterable[Path]) -> View:
    """Show the system and `shared`; never `hide`, nor any copy of a kit or oracle that we find."""
    shared = list(shared)
    system, period = _system(), time.monotonic() // _SECONDS_BETWEEN_SEARCHES
    names, installed, checkouts, copies = _kits(tuple(_entry_points()), (period, *sys.path))
    packages = {*installed, *_other_installations(names, [*system, *shared], period)}
    secrets = {*packages, *copies, *(path.resolve() for path in hide)}
    for path in shared:
        if path in checkouts or any(map(path.is_relative_to, secrets)):
            raise UsageError(
                f"{path} holds a task's private side, a kit or an oracle, and cannot be let into "
                "the sandbox; keep the solver in a folder of its own"
            )
    home = Path(os.path.expanduser("~")).resolve()
    covered = [path for path in (home, *checkouts) if path.parent != path and path not in SYSTEM]
    rules = dict.fromkeys(system, True) | dict.fromkeys(covered, False)
    rules |= dict.fromkeys(shared, True) | dict.fromkeys(secrets, False)
    return View(rules, frozenset(packages))


def require_unseen(folder: Path, shared: Iterable[StrPath] = ()) -> None:
    """Refuse a folder for many tasks and runs that solvers could read. Each hides only its own."""
    shown = [Path(path).resolve() for path in (sys.prefix, *shared)]
    if build_view((), ()).shows(folder) or any(
        folder.is_relative_to(path) or path.is_relative_to(folder) for path in shown
    ):
        raise UsageError(
            f"a solver could read the answers in {folder}; "
            "choose a folder outside /usr, /opt, /etc and all that is let into the sandbox"
        )


def open_view(shared: Iterable[Path]) -> View:
    """Show the system, `shared`, and the kits too, on which a checker may be built."""
    checkouts = [root for point in _entry_points() for root in _checkout(point)]
    return View(dict.fromkeys([*_system(), *checkouts, *shared], True), frozenset())


def _system() -> list[Path]:
    return [path for path in SYSTEM if path.is_dir() and not path.is_symlink()]


def _entry_points() -> list[EntryPoint]:
    return [*registered(KITS).values(), *registered(ORACLES).values()]


@lru_cache(maxsize=1)
def _kits(
    points: tuple[EntryPoint, ...], state: object
) -> tuple[frozenset[str], set[Path], set[Path], set[Path]]:
    """The packages' names, their folders, their checkouts, and the copies of them in those."""
    names = frozenset(point.module.partition(".")[0] for point in points)
    checkouts = {root for point in points for root in _checkout(point)}
    # A checkout's history and build products hold the kits as well.
    copies = {root / name for root in checkouts for name in (".git", "build", "dist")}
    copies.update(found for root in checkouts for n in names for found in root.glob(f"*/{n}"))
    return names, set(_installed(names)), checkouts, copies


def _installed(names: frozenset[str]) -> Iterator[Path]:
    for name in names:
        if spec := find_spec(name):
            for place in spec.submodule_search_locations or filter(None, [spec.origin]):
                yield Path(place).resolve()
            if spec.cached and not spec.submodule_search_locations:
                yield Path(spec.cached).resolve()


def _other_installations(names: frozenset[str], roots: list[Path], period: float) -> Iterator[Path]:
    for root in roots:
        for folder in (
            root,
            *_package_folders(root.parent if root.name == "lib" else root, period),
        ):
            copies = (f"{folder}/{name}" for name in names)
            yield from (Path(copy).resolve() for copy in copies if os.path.isdir(copy))


@lru_cache(maxsize=64)
def _package_folders(prefix: Path, period: float) -> list[Path]:
    found = (glob(pattern, root_dir=prefix, include_hidden=True) for pattern in _SITE_PATTERNS)
    return [prefix / name for each in found for name in each]


def _checkout(point: EntryPoint) -> Iterator[Path]:
    """The local folder that a distribution was installed from, as PEP 610 records it."""
    origin = point.dist.read_text("direct_url.json") if point.dist else None
    url = urlsplit(json.loads(origin)["url"]) if origin else None
    if url and url.scheme == "file" and os.path.exists(unquote(url.path)):
        yield Path(unquote(url.path)).resolve()
