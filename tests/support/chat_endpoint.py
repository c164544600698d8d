"""A chat completions endpoint on loopback, whose model plays a script."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def shell(command):
    """A model's turn that calls the tool."""
    return call("bash", json.dumps({"command": command}))


def call(name, arguments):
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"id": "call", "type": "function", "function": function}]}


@contextmanager
def scripted_endpoint(*turns):
    """A chat endpoint. Yields its URL and the requests that it has had.

    A turn is a message, a function that makes one, or an error as (status, text).
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(
                body := json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            )
            played = sum(message["role"] == "assistant" for message in body["messages"])
            turn = turns[played] if played < len(turns) else {"content": "Done."}
            turn = turn() if callable(turn) else turn
            if isinstance(turn, tuple):
                status, reply = turn[0], {"error": {"message": turn[1]}}
            else:
                status, reply = 200, _completion(turn, len(requests))
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()


def _completion(message, number):
    calls = [
        {**each, "id": f"{number}-{n}"} for n, each in enumerate(message.get("tool_calls", []))
    ]
    message = {"role": "assistant", "content": None, **message, "tool_calls": calls or None}
    return {
        "id": f"reply-{number}",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [
            {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        ],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }
