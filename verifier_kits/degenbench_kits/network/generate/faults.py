"""The faults that can be put into a healthy network."""

from collections.abc import Callable

from degenbench.kit import Stream
from degenbench_kits.network.generate import obstacles
from degenbench_kits.network.generate.topology import FORWARDING, Design, lower_mtu
from degenbench_kits.network.shared.files import Fault, FaultKind
from degenbench_kits.network.shared.settings import Setting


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


def _forwarding_off(design: Design, stream: Stream) -> Fault:
    node = stream.choice(design.path[2:-1])
    return Fault(kind="forwarding_off", node=node, right=(Setting(node, "sysctls", FORWARDING),))


def _mtu_mismatch(design: Design, stream: Stream) -> Fault:
    # Only between routers: a host with a low MTU would announce a low MSS, and be fine.
    first = stream.between(1, len(design.path) - 3)
    node, neighbour = stream.shuffled(design.path[first : first + 2])
    interface = design.interface(node, neighbour)
    right = design.mtu(node, neighbour)
    low = lower_mtu(design.mtu(*design.path[design.narrow : design.narrow + 2]), stream)
    wrong = 1500 if first == design.narrow and stream.chance(0.5) else low
    return Fault(
        kind="mtu_mismatch",
        node=node,
        wrong=(Setting(node, "mtu", f"{interface} {wrong}"),),
        right=(Setting(node, "mtu", f"{interface} {right}"),),
        limit=min(wrong, right),
    )


FAULTS: dict[FaultKind, Callable[[Design, Stream], Fault]] = {
    "stale_record": obstacles.stale_record,
    "wrong_resolver": _wrong_resolver,
    "missing_route": _missing_route,
    "blackhole_route": obstacles.blackhole_route,
    "policy_rule": obstacles.policy_rule,
    "forwarding_off": _forwarding_off,
    "filter_rule": obstacles.filter_rule,
    "mtu_mismatch": _mtu_mismatch,
    "icmp_dropped": obstacles.icmp_dropped,
}
