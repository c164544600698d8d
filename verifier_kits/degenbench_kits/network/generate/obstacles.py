"""The faults that add a line to a node, and their decoys.

A decoy is written by the same code as a fault, from the same numbers, and aims at other traffic.
So only what a line matches tells the two apart, and never how it is spelt or where it stands.
"""

from collections.abc import Callable, Iterable
from ipaddress import IPv4Address, IPv4Network

from degenbench.kit import Stream
from degenbench_kits.network.generate.topology import HOST_NUMBERS, PORTS, SERVICES, Design
from degenbench_kits.network.shared.files import Fault, FaultKind
from degenbench_kits.network.shared.settings import Setting

_REFUSALS = ("blackhole", "unreachable", "prohibit")
_PORT_BLOCK = 100


def stale_record(design: Design, stream: Stream, misses: bool = False) -> Fault:
    """A decoy is the record of another service."""
    service, node = design.layout.service, design.layout.resolver
    server, name = design.address(service.server), str(service.host)
    stale = stream.choice([_beside(server, stream), design.address(design.retired)])
    if misses:
        own, _, domain = name.partition(".")
        name = f"{stream.choice([each for each in SERVICES if each != own])}.{domain}"
    return Fault(
        kind="stale_record",
        node=node,
        wrong=(Setting(node, "zone", f"{stale} {name}"),),
        right=(Setting(node, "zone", f"{server} {name}"),),
        address=stale,
    )


def blackhole_route(design: Design, stream: Stream, misses: bool = False) -> Fault:
    """A decoy covers unused addresses of the same subnet."""
    node, _, target = _on_the_way(design, stream)
    address = _beside(design.address(target), stream) if misses else design.address(target)
    covered = IPv4Network((address, stream.choice((28, 29, 32))), strict=False)
    route = f"{stream.choice(_REFUSALS)} {str(covered).removesuffix('/32')}"
    return Fault(
        kind="blackhole_route",
        node=node,
        wrong=(Setting(node, "routes", route),),
        subnet=design.subnet(target),
    )


def policy_rule(design: Design, stream: Stream, misses: bool = False) -> Fault:
    """A decoy has another source or another target."""
    node, source, target = _on_the_way(design, stream)
    origin, subnet, table = design.subnet(source), design.subnet(target), stream.between(100, 199)
    if misses and stream.chance(0.5):
        origin = _elsewhere(design, stream, node, towards=target)
    elif misses:
        subnet = _elsewhere(design, stream, node, towards=source)
    match = f"priority {stream.between(100, 499)}0 from {origin} to {subnet}"
    wrong = [Setting(node, "rules", f"{match} {stream.choice(_REFUSALS)}")]
    if stream.chance(0.5):
        wrong = [
            Setting(node, "rules", f"{match} lookup {table}"),
            Setting(node, "routes", f"{subnet} {design.misdirection(node)} table {table}"),
        ]
    return Fault(kind="policy_rule", node=node, wrong=tuple(wrong), subnet=subnet)


def filter_rule(design: Design, stream: Stream, misses: bool = False) -> Fault:
    """A decoy has another subnet or other ports."""
    client, *_, server = design.path
    node, port = stream.choice(design.path[1:]), design.layout.service.port
    forms = [("saddr", client, "dport"), ("daddr", server, "dport")]
    if node != server:
        forms.append(("daddr", client, "sport"))
    address_field, host, port_field = stream.choice(forms)
    subnet = design.subnet(host)
    if misses and stream.chance(0.5):
        subnet = _elsewhere(design, stream, node, towards=client if host == server else server)
    elif misses:
        port = stream.choice([n for n in PORTS if n // _PORT_BLOCK != port // _PORT_BLOCK])
    first = port - port % _PORT_BLOCK
    ports = stream.choice([str(port), f"{first}-{first + _PORT_BLOCK - 1}"])
    # A reset on the way back would go to the server, and the client would see no more than a drop.
    verdict = "drop" if port_field == "sport" else stream.choice(("drop", "reject with tcp reset"))
    rule = f"ip {address_field} {subnet} tcp {port_field} {ports} {verdict}"
    return Fault(kind="filter_rule", node=node, wrong=(Setting(node, "firewall", rule),))


def icmp_dropped(design: Design, stream: Stream, misses: bool = False) -> Fault:
    """A decoy drops the messages for an unused subnet."""
    # The routers at the narrow link send these messages, and the nodes behind them pass them on.
    near, far = design.path[design.narrow : design.narrow + 2]
    node = stream.choice([each for each in design.path if each not in (near, far)])
    sender = design.path[0 if design.path.index(node) < design.narrow else -1]
    subnet = stream.choice(design.spare) if misses else design.subnet(sender)
    match = stream.choice(
        ["icmp type destination-unreachable", "icmp type != echo-request", "ip protocol icmp"]
    )
    return Fault(
        kind="icmp_dropped",
        node=node,
        wrong=(Setting(node, "firewall", f"ip daddr {subnet} {match} drop"),),
        limit=design.mtu(near, far),
    )


OBSTACLES: dict[FaultKind, Callable[[Design, Stream, bool], Fault]] = {
    "stale_record": stale_record,
    "blackhole_route": blackhole_route,
    "policy_rule": policy_rule,
    "filter_rule": filter_rule,
    "icmp_dropped": icmp_dropped,
}


def decoys(design: Design, stream: Stream, count: int, faults: Iterable[Fault]) -> list[Setting]:
    """The settings of `count` near misses. Their kinds do not depend on those of the faults."""
    taken = {_key(setting) for fault in faults for setting in fault.wrong}
    found: list[Setting] = []
    while count:
        decoy = stream.choice(list(OBSTACLES.values()))(design, stream, True)
        if taken.isdisjoint(keys := set(map(_key, decoy.wrong))):
            taken |= keys
            found += decoy.wrong
            count -= 1
    return found


def _key(setting: Setting) -> tuple[str, str, str]:
    """What a node can have only once: a name, a table, a priority, a prefix or a firewall rule."""
    node, area, text = setting
    if area == "firewall":
        return setting
    return node, area, text.split()[1 if area == "rules" else -1]


def _on_the_way(design: Design, stream: Stream) -> tuple[str, str, str]:
    """A router, and the source and target of one direction. The client can still ask for names."""
    client, *routers, server = design.path
    if stream.chance(0.5):
        return stream.choice(routers), client, server
    return stream.choice(routers[1:]), server, client


def _elsewhere(design: Design, stream: Stream, node: str, *, towards: str) -> str:
    """A subnet whose traffic with the host `towards` does not pass `node`, or an unused one."""
    way = design.path if towards == design.path[-1] else design.path[::-1]
    nearer = [design.subnet(design.bystanders[each]) for each in way[way.index(node) + 1 : -1]]
    return stream.choice(nearer or design.spare)


def _beside(address: str, stream: Stream) -> str:
    """An unused address of a host's subnet, in another /28."""
    subnet, own = divmod(int(IPv4Address(address)), 256)
    number = stream.choice([each for each in HOST_NUMBERS if each >> 4 != own >> 4])
    return str(IPv4Address(subnet * 256 + number))
