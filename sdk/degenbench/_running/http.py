"""An HTTP/1.1 server for worlds, and its log: `observed/http.jsonl`, one line a request."""

import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from degenbench._base.tcp import listen, serve_tcp, url_of
from degenbench._model.kit import Site
from degenbench._running.log import Log

if TYPE_CHECKING:
    import h11

LONGEST_TARGET = 8192
MOST_BODY_BYTES = 1 << 20
MOST_LOG_BYTES = 128 << 20

_MOST_HEAD_BYTES = 64 << 10
_IDLE_SECONDS = 300
_LINGER_SECONDS = 2


@dataclass(frozen=True)
class HttpRequest:
    """A request. `target` is as the client sent it, and the headers' names are in lower case."""

    method: str
    target: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass(frozen=True)
class HttpResponse:
    """A response. The server adds `Content-Length`, and leaves out the body after a HEAD."""

    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


class Served(NamedTuple):
    """One line of the log."""

    method: str
    target: str
    status: int


Respond = Callable[[HttpRequest], HttpResponse]

_LOG = Log("http.jsonl", Served)


@contextmanager
def serve_http(site: Site, respond: Respond) -> Iterator[str]:
    """Serve on a free port, and yield the URL, which has no final slash.

    `respond` gets one request at a time, in the order of the log. Requests that are malformed or
    over a limit are refused without it, and so is every request once the log is full.
    """
    lock, written = threading.Lock(), 0
    with _LOG.writing(site.observed) as write:

        def respond_and_log(request: HttpRequest) -> HttpResponse:
            nonlocal written
            with lock:
                if written >= MOST_LOG_BYTES:
                    return _refusal(503, "too many requests: the log is full")
                response = respond(request)
                served = Served(request.method, request.target, response.status)
                written = write(served._asdict())
                return response

        listener = listen(site.host)
        with serve_tcp(listener, partial(_converse, respond_and_log)):
            yield url_of("http", listener)


def read_http_log(observed: Path | None) -> list[Served] | None:
    """What `serve_http` answered, or None if the log is missing or damaged."""
    return _LOG.read(observed)


def _converse(respond: Respond, connection: socket.socket) -> None:
    import h11

    connection.settimeout(_IDLE_SECONDS)
    protocol = h11.Connection(h11.SERVER, max_incomplete_event_size=_MOST_HEAD_BYTES)
    try:
        while request := _receive(protocol, connection):
            _send(protocol, connection, respond(request), with_body=request.method != "HEAD")
            if protocol.our_state is not h11.DONE:
                return
            protocol.start_next_cycle()
    except h11.RemoteProtocolError as error:
        # The method may have been HEAD, after which h11 refuses to send a body.
        with suppress(h11.LocalProtocolError):
            _send(protocol, connection, _refusal(error.error_status_hint, str(error)))
        _linger(connection)


def _receive(protocol: "h11.Connection", connection: socket.socket) -> HttpRequest | None:
    """The next whole request, or None once the client has gone."""
    import h11

    method, target, headers, body = "", "", {}, bytearray()
    while not isinstance(event := protocol.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            if protocol.they_are_waiting_for_100_continue:
                go_on = h11.InformationalResponse(status_code=100, headers=[], reason="Continue")
                connection.sendall(protocol.send(go_on))
            protocol.receive_data(connection.recv(1 << 16))
        elif isinstance(event, h11.Request):
            method, target = event.method.decode(), event.target.decode("latin-1")
            headers = {name.decode(): value.decode("latin-1") for name, value in event.headers}
            if len(target) > LONGEST_TARGET:
                raise h11.RemoteProtocolError(f"a target has at most {LONGEST_TARGET:,} bytes", 414)
        elif isinstance(event, h11.Data):
            body += event.data
            if len(body) > MOST_BODY_BYTES:
                raise h11.RemoteProtocolError(f"a body has at most {MOST_BODY_BYTES:,} bytes", 413)
        else:
            return None
    return HttpRequest(method, target, headers, bytes(body))


def _send(
    protocol: "h11.Connection",
    connection: socket.socket,
    response: HttpResponse,
    *,
    with_body: bool = True,
) -> None:
    import h11

    headers = [*response.headers.items(), ("Content-Length", str(len(response.body)))]
    reason = HTTPStatus(response.status).phrase
    head = protocol.send(h11.Response(status_code=response.status, headers=headers, reason=reason))
    body = protocol.send(h11.Data(response.body)) if with_body else b""
    connection.sendall(head + body + protocol.send(h11.EndOfMessage()))


def _refusal(status: int, cause: str) -> HttpResponse:
    headers = {"Content-Type": "text/plain; charset=utf-8", "Connection": "close"}
    return HttpResponse(status, f"{cause}\n".encode(), headers)


def _linger(connection: socket.socket) -> None:
    """Closing with input unread resets the connection, and the client may lose our refusal."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_WR)
        connection.settimeout(_LINGER_SECONDS)
        while connection.recv(1 << 16):
            pass
