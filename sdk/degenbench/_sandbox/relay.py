"""Carrying connections from inside the sandbox's empty network to a world outside it."""

import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from urllib.parse import urlsplit

from degenbench._base.tcp import serve_tcp

Address = tuple[str, int]


def addresses(urls: Sequence[str]) -> list[Address]:
    """The distinct hosts and ports of some URLs."""
    parts = map(urlsplit, urls)
    return list(dict.fromkeys((p.hostname, p.port) for p in parts if p.hostname and p.port))


def forward(address: Address, inside: socket.socket) -> None:
    """Join a solver's connection to the real endpoint, until both directions have ended."""
    with socket.create_connection(address) as outside:
        outside.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=_pump, args=[outside, inside], daemon=True)
        replies.start()
        _pump(inside, outside)
        replies.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    try:
        while data := source.recv(1 << 18):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        # One side is gone: wake the other direction, which may be blocked on either socket.
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def serve_listeners(channel: socket.socket, stack: ExitStack) -> bytes:
    """Relay each listening socket that a sandbox sends, and return its first other message."""
    while True:
        message, descriptors, _, _ = socket.recv_fds(channel, 1 << 16, 1)
        if not descriptors:
            return message
        listener = socket.socket(fileno=descriptors[0])
        listener.set_inheritable(False)
        # It listens inside at the very address that the server has outside.
        stack.enter_context(serve_tcp(listener, partial(forward, listener.getsockname()[:2])))
