"""The trial answers of a mesh task."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from degenbench import Task
from degenbench.kit import Trial, write_json
from degenbench_kits.network.shared.files import NETWORK
from degenbench_kits.network.shared.mesh import ACCEPTANCE, Acceptance, Files, Saved

# Each costs two networks. The faults are in random order, so a few seeds cover every kind.
_MOST_FLAWS = 4


def mesh_trials(task: Task) -> Iterator[Trial]:
    """The site as it was designed, single faults left in it, and blunt ways to mend it."""
    acceptance = task.read_model(ACCEPTANCE, Acceptance)
    healthy, checks = acceptance.healthy, {each.name: each.check for each in acceptance.stages}

    def edited(name: str, old: str, new: str) -> Callable[[Path], None]:
        return _deliver(
            {
                router: files.model_copy(update={name: getattr(files, name).replace(old, new)})
                for router, files in healthy.items()
            }
        )

    yield Trial("as_designed", change=_deliver(healthy))
    flaws = acceptance.flaws[:_MOST_FLAWS]
    for flaw in flaws:
        left = _deliver(healthy | flaw.files)
        yield Trial(f"{flaw.kind}_left", caught_by=checks[flaw.stage], change=left)
    # Each check needs a wrong answer, whichever faults were drawn.
    tripped = {checks[flaw.stage] for flaw in flaws}
    if "service" not in tripped:
        opened = edited("nftables", "jump to_lan", "accept")
        yield Trial("firewalls_opened", caught_by="service", change=opened)
    if "failover" not in tripped:
        yield Trial("default_hold_time", caught_by="failover", change=edited("bird", "hold ", "# "))
    renamed = edited("network", "link add br0", "link set eth0 name old\nlink add br0")
    yield Trial("cable_renamed", caught_by="state", change=renamed)


def _deliver(routers: Mapping[str, Files]) -> Callable[[Path], None]:
    return lambda submission: write_json(submission / NETWORK, Saved(routers=dict(routers)))
