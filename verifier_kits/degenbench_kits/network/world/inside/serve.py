"""A small HTTP server at the far end of every flow. One process serves for all nodes."""

import os
import select
import socket
import threading
from contextlib import suppress

from .nodes import PAYLOAD, enter, receipt

_LONGEST_LINE = 8192
_MOST_UPLOADED = 64 << 20
_IDLE_SECONDS = 60


def main(ports: list[tuple[str, int]]) -> None:
    """Listen on each node's port, and return while a child goes on serving."""
    listeners = {}
    for node, port in ports:
        enter(node)
        listeners[socket.create_server(("", port))] = node
    keep_serving(listeners)


def keep_serving(listeners: dict[socket.socket, str]) -> None:
    """Leave these nodes' sockets to a child. One for datagrams must report their destination."""
    if os.fork():
        for listener in listeners:
            listener.close()
        return
    try:
        os.setsid()
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        while True:
            for listener in select.select(listeners, [], [])[0]:
                with suppress(OSError, RuntimeError):
                    if listener.type == socket.SOCK_DGRAM:
                        message, destination, _, sender = listener.recvmsg(1 << 16, 256)
                        listener.sendmsg([message], _as_source(destination), 0, sender)
                        continue
                    arguments = listener.accept()[0], listeners[listener]
                    threading.Thread(target=_answer, args=arguments).start()
    finally:
        os._exit(1)


def _as_source(destination: list[tuple[int, int, bytes]]) -> list[tuple[int, int, bytes]]:
    """A reply comes from the address that was asked, and by whichever interface leads back."""
    return [(level, kind, data[:16] + bytes(4)) for level, kind, data in destination]


def _answer(connection: socket.socket, node: str) -> None:
    # Unlike a timeout, this ends only a connection whose client is gone, and none that was paused.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _IDLE_SECONDS)
    with suppress(OSError, ValueError), connection, connection.makefile("rb") as reader:
        method, target, _ = reader.readline(_LONGEST_LINE).split()
        length = 0
        while line := reader.readline(_LONGEST_LINE).strip().lower():
            if line.startswith(b"content-length:"):
                length = min(int(line.partition(b":")[2]), _MOST_UPLOADED)
            elif line == b"expect: 100-continue":
                connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        sent = reader.read(max(length, 0))
        bodies = {
            b"/": f"{node}\n".encode(),
            b"/download": PAYLOAD,
            b"/upload": receipt(sent),
        }
        status, body = (b"200 OK", bodies[target]) if target in bodies else (b"404 Not Found", b"")
        head = b"HTTP/1.1 %b\r\nContent-Length: %d\r\nConnection: close\r\n\r\n" % (
            status,
            len(body),
        )
        connection.sendall(head if method == b"HEAD" else head + body)
