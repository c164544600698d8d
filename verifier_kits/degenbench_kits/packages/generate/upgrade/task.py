"""Writing the request, the server and the truth."""

import hashlib
from collections.abc import Mapping

from degenbench.kit import Draft, Generated, Stream, write_json
from degenbench_kits.packages.generate.debs import Build, mirror
from degenbench_kits.packages.generate.signing import SigningKey
from degenbench_kits.packages.generate.upgrade.fixtures import add_fixtures
from degenbench_kits.packages.generate.upgrade.graph import add_graph
from degenbench_kits.packages.generate.upgrade.server import Server
from degenbench_kits.packages.generate.upgrade.services import Services
from degenbench_kits.packages.shared import files
from degenbench_kits.packages.shared.files import APT, MARKED_ROOT, MIRRORS, list_path
from degenbench_kits.packages.shared.upgrade import (
    FOREIGN,
    UPGRADE,
    Shipped,
    UpgradeRequest,
    UpgradeTruth,
    digest_of,
)
from degenbench_kits.packages.variant import PackagesVariant

_RELEASED = 1_741_564_800


def generate_upgrade(draft: Draft[PackagesVariant]) -> Generated:
    """A server in the middle of an upgrade, whose mirror and keys are sound."""
    variant, stream = draft.variant, draft.stream
    kinds = sorted(set(variant.upgrade_kinds))
    faults = stream.sample(kinds, min(stream.between(*variant.upgrade_faults), len(kinds)))
    server = Server(stream.fork("server"))
    smallest, newest = add_graph(server, stream.between(*variant.interfaces), stream.fork("graph"))
    services = Services(server, stream.between(*variant.services), faults, stream.fork("services"))
    registries = add_fixtures(server, faults, stream.fork("fixtures"))
    start = server.contents() | _source(server, stream.fork("source"))
    installed = dict(sorted(server.installed.items()))
    truth = UpgradeTruth(
        before={slot: server.builds[slot, each.age].version for slot, each in installed.items()},
        automatic=tuple(slot for slot, each in installed.items() if each.automatic),
        held=tuple(slot for slot, each in installed.items() if each.held),
        smallest=server.forced | smallest,
        newest=server.forced | newest,
        built={f"{slot}={b.version}": _shipped(b) for (slot, _), b in server.builds.items()},
        services=services.truths,
        own_files=services.own_files,
        retired=services.retired,
        registries=registries,
        traps=server.traps,
        start_digest=digest_of(start),
    )
    request = UpgradeRequest(at_least=dict(sorted(server.at_least.items())))
    write_json(draft.root / files.REQUEST, request)
    write_json(draft.root / UPGRADE, truth)
    write_json(draft.root / files.START, files.Start(files=dict(sorted(start.items()))))
    return Generated(blanks={"upgrade": True, "tool": "", "recommended": "", "held": ""})


def _source(server: Server, stream: Stream) -> dict[str, bytes]:
    vendor = server.vendor
    key = SigningKey(stream.bytes(32), f"{vendor.title()} Archive Key <archive@{vendor}.invalid>")
    folder, keyring = f"{MIRRORS}/{vendor}", f"{APT}/keyrings/{vendor}.gpg"
    offered = mirror(server.builds.values(), vendor, key, _RELEASED)
    line = f"deb [signed-by={MARKED_ROOT}/{keyring}] copy:{MARKED_ROOT}/{folder} ./\n"
    return {
        keyring: key.public,
        f"{APT}/sources.list": line.encode(),
        f"{APT}/apt.conf.d/10architectures": f'APT::Architectures:: "{FOREIGN}";\n'.encode(),
        **{f"{folder}/{path}": data for path, data in offered.items()},
        **{
            list_path(f"{MARKED_ROOT}/{folder}/./{name}"): offered[name]
            for name in ("InRelease", "Packages")
        },
    }


def _shipped(build: Build) -> Shipped:
    return Shipped(
        control={name.lower(): value for name, value in build.control.items()},
        files=_digests({p: data for p, data in build.files.items() if p not in build.conffiles}),
        info=_digests(build.about),
        md5sums=tuple(build.md5sums().decode().splitlines()),
    )


def _digests(contents: Mapping[str, bytes]) -> dict[str, str]:
    return {path: hashlib.sha256(data).hexdigest() for path, data in contents.items()}
