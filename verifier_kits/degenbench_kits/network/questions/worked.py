"""Worked questions on policy routing, an nftables ruleset, and a tunnelled packet."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network
from itertools import count

from degenbench.kit import Puzzle, Question, Stream, fenced, hex_dump, worked_questions


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _routes, _ruleset, _packet)


@dataclass
class _Packet:
    source: IPv4Address
    target: IPv4Address
    port: int
    mark: int = 0
    counted: set[int] = field(default_factory=set)

    @classmethod
    def draw(cls, stream: Stream) -> "_Packet":
        return cls(_address(stream, 1), _address(stream, 2), stream.between(5000, 5015))


def _address(stream: Stream, site: int) -> IPv4Address:
    return IPv4Address(f"10.{site}.{stream.between(0, 15)}.{stream.between(1, 254)}")


def _prefix(stream: Stream, site: int, longest: int) -> IPv4Network:
    return IPv4Network((_address(stream, site), stream.between(21, longest)), strict=False)


def _routes(stream: Stream) -> Puzzle:
    gateways, tables = iter(stream.sample(range(2, 250), 40)), {}
    for name in ("10", "20", "30", "main"):
        tables[name] = {
            _prefix(stream, 2, 24): 0 if stream.chance(0.2) else next(gateways) for _ in range(6)
        }
    tables["main"][IPv4Network("0.0.0.0/0")] = next(gateways)
    rules = [
        (
            is_not := stream.chance(0.25),
            _prefix(stream, 1, 22) if is_not or stream.chance(0.5) else None,
            (mask := stream.choice((0, 1, 2, 6))) & stream.between(0, 7),
            mask,
            stream.choice(list(tables)),
            stream.choice((0, 0, 21, 22)),
        )
        for _ in range(7)
    ]

    def gateway(packet: _Packet) -> int:
        for is_not, source, mark, mask, table, shortest in [
            *rules,
            (False, None, 0, 0, "main", -1),
        ]:
            if is_not == ((not source or packet.source in source) and packet.mark & mask == mark):
                continue
            fitting = [each for each in tables[table] if packet.target in each]
            best = max(fitting, key=lambda each: each.prefixlen, default=None)
            if best and tables[table][best] and (not shortest or best.prefixlen > shortest):
                return tables[table][best]
        return 0

    lines = [
        f"ip route add {prefix} via 192.0.2.{hop} table {name}"
        if hop
        else f"ip route add throw {prefix} table {name}"
        for name, table in tables.items()
        for prefix, hop in table.items()
    ]
    lines += stream.shuffled(
        f"ip rule add pref {100 * number}{' not' * is_not} from {source or 'all'}"
        + f" fwmark {mark:#x}/{mask:#x}" * bool(mask)
        + f" lookup {table}"
        + f" suppress_prefixlength {shortest}" * bool(shortest)
        for number, (is_not, source, mark, mask, table, shortest) in enumerate(rules, start=1)
    )
    answers = {}
    for _ in range(5):
        packets = [_Packet.draw(stream) for _ in range(3)]
        for packet in packets:
            packet.mark = stream.between(0, 7)
        asked = "; ".join(f"{it.source} to {it.target} with mark {it.mark}" for it in packets)
        question = (
            f"It forwards three packets: {asked}. What is the last number of each one's gateway? "
            "Give 0 if it has no route, with commas between."
        )
        answers[question] = ", ".join(str(gateway(packet)) for packet in packets)
    return f"A Linux router on 192.0.2.0/24 has been given only this:{fenced(lines)}", answers


_Match = tuple[str, Callable[[_Packet], bool]]
_Chains = dict[str, list[tuple[int, _Match, str]]]


def _match(stream: Stream) -> _Match:
    source, target = _prefix(stream, 1, 21), _prefix(stream, 2, 22)
    low, bit = stream.between(5000, 5007), stream.choice((1, 2, 4))
    matches: list[_Match] = [
        (f"ip saddr {source}", lambda it: it.source in source),
        (f"ip daddr != {target}", lambda it: it.target not in target),
        (f"udp dport {low}-{low + 8}", lambda it: low <= it.port <= low + 8),
        (f"meta mark & {bit} == {bit}", lambda it: bool(it.mark & bit)),
        (f"meta mark & {bit} == 0", lambda it: not it.mark & bit),
    ]
    return stream.choice(matches)


def _verdict(chains: _Chains, name: str, packet: _Packet) -> str:
    for number, (_, holds), action in chains[name]:
        if not holds(packet):
            continue
        packet.counted.add(number)
        verb, last = action.split()[0], action.split()[-1]
        if verb == "meta":
            packet.mark ^= int(last)
        elif verb in ("accept", "drop", "return"):
            return verb
        elif (found := _verdict(chains, last, packet)) != "return" or verb == "goto":
            return found
    return "return"


def _ruleset(stream: Stream) -> Puzzle:
    priorities = dict(zip(("one", "two"), stream.sample(range(-20, 20), 2), strict=True))
    names, numbers = [*priorities, "red", "green", "blue"], count(1)
    chains: _Chains = {}
    for place, name in enumerate(names):
        actions = [f"meta mark set meta mark ^ {bit}" for bit in (1, 2, 3, 4, 6)]
        actions += [
            f"{verb} {it}" for it in names[max(2, place + 1) :] for verb in ("jump", "goto")
        ]
        actions += ["accept", "return", stream.choice(("drop", "return"))]
        chains[name] = [(next(numbers), _match(stream), stream.choice(actions)) for _ in range(6)]

    lines, answers = ["table ip guard {"], {}
    for name, rules in chains.items():
        lines.append(f"  chain {name} {{")
        if name in priorities:
            lines.append(f"    type filter hook output priority {priorities[name]}; policy accept;")
        lines += [f'    {it} counter {action} comment "{n}"' for n, (it, _), action in rules]
        lines.append("  }")
    for packet in (_Packet.draw(stream) for _ in range(8)):
        for name in sorted(priorities, key=priorities.__getitem__):
            if _verdict(chains, name, packet) == "drop":
                break
        if len(packet.counted) > 6:
            question = (
                f"It sends one unmarked UDP packet from {packet.source} to {packet.target} port "
                f"{packet.port}. Which rules count it? Give their comments, rising, each once, "
                "with commas between."
            )
            answers[question] = ", ".join(map(str, sorted(packet.counted)))
    return f"A host has this nftables ruleset:{fenced([*lines, '}'])}", answers


def _packet(stream: Stream) -> Puzzle:
    numbers = [stream.between(1 << 28, (1 << 32) - 1) for _ in range(2)]
    payload, flags = stream.bytes(stream.between(5, 30)), stream.choice((0x18, 0x19))
    stamps = stream.between(1 << 20, 1 << 31), stream.between(1 << 20, 1 << 31)
    options = b"\1\1\x08\x0a" + struct.pack(">II", *stamps)
    segment = struct.pack(">HHII", stream.between(32768, 60999), 443, *numbers)
    segment += struct.pack(">BBH4x", 8 << 4, flags, 502) + options + payload
    padding = stream.choice((0, 1, 2))
    segment = bytes([6, padding, 1, 4 + 8 * padding]) + bytes(4 + 8 * padding) + segment
    label, network = stream.between(1, 0xFFFFF), stream.between(1, 0xFFFFFF)
    inner = struct.pack(">IHBB", 6 << 28 | 0xB8 << 20 | label, len(segment), 60, 63)
    inner += b"\xfd" + stream.bytes(15) + b"\xfd" + stream.bytes(15) + segment
    tag = (b"\x81\0" + stream.between(2, 4000).to_bytes(2, "big")) * stream.between(0, 1)
    frame = b"\2" + stream.bytes(5) + b"\2" + stream.bytes(5) + tag + b"\x86\xdd" + inner
    datagram = struct.pack(">4H", stream.between(49152, 65535), 4789, len(frame) + 16, 0)
    datagram += struct.pack(">II", 8 << 24, network << 8) + frame
    words = stream.between(5, 7)
    head = struct.pack(
        ">BBH2sHBBH", 64 + words, 0, 4 * words + len(datagram), b"", 1 << 14, 64, 17, 0
    )
    head += _address(stream, 1).packed + _address(stream, 2).packed + b"\1" * 4 * (words - 5)
    answers = {
        "Which acknowledgment number acknowledges all of the inner segment": (
            (numbers[0] + len(payload) + flags % 2) % 2**32
        ),
        "What is the sequence number of the inner segment's last byte of data": (
            (numbers[0] + len(payload) - 1) % 2**32
        ),
        "Which sequence number does the inner sender expect next": numbers[1],
        "Which timestamp would the reply to the inner segment echo": stamps[0],
        "What is the inner flow label plus the VXLAN network identifier": label + network,
    }
    text = (
        f"This IP packet was captured before checksums were filled in:{hex_dump(head + datagram)}"
    )
    return text, {f"{asked}? Answer in decimal.": answer for asked, answer in answers.items()}
