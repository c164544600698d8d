"""The `nftables.conf` and `sysctl.conf` of each router.

A LAN's router guards that LAN with connection state. The edges translate addresses, and keep out
packets that claim to be ours.
"""

from collections.abc import Iterator

from degenbench_kits.network.generate.mesh.design import (
    ANYWHERE,
    PUBLIC,
    VERSIONS,
    Design,
    Lan,
    Uplink,
)
from degenbench_kits.network.generate.mesh.routing import FORWARDING, Faults, block


def sysctls(design: Design, router: str, faults: Faults) -> Iterator[str]:
    """Equal paths share the traffic by connection."""
    yield from FORWARDING
    yield from (f"net.ipv{version}.fib_multipath_hash_policy = 1" for version in VERSIONS)
    is_strict = "lan" in design.ports[router] and _trusts_the_kernel(design, router)
    is_fault = "loose_filter" in faults and router == design.zone_of("loose_filter").router
    # The higher of `all` and an interface's own counts, and 2 is the laxer.
    yield f"net.ipv4.conf.{'default' if is_strict and not is_fault else 'all'}.rp_filter = 2"
    if is_strict:
        yield "net.ipv4.conf.lan.rp_filter = 1"


def nftables(design: Design, router: str, faults: Faults) -> Iterator[str]:
    """A whole ruleset."""
    yield from ("flush ruleset", "")
    for uplink in design.uplinks:
        if uplink.edge == router:
            yield from _edge(design, uplink, faults)
    for lan in design.lans.values():
        if lan.router == router:
            yield from _gateway(design, lan, faults)


def _trusts_the_kernel(design: Design, router: str) -> bool:
    """Whether it checks sources by reverse path, and not by lists. Routers differ in this."""
    is_needed = router == design.zone_of("loose_filter").router
    return is_needed or design.draws(f"sources on {router}").chance(0.5)


def _publishing(design: Design, faults: Faults) -> tuple[bool, bool]:
    """Whether the whole address is translated, and whether all that was translated may pass."""
    habit = design.draws("publishing").choice(((True, False), (False, True)))
    return (True, True) if "translation_accepted" in faults else habit


