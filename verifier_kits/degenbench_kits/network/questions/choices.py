"""Multiple-choice questions on routes, packet sizes, filters and DNS, with computed answers."""

from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network

from degenbench.kit import Question, Stream
from degenbench_kits.network.shared.files import LAYERS
from degenbench_kits.network.variant import NetworkVariant

_EACH_KIND = 4
_INTERFACES = ("eth0", "eth1", "eth2", "eth3")
_ICMP_ERRORS = {
    "type 3, code 0": "it has no route to the destination's network",
    "type 3, code 1": "the destination, on its own link, does not answer ARP",
    "type 3, code 4": "the packet is too large for the next link and may not be fragmented",
    "type 5, code 1": "it forwards the packet, but the sender has a better first hop for that host",
}


def questions(variant: NetworkVariant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant's faults call for."""
    layers = {LAYERS[kind] for kind in variant.kinds}
    kinds: list[Callable[[Stream], Question]] = [_longest_prefix, _same_subnet]
    for is_called_for, kind in (
        ("name" in layers, _cached_record),
        ("policy_rule" in variant.kinds, _policy_routing),
        ("filter_rule" in variant.kinds, _first_match),
        ("size" in layers, _largest_payload),
    ):
        kinds += [kind] if is_called_for else []
    errors = [
        Question.of(f"Which ICMP message does a router send if {cause}?", code, _ICMP_ERRORS)
        for code, cause in _ICMP_ERRORS.items()
    ]
    return stream.shuffled([*errors, *(k(stream) for k in kinds for _ in range(_EACH_KIND))])


def _address(stream: Stream) -> IPv4Address:
    return IPv4Address(bytes([10, *(stream.between(100, 250) for _ in range(3))]))


def _around(address: IPv4Address, length: int, *, covers: bool) -> IPv4Network:
    """The prefix that holds an address, or the one right beside it."""
    return IPv4Network((int(address) ^ (not covers) << 32 - length, length), strict=False)


def _longest_prefix(stream: Stream) -> Question:
    address, winner = _address(stream), stream.between(0, 3)
    lengths = sorted(stream.sample(range(17, 30), 4))
    prefixes = [_around(address, n, covers=index <= winner) for index, n in enumerate(lengths)]
    routes = dict(zip(prefixes, stream.shuffled(_INTERFACES), strict=True))
    best = max((each for each in routes if address in each), key=lambda each: each.prefixlen)
    listing = "; ".join(
        f"{prefix} dev {routes[prefix]} metric {stream.between(1, 9)}00"
        for prefix in stream.shuffled(routes)
    )
    prompt = f"A Linux routing table has: {listing}. By which interface is {address} reached?"
    return Question.of(prompt, routes[best], _INTERFACES)


def _same_subnet(stream: Stream) -> Question:
    # Four neighbouring subnets, so that the right address is not the middle or the nearest one.
    base, size = int(_address(stream)) & ~0x7F | 0x80, stream.choice((16, 32))
    starts = [base + size * index for index in range(4)]
    options = [str(IPv4Address(start + stream.choice((1, size - 2)))) for start in starts]
    own = IPv4Address(stream.choice(starts) + stream.choice((2, size - 3)))
    subnet = IPv4Network((own, 33 - size.bit_length()), strict=False)
    (right,) = (option for option in options if IPv4Address(option) in subnet)
    prompt = f"A host has the address {own}/{subnet.prefixlen}. Which address is on its own subnet?"
    return Question.of(prompt, right, options)


def _cached_record(stream: Stream) -> Question:
    fetched, gap = stream.between(0, 9), stream.between(1, 4)
    old, new = stream.sample((10, 20, 30, 40), 2)
    options = [f"09:{start + ttl:02}" for start in (fetched, fetched + gap) for ttl in (old, new)]
    prompt = (
        f"At 09:{fetched:02} a resolver caches a record with a TTL of {old * 60}. At "
        f"09:{fetched + gap:02} the record gets a new address and a TTL of {new * 60}. "
        "When does the cached copy expire?"
    )
    return Question.of(prompt, f"09:{fetched + old:02}", options)


def _policy_routing(stream: Stream) -> Question:
    source, target, winner = _address(stream), _address(stream), stream.between(0, 3)
    priorities = sorted(stream.sample(range(100, 1000, 10), 4))
    tables = [str(number) for number in stream.sample(range(101, 200), 4)]
    rules = []
    for index, (priority, table) in enumerate(zip(priorities, tables, strict=True)):
        # An earlier rule either does not match, or leads to a table without a fitting route.
        miss = stream.choice(("rule", "route")) if index < winner else None
        match = _around(source, stream.between(20, 28), covers=miss != "rule")
        route = _around(target, stream.between(20, 28), covers=miss != "route")
        rules.append(f"priority {priority} from {match} lookup {table} (its one route: {route})")
    prompt = (
        f"A Linux router has the rules: {'; '.join(stream.shuffled(rules))}. "
        f"Which table routes a packet from {source} to {target}?"
    )
    return Question.of(prompt, tables[winner], tables)


def _first_match(stream: Stream) -> Question:
    source, port, winner = _address(stream), stream.between(8000, 8999), stream.between(0, 3)
    rules = []
    for index in range(4):
        miss = stream.choice(("address", "protocol", "verdict")) if index < winner else None
        match = _around(source, stream.between(22, 28), covers=miss != "address")
        verdict = "counter" if miss == "verdict" else stream.choice(("accept", "drop"))
        protocol = "udp" if miss == "protocol" else "tcp"
        rules.append(f"({index + 1}) ip saddr {match} {protocol} dport {port} {verdict}")
    prompt = (
        f"An nftables chain has the rules: {'; '.join(rules)}. "
        f"Which gives the verdict on a TCP packet from {source} to port {port}?"
    )
    return Question.of(prompt, f"rule {winner + 1}", [f"rule {n}" for n in range(1, 5)])


def _largest_payload(stream: Stream) -> Question:
    mtus = [stream.between(1200, 1500) for _ in range(3)]
    overheads = {
        "the payload of an IP packet": 20,
        "the data of an ICMP echo request": 28,
        "the data of a TCP segment without options": 40,
        "the data of a TCP segment whose only option is timestamps": 52,
    }
    what = stream.choice(list(overheads))
    prompt = (
        f"A path has links with the MTUs {', '.join(map(str, mtus))}. Over IPv4 without IP "
        f"options, how many bytes can {what} have if nothing is to be fragmented?"
    )
    options = [str(min(mtus) - overhead) for overhead in overheads.values()]
    return Question.of(prompt, str(min(mtus) - overheads[what]), options)
