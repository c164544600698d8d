"""An agent program's way to its model. It adds the key, and writes down what passes."""

import hmac
import json
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from typing import Any

from degenbench._base.errors import UsageError
from degenbench._base.tcp import listen, serve_tcp, url_of
from degenbench._harnesses.evaluation.client import CHAT, COMPLETIONS, Client, Json
from degenbench._harnesses.retrying import CallFailed
from degenbench._model.trajectory import text_of

_LARGEST_REQUEST = 64 << 20
_IDLE_SECONDS = 600


class Relay:
    """Only completions of the job's model pass, so that the key can be used for nothing else."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.token = secrets.token_hex(16)
        """The program's key. Other users of this machine can reach the port too."""
        self.begin(lambda: None)

    def begin(self, stop_program: Callable[[], None]) -> None:
        """Serve a program that starts now, and knows nothing of one before it."""
        self.ending: CallFailed | UsageError | None = None
        """Why the last call failed, if it did."""
        self.stop_program = stop_program
        self._seen: set[tuple[int, str, str]] = set()
        self._is_final = False

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Yield the base URL."""

        def handle(connection: socket.socket) -> None:
            _Handler(connection, ("", 0), self)  # type: ignore[arg-type]

        with serve_tcp(listener := listen("127.0.0.1"), handle):
            yield f"{url_of('http', listener)}/v1"

    def forward(self, path: str, request: Json) -> Iterator[Json]:
        """The reply, or with `stream` its events."""
        client, has_begun = self.client, False
        try:
            if self._is_final and self.ending:
                raise self.ending
            if limit := client.limit_met():
                self._is_final = True
                raise CallFailed("budget", f"stopped at the limit on {limit}", 400)
            self._note_request(request)
            replies = client.stream(path, request) if request.get("stream") else None
            whole = _Reply()
            for part in replies or [client.call(path, request)]:
                whole.add(part)
                if has_begun := bool(replies):
                    yield part
            client.note_reply(whole.message(), whole.usage)
            self.ending = (
                CallFailed("refused", "the provider has blocked the reply")
                if whole.is_blocked
                else None
            )
            if not replies:
                yield part
        except (CallFailed, UsageError) as failure:
            self.ending = failure
            # The program may get over a full context, a content block or a dropped stream.
            blame = failure.blame if isinstance(failure, CallFailed) else "setup"
            if self._is_final or blame == "setup" or (blame == "passing" and not has_begun):
                self._is_final = True
                threading.Thread(target=self.stop_program).start()
            raise

    def _note_request(self, request: Json) -> None:
        """Each request repeats the history, of which only the new messages are wanted."""
        messages = request.get("messages") or [{"role": "user", "content": request.get("prompt")}]
        for place, message in enumerate(messages):
            role, text = str(message.get("role")), text_of(message.get("content"))
            call = message.get("tool_call_id")
            if (
                role != "assistant"
                and (known_as := (0 if call else place, role, f"{call}{hash(text)}"))
                not in self._seen
            ):
                self._seen.add(known_as)
                self.client.note(role, text, tool_call_id=call)


class _Reply:
    """A reply, put together from the events of a stream or taken whole."""

    def __init__(self) -> None:
        self.usage: object = None
        self.is_blocked = False
        self._texts = {"content": "", "reasoning_content": "", "reasoning": "", "refusal": ""}
        self._calls: dict[object, Json] = {}

    def add(self, part: Json) -> None:
        self.usage = part.get("usage") or self.usage
        for choice in (part.get("choices") or ())[:1]:
            self.is_blocked |= choice.get("finish_reason") == "content_filter"
            said = choice.get("delta") or choice.get("message") or {"content": choice.get("text")}
            for name in self._texts:
                self._texts[name] += text_of(said.get(name))
            for number, piece in enumerate(said.get("tool_calls") or ()):
                call = self._calls.setdefault(
                    piece.get("index", number), {"id": "", "name": "", "arguments": ""}
                )
                call["id"] = call["id"] or piece.get("id") or ""
                for name in ("name", "arguments"):
                    call[name] += str((piece.get("function") or {}).get(name) or "")

    def message(self) -> Json:
        return {**self._texts, "tool_calls": list(self._calls.values())}


class _Handler(BaseHTTPRequestHandler):
    """Each connection has one request, whose reply ends with the connection."""

    server: Relay  # type: ignore[assignment]
    timeout = _IDLE_SECONDS
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        if self.path.removeprefix("/v1") != "/models":
            return self._refuse(404, f"only {CHAT} and {COMPLETIONS} are relayed")
        model = {
            "id": self.server.client.model.name,
            "object": "model",
            "created": 0,
            "owned_by": "",
        }
        return self._send(200, {"object": "list", "data": [model]})

    def do_POST(self) -> None:
        path, size = self.path.removeprefix("/v1"), self.headers.get("Content-Length", "")
        if not size.isdecimal() or int(size) > _LARGEST_REQUEST:
            return self._refuse(
                411, f"a request states its length, of up to {_LARGEST_REQUEST:,} bytes"
            )
        body, given = self.rfile.read(int(size)), self.headers.get("Authorization", "")
        if not hmac.compare_digest(given.encode(), f"Bearer {self.server.token}".encode()):
            return self._refuse(401, "the key is the one in $OPENAI_API_KEY")
        if path not in (CHAT, COMPLETIONS):
            return self._refuse(404, f"only {CHAT} and {COMPLETIONS} are relayed")
        if (request := _request_in(body)) is None:
            return self._refuse(400, "expected JSON with messages, and no tools but functions")
        return self._relay(path, request)

    def log_message(self, format: str, *args: Any) -> None:
        """The trajectory is the log."""

    def _relay(self, path: str, request: Json) -> None:
        has_begun = False
        try:
            for part in self.server.forward(path, request):
                if not request.get("stream"):
                    self._send(200, part)
                    continue
                if not has_begun:
                    self._begin(
                        200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
                    )
                has_begun = True
                self._send_event(json.dumps(part))
        except (CallFailed, UsageError) as failure:
            # A stream that lacks its last chunk shows as dropped.
            if not has_begun:
                self._refuse(getattr(failure, "status", 400) or 502, str(failure))
            return
        if has_begun:
            self._send_event("[DONE]")
            self.wfile.write(b"0\r\n\r\n")

    def _refuse(self, status: int, cause: str) -> None:
        self._send(status, {"error": {"message": cause, "code": status}})

    def _send(self, status: int, document: Json) -> None:
        body = json.dumps(document).encode()
        self._begin(status, {"Content-Type": "application/json", "Content-Length": str(len(body))})
        self.wfile.write(body)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_event(self, data: str) -> None:
        event = f"data: {data}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))


def _request_in(body: bytes) -> Json | None:
    """A provider's own tools, such as a web search, would lead out of the sandbox."""
    try:
        request = json.loads(body)
        json.dumps(request, allow_nan=False, ensure_ascii=False).encode()
        for message in request.get("messages") or ():
            text_of(message.get("content"))
        kinds = {tool["type"] for tool in request.get("tools") or ()}
        leads_out = request.keys() & {"web_search_options", "plugins", "models", "mcp_servers"}
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return None
    return None if kinds - {"function"} or leads_out else dict(request)