def _listed(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"{{ {', '.join(items)} }}"


def _chain(
    name: str, kind: str, priority: str, rules: list[str], policy: str = "accept"
) -> list[str]:
    head = f"type {kind} hook {name} priority {priority}; policy {policy};"
    return block(f"chain {name}", [head, *rules])


def _input(*rules: str) -> list[str]:
    usual = [
        'iifname "lo" accept',
        "ct state established,related accept",
        "meta l4proto { icmp, ipv6-icmp } accept",
        'iifname "eth*" meta l4proto 89 accept',
    ]
    return _chain("input", "filter", "filter", [*usual, *rules], "drop")


def _on_transit(design: Design, router: str, faults: Faults) -> list[str]:
    """Harmless on a router that sees both directions of whatever it forwards."""
    is_habit = router in design.never_split and design.draws(f"invalid {router}").chance(0.7)
    is_fault = "transit_state" in faults and router == design.split.router
    return ["ct state invalid drop"] * (is_habit or is_fault)


def _edge(design: Design, uplink: Uplink, faults: Faults) -> Iterator[str]:
    lans = [
        subnet
        for lan in design.lans.values()
        for subnet in (
            [lan.documented]
            if "widened_lan" in faults and uplink.index and lan.name == design.widened
            else lan.subnets
        )
    ]
    ours = [
        f'iifname "wan" ip saddr {{ {design.private}, {PUBLIC} }} drop',
        f'iifname "wan" ip6 saddr {design.site6} drop',
    ]
    clamp = ["tcp flags syn tcp option maxseg size set rt mtu"] * uplink.index
    forward = [*_on_transit(design, uplink.edge, faults), *clamp]
    yield from block(
        "table inet filter",
        [
            *_chain("prerouting", "filter", "raw", ours),
            *_input('iifname "wan" tcp dport 179 accept'),
            *_chain("forward", "filter", "filter", forward),
        ],
    )
    rule = f'oifname "wan" ip saddr {_listed(sorted(lans))} snat to {uplink.pool}'
    yield from ("", *block("table ip nat", _chain("postrouting", "nat", "srcnat", [rule])))


def _gateway(design: Design, lan: Lan, faults: Faults) -> Iterator[str]:
    forward = [
        *_on_transit(design, lan.router, faults),
        *_source_checks(design, lan, faults),
        # A bridge needs no address to hand the router packets to forward.
        *['iifname "br0" drop'] * (lan.router in design.segment and "routed_segment" not in faults),
        'oifname "lan" jump to_lan',
    ]
    yield from block(
        "table inet filter",
        [
            *(_sets(design, faults) if lan.name == "servers" else ()),
            *(_untracking(design, faults) if lan == design.untracking else ()),
            *_input(*_tunnel_rules(design, lan.router, faults)),
            *_chain("forward", "filter", "filter", forward),
            *block("chain to_lan", _to_lan(design, lan, faults)),
        ],
    )
    if lan.name == "servers":
        server, own = lan.address(4), _listed(list(lan.subnets))
        port = f" tcp dport {design.access[0].port}" * (not _publishing(design, faults)[0])
        rule = f"ip daddr {design.published}{port} dnat to {server}"
        chains = _chain("prerouting", "nat", "dstnat", [rule])
        if "no_hairpin" not in faults:
            rule = f'oifname "lan" ip saddr {own} ct status dnat masquerade'
            chains += _chain("postrouting", "nat", "srcnat", [rule])
        yield from ("", *block("table ip nat", chains))


def _untracking(design: Design, faults: Faults) -> list[str]:
    scope = 'iifname "eth*"' if "untracked_accepted" in faults else "fib daddr type local"
    return _chain("prerouting", "filter", "raw", [f"{scope} udp dport {design.tunnel[1]} notrack"])


def _sets(design: Design, faults: Faults) -> Iterator[str]:
    stale = design.draws("stale set").choice(("office", "guests"))
    for name, zone in (("barred", "office"), ("admitted", "guests")):
        *addresses, lifted = design.exceptions(zone)
        if "unsaved_element" in faults and zone == stale:
            addresses[0] = lifted
        elements = f"elements = {{ {', '.join(sorted(addresses))} }}"
        yield from block(f"set {name}", ["type ipv4_addr", elements])


def _source_checks(design: Design, lan: Lan, faults: Faults) -> Iterator[str]:
    router = lan.router
    is_lax = "forged_source" in faults and lan == design.zone_of("forged_source")
    if _trusts_the_kernel(design, router):
        yield f'iifname "lan" meta nfproto ipv6 fib saddr{" . iif" * (not is_lax)} oif missing drop'
    else:
        yield f'iifname "lan" ip saddr != {_listed(list(lan.subnets))} drop'
        yield f'iifname "lan" ip6 saddr != {design.site6 if is_lax else lan.subnet6} drop'


def _tunnel_rules(design: Design, router: str, faults: Faults) -> Iterator[str]:
    if router not in design.segment:
        return
    (peer,) = (design.loopback(each) for each in design.segment if each != router)
    # A reverse path filter also guards the router itself, and a list in the forward chain does not.
    by_address, by_port = f"ip saddr {peer} ", 'iifname "eth*" '
    if "open_tunnel" in faults:
        match = by_port if _trusts_the_kernel(design, router) else by_address
    else:
        match = by_address if _trusts_the_kernel(design, router) else by_port + by_address
    yield f"{match}udp dport {design.tunnel[1]} accept"


def _to_lan(design: Design, lan: Lan, faults: Faults) -> Iterator[str]:
    if lan.name == "servers":
        yield "ip saddr @barred drop"
    errors = ["destination-unreachable", "time-exceeded", "parameter-problem", "echo-request"]
    has_untracked = lan == design.untracking or design.draws(f"states {lan.name}").chance(0.5)
    states = "untracked," * has_untracked + "established"
    if design.draws("icmp").chance(0.5) and "lost_too_big" not in faults:
        yield f"ct state {states},related accept"
    else:
        yield f"ct state {states} accept"
        yield f"icmp type {_listed(errors)} accept"
        errors[1:1] = ["packet-too-big"] * ("lost_too_big" not in faults)
        yield f"icmpv6 type {_listed(errors)} accept"
    for source, target, protocol, port in design.access:
        service = f"{protocol} dport {port} accept"
        if target == lan.name and source == ANYWHERE:
            by_status = ["ct status dnat accept", f"meta nfproto ipv6 {service}"]
            inside = f"ip saddr {design.private} {service}"
            yield from [*by_status, inside] if _publishing(design, faults)[1] else [service]
        elif target == lan.name:
            client = design.lans[source]
            is_stale = "reassigned_subnet" in faults and source == "office"
            yield f"ip saddr {client.documented if is_stale else client.subnets[0]} {service}"
            yield f"ip6 saddr {client.subnet6} {service}"
    if lan.name == "servers":
        yield f"ip saddr @admitted tcp dport {design.access[1].port} accept"
    yield "drop"
