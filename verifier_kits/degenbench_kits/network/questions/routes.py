"""A worked question on policy routing, which the reverse-path filter runs backwards too."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network

from degenbench.kit import Puzzle, Stream, fenced

_LINKS = {"east": "192.0.2", "west": "198.51.100"}
_DEFAULT = IPv4Network("0.0.0.0/0")
_Hop = tuple[str, int]
"""A link and the last number of a gateway, or a route's type and 0."""


@dataclass(frozen=True)
class _Flow:
    source: IPv4Address
    target: IPv4Address
    mark: int


@dataclass(frozen=True)
class _Rule:
    is_not: bool
    source: IPv4Network
    mark: int
    table: str
    suppressed: int

    def __str__(self) -> str:
        return (
            f"{'not ' * self.is_not}from {self.source}"
            + f" fwmark {self.mark}/{self.mark}" * bool(self.mark)
            + f" lookup {self.table}"
            + f" suppress_prefixlength {self.suppressed}" * (self.suppressed >= 0)
        )

    def selects(self, flow: _Flow) -> bool:
        return self.is_not != (flow.source in self.source and flow.mark & self.mark == self.mark)


def _address(stream: Stream) -> IPv4Address:
    return IPv4Address(f"10.0.{stream.between(0, 15)}.{stream.between(1, 254)}")


def _prefix(stream: Stream, shortest: int, longest: int) -> IPv4Network:
    return IPv4Network((_address(stream), stream.between(shortest, longest)), strict=False)


def _hop(rules: list[_Rule], tables: dict[str, dict[IPv4Network, _Hop]], flow: _Flow) -> _Hop:
    for rule in (*rules, _Rule(False, _DEFAULT, 0, "main", -1)):
        fitting = [it for it in tables[rule.table] if flow.target in it and rule.selects(flow)]
        if fitting:
            best = max(fitting, key=lambda it: it.prefixlen)
            hop = tables[rule.table][best]
            if hop[0] != "throw" and best.prefixlen > rule.suppressed:
                return hop
    return "unreachable", 0


def routes(stream: Stream) -> Puzzle:
    """Only tables without `unreachable` routes are suppressed: the manual leaves that case open."""
    gateways, tables = iter(stream.sample(range(2, 250), 30)), {}
    for name, kind in (("10", "unreachable"), ("20", "throw"), ("main", "throw")):
        prefixes = [*(_prefix(stream, 21, 23) for _ in range(5)), *[_DEFAULT] * (name != "10")]
        tables[name] = {
            it: (kind, 0) if stream.chance(0.2) else (stream.choice(list(_LINKS)), next(gateways))
            for it in prefixes
        }
    rules = [
        _Rule(
            stream.chance(0.3),
            _prefix(stream, 20, 21),
            stream.choice((0, 1, 2)),
            table,
            -1 if table == "10" else stream.choice((-1, 0, 21, 22)),
        )
        for table in stream.shuffled(["10", "10", "20", "20", "main"])
    ]
    filters = dict(
        zip(("all", *_LINKS), (stream.choice((0, 1, 1)), *stream.sample((0, 1, 2), 2)), strict=True)
    )
    marks = {name: int(stream.chance(0.3)) for name in filters}

    def gateway(link: str, flow: _Flow) -> int:
        mode, uses_mark = (max(it["all"], it[link]) for it in (filters, marks))
        way_back, _ = _hop(rules, tables, _Flow(flow.target, flow.source, flow.mark * uses_mark))
        return _hop(rules, tables, flow)[1] * (True, way_back == link, way_back in _LINKS)[mode]

    lines = [
        f"sysctl net.ipv4.conf.{name}.{setting}={value}"
        for setting, values in (("rp_filter", filters), ("src_valid_mark", marks))
        for name, value in values.items()
    ]
    lines += [
        f"ip route add {f'{prefix} via {_LINKS[way]}.{n}' if n else f'{way} {prefix}'} table {name}"
        for name, table in tables.items()
        for prefix, (way, n) in table.items()
    ]
    lines += stream.shuffled(f"ip rule add pref {n} {it}" for n, it in enumerate(rules, start=1))
    answers = {}
    for _ in range(5):
        arrivals = [
            (link, _Flow(_address(stream), _address(stream), stream.between(0, 3)))
            for link in [*_LINKS] * 2
        ]
        asked = (
            f"{it.source} to {it.target} on {link} with mark {it.mark}" for link, it in arrivals
        )
        question = (
            f"These packets arrive, and are marked before routing:{fenced(asked)}What is the last "
            "number of each one's gateway? Give 0 if it is not forwarded, with commas between."
        )
        if len({*(found := [gateway(*it) for it in arrivals])}) > 2:
            answers[question] = ", ".join(map(str, found))
    text = (
        "A Linux router has 192.0.2.1/24 on east and 198.51.100.1/24 on west. It forwards, and has "
        f"been given only this:{fenced(lines)}"
    )
    return text, answers
