"""Drawing a site: a mesh of routers, its LANs and its policy, and where each fault would lie.

Every fault has a place in every design, whether it is drawn or not. So nothing in a site's shape or
habits tells which faults it has.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_network
from itertools import combinations, pairwise
from typing import Literal, NamedTuple

from degenbench.kit import Stream
from degenbench_kits.network.generate.topology import HOSTS, PORTS, ROUTERS
from degenbench_kits.network.shared.mesh import MeshFault, Port

VERSIONS = (4, 6)
PUBLIC = "192.0.2.0/24"
INTERNET, ANYWHERE = "internet", "anywhere"
_TRUNK_MTU = 1600

Trunk = tuple[str, str]
Costs = dict[Trunk, int]


@dataclass(frozen=True)
class Lan:
    """A zone of the policy."""

    name: str
    router: str
    host: str
    subnets: tuple[str, ...]
    """IPv4. The host is in the first /24."""
    documented: str
    subnet6: str
    number: int
    """The last part of the host's addresses."""

    def address(self, version: int, offset: int = 0) -> str:
        """The host's, or one beside it."""
        subnet = self.subnets[0] if version == 4 else self.subnet6
        return str(ip_network(subnet)[self.number + offset])

    @property
    def last_address(self) -> str:
        """One near the end of the last subnet, where the world has no host."""
        return str(ip_network(self.subnets[-1])[-2 - self.number % 40])


@dataclass(frozen=True)
class Uplink:
    """An edge router and its provider."""

    edge: str
    provider: str
    asn: int
    index: int
    pool: str
    """The address to which the edge translates."""

    def ends(self, version: int) -> tuple[str, str]:
        """The provider's address and ours."""
        stem = ("198.51.100.", "203.0.113.")[self.index]
        stem = stem if version == 4 else f"2001:db8:f{self.index}00:1::"
        return f"{stem}1", f"{stem}2"

    def outside(self, version: int) -> str:
        """An address of the internet behind the provider."""
        return f"198.{18 + self.index}.0.80" if version == 4 else f"2001:db8:f{self.index}00::80"

    @property
    def outside_subnet6(self) -> str:
        """The provider answers at each of its addresses."""
        return f"2001:db8:f{self.index}00::/64"


class Access(NamedTuple):
    """One line of the policy."""

    source: str
    target: str
    protocol: Literal["tcp", "udp"]
    port: int


class Split(NamedTuple):
    """With a trunk down, `router` is on one of two equal paths from a zone to another."""

    down: Trunk | None
    router: str
    source: str
    target: str


