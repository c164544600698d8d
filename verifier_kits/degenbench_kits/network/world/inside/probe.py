"""Trying every flow at once, with real lookups and connections."""

import socket
import threading
import time
from contextlib import suppress

from .nodes import PAYLOAD, Refused, enter, receipt, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]

# Time is counted in our own short sleeps since anything last moved, so a busy machine that keeps
# us waiting uses none of it up.
_TICK_SECONDS = 0.01
_TICKS_UNTIL_BLOCKED = 20
_TICKS_UNTIL_STALLED = 130  # Past the first repeat of a lost SYN or ARP request.
_MOST_TICKS = 3000
_LOOKUP = ("env", "RES_OPTIONS=timeout:2 attempts:3", "getent", "ahostsv4")


class _Probe(threading.Thread):
    """One flow. `trouble` always says what is wrong if it gets no further."""

    def __init__(self, flow: Json, go: threading.Event) -> None:
        super().__init__(daemon=True)
        self.flow, self.go = flow, go
        self.is_blocked = flow["expect"] == "blocked"
        self.trouble: str | None = "the name does not resolve"
        self.is_connected = False
        self.steps = 0

    def run(self) -> None:
        with suppress(OSError, Refused):
            enter(self.flow["client"])
            (self._knock if self.is_blocked else self._use)(self._addresses())

    def _addresses(self) -> list[str]:
        host = self.flow["host"]
        if host.replace(".", "").isdigit():
            return [host]
        found = run("ip", "netns", "exec", self.flow["client"], *_LOOKUP, host)
        return sorted({line.split()[0] for line in found.splitlines()})

    def _knock(self, addresses: list[str]) -> None:
        self.trouble = None
        for address in addresses:
            with suppress(OSError), self._connect(address):
                self.trouble = "it connects, and should be blocked"

    def _use(self, addresses: list[str]) -> None:
        exchanges = (
            ("the server does not answer", b"GET /", b"", f"{self.flow['server']}\n".encode()),
            ("a large download does not arrive", b"GET /download", b"", PAYLOAD),
            ("a large upload does not arrive", b"POST /upload", PAYLOAD, receipt(PAYLOAD)),
        )
        self.trouble = "it does not connect"
        calls = [(self._connect(address), *each) for address in addresses for each in exchanges]
        self.is_connected = True
        self.go.wait()
        for connection, self.trouble, request, body, due in calls:
            head = b"%b HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (request, len(body))
            connection.sendall(head + body)
            reply = b""
            while piece := connection.recv(1 << 17):
                self.steps += 1
                reply += piece
            if reply.partition(b"\r\n\r\n")[2] != due:
                return
        self.trouble = None

    def _connect(self, address: str) -> socket.socket:
        connection = socket.socket()
        self.steps += 1
        connection.connect((address, self.flow["port"]))
        return connection


def main(flows: list[Json]) -> list[str | None]:
    """What is wrong with each flow, or None if it does as it should."""
    go = threading.Event()
    probes = [_Probe(flow, go) for flow in flows]
    for probe in probes:
        probe.start()
    quiet, seen = 0, 0
    for _ in range(_MOST_TICKS):
        waiting = [probe for probe in probes if probe.is_alive()]
        wanted = [probe for probe in waiting if not probe.is_blocked]
        if not waiting or quiet >= (_TICKS_UNTIL_STALLED if wanted else _TICKS_UNTIL_BLOCKED):
            break
        # All handshakes come first. A node that has learned a path's MTU announces a lower MSS,
        # which would hide a fault in the other direction.
        if quiet >= _TICKS_UNTIL_BLOCKED or all(probe.is_connected for probe in wanted):
            go.set()
        time.sleep(_TICK_SECONDS)
        steps = sum(probe.steps for probe in probes)
        is_quiet = steps == seen and all(probe.steps for probe in waiting)
        quiet, seen = quiet + 1 if is_quiet else 0, steps
    return [probe.trouble for probe in probes]
