"""The broken network, live in namespaces of its own."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from degenbench.kit import LiveWorld, Site, write_json
from degenbench_kits.network.shared import files
from degenbench_kits.network.shared.mesh import MESH, Mesh, is_mesh
from degenbench_kits.network.shared.state import Network
from degenbench_kits.network.world import lab
from degenbench_kits.network.world.handles import built, read_back
from degenbench_kits.network.world.mesh import saved_files, started
from degenbench_kits.network.world.packet_log import logging_probes
from degenbench_kits.network.world.recorder import recording


def broken_network(site: Site) -> AbstractContextManager[LiveWorld]:
    """Build the network in a sandbox, in which the solver's commands then run."""
    return _mesh(site) if is_mesh(site.task) else _tree(site)


@contextmanager
def _mesh(site: Site) -> Iterator[LiveWorld]:
    mesh = site.task.read_model(MESH, Mesh)
    with (
        lab.open_lab(site.work, site.sandbox, site.hide) as sandbox,
        started(sandbox, mesh) as handles,
        logging_probes(handles.taps, site.observed),
    ):
        yield LiveWorld(
            exec=sandbox.exec, capture=lambda folder: _deliver(folder, saved_files(handles, mesh))
        )


@contextmanager
def _tree(site: Site) -> Iterator[LiveWorld]:
    network = site.task.read_model(files.START, Network)
    layout = site.task.read_model(files.LAYOUT, files.Layout)
    faults = site.task.read_model(files.TRUTH, files.Truth).faults
    with (
        lab.open_lab(site.work, site.sandbox, site.hide) as sandbox,
        built(sandbox, network, [layout.service, *layout.flows]) as handles,
        recording(handles.taps, layout, faults, site.observed) as recorder,
    ):

        def capture(folder: Path) -> None:
            write_json(site.observed / files.TRAFFIC, recorder.traffic())
            _deliver(folder, read_back(handles, network))

        yield LiveWorld(exec=sandbox.exec, capture=capture)


def _deliver(folder: Path, state: object) -> None:
    target = folder / files.NETWORK
    # Whatever the solver left under this name, even a closed folder, can be moved.
    if os.path.lexists(target):
        target.rename(f"{target}.{os.urandom(8).hex()}")
    write_json(target, state)
