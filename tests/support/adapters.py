"""What the tests of the verifiers and Inspect adapters share."""

import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import entry_points
from pathlib import Path

import degenbench
from support.machine import ROOT, require
from support.toys import register_toys

KITS = {point.name: point for point in entry_points(group="degenbench.kits")}
FAMILIES = sorted(KITS) if os.environ.get("DEGENBENCH_HARNESSES") == "all" else ["nntp"]

LOOK_AROUND = r"""
head -n 1 "$DEGENBENCH_INPUT/instruction.md"
for port in $(grep -oP '127.0.0.1:\K\d+' <<< "$DEGENBENCH_ENDPOINTS"); do
    : 3<> "/dev/tcp/127.0.0.1/$port" || echo unreachable
done
ls %s 2> /dev/null && echo exposed
echo junk > "$DEGENBENCH_OUTPUT/junk"
"""
"""A wrong attempt at any family, which also shows what the sandbox lets it reach."""

_OFFLINE = ROOT / "tests/support/offline"
_watch_this_process = cache(lambda: runpy.run_path(str(_OFFLINE / "sitecustomize.py")))


@contextmanager
def offline_workplace(tmp_path, tmp_path_factory, monkeypatch):
    """Work in `tmp_path`, with the toy families, no uploads, and no network but loopback."""
    register_toys(tmp_path_factory, monkeypatch)
    monkeypatch.chdir(tmp_path)
    _watch_this_process()
    monkeypatch.setenv("PYTHONPATH", str(_OFFLINE), prepend=os.pathsep)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    for name in [name for name in os.environ if re.match("(?i)inspect_|prime_|.*_proxy$", name)]:
        monkeypatch.delenv(name)
    # A short path, because Inspect puts a Unix socket there.
    with tempfile.TemporaryDirectory() as data:
        for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"):
            monkeypatch.setenv(name, data)
        monkeypatch.setenv("PRIME_RUNS_MODE", "disabled")
        monkeypatch.setenv("OFFLINE_LOG", str(log := tmp_path / "offline.log"))
        yield
    assert not log.exists(), log.read_text()
    assert list(tmp_path.rglob(".degenbench-unfinished-*")) == []


def require_family(family):
    (part,) = (part for part in degenbench.doctor().parts if part.name == family)
    require(part.ready, "; ".join(part.missing))


def stored_records():
    paths = sorted(Path("degenbench-out/runs").glob("*/record.json"))
    return [degenbench.Record.model_validate_json(path.read_bytes()) for path in paths]


def stored_task():
    (folder,) = Path("degenbench-out/tasks").iterdir()
    return degenbench.load(folder)


def secrets_in(text, seed):
    """The names of the stored task's secrets that show in `text`."""
    task = stored_task()
    secrets = {"seed": b"%d" % seed, **KITS[task.family].load().secrets(task)}
    return [name for name, value in secrets.items() if value in text.encode()]


def right_answers():
    return json.loads((stored_task().private / "truth.json").read_bytes())["answers"]


def page_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text())


def run_as_written(script, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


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