@dataclass(frozen=True)
class Design:
    """All that was drawn."""

    secret: bytes
    costs: Costs
    ports: dict[str, dict[str, Port]]
    lans: dict[str, Lan]
    uplinks: tuple[Uplink, ...]
    """The primary one, and the backup."""
    asn: int
    block: int
    site6: str
    published: str
    access: tuple[Access, ...]
    """The first is the published service."""
    segment: dict[str, str]
    """The two routers of the stretched segment, each with its host."""
    widened: str
    split: Split
    in_use: tuple[str, Trunk]
    """A zone, and a trunk on its only best path to the servers."""
    never_split: frozenset[str]

    def draws(self, label: str) -> Stream:
        """The same draws whenever they are asked for, whichever faults are being written."""
        return Stream(self.secret).fork(label)

    @property
    def routers(self) -> list[str]:
        """The site's own."""
        return sorted({router for trunk in self.costs for router in trunk})

    @property
    def private(self) -> str:
        """The prefix of all LANs and loopback addresses."""
        return f"10.{self.block}.0.0/16"

    def loopback(self, router: str) -> str:
        """Also its router ID."""
        return f"10.{self.block}.255.{self.routers.index(router) + 1}"

    def interface(self, node: str, neighbour: str) -> str:
        """The interface of `node` that leads to `neighbour`."""
        ends = self.ports[node].items()
        return next(name for name, end in ends if end.peer.startswith(f"{neighbour}:"))

    def ends(self, link: Trunk) -> tuple[str, str]:
        """Both, as `NODE:INTERFACE`."""
        one, other = link
        return f"{one}:{self.interface(one, other)}", f"{other}:{self.interface(other, one)}"

    def version_of(self, kind: MeshFault) -> int:
        """The IP version that a fault would hit."""
        return self.draws(f"version of {kind}").choice(VERSIONS)

    def zone_of(self, kind: MeshFault) -> Lan:
        """The one LAN whose router a fault in a source check would hit."""
        zones = [zone for zone in self.lans if zone not in ("servers", "office")]
        return self.lans[self.draws(f"zone of {kind}").choice(zones)]

    @property
    def untracking(self) -> Lan:
        """The LAN of a tunnel's end, whose router spares the tunnel's packets its tracking."""
        router = self.draws("untracking").choice(list(self.segment))
        return next(lan for lan in self.lans.values() if lan.router == router)

    def segment_address(self, router: str) -> str:
        """That of the router's host on the stretched segment."""
        return f"192.168.{self.block}.{11 + list(self.segment).index(router)}"

    @property
    def tunnel(self) -> tuple[int, int]:
        """The segment's VNI and UDP port."""
        draws = self.draws("tunnel")
        return draws.between(1000, 8999), draws.choice((4789, 8472))

    @property
    def blackholes(self) -> list[str]:
        """Outside networks that the staff have cut off. The last is the latest."""
        return [f"198.18.{n}.0/24" for n in self.draws("blackholes").sample(range(9, 250), 4)]

    def exceptions(self, zone: str) -> list[str]:
        """Addresses that the servers bar or admit. The last was once in force, and is no longer."""
        offsets = self.draws(f"exceptions of {zone}").sample(range(3, 90), 5)
        return [self.lans[zone].address(4, offset) for offset in offsets]

    @property
    def communities(self) -> list[int]:
        """The backup provider's, for a last resort and for what was that when we wrote it down."""
        return self.draws("communities").sample(range(50, 100, 10), 2)

    @property
    def is_timer_bgp(self) -> bool:
        """Whether a slow timer would be the primary uplink's, and not a trunk's."""
        return self.draws("timer").chance(0.5)


def best_paths(costs: Costs, down: Trunk | None, start: str, goal: str) -> list[tuple[str, ...]]:
    """Those among which OSPF shares the traffic."""

    def onward(path: tuple[str, ...], cost: int) -> Iterator[tuple[int, tuple[str, ...]]]:
        if path[-1] == goal:
            yield cost, path
            return
        for trunk, more in costs.items():
            if trunk != down and path[-1] in trunk:
                other = trunk[trunk[0] == path[-1]]
                if other not in path:
                    yield from onward((*path, other), cost + more)

    found = list(onward((start,), 0))
    least = min(found)[0]
    return [path for cost, path in found if cost == least]


def draw_design(size: int, stream: Stream) -> Design:
    """Two edge routers, and a LAN on each of the others."""
    routers = stream.sample(ROUTERS.split(), size)
    hosts = iter(stream.shuffled(HOSTS.split()))
    block, site6 = stream.between(1, 254), f"2001:db8:{stream.between(0x100, 0xEFF):x}"
    zones = ["servers", "office", "guests", "lab", "plant", "studio"][: size - 2]
    widened = stream.choice([zone for zone in zones if zone not in ("office", "guests")])
    thirds = dict(zip(zones, stream.sample(range(2, 250, 2), len(zones)), strict=True))
    lans = {}
    for zone, router in zip(zones, routers[2:], strict=True):
        stem = f"10.{block}.{thirds[zone]}.0"
        subnets = [f"{stem}/{23 if zone == widened else 24}"]
        subnets += [f"10.{block}.{thirds['office'] + 1}.0/24"] * (zone == "guests")
        documented = f"{stem}/{23 if zone == 'office' else 24}"
        subnet6, number = f"{site6}:{thirds[zone]}::/64", stream.between(20, 120)
        lans[zone] = Lan(zone, router, next(hosts), tuple(subnets), documented, subnet6, number)
    asn, *asns = stream.sample(range(64496, 64512), 3)
    published, *pools = (f"192.0.2.{n}" for n in stream.sample(range(10, 120), 3))
    providers = stream.sample(("eastnet", "northnet", "southnet", "westnet"), 2)
    uplinks = tuple(Uplink(routers[n], providers[n], asns[n], n, pools[n]) for n in range(2))
    segment = {router: next(hosts) for router in stream.sample(routers[2:], 2)}
    while True:
        costs = _draw_trunks(routers, stream)
        splits, in_use = list(_splits(costs, lans, routers[0])), list(_in_use(costs, lans))
        if splits and in_use:
            break
    return Design(
        secret=stream.bytes(32),
        costs=costs,
        ports=_wire(costs, lans, uplinks, segment, stream),
        lans=lans,
        uplinks=uplinks,
        asn=asn,
        block=block,
        site6=f"{site6}::/48",
        published=published,
        access=_draw_access(zones, stream),
        segment=segment,
        widened=widened,
        split=stream.choice([split for split in splits if split.down] or splits),
        in_use=stream.choice(in_use),
        never_split=frozenset(routers) - _ever_split(costs, routers),
    )


