"""Starting a mesh for a solver, and putting a fresh one through its acceptance test."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from degenbench import Sandbox
from degenbench.kit import SYSTEM_PATH, Need, Room, scratch_folder
from degenbench_kits.network.shared.mesh import (
    BACKUP_IN,
    BACKUP_OUT,
    Acceptance,
    Files,
    Mesh,
)
from degenbench_kits.network.world import lab
from degenbench_kits.network.world.handles import Handles, handed_over, read_files

_PROTOCOLS = Path("/etc/protocols")

Troubles = dict[int | str, str]
"""What went wrong in a stage, by a probe's number or a direction of the backup uplink."""


def _libfaketime() -> str | None:
    places = ("lib/*-linux-*", "lib64", "lib", "local/lib")
    found = (Path("/usr").glob(f"{place}/faketime/libfaketime.so.1") for place in places)
    return next((str(path) for paths in found for path in paths), None)


MESH_NEEDS = (
    Need.program("bird", "bird2", path=SYSTEM_PATH),
    Need(
        "libfaketime",
        "sudo apt-get install libfaketime",
        lambda: bool(_libfaketime()),
        ["libfaketime"],
    ),
    # nft looks up the names of protocols and services there.
    Need("/etc/protocols", "sudo apt-get install netbase", _PROTOCOLS.exists, ["netbase"]),
)


def _booting(mesh: Mesh) -> dict[str, object]:
    for need in MESH_NEEDS:
        need.require()
    return {**mesh.model_dump(mode="json"), "libfaketime": _libfaketime()}


def started(sandbox: Room, mesh: Mesh) -> AbstractContextManager[Handles]:
    """The network as a solver finds it, converged and with its servers."""
    steps = {"boot": _booting(mesh), "services": list(mesh.services)}
    return handed_over(sandbox, steps, list(mesh.ports), helpers=["build", "serve"])


def saved_files(handles: Handles, mesh: Mesh) -> object:
    """The contents of `network.json`."""
    paths = {
        router: {name: f"/etc/routers/{router}/{name}.conf" for name in Files.model_fields}
        for router in mesh.saved
    }
    return read_files(handles, paths)


def drill(
    mesh: Mesh,
    acceptance: Acceptance,
    routers: Mapping[str, Files],
    limits: Sandbox,
    hide: Sequence[Path] = (),
) -> dict[str, Troubles]:
    """Start the routers from these files. For each stage that ran, what went wrong."""
    fresh = mesh.model_copy(update={"saved": {}, "running": routers, "others": acceptance.others})
    request = {
        **_booting(fresh),
        **acceptance.model_dump(include={"probes", "stages", "needed", "backup"}),
        "tunnels": {probe.wrapped_for for probe in acceptance.probes} - {None},
        "directions": (BACKUP_IN, BACKUP_OUT),
    }
    with scratch_folder() as work, lab.open_lab(work, limits, hide) as sandbox:
        (results,) = lab.carry_out(sandbox, {"drill": request}, ["build", "boot", "calls"])
    assert isinstance(results, list)
    return {stage.name: found for stage, found in zip(acceptance.stages, results, strict=False)}
