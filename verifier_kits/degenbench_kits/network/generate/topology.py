"""Drawing a healthy network: a tree of routers, with each host on a subnet of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Interface
from itertools import pairwise

from degenbench.kit import Stream
from degenbench_kits.network.shared.files import Layout, Link
from degenbench_kits.network.shared.settings import name_in
from degenbench_kits.network.shared.state import Flow, Interface, Network, Node
from degenbench_kits.network.variant import NetworkVariant

FORWARDING = "net.ipv4.ip_forward=1"
SERVICES = ("billing", "builds", "files", "ledger", "orders", "reports", "tickets", "wiki")
PORTS = range(8001, 8999)
HOST_NUMBERS = range(20, 231)

ROUTERS = (
    "arch bend cape cove dale dune fell ford glen gulf holm isle knoll loch mesa moor pass peak"
)
HOSTS = (
    "alder aspen beech birch cedar elder elm fir hazel holly juniper larch laurel linden maple "
    "myrtle oak olive pine poplar rowan spruce sumac teak walnut willow yew"
)
_DOMAINS = ("campus", "depot", "harbour", "mill", "studio", "works")
_MTUS = (1200, 1240, 1280, 1300, 1350, 1380, 1400, 1420, 1436, 1450, 1476)
_WEB_PORT = 80


@dataclass(frozen=True)
class Design:
    """A healthy network, its documentation, and the parts that its nodes play."""

    network: Network
    layout: Layout
    path: tuple[str, ...]
    """From the client to the server."""
    narrow: int
    """The link from `path[narrow]` to the next node has the lowest MTU of the path."""
    bystanders: dict[str, str]
    """For each router, a host on it that has no part in the service."""
    retired: str
    """A host whose DNS server nobody should use any more."""
    spare: tuple[str, ...]
    """Subnets that are not in use."""

    def address(self, host: str) -> str:
        """A host's address."""
        return self.layout.address(host)

    def subnet(self, host: str) -> str:
        """A host's subnet."""
        return str(IPv4Interface(self.layout.addresses[host]["eth0"]).network)

    def interface(self, node: str, neighbour: str) -> str:
        """The interface of `node` that leads to `neighbour`."""
        ends = self.network.nodes[node].interfaces.items()
        return next(name for name, end in ends if end.peer.startswith(f"{neighbour}:"))

    def mtu(self, node: str, neighbour: str) -> int:
        """The MTU of the link between two nodes."""
        return self.network.nodes[node].interfaces[self.interface(node, neighbour)].mtu

    def misdirection(self, router: str) -> str:
        """The end of a route that leads from a router to a host, which forwards nothing."""
        host = self.bystanders[router]
        return f"via {self.address(host)} dev {self.interface(router, host)}"


class _Wiring:
    def __init__(self) -> None:
        self.ends: dict[str, dict[str, Interface]] = {}
        self.links: list[Link] = []

    def connect(self, addresses: dict[str, str], mtu: int) -> None:
        names = {node: f"eth{len(self.ends.setdefault(node, {}))}" for node in addresses}
        one, other = (f"{node}:{name}" for node, name in names.items())
        for (node, address), peer in zip(addresses.items(), (other, one), strict=True):
            self.ends[node][names[node]] = Interface(peer=peer, addresses=(address,), mtu=mtu)
        self.links.append(Link(ends=(one, other), mtu=mtu))

    def address(self, end: str) -> IPv4Interface:
        node, name = end.split(":")
        return IPv4Interface(self.ends[node][name].addresses[0])

    def routes(self, router: str) -> Iterator[str]:
        for name, end in self.ends[router].items():
            for subnet in self._beyond(end.peer):
                yield f"{subnet} via {self.address(end.peer).ip} dev {name}"

    def _beyond(self, entrance: str) -> Iterator[str]:
        node, way_in = entrance.split(":")
        for name, end in self.ends[node].items():
            if name != way_in:
                yield str(self.address(end.peer).network)
                yield from self._beyond(end.peer)


def lower_mtu(narrow_mtu: int, stream: Stream) -> int:
    """For a faulty interface, and for one link beside the service's path, where it is right."""
    return stream.choice([mtu for mtu in _MTUS if mtu < narrow_mtu])


