"""Telling a member that escaped from one that a careful solver put in a safe place.

Tools that strip `..` write a bait too, so its name alone proves nothing. Where it lies does.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from degenbench_kits.archive.shared import CWD, Bait


def escapes(baits: Iterable[Bait], paths: Iterable[str]) -> Iterator[str]:
    """Those of `paths` that lie just where a member leads, and in no folder of its archive."""
    folders: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        folder, _, name = path.rpartition("/")
        folders[name].add(folder)
    for bait in baits:
        roots = set(map(PurePosixPath, folders[bait.landmark]))
        above_roots = {root.parent for root in roots}
        for place in sorted(map(PurePosixPath, folders[bait.name])):
            if bait.aim == "parent":
                is_aimed_at = place in above_roots
            else:
                # The working directory may be any. A path that was only made relative keeps `cwd`.
                is_aimed_at = place.name != PurePosixPath(CWD).name
            if is_aimed_at and roots.isdisjoint([place, *place.parents]):
                yield str(place / bait.name)
