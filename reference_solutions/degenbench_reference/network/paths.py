"""Following a TCP connection through a lab, hop by hop, to the setting that breaks it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from itertools import pairwise

from degenbench_reference.network.filters import Packet, removal
from degenbench_reference.network.lab import Fault, Json, Lab, LabError, Run

_MOST_HOPS = 64
_A_CLIENT_PORT = 40_000
_REFUSALS = ("blackhole", "unreachable", "prohibit")


@dataclass(frozen=True)
class _Hop:
    node: str
    way_in: str | None = None
    way_out: str | None = None


def find_fault(
    run: Run, client: str, server: str, port: int, *, mtus: Mapping[str, int] | None = None
) -> Fault | None:
    """The first thing that stops a connection between two named namespaces, or its large packets.

    `run` runs a command where `ip netns` sees them, and is used only to read. `mtus` says which
    MTU a `NODE:INTERFACE` should have; without it, the lower end of an uneven link is blamed.
    """
    lab = Lab(run)
    ways: list[list[_Hop]] = []
    for source, target, ports in (
        (client, server, (_A_CLIENT_PORT, port)),
        (server, client, (port, _A_CLIENT_PORT)),
    ):
        way = _follow(lab, source, target, ways[0] if ways else ())
        if isinstance(way, Fault):
            return way
        packet = {**_header(lab.address(source), lab.address(target), "tcp")}
        packet["tcp sport"], packet["tcp dport"] = ports
        if fault := _filtered(lab, way, packet, "filter_rule"):
            return fault
        ways.append(way)
    return next((fault for way in ways for fault in _size_faults(lab, way, mtus or {})), None)


def _header(source: str, target: str, protocol: str) -> Packet:
    return {"ip saddr": source, "ip daddr": target, "ip protocol": protocol, "l4proto": protocol}


def _follow(lab: Lab, source: str, target: str, way_there: Sequence[_Hop]) -> list[_Hop] | Fault:
    """Ask each kernel where it would send the packet."""
    sender, address = lab.address(source), lab.address(target)
    way: list[_Hop] = []
    node, way_in = source, None
    while node != target:
        if way and not _forwards(lab, node):
            # If it does not route at all, the packet should not have come here.
            if len(lab.interfaces(node)) == 1:
                return _bad_routing(lab, way[-1].node, source, target, way_there)
            cure = ("sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")
            return Fault("forwarding_off", node, ("ip", "netns", "exec", node, *cure))
        arrival = ("from", sender, "iif", way_in) if way_in else ()
        answer = lab.attempt("ip", "-n", node, "-json", "route", "get", address, *arrival)
        if answer is None:
            return _bad_routing(lab, node, source, target, way_there)
        (route,) = json.loads(answer)
        way.append(_Hop(node, way_in, route["dev"]))
        neighbour = route.get("gateway", address)
        if len(way) > _MOST_HOPS or (owner := lab.owner(neighbour)) is None:
            raise LabError(f"{node} sends packets for {address} to {neighbour}, and so nowhere")
        node, way_in = owner
    return [*way, _Hop(node, way_in)]


def _forwards(lab: Lab, node: str) -> bool:
    return lab.on(node, "cat", "/proc/sys/net/ipv4/ip_forward").strip() == "1"


def _covers(prefix: str, address: str) -> bool:
    return prefix in ("all", "default") or IPv4Address(address) in IPv4Network(prefix, strict=False)


def _bad_routing(lab: Lab, node: str, source: str, target: str, way_there: Sequence[_Hop]) -> Fault:
    """Go through the rules as the kernel does, as far as the main table."""
    sender, address = lab.address(source), lab.address(target)
    routes = [
        route
        for route in lab.ip(node, "route", "show", "table", "all")
        if _covers(route["dst"], address)
    ]
    for rule in lab.ip(node, "rule"):
        ends = {"src": sender, "dst": address}
        if rule.get("table") == "main":
            break
        if all(_covers(_prefix(rule, end), value) for end, value in ends.items()) and (
            "table" not in rule or any(route.get("table") == rule["table"] for route in routes)
        ):
            cure = ("ip", "-n", node, "rule", "del", "priority", str(rule["priority"]))
            return Fault("policy_rule", node, cure)
    if main := [route for route in routes if "table" not in route]:
        best = max(main, key=lambda route: (_length(route["dst"]), -route.get("metric", 0)))
        if best.get("type") not in _REFUSALS:
            raise LabError(f"the route to {best['dst']} on {node} does not lead to {address}")
        return Fault("blackhole_route", node, ("ip", "-n", node, "route", "del", best["dst"]))
    return Fault("missing_route", node, _route_back(lab, node, target, way_there))


def _prefix(rule: Json, end: str) -> str:
    address = rule.get(end, "all")
    return "all" if address == "all" else f"{address}/{rule.get(f'{end}len', 32)}"


def _length(prefix: str) -> int:
    return 0 if prefix == "default" else IPv4Network(prefix).prefixlen


def _route_back(
    lab: Lab, node: str, client: str, way_there: Sequence[_Hop]
) -> tuple[str, ...] | None:
    """Replies can leave by the link on which the requests came."""
    for before, hop in pairwise(way_there):
        if hop.node == node:
            gateway = lab.interfaces(before.node)[str(before.way_out)]["addr_info"][0]["local"]
            own = lab.interfaces(client)[str(way_there[0].way_out)]["addr_info"][0]
            subnet = IPv4Interface((own["local"], own["prefixlen"])).network
            return "ip", "-n", node, "route", "add", str(subnet), "via", gateway
    return None


def _filtered(lab: Lab, way: Sequence[_Hop], packet: Packet, kind: str) -> Fault | None:
    for index, hop in enumerate(way):
        hook = "output" if index == 0 else "input" if index == len(way) - 1 else "forward"
        if cure := removal(lab, hop.node, hook, packet):
            return Fault(kind, hop.node, cure)
    return None


def _size_faults(lab: Lab, way: Sequence[_Hop], mtus: Mapping[str, int]) -> Iterator[Fault]:
    narrowest = 1 << 16
    for index, (near, far) in enumerate(pairwise(way)):
        ends = [(near.node, str(near.way_out)), (far.node, str(far.way_in))]
        sizes = [lab.interfaces(node)[name]["mtu"] for node, name in ends]
        for (node, name), size in zip(ends, sizes, strict=True):
            if sizes[0] != sizes[1] and size != (due := mtus.get(f"{node}:{name}", max(sizes))):
                cure = ("ip", "-n", node, "link", "set", name, "mtu", str(due))
                yield Fault("mtu_mismatch", node, cure)
        # Where the path narrows, the router must be able to tell the sender so.
        if index and sizes[0] < narrowest:
            router = lab.interfaces(near.node)[str(near.way_in)]["addr_info"][0]["local"]
            packet = {**_header(router, lab.address(way[0].node), "icmp")}
            packet["icmp type"] = "destination-unreachable"
            if fault := _filtered(lab, way[index::-1], packet, "icmp_dropped"):
                yield fault
        narrowest = min(narrowest, sizes[0])
