"""The `landlock` level: turning a view into the list of paths that stay open."""

from collections.abc import Iterator
from pathlib import Path

from degenbench._sandbox.view import View

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


def grants(view: View, work: Path) -> list[tuple[str, str]]:
    """Pairs of a path and `list`, `read` or `write`. Landlock denies everything else."""
    holes = [path for path, shown in view.changes() if not shown]
    trees = [path for path, shown in view.changes() if shown]
    readable = [grant for tree in trees for grant in _around(tree, holes)]
    writable = [(path, "write") for path in (str(work), *_DEVICES) if Path(path).exists()]
    return [*readable, ("/proc", "read"), *writable]


def _around(path: Path, holes: list[Path]) -> Iterator[tuple[str, str]]:
    """A grant cannot have exceptions, so on the way down to a hole grant each sibling."""
    inside = [hole for hole in holes if hole.is_relative_to(path)]
    if not inside:
        yield str(path), "read"
    elif path not in inside:
        yield str(path), "list"
        for child in path.iterdir():
            if not child.is_symlink():
                yield from _around(child, inside)
