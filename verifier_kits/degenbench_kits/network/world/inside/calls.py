"""Trying many exchanges at once. One thread is both ends of each, and so sees what arrives."""

import select
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count

from .nodes import enter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]

_BYTES = 4000
_IPV6_TRANSPARENT = 75
# Time is counted in our own short waits since anything last moved, so a busy machine uses none up.
_TICK_SECONDS = 0.002
_TICKS_UNTIL_BLOCKED, _TICKS_UNTIL_STALLED = 3, 60
_MOST_DATAGRAMS = 6
# A new port for every call, which no firewall remembers.
_numbers = count(10_000)


class _Call:
    def __init__(self, probe: Json, tunnels: Json) -> None:
        self.probe, number = probe, next(_numbers)
        self.label = b"%8d" % number
        self.message = self.label.ljust(_BYTES if probe["is_open"] else 0, b".")
        self.seen_as: str | None = None
        self.reply, self.sent, self.is_connected = b"", 0, False
        self.is_tcp = probe["protocol"] == "tcp"
        self.client = _socket(probe["client"], probe["protocol"], probe["source"], number)
        port = probe["port"]
        if router := probe["wrapped_for"]:
            vni, port = tunnels[router]
            self.message = _wrapped(self.message, vni, probe["arrival"], probe["port"])
        self.client.connect_ex((probe["target"], port))

    def send(self) -> None:
        self.sent += 1
        with suppress(OSError):
            self.client.send(self.message)
            self.is_connected = self.is_tcp

    @property
    def trouble(self) -> str | None:
        if not self.probe["is_open"]:
            return "gets through" if self.seen_as or self.is_connected else None
        if self.reply != self.message:
            return "fails"
        is_hidden = self.probe["keeps_source"] and self.seen_as != self.probe["source"]
        return f"arrives as {self.seen_as}" if is_hidden else None


class _Round:
    def __init__(self) -> None:
        self.events = select.epoll()
        self.handlers: dict[int, tuple[socket.socket, Callable[[], None]]] = {}
        self.calls: dict[bytes, _Call] = {}

    def watch(self, end: socket.socket, handle: Callable[[], None], events: int = 0) -> None:
        self.handlers[end.fileno()] = end, handle
        self.events.register(end, select.EPOLLIN | select.EPOLLET | events)

    def listen(self, node: str, protocol: str, address: str, port: int) -> None:
        server = _socket(node, protocol, address, port)
        if protocol == "tcp":
            server.listen(256)
        self.watch(server, partial(self._accept if protocol == "tcp" else self._answer, server))

    def dial(self, probe: Json, tunnels: Json) -> _Call:
        call = _Call(probe, tunnels)
        self.calls[call.label] = call
        self.watch(call.client, partial(self._go_on, call), select.EPOLLOUT)
        return call

    def run(self) -> None:
        quiet = 0
        while quiet < _TICKS_UNTIL_STALLED:
            ready = self.events.poll(_TICK_SECONDS)
            for descriptor, _ in ready:
                # Each handler reads until there is no more, which raises too.
                with suppress(OSError):
                    self.handlers[descriptor][1]()
            quiet = 0 if ready else quiet + 1
            due = [c for c in self.calls.values() if c.probe["is_open"] and c.reply != c.message]
            if not due and quiet >= _TICKS_UNTIL_BLOCKED:
                return
            for call in due if quiet else ():
                # Either end may have had to learn the path's MTU.
                if not call.is_tcp and call.sent < _MOST_DATAGRAMS:
                    call.send()

    def close(self) -> None:
        for end, _ in self.handlers.values():
            end.close()
        self.events.close()

    def _go_on(self, call: _Call) -> None:
        if not call.sent:
            call.send()
        while piece := call.client.recv(1 << 16):
            call.reply = call.reply + piece if call.is_tcp else piece

    def _accept(self, server: socket.socket) -> None:
        while True:
            connection, _ = server.accept()
            connection.setblocking(False)
            self.watch(connection, partial(self._echo, connection))

    def _echo(self, connection: socket.socket) -> None:
        while piece := connection.recv(1 << 16):
            self._note(piece, connection.getpeername()[0])
            connection.send(piece)

    def _answer(self, server: socket.socket) -> None:
        while True:
            message, sender = server.recvfrom(1 << 16)
            self._note(message, sender[0])
            with suppress(OSError):
                server.sendto(message, sender)

    def _note(self, data: bytes, sender: str) -> None:
        if call := self.calls.get(data[:8]):
            call.seen_as = sender


def try_all(probes: list[Json], tunnels: Json) -> list[str | None]:
    """What is wrong with each probe, or None. `tunnels` has each router's VNI and port."""
    tried = _Round()
    for place in {(p["server"], p["protocol"], p["arrival"], p["port"]) for p in probes}:
        tried.listen(*place)
    calls = [[tried.dial(probe, tunnels) for _ in range(probe["times"])] for probe in probes]
    tried.run()
    tried.close()
    return [next(filter(None, (call.trouble for call in each)), None) for each in calls]


def _socket(node: str, protocol: str, address: str, port: int) -> socket.socket:
    """Bound to any address, be it the node's or not."""
    enter(node)
    kind = (socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM) | socket.SOCK_NONBLOCK
    if ":" in address:
        end = socket.socket(socket.AF_INET6, kind)
        end.setsockopt(socket.IPPROTO_IPV6, _IPV6_TRANSPARENT, 1)
    else:
        end = socket.socket(socket.AF_INET, kind)
        end.setsockopt(socket.IPPROTO_IP, socket.IP_TRANSPARENT, 1)
    end.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    # It ends with a reset, and so sends nothing in a later stage.
    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("2i", 1, 0))
    if protocol == "tcp":
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    end.bind((address, port))
    return end


def _wrapped(message: bytes, vni: int, address: str, port: int) -> bytes:
    """A VXLAN packet, whose broadcast frame has a datagram from a neighbour of `address`."""
    target = socket.inet_aton(address)
    ends = target[:3] + b"\xfe" + target
    header = struct.pack(">2BH4x2BH", 0x45, 0, 28 + len(message), 64, socket.IPPROTO_UDP, 0) + ends
    checksum = -int.from_bytes(header, "big") % 0xFFFF
    packet = header[:10] + struct.pack(">H8s4H", checksum, ends, port, port, 8 + len(message), 0)
    frame = b"\xff" * 6 + b"\x02\0\0\0\0\xfe" + b"\x08\0" + packet + message
    return struct.pack(">2I", 1 << 27, vni << 8) + frame