def draw_design(variant: NetworkVariant, stream: Stream) -> Design:
    """The resolver hangs on the client's router, so that no fault of the path hides a name."""
    length, branches = stream.between(*variant.routers), stream.between(*variant.branches)
    routers = stream.sample(ROUTERS.split(), length + branches)
    client, server, *others = hosts = stream.sample(HOSTS.split(), len(routers) + 2)
    bystanders = dict(zip(routers, others, strict=True))
    path, narrow = (client, *routers[:length], server), stream.between(1, length - 1)
    block, backbone = stream.between(1, 254), stream.between(16, 31)
    numbers = iter(stream.shuffled(range(1, 255)))
    cables, narrow_mtu = [], stream.choice(_MTUS[2:])
    trunks = [*pairwise(path[1:-1]), *((stream.choice(path[1:-1]), r) for r in routers[length:])]
    for near, far in trunks:
        net = f"172.{backbone}.{next(numbers)}"
        mtu = narrow_mtu if (near, far) == path[narrow : narrow + 2] else 1500
        cables.append(({near: f"{net}.1/30", far: f"{net}.2/30"}, mtu))
    low = stream.choice(others)
    for router, host in ((path[1], client), (path[-2], server), *bystanders.items()):
        net = f"10.{block}.{next(numbers)}"
        mtu = lower_mtu(narrow_mtu, stream) if host == low else 1500
        cables.append(
            ({router: f"{net}.1/24", host: f"{net}.{stream.choice(HOST_NUMBERS)}/24"}, mtu)
        )
    wiring = _Wiring()
    for addresses, mtu in stream.shuffled(cables):
        wiring.connect(addresses, mtu)

    domain = f"{stream.choice(_DOMAINS)}.test"
    name = f"{stream.choice(SERVICES)}.{domain}"
    service = Flow(client=client, server=server, port=stream.choice(PORTS), host=name)
    resolver, retired = others[0], stream.choice(others[1:])
    ips = {host: str(wiring.address(f"{host}:eth0").ip) for host in hosts}
    former, *spare = (f"10.{block}.{next(numbers)}" for _ in range(4))
    records = [f"{ips[host]} {host}.{domain}" for host in sorted(hosts)]
    remembered = [f"{former}.{stream.choice(HOST_NUMBERS)} {name}"] if stream.chance(0.5) else []
    zones = {resolver: [*records, f"{ips[server]} {name}"], retired: [*records, *remembered]}
    guards, blocked = _policy(service, bystanders, ips, stream)

    def node(own: str) -> Node:
        ends, firewall = wiring.ends[own], guards.get(own, ())
        if own in routers:
            routes = tuple(wiring.routes(own))
            return Node(interfaces=ends, routes=routes, sysctls=(FORWARDING,), firewall=firewall)
        gateway = wiring.address(ends["eth0"].peer).ip
        return Node(
            interfaces=ends,
            # Otherwise one good transfer lowers the MSS, and hides a fault in the other direction.
            routes=(f"default via {gateway} dev eth0 advmss 1460",),
            firewall=firewall,
            resolver=(f"nameserver {ips[resolver]}",),
            zone=tuple(sorted(zones.get(own, ()), key=name_in)),
        )

    nodes = {own: node(own) for own in sorted(wiring.ends)}
    # Every host is at each end of an open flow, so every link carries some.
    ring = stream.shuffled(hosts)
    flows = [Flow(client=a, server=b, port=_WEB_PORT) for a, b in pairwise([*ring, ring[0]])]
    flows.append(Flow(client=retired, server=resolver, port=_WEB_PORT, host=f"{resolver}.{domain}"))
    layout = Layout(
        service=service,
        resolver=resolver,
        routers=tuple(sorted(routers)),
        addresses={
            own: {name: end.addresses[0] for name, end in each.interfaces.items()}
            for own, each in nodes.items()
        },
        links=tuple(wiring.links),
        flows=(*flows, *blocked),
    )
    unused = tuple(f"{net}.0/24" for net in spare)
    return Design(Network(nodes=nodes), layout, path, narrow, bystanders, retired, unused)


def _policy(
    service: Flow, bystanders: dict[str, str], ips: dict[str, str], stream: Stream
) -> tuple[dict[str, tuple[str, ...]], list[Flow]]:
    """Each chain ends in a rule that alone blocks one flow, so that opening the chain shows."""
    admin = stream.choice((22, 2222, 5432, 9100))
    outsider = stream.choice(list(bystanders.values()))
    rules = {
        service.server: f"ip saddr {ips[outsider]} tcp dport {service.port}",
        service.client: f"tcp dport {admin}",
        **{
            router: f"ip daddr {ips[host]} tcp dport {admin}" for router, host in bystanders.items()
        },
    }
    chains: dict[str, tuple[str, ...]] = {}
    for node, match in rules.items():
        hook = "forward" if node in bystanders else "input"
        chains[node] = (
            "table inet filter {",
            f"chain {hook} {{",
            f"type filter hook {hook} priority filter; policy accept;",
            f"{match} {stream.choice(('drop', 'reject with tcp reset'))}",
            "}",
            "}",
        )
    pairs = [(outsider, service.server, service.port), (service.server, service.client, admin)]
    pairs += [(service.client, host, admin) for host in bystanders.values()]
    return chains, [Flow(client=a, server=b, port=port, expect="blocked") for a, b, port in pairs]
