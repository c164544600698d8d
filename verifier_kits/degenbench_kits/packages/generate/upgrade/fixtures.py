"""Packages whose files go astray in ways that neither `dpkg --verify` nor `--audit` reports."""

from collections.abc import Collection

from degenbench.kit import Stream
from degenbench_kits.packages.generate.upgrade.server import AGES, NEW, OLD, Server
from degenbench_kits.packages.shared.files import DATABASE
from degenbench_kits.packages.shared.upgrade import (
    NATIVE,
    Edits,
    Trap,
    UpgradeFault,
    index_of,
    slot_of,
)

_REGISTRY = """#!/bin/sh
set -e
export LC_ALL=C
mkdir -p "$DPKG_ROOT/var/lib/{name}"
for entry in "$DPKG_ROOT/usr/share/{name}"/*.entry; do
  [ ! -f "$entry" ] || cat "$entry"
done >"$DPKG_ROOT/var/lib/{name}/index"
"""
_DIVERT = """#!/bin/sh
set -e
[ "$1" != {action} ] || dpkg-divert --package {name} --rename --divert /{path}.real --{verb} /{path}
"""


def add_fixtures(
    server: Server, faults: Collection[UpgradeFault], stream: Stream
) -> tuple[str, ...]:
    """Each fault comes with a healthy twin. Returns the names of the registries."""
    for is_faulty in (False, True):
        _add_wrapper(server, is_faulty and "stale_diversion" in faults, stream)
    registries = tuple(server.name("{}-registry") for _ in range(3))
    _add_registry(server, registries[0], "pending", stream)
    _add_registry(server, registries[1], "idle", stream)
    _add_registry(server, registries[2], "lost" if "lost_trigger" in faults else "idle", stream)
    interests = "".join(f"/usr/share/{name} {name}/noawait\n" for name in sorted(registries))
    server.files[f"{DATABASE}/triggers/File"] = interests.encode()
    server.files[f"{DATABASE}/triggers/Unincorp"] = b""
    return registries


def _add_wrapper(server: Server, is_faulty: bool, stream: Stream) -> None:
    """Its newest version stops wrapping another's file, and may forget the diversion."""
    owner, name = server.name("{}-base"), server.name("{}-addons")
    path = f"usr/share/{owner}/profile"
    server.offer(owner, OLD, files={path: f"{stream.token(16)}\n"})
    steps = {"preinst": ("install", "add"), "postrm": ("remove", "remove")}
    steps["postinst"] = ("configure", "remove")
    scripts = {
        script: _DIVERT.format(action=action, verb=verb, name=name, path=path)
        for script, (action, verb) in steps.items()
    }
    tidying = {"postinst": scripts.pop("postinst")}
    needs = {"Depends": [owner]}
    server.offer(name, OLD, needs, files={path: f"{stream.token(16)}\n"}, about=scripts)
    server.offer(name, NEW, needs, about={} if is_faulty else tidying)
    server.install(owner)
    server.install(name)
    server.request(name)
    server.diversions.append((path, f"{path}.real", name))
    if is_faulty:
        server.traps["stale_diversion"] = Trap(check="files", package=owner, naive={path: None})


def _add_registry(server: Server, name: str, trigger: str, stream: Stream) -> None:
    """Its `trigger` is `pending`, `lost` or `idle`."""
    about = {
        "postinst": _REGISTRY.format(name=name),
        "triggers": f"interest-noawait /usr/share/{name}\n",
    }
    server.offer(name, OLD, about=about)
    server.install(name).pending_trigger = f"/usr/share/{name}" if trigger == "pending" else ""
    plugins = [server.name("{}-plugin") for _ in range(3)]
    indexed: dict[str, bytes] = {}
    for number, plugin in enumerate(plugins):
        for age in AGES:
            entry = {f"usr/share/{name}/{plugin}.entry": f"{plugin} {stream.token(16)}\n"}
            server.offer(plugin, age, {"Recommends": [name]}, files=entry)
        server.install(
            plugin, state="installed" if trigger != "idle" and number < 2 else "untouched"
        )
        indexed |= server.builds[slot_of(plugin, NATIVE), OLD].files
    path, index = f"var/lib/{name}/index", index_of(name, indexed)
    server.files[path] = index
    if trigger == "lost":
        naive: Edits = {path: index.decode()}
        server.traps["lost_trigger"] = Trap(check="triggers", package=name, naive=naive)
