"""The faults that can be put into a healthy site, and the oddities that only look like faults."""

from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network

from degenbench.kit import Stream
from degenbench_kits.network.files import Fault, FaultKind
from degenbench_kits.network.settings import Setting
from degenbench_kits.network.topology import FORWARDING, Design

_LOW_MTUS = (1200, 1280, 1300, 1350)
_REFUSALS = ("blackhole", "unreachable", "prohibit")


def _stale_record(design: Design, stream: Stream) -> Fault:
    service, node = design.layout.service, design.layout.resolver
    server = design.address(service.server)
    neighbour = str(IPv4Address(server) + stream.between(1, 9))
    stale = stream.choice([neighbour, design.address(design.retired)])
    return Fault(
        kind="stale_record",
        node=node,
        wrong=(Setting(node, "zone", f"{stale} {service.host}"),),
        right=(Setting(node, "zone", f"{server} {service.host}"),),
        address=stale,
    )


def _wrong_resolver(design: Design, stream: Stream) -> Fault:
    client = design.path[0]
    # The server runs no DNS server at all.
    wrong = design.address(stream.choice([design.retired, design.retired, design.path[-1]]))
    right = design.address(design.layout.resolver)
    return Fault(
        kind="wrong_resolver",
        node=client,
        wrong=(Setting(client, "resolver", f"nameserver {wrong}"),),
        right=(Setting(client, "resolver", f"nameserver {right}"),),
        address=wrong,
    )


def _missing_route(design: Design, stream: Stream) -> Fault:
    node, subnet = stream.choice(design.path[2:-1]), design.subnet(design.path[0])
    (route,) = (each for each in design.network.nodes[node].routes if each.startswith(subnet))
    return Fault(
        kind="missing_route", node=node, right=(Setting(node, "routes", route),), subnet=subnet
    )


def _blackhole_route(design: Design, stream: Stream) -> Fault:
    node, _, target = _on_the_way(design, stream)
    covered = IPv4Network((design.address(target), stream.choice((28, 29, 32))), strict=False)
    route = f"{stream.choice(_REFUSALS)} {str(covered).removesuffix('/32')}"
    return Fault(
        kind="blackhole_route",
        node=node,
        wrong=(Setting(node, "routes", route),),
        subnet=design.subnet(target),
    )


def _policy_rule(design: Design, stream: Stream) -> Fault:
    node, source, target = _on_the_way(design, stream)
    subnet, table = design.subnet(target), stream.between(100, 199)
    match = f"priority {stream.between(10, 49)}00 from {design.subnet(source)} to {subnet}"
    wrong = [Setting(node, "rules", f"{match} {stream.choice(_REFUSALS)}")]
    if stream.chance(0.5):
        wrong = [
            Setting(node, "rules", f"{match} lookup {table}"),
            Setting(node, "routes", f"{subnet} {design.misdirection(node)} table {table}"),
        ]
    return Fault(kind="policy_rule", node=node, wrong=tuple(wrong), subnet=subnet)


def _forwarding_off(design: Design, stream: Stream) -> Fault:
    node = stream.choice(design.path[2:-1])
    return Fault(kind="forwarding_off", node=node, right=(Setting(node, "sysctls", FORWARDING),))


def _filter_rule(design: Design, stream: Stream) -> Fault:
    node, port = stream.choice(design.path[1:]), design.layout.service.port
    clients = design.subnet(design.path[0])
    rules = [
        f"ip saddr {clients} tcp dport {port} drop",
        f"ip saddr {clients} tcp dport 8000-8999 reject with tcp reset",
        f"ip daddr {design.subnet(design.path[-1])} tcp dport {port - 100}-{port + 100} drop",
    ]
    if node != design.path[-1]:
        rules.append(f"ip daddr {clients} tcp sport {port} drop")
    rule = stream.choice(rules)
    return Fault(kind="filter_rule", node=node, wrong=(Setting(node, "firewall", rule),))


def _mtu_mismatch(design: Design, stream: Stream) -> Fault:
    # Only between routers: a host with a low MTU would announce a low MSS, and be fine.
    first = stream.between(1, len(design.path) - 3)
    node, neighbour = stream.shuffled(design.path[first : first + 2])
    interface = design.interface(node, neighbour)
    right = design.network.nodes[node].interfaces[interface].mtu
    wrong = 1500 if first == design.narrow and stream.chance(0.5) else stream.choice(_LOW_MTUS)
    return Fault(
        kind="mtu_mismatch",
        node=node,
        wrong=(Setting(node, "mtu", f"{interface} {wrong}"),),
        right=(Setting(node, "mtu", f"{interface} {right}"),),
        limit=min(wrong, right),
    )


def _icmp_dropped(design: Design, stream: Stream) -> Fault:
    # The routers at the narrow link send these messages, and the nodes behind them pass them on.
    ends = design.path[design.narrow : design.narrow + 2]
    node = stream.choice([each for each in design.path if each not in ends])
    match = stream.choice(
        ["icmp type destination-unreachable", "icmp type != echo-request", "ip protocol icmp"]
    )
    return Fault(
        kind="icmp_dropped",
        node=node,
        wrong=(Setting(node, "firewall", f"{match} drop"),),
        limit=min(link.mtu for link in design.layout.links),
    )


def _on_the_way(design: Design, stream: Stream) -> tuple[str, str, str]:
    """A router, and the source and target of one direction. The client can still ask for names."""
    client, *routers, server = design.path
    if stream.chance(0.5):
        return stream.choice(routers), client, server
    return stream.choice(routers[1:]), server, client


FAULTS: dict[FaultKind, Callable[[Design, Stream], Fault]] = {
    "stale_record": _stale_record,
    "wrong_resolver": _wrong_resolver,
    "missing_route": _missing_route,
    "blackhole_route": _blackhole_route,
    "policy_rule": _policy_rule,
    "forwarding_off": _forwarding_off,
    "filter_rule": _filter_rule,
    "mtu_mismatch": _mtu_mismatch,
    "icmp_dropped": _icmp_dropped,
}


def decoys(design: Design, stream: Stream) -> list[Setting]:
    """Near misses of the faults, none of which touches a flow of the site."""
    client, *routers, server = design.path
    service, servers = design.layout.service, design.subnet(server)
    beside = IPv4Network((IPv4Address(design.address(server)) + 16, 29), strict=False)
    unused, gone, old = design.spare
    backup = stream.choice(routers)
    on_routers = [
        ("routes", f"{stream.choice(_REFUSALS)} {beside}"),
        ("routes", f"{stream.choice(_REFUSALS)} {unused}.0/24"),
        ("rules", f"priority {stream.between(10, 49)}50 from {gone}.0/24 to {servers} prohibit"),
        ("firewall", f"ip saddr {design.subnet(client)} udp dport {service.port} drop"),
        ("firewall", "icmp type echo-request drop"),
    ]
    return [
        *(Setting(stream.choice(routers), area, text) for area, text in on_routers),
        Setting(backup, "routes", f"{servers} {design.misdirection(backup)} metric 200"),
        Setting(
            design.layout.resolver, "zone", f"{old}.{stream.between(20, 230)} old-{service.host}"
        ),
    ]
