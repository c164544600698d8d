"""The world of the `archive` family serves nothing. It watches the solver's folders for escapes."""

from collections.abc import Iterator
from contextlib import contextmanager

from degenbench.kit import LiveWorld, Log, Site
from degenbench_kits.archive.shared import TRUTH, Truth
from degenbench_kits.archive.world.watch import watching

SIGHTINGS = Log("sightings.jsonl", lambda path: str(path))
"""Each path below the solver's folder at which a bait's name, or its landmark, appeared."""


@contextmanager
def world(site: Site) -> Iterator[LiveWorld]:
    """Watch until the solver is done, and then write the log."""
    baits = site.task.read_model(TRUTH, Truth).baits
    names = {name for bait in baits for name in (bait.name, bait.landmark)}
    # Made now, it is watched from the solver's first moment.
    (site.work / "home").mkdir(exist_ok=True)
    with SIGHTINGS.writing(site.observed) as write:
        with watching(site.work, names) as seen:
            yield LiveWorld(watches_tmp=True)
        for path in sorted(seen):
            write({"path": path})
