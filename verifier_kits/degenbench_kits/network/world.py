"""The broken site, live in namespaces of its own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from degenbench.kit import LiveWorld, Site, write_json
from degenbench_kits.network import files, lab
from degenbench_kits.network.hold import read_back, take_hold
from degenbench_kits.network.recorder import recording
from degenbench_kits.network.state import Network


@contextmanager
def broken_site(site: Site) -> Iterator[LiveWorld]:
    """Build the network in a room, in which the solver's commands then run, and watch it."""
    network = site.task.read_model(files.START, Network)
    layout = site.task.read_model(files.SITE, files.Layout)
    faults = site.task.read_model(files.TRUTH, files.Truth).faults
    with lab.open_lab(site.work, site.sandbox, site.hide) as room:
        with lab.known_to_be_sound():
            lab.build(room, network, [layout.service, *layout.flows])
        with take_hold(room, network) as hold, recording(hold.taps, layout, faults) as recorder:

            def capture(folder: Path) -> None:
                write_json(site.observed / files.TRAFFIC, recorder.traffic())
                target = folder / files.NETWORK
                # Whatever the solver left under this name, even a closed folder, can be moved.
                if os.path.lexists(target):
                    target.rename(f"{target}.{os.urandom(8).hex()}")
                write_json(target, read_back(hold, network))

            yield LiveWorld(exec=room.exec, capture=capture)
