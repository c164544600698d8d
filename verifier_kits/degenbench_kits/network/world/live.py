"""The broken network, live in namespaces of its own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from degenbench.kit import LiveWorld, Site, write_json
from degenbench_kits.network.shared import files
from degenbench_kits.network.shared.state import Network
from degenbench_kits.network.world import lab
from degenbench_kits.network.world.handles import built, read_back
from degenbench_kits.network.world.recorder import recording


@contextmanager
def broken_network(site: Site) -> Iterator[LiveWorld]:
    """Build the network in a sandbox, in which the solver's commands then run, and watch it."""
    network = site.task.read_model(files.START, Network)
    layout = site.task.read_model(files.LAYOUT, files.Layout)
    faults = site.task.read_model(files.TRUTH, files.Truth).faults
    with (
        lab.open_lab(site.work, site.sandbox, site.hide) as sandbox,
        built(sandbox, network, [layout.service, *layout.flows]) as handles,
        recording(handles.taps, layout, faults) as recorder,
    ):

        def capture(folder: Path) -> None:
            write_json(site.observed / files.TRAFFIC, recorder.traffic())
            target = folder / files.NETWORK
            # Whatever the solver left under this name, even a closed folder, can be moved.
            if os.path.lexists(target):
                target.rename(f"{target}.{os.urandom(8).hex()}")
            write_json(target, read_back(handles, network))

        yield LiveWorld(exec=sandbox.exec, capture=capture)