def _draw_trunks(routers: list[str], stream: Stream) -> Costs:
    """A ring with a chord or two, so that no one trunk divides the site."""
    ring = stream.shuffled(routers)
    trunks = [_trunk(*pair) for pair in pairwise([*ring, ring[0]])]
    chords = [pair for pair in combinations(sorted(routers), 2) if pair not in trunks]
    trunks += stream.sample(chords, stream.between(1, 2))
    return {trunk: stream.choice((10, 10, 10, 20)) for trunk in stream.shuffled(trunks)}


def _trunk(one: str, other: str) -> Trunk:
    return min(one, other), max(one, other)


def _splits(costs: Costs, lans: dict[str, Lan], primary: str) -> Iterator[Split]:
    goals = {"servers": lans["servers"].router, INTERNET: primary}
    for down in (None, *costs):
        for zone, lan in lans.items():
            for target, goal in goals.items():
                if len(paths := best_paths(costs, down, lan.router, goal)) == 2:
                    for router in sorted(set(paths[0]) ^ set(paths[1])):
                        yield Split(down, router, zone, target)


def _in_use(costs: Costs, lans: dict[str, Lan]) -> Iterator[tuple[str, Trunk]]:
    for zone, lan in lans.items():
        first, *others = best_paths(costs, None, lan.router, lans["servers"].router)
        if not others:
            yield from ((zone, _trunk(*pair)) for pair in pairwise(first))


def _ever_split(costs: Costs, routers: list[str]) -> set[str]:
    found: set[str] = set()
    for down in (None, *costs):
        for pair in combinations(routers, 2):
            paths = [set(path) for path in best_paths(costs, down, *pair)]
            found |= set.union(*paths) - set.intersection(*paths)
    return found


def _draw_access(zones: list[str], stream: Stream) -> tuple[Access, ...]:
    port = iter(stream.sample(PORTS, 12))
    access = [
        Access(ANYWHERE, "servers", "tcp", next(port)),
        Access("office", "servers", "tcp", next(port)),
        Access("office", "servers", "udp", next(port)),
        Access("servers", "office", stream.choice(("tcp", "udp")), next(port)),
    ]
    for zone in zones[3:]:
        access.append(Access("office", zone, "tcp", next(port)))
        access.append(Access(zone, "servers", "udp", next(port)))
    return tuple(access)


def _wire(
    costs: Costs,
    lans: dict[str, Lan],
    uplinks: tuple[Uplink, ...],
    segment: dict[str, str],
    stream: Stream,
) -> dict[str, dict[str, Port]]:
    ports: dict[str, dict[str, Port]] = {}

    def connect(one: str, other: str, mtu: int = 1500, name: str = "") -> None:
        near, far = (f"eth{len(ports.setdefault(node, {}))}" for node in (one, other))
        ports[one][name or near] = Port(peer=f"{other}:{far}", mtu=mtu)
        ports[other][far] = Port(peer=f"{one}:{name or near}", mtu=mtu)

    for trunk in costs:
        connect(*trunk, _TRUNK_MTU)
    for uplink, mtu in zip(uplinks, (1500, stream.choice((1400, 1452, 1492))), strict=True):
        connect(uplink.edge, uplink.provider, mtu, "wan")
    connect(uplinks[0].provider, uplinks[1].provider)
    for lan in lans.values():
        connect(lan.router, lan.host, name="lan")
    for router, host in segment.items():
        connect(router, host, name="seg")
    return dict(sorted(ports.items()))
