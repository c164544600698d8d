"""A worked question on which frames a capture filter lets through (see pcap-filter(7))."""

from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_uppercase

from degenbench.kit import Puzzle, Stream, fenced


@dataclass(frozen=True)
class _Frame:
    tags: int
    network: str
    source: int
    target: int
    transport: str = ""
    ports: tuple[int, ...] = ()
    extra: str = ""

    def __str__(self) -> str:
        hosts = "fd00::{} > fd00::{}" if self.network == "ip6" else "10.0.0.{} > 10.0.0.{}"
        parts = [*["802.1Q"] * self.tags, self.network, hosts.format(self.source, self.target)]
        parts += [self.extra, self.transport, " > ".join(map(str, self.ports))]
        return ", ".join(filter(None, parts))

    def has_ports(self, *transports: str) -> bool:
        """No filter looks behind IPv6's extension headers for ports."""
        is_hidden = not self.ports or (self.network == "ip6" and bool(self.extra))
        return not is_hidden and self.transport in (transports or ("tcp", "udp", "sctp"))


def _frame(stream: Stream) -> _Frame:
    tags, network = (
        stream.choice((0, 0, 1, 1, 2)),
        stream.choice(("ip", "ip", "ip", "ip6", "ip6", "arp")),
    )
    source, target = stream.sample((1, 2, 3), 2)
    extras = ("first fragment", "later fragment") if network == "ip" else ("hop-by-hop options",)
    extra = stream.choice(("", "", *extras))
    ports = tuple(stream.sample((53, 80, 443), 2)) * (extra != "later fragment")
    transport = stream.choice(("tcp", "tcp", "udp", "sctp"))
    carried = () if network == "arp" else (transport, ports, extra)
    return _Frame(tags, network, source, target, *carried)


def _primitive(stream: Stream) -> tuple[str, Callable[[_Frame], bool]]:
    host, port, name = (
        stream.between(1, 3),
        stream.choice((53, 80, 443)),
        stream.choice(("tcp", "udp")),
    )
    primitives: dict[str, Callable[[_Frame], bool]] = {
        f"src host 10.0.0.{host}": lambda it: it.network != "ip6" and it.source == host,
        f"ip host 10.0.0.{host}": lambda it: it.network == "ip" and host in (it.source, it.target),
        "net 10.0": lambda it: it.network != "ip6",
        f"port {port}": lambda it: it.has_ports() and port in it.ports,
        f"{name} dst port {port}": lambda it: it.has_ports(name) and it.ports[1] == port,
        f"{name}[0:2] != {port}": lambda it: (
            it.network == "ip" and it.has_ports(name) and it.ports[0] != port
        ),
        name: lambda it: it.transport == name and it.extra != "hop-by-hop options",
        f"ip6 protochain {6 if name == 'tcp' else 17}": lambda it: (
            it.network == "ip6" and it.transport == name
        ),
    }
    return stream.choice(list(primitives.items()))


def captures(stream: Stream) -> Puzzle:
    """`and` and `or` bind alike, and each `vlan` shifts the offsets for all text after it."""
    frames = dict(zip(ascii_uppercase, (_frame(stream) for _ in range(18)), strict=False))
    answers = {}
    for _ in range(8):
        words, passing, depth = [], set[str](), 0
        place_of_vlan = stream.between(0, 3)
        for place in range(5):
            text, holds = _primitive(stream)
            found = {name for name, it in frames.items() if it.tags == depth and holds(it)}
            if place == place_of_vlan:
                text, found, depth = "vlan", {name for name, it in frames.items() if it.tags}, 1
            if stream.chance(0.3):
                text, found = f"not {text}", set(frames) - found
            joint = stream.choice(("and", "or")) if place else ""
            passing = passing & found if joint == "and" else passing | found
            words.append(f"{joint} {text}".strip())
        if 3 <= len(passing) <= 12:
            question = (
                f"Which frames does the filter `{' '.join(words)}` pass? Give their letters in "
                "order, as one word."
            )
            answers[question] = "".join(sorted(passing))
    text = (
        "tcpdump, with libpcap 1.10, reads a file of these Ethernet frames. Each has just the "
        f"headers that its line names, and MAC addresses of zero:"
        f"{fenced(f'{name}  {it}' for name, it in frames.items())}"
    )
    return text, answers
