"""Trying every flow at once, with real lookups and connections."""

import socket
import threading
import time
import zlib
from contextlib import suppress

from .nodes import PAYLOAD, Refused, enter, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]

# Time is counted in our own short sleeps since anything last moved, so a busy machine that keeps
# us waiting uses none of it up.
_TICK_SECONDS = 0.01
_TICKS_UNTIL_BLOCKED = 20
_TICKS_UNTIL_STALLED = 130  # Past the first repeat of a lost SYN or ARP request.
_LOOKUP = ("env", "RES_OPTIONS=timeout:2 attempts:3", "getent", "ahostsv4")


class _Probe(threading.Thread):
    """One flow. `trouble` always says what is wrong if it gets no further."""

    def __init__(self, flow: Json) -> None:
        super().__init__(daemon=True)
        self.flow = flow
        self.is_blocked = flow["expect"] == "blocked"
        self.trouble: str | None = None if self.is_blocked else "the name does not resolve"
        self.has_dialled = False
        self.steps = 0

    def run(self) -> None:
        with suppress(OSError, Refused):
            enter(self.flow["client"])
            addresses = self._addresses()
            if self.is_blocked:
                self._knock(addresses)
            else:
                for address in addresses:
                    self._use(address)
                self.trouble = None

    def _addresses(self) -> list[str]:
        host = self.flow["host"]
        if host.replace(".", "").isdigit():
            return [host]
        found = run("ip", "netns", "exec", self.flow["client"], *_LOOKUP, host)
        return sorted({line.split()[0] for line in found.splitlines()})

    def _knock(self, addresses: list[str]) -> None:
        for address in addresses:
            with suppress(OSError), self._connect(address):
                self.trouble = "it connects, and should be blocked"

    def _use(self, address: str) -> None:
        receipt = f"{len(PAYLOAD)} bytes, CRC-32 {zlib.crc32(PAYLOAD):08x}\n".encode()
        exchanges = (
            ("the server does not answer", b"GET /", b"", f"{self.flow['server']}\n".encode()),
            ("a large download does not arrive", b"GET /download", b"", PAYLOAD),
            ("a large upload does not arrive", b"POST /upload", PAYLOAD, receipt),
        )
        for self.trouble, request, body, due in exchanges:
            with self._connect(address) as connection:
                head = b"%b HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (request, len(body))
                connection.sendall(head + body)
                reply = b""
                while piece := connection.recv(1 << 17):
                    self.steps += 1
                    reply += piece
            if reply.partition(b"\r\n\r\n")[2] != due:
                raise Refused

    def _connect(self, address: str) -> socket.socket:
        connection = socket.socket()
        self.steps += 1
        self.has_dialled = True
        connection.connect((address, self.flow["port"]))
        return connection


def main(flows: list[Json]) -> list[str | None]:
    """What is wrong with each flow, or None if it does as it should."""
    probes = [_Probe(flow) for flow in flows]
    for probe in probes:
        probe.start()
    quiet, seen = 0, 0
    while waiting := [probe for probe in probes if probe.is_alive()]:
        only_blocked = all(probe.is_blocked for probe in waiting)
        if quiet >= (_TICKS_UNTIL_BLOCKED if only_blocked else _TICKS_UNTIL_STALLED):
            break
        time.sleep(_TICK_SECONDS)
        steps = sum(probe.steps for probe in probes)
        is_quiet = steps == seen and all(probe.has_dialled for probe in waiting)
        quiet, seen = quiet + 1 if is_quiet else 0, steps
    return [probe.trouble for probe in probes]
