"""A user's way through the proxy, with each reply held against what the application sent."""

import json
import os
import socket
import struct
from http.client import HTTPConnection, HTTPException, HTTPMessage
from typing import Any, NamedTuple
from urllib.parse import urlencode

from ...world.programs.application import LARGEST_UPLOAD, Application, Reply, Request

NO_REPLY = (OSError, HTTPException)
_LONGEST_REPLY = 64 << 20


class Fault(Exception):
    """The service misbehaved. The first argument quotes nothing of it; a second one may."""


class Response(NamedTuple):
    """What came out of the proxy."""

    status: int
    headers: HTTPMessage
    body: bytes


class RecordingApplication(Application):
    """Remembers its replies in this process's memory, where no configuration can forge them."""

    def __init__(self) -> None:
        super().__init__()
        self.sent: list[tuple[str, bytes, int, bytes]] = []

    def answer(self, request: Request) -> Reply:
        """Answer, and remember."""
        reply = super().answer(request)
        self.sent.append((request.method, request.body, reply.status, reply.body))
        return reply


class Visitor:
    """A client that keeps its cookie, as a browser does. `proxy` is the process of nginx."""

    def __init__(
        self, application: RecordingApplication, prefix: str, proxy: int, cookie: str = ""
    ) -> None:
        self._application = application
        self._proxy = proxy
        self._prefix = prefix
        self.cookie = cookie

    def ask(self, method: str, path: str, body: bytes = b"", *, status: int = 200) -> bytes:
        """The body of a reply that has the status and comes from the application."""
        step = f"{method} {self._prefix}{path.partition('?')[0].rstrip('0123456789')}"
        try:
            reply = self.exchange(method, self._prefix + path, body)
        except NO_REPLY as error:
            raise Fault(f"{step} got no reply from the proxy", repr(error)) from error
        if reply.status != status:
            raise Fault(f"{step} gave the status {reply.status}, not {status}")
        if (method, body, status, reply.body) not in self._application.sent:
            raise Fault(f"the reply to {step} is not the application's")
        cookie, *attributes = map(str.strip, reply.headers.get("Set-Cookie", "").split(";"))
        scope = next((each[5:] for each in attributes if each.lower().startswith("path=")), "/")
        if cookie and f"{self._prefix}/".startswith(scope):
            self.cookie = cookie
        return reply.body

    def log_in(self, name: str, password: str, *, status: int = 200) -> None:
        """Log in, or with another status be refused."""
        form = urlencode({"name": name, "password": password})
        self.ask("POST", "/login", form.encode(), status=status)

    def listing(self, kind: str) -> Any:
        """The visitor's notes or files."""
        return json.loads(self.ask("GET", f"/{kind}"))[kind]

    def write(self) -> list[Any]:
        """Add a note that nobody could foresee, and return it as a listing will have it."""
        note = {"title": os.urandom(8).hex(), "body": os.urandom(40).hex()}
        reply = self.ask("POST", "/notes", urlencode(note).encode(), status=201)
        return [json.loads(reply)["id"], *note.values()]

    def upload(self) -> tuple[list[Any], bytes]:
        """Likewise a file of the largest size, with its contents."""
        name, contents = os.urandom(8).hex(), os.urandom(LARGEST_UPLOAD)
        reply = self.ask("POST", f"/files?name={name}", contents, status=201)
        return [json.loads(reply)["id"], name], contents

    def exchange(
        self, method: str, target: str, body: bytes = b"", headers: dict[str, str] | None = None
    ) -> Response:
        """Any request. It may take as long as the whole check has left."""
        self._application.sent.clear()
        connection = HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect("run/proxy.sock")
            peer = connection.sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            if struct.unpack("3i", peer)[0] != self._proxy:
                raise Fault("what listens on run/proxy.sock is not the proxy")
            headers = (headers or {}) | ({"Cookie": self.cookie} if self.cookie else {})
            connection.request(method, target, body or None, headers)
            with connection.getresponse() as response:
                return Response(response.status, response.headers, response.read(_LONGEST_REPLY))
