"""A threaded TCP server that starts and stops at once, for worlds and the sandbox's relay."""

import logging
import selectors
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from degenbench._base.errors import Unavailable

MOST_CONNECTIONS = 128


def listen(host: str) -> socket.socket:
    """A listening socket on a free port of `host`."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, 0), family=family, backlog=MOST_CONNECTIONS)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host}: {error}; name a local address") from error


def url_of(scheme: str, listener: socket.socket) -> str:
    """The URL at which a client reaches `listener`."""
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


@contextmanager
def serve_tcp(listener: socket.socket, handle: Callable[[socket.socket], None]) -> Iterator[None]:
    """Call `handle` in a thread for each connection; at the end, close all and wait for them.

    A handler that fails for any reason but a lost peer is a fault of ours, raised at the end.
    """
    threads: dict[socket.socket, threading.Thread] = {}
    faults: list[Exception] = []
    lock = threading.Lock()
    stop, stopped = socket.socketpair()

    def converse(connection: socket.socket) -> None:
        try:
            connection.setblocking(True)
            if connection.family != getattr(socket, "AF_UNIX", None):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            handle(connection)
        except (ConnectionError, TimeoutError):
            logging.getLogger("degenbench").debug("a peer went away", exc_info=True)
        except Exception as fault:
            faults.append(fault)
        finally:
            with lock:
                del threads[connection]
                connection.close()

    def accept() -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            selector.register(stopped, selectors.EVENT_READ)
            while all(key.fileobj is listener for key, _ in selector.select()):
                with suppress(OSError), lock:
                    connection, _ = listener.accept()
                    if len(threads) >= MOST_CONNECTIONS:
                        connection.close()
                        continue
                    thread = threading.Thread(target=converse, args=[connection], daemon=True)
                    threads[connection] = thread
                    thread.start()

    listener.setblocking(False)
    acceptor = threading.Thread(target=accept, daemon=True)
    with listener, stop, stopped:
        acceptor.start()
        try:
            yield
        finally:
            stop.send(b"!")
            acceptor.join()
            with lock:
                running = list(threads.values())
                for connection in threads:
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)
            for thread in running:
                thread.join()
    if faults:
        raise faults[0]
