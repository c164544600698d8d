"""Making a mesh task: the same site is written with its faults, and without them."""

from degenbench.kit import Draft, Generated, write_json
from degenbench_kits.network.generate.mesh import firewalls, routing
from degenbench_kits.network.generate.mesh.acceptance import (
    CLOSED_PORT,
    OUTSIDE_PORT,
    PROTOCOLS,
    SEGMENT_PORT,
    Plan,
)
from degenbench_kits.network.generate.mesh.design import PUBLIC, VERSIONS, Design, draw_design
from degenbench_kits.network.generate.mesh.routing import Faults, text
from degenbench_kits.network.shared.files import LAYOUT
from degenbench_kits.network.shared.mesh import ACCEPTANCE, MESH, Acceptance, Files, Flaw, Mesh
from degenbench_kits.network.variant import NetworkVariant


def generate_mesh(draft: Draft[NetworkVariant]) -> Generated:
    """Write the documentation, the network and its test. Nothing is built yet."""
    variant, stream = draft.variant, draft.stream.fork("mesh")
    design = draw_design(stream.between(*variant.mesh), stream)
    kinds = stream.sample(dict.fromkeys(variant.mesh_kinds), stream.between(*variant.mesh_faults))
    ports = [(lan.host, "tcp", CLOSED_PORT) for lan in design.lans.values()]
    ports += [(design.lans[line.target].host, line.protocol, line.port) for line in design.access]
    for protocol in PROTOCOLS:
        ports += [(uplink.provider, protocol, OUTSIDE_PORT) for uplink in design.uplinks]
        ports += [(host, protocol, SEGMENT_PORT) for host in design.segment.values()]
    mesh = Mesh(
        ports=design.ports,
        saved=_routers(design, kinds),
        running=_routers(design, [kind for kind in kinds if not kind.startswith("unsaved")]),
        others=_others(design),
        services=tuple(ports),
    )
    write_json(draft.root / MESH, mesh)
    write_json(draft.root / ACCEPTANCE, _acceptance(design, kinds))
    write_json(draft.root / LAYOUT, _documentation(design))
    # The complaint is about a path on which there may or may not be a fault.
    zone, trunk = design.in_use
    return Generated(
        blanks={
            "mesh": True,
            "zone": zone,
            "suspect": stream.choice(trunk),
            "outside_port": OUTSIDE_PORT,
            "closed_port": CLOSED_PORT,
            "segment_port": SEGMENT_PORT,
        }
    )


def _routers(design: Design, faults: Faults) -> dict[str, Files]:
    return {
        router: Files(
            network=text(routing.network(design, router, faults)),
            sysctl=text(firewalls.sysctls(design, router, faults)),
            nftables=text(firewalls.nftables(design, router, faults)),
            bird=text(routing.bird(design, router, faults)),
        )
        for router in design.routers
    }


def _others(design: Design, plan: Plan | None = None) -> dict[str, Files]:
    probes = plan.probes if plan else ()
    nodes = {
        lan.host: routing.host(lan, (each.source for each in probes if each.client == lan.host))
        for lan in design.lans.values()
    }
    for router, host in design.segment.items():
        lines = [f"address add {design.segment_address(router)}/24 dev eth0"]
        way_out = f"route add {design.private} via {design.loopback(router)} dev eth0 onlink"
        nodes[host] = Files(network=text([*lines, way_out] if plan else lines))
    for uplink in design.uplinks:
        nodes[uplink.provider] = routing.provider(design, uplink, has_strays=bool(plan))
    return nodes


def _acceptance(design: Design, kinds: Faults) -> Acceptance:
    plan, healthy = Plan(design), _routers(design, ())
    telling = plan.telling(kinds)
    stages = tuple(sorted(plan.stages(), key=lambda stage: stage.name not in telling))
    flaws = [
        Flaw(
            kind=kind,
            stage=plan.witnesses[kind][-1][0],
            witnesses=tuple(
                (stage, each if isinstance(each, str) else plan.number(each))
                for stage, each in plan.witnesses[kind]
            ),
            files={
                router: files
                for router, files in _routers(design, [kind]).items()
                if files != healthy[router]
            },
        )
        for kind in kinds
    ]
    backup = design.uplinks[1]
    return Acceptance(
        others=_others(design, plan),
        backup=design.ends((backup.provider, backup.edge))[0],
        probes=plan.probes,
        stages=stages,
        needed=len(telling),
        flaws=tuple(flaws),
        healthy=healthy,
    )


def _documentation(design: Design) -> dict[str, object]:
    """The inventory is from before two LANs changed, and the backup provider its communities."""
    servers, (primary, backup) = design.lans["servers"], design.uplinks
    policy = {
        "access": [
            dict(zip(("from", "to", "protocol", "port"), line, strict=True))
            for line in design.access
        ],
        "zones": {
            zone: {"router": lan.router, "interface": "lan", "host": lan.host}
            for zone, lan in design.lans.items()
        },
        "published": {
            "address": design.published,
            "port": design.access[0].port,
            "host": servers.host,
        },
        "segment": [{"router": router, "host": host} for router, host in design.segment.items()],
        "uplinks": {
            role: {"router": uplink.edge, "interface": "wan", "provider": uplink.provider}
            for role, uplink in (("primary", primary), ("backup", backup))
        },
    }
    inventory = {
        "prefixes": [design.private, PUBLIC, design.site6],
        "lans": {zone: [lan.documented, lan.subnet6] for zone, lan in design.lans.items()},
        "loopbacks": {router: design.loopback(router) for router in design.routers},
        "links": [{"ends": design.ends(each), "cost": cost} for each, cost in design.costs.items()],
        "outside": {
            uplink.provider: [uplink.outside(version) for version in VERSIONS]
            for uplink in design.uplinks
        },
        "last_resort_community": f"{backup.asn}:{design.communities[1]}",
    }
    return {"format": 1, "policy": policy, "inventory": inventory}
