"""A worked question on nftables with connection tracking and NAT, over several packets."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from degenbench.kit import Puzzle, Stream, fenced

_TRACKING, _NAT = -200, -100
_PORTS = (1, 2, 3)


@dataclass
class _Connection:
    original: int
    translated: int
    mark: int = 0
    is_confirmed: bool = False


@dataclass
class _Packet:
    port: int
    state: str = "invalid"
    """It stays so until connection tracking has seen the packet."""
    connection: _Connection | None = None
    mark: int = 0


_Match = tuple[str, Callable[[_Packet], object]]
_Rule = tuple[int, _Match, str]


def _match(stream: Stream) -> _Match:
    """Without a connection, a match on one fails even if it is negated."""
    port, state = stream.choice(_PORTS), stream.choice(("new", "new", "invalid", "untracked"))
    matches: list[_Match] = [
        (f"udp dport {port}", lambda it: it.port == port),
        (f"udp dport != {port}", lambda it: it.port != port),
        (f"ct state {state}", lambda it: it.state == state),
        ("ct state != established", lambda _: True),
        ("ct mark 1", lambda it: it.connection and it.connection.mark == 1),
        ("ct mark != 1", lambda it: it.connection and it.connection.mark != 1),
        ("meta mark 0", lambda it: not it.mark),
        ("ct status confirmed", lambda it: it.connection and it.connection.is_confirmed),
        (
            f"meta l4proto udp ct original proto-dst != {port}",
            lambda it: it.connection and it.connection.original != port,
        ),
    ]
    return stream.choice(matches)


def _verdict(rules: list[_Rule], packet: _Packet, counts: Counter[int]) -> str:
    for number, (_, holds), action in rules:
        if not holds(packet):
            continue
        counts[number] += 1
        if action in ("accept", "drop"):
            return action
        if action == "meta mark set 1":
            packet.mark = 1
        elif action == "notrack":
            packet.state = "untracked"
        elif action == "ct mark set 1" and packet.connection:
            packet.connection.mark = 1
        elif "dnat" in action and packet.connection:
            packet.connection.translated = int(action[-1])
            break
    return "accept"


def _counts(chains: dict[int, list[_Rule]], ports: list[int]) -> Counter[int]:
    counts, table = Counter[int](), dict[int, _Connection]()
    for port in ports:
        packet = _Packet(port)
        for priority in sorted([*chains, _TRACKING]):
            connection = packet.connection
            if priority == _TRACKING:
                if packet.state != "untracked":
                    packet.state = "new"
                    packet.connection = table.get(port, _Connection(port, port))
            elif priority != _NAT:
                if _verdict(chains[priority], packet, counts) == "drop":
                    break
            elif connection:
                if not connection.is_confirmed:
                    _verdict(chains[priority], packet, counts)
                packet.port = connection.translated
        else:
            if packet.connection:  # That of a dropped first packet is forgotten.
                packet.connection.is_confirmed = True
                table[port] = packet.connection
    return counts


def ruleset(stream: Stream) -> Puzzle:
    """Nothing answers, so no connection is ever established."""
    marking = ["meta mark set 1", "ct mark set 1"]
    actions = {
        stream.choice((-300, -210)): ["notrack", "meta mark set 1", "accept"],
        stream.choice((-190, -150)): [*marking, "accept"],
        _NAT: [*(f"dnat to 10.2.0.1:{it}" for it in _PORTS), *marking],
        stream.choice((-90, 0)): [*marking, "accept", "drop"],
    }
    chains, lines = dict[int, list[_Rule]](), ["table ip guard {"]
    for name, priority in zip("pqrs", stream.shuffled(actions), strict=True):
        chains[priority] = [
            (3 * len(chains) + n, _match(stream), action)
            for n, action in enumerate(stream.sample(actions[priority], 3))
        ]
        kind = "nat" if priority == _NAT else "filter"
        lines += [f"  chain {name} {{", f"    type {kind} hook output priority {priority};"]
        for _, (match, _), action in chains[priority]:
            protocol = "meta l4proto udp " * ("dnat" in action and "udp" not in match)
            lines.append(f"    {protocol}{match} counter {action}")
        lines.append("  }")
    answers = {}
    for _ in range(6):
        counts = _counts(chains, ports := [stream.choice(_PORTS) for _ in range(6)])
        question = (
            f"It sends UDP packets to 10.2.0.1, at the ports {', '.join(map(str, ports))} in turn. "
            "Those to one port come from one socket, which sends to no other. Nothing answers. How "
            "many packets has each counter seen? Give twelve numbers from the top, with "
            "commas between."
        )
        if len(counts) > 6:
            answers[question] = ", ".join(str(counts[n]) for n in range(12))
    return f"A Linux host has only this nftables ruleset:{fenced([*lines, '}'])}", answers
