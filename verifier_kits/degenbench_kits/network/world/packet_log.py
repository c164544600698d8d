"""`packets.jsonl`, for people who look at a run. No check reads it."""

import socket
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

from degenbench.kit import Log
from degenbench_kits.network.world import filters
from degenbench_kits.network.world.ring import open_rings, reading

_MOST_BYTES = 4 << 20
_MOST_REMEMBERED = 100_000
_PACKETS: Log[dict[str, object]] = Log("packets.jsonl", dict)
_TCP_KINDS = {0x02: "syn", 0x12: "syn-ack"}
_ICMP_KINDS: dict[int, dict[int, str]] = {
    socket.IPPROTO_ICMP: {0: "echo reply", 3: "unreachable", 8: "echo", 11: "time exceeded"},
    socket.IPPROTO_ICMPV6: {
        1: "unreachable",
        2: "too big",
        3: "time exceeded",
        128: "echo",
        129: "echo reply",
    },
}

Write = Callable[[Mapping[str, object]], None]


@contextmanager
def packet_log(observed: Path) -> Iterator[Write]:
    """Yield a function that adds a line, until the log is full."""
    with _PACKETS.writing(observed) as write:
        size = 0

        def write_if_it_fits(line: Mapping[str, object]) -> None:
            nonlocal size
            size = write(line) if size < _MOST_BYTES else size

        yield write_if_it_fits


@contextmanager
def logging_probes(taps: Mapping[str, int], observed: Path) -> Iterator[None]:
    """Log each flow's first packet on each node, which shows its way and where that ended."""
    seen: set[tuple[object, ...]] = set()

    def catch_up() -> None:
        for node, ring in rings.items():
            for frame in ring.frames():
                # A solver can send what is cut short.
                with suppress(struct.error, IndexError):
                    line = {"node": node, **_summary(frame.ip)}
                    if len(seen) < _MOST_REMEMBERED and (key := tuple(line.values())) not in seen:
                        seen.add(key)
                        write(line)

    with (
        open_rings(taps, lambda _: filters.probes()) as rings,
        packet_log(observed) as write,
        reading(taps, catch_up),
    ):
        yield


def _summary(packet: bytes) -> dict[str, object]:
    if packet[0] >> 4 == 6:
        protocol, source, destination = struct.unpack_from("6xBx16s16s", packet)
        body, fragment = packet[40:], 0
    else:
        fragment, protocol, source, destination = struct.unpack_from(">6xHxB2x4s4s", packet)
        body = packet[(packet[0] & 15) * 4 :]
    ends = {"source": str(ip_address(source)), "destination": str(ip_address(destination))}
    if fragment & 0x1FFF:
        return {"kind": "fragment", **ends}
    if protocol in _ICMP_KINDS:
        return {"kind": _ICMP_KINDS[protocol].get(body[0], f"icmp {body[0]}"), **ends}
    kind = "udp" if protocol == socket.IPPROTO_UDP else _TCP_KINDS.get(body[13] & 0x16, "reset")
    return {"kind": kind, **ends, "ports": struct.unpack_from(">2H", body)}
