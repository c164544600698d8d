"""A server of chat and text completions on loopback, whose model plays a script."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = object()
"""A turn that breaks off in the middle of its reply."""


def shell(command, **others):
    """A model's turn that calls the tool."""
    return call("bash", json.dumps({"command": command, **others}))


def call(name, arguments):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"id": "call", "type": "function", "function": function}]}


def in_turn(*turns):
    """A turn that is each of these once, and then stays the last."""
    left = list(turns)
    return lambda: left.pop(0) if len(left) > 1 else left[0]


@contextmanager
def scripted_endpoint(*turns, answer=None):
    """Yields its URL and the requests that it has had, each with its `path` and `key`.

    A turn is a message, a function that makes one, an error as (status, text), or `DROP`. A message
    may have a `finish_reason`. `answer`, if given, makes each turn from the request.
    """
    requests = []

    def turn_for(request):
        if answer:
            return answer(request)
        played = sum(message["role"] == "assistant" for message in request["messages"])
        turn = turns[played] if played < len(turns) else {"content": "Done."}
        return turn() if callable(turn) else turn

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request |= {"path": self.path, "key": self.headers.get("Authorization")}
            requests.append(request)
            turn = turn_for(request)
            with suppress(ConnectionError):
                self.reply(request, turn)

        def reply(self, request, turn):
            is_error = isinstance(turn, tuple)
            is_stream = request.get("stream") and not is_error
            self.send_response(turn[0] if is_error else 200)
            self.send_header(
                "Content-Type", "text/event-stream" if is_stream else "application/json"
            )
            self.send_header("Retry-After", "0.01")
            self.end_headers()
            if is_error:
                self.wfile.write(json.dumps({"error": {"message": turn[1]}}).encode())
                return
            reply = _completion({"content": "So far"} if turn is DROP else turn, len(requests))
            parts = list(_events(reply)) if is_stream else [json.dumps(reply).encode()]
            if turn is DROP:
                parts = parts[:1] if is_stream else [parts[0][:40]]
            self.wfile.writelines(parts)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()


def _completion(turn, number):
    calls = [{**each, "id": f"{number}-{n}"} for n, each in enumerate(turn.get("tool_calls", []))]
    message = {"role": "assistant", "content": None, **turn, "tool_calls": calls or None}
    reason = message.pop("finish_reason", "tool_calls" if calls else "stop")
    said = turn if "text" in turn else {"message": message}
    return {
        "id": f"reply-{number}",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "finish_reason": reason, **said}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def _events(reply):
    """Text and arguments come in two halves."""
    (choice,) = reply["choices"]
    text = choice["message"]["content"] or ""
    deltas = [{"role": "assistant", "content": text[:3]}, {"content": text[3:]}]
    for index, each in enumerate(choice["message"]["tool_calls"] or ()):
        name, arguments = each["function"].values()
        first = {**each, "index": index, "function": {"name": name, "arguments": arguments[:5]}}
        rest = {"index": index, "function": {"arguments": arguments[5:]}}
        deltas += [{"tool_calls": [first]}, {"tool_calls": [rest]}]
    choices = [[{"index": 0, "delta": delta}] for delta in deltas]
    choices.append([{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}])
    chunk = {**reply, "object": "chat.completion.chunk", "usage": None}
    for event in (
        *({**chunk, "choices": each} for each in choices),
        {**chunk, "choices": [], "usage": reply["usage"]},
    ):
        yield b"data: %s\n\n" % json.dumps(event).encode()
    yield b"data: [DONE]\n\n"
