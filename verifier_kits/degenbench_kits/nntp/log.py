"""The spools' own log, `observed/requests.jsonl`: a format line, then one line a command."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

MOST_REQUESTS = 1_000_000

_FILE = "requests.jsonl"
_FORMAT = {"format": 1}


class Request(NamedTuple):
    """A command and its status line. `message_id` is also set when it was asked for by number."""

    spool: str
    command: str
    message_id: str | None
    reply: str
    is_cut: bool = False
    """True if the spool dropped the connection in mid-reply."""
    exposes: str | None = None
    """Set on a line that is no command: the spool whose password came outside TLS."""


@contextmanager
def writing_log(observed: Path) -> Iterator[Callable[[Request], bool]]:
    """Yield a function that logs a request, and returns False once the log is full."""
    lock = threading.Lock()
    count = 0
    with (observed / _FILE).open("x", encoding="ascii", buffering=1) as file:

        def write(request: Request) -> bool:
            nonlocal count
            with lock:
                count += 1
                if count <= MOST_REQUESTS or request.exposes:
                    said = request._asdict()
                    for key in Request._field_defaults:
                        if not said[key]:
                            del said[key]
                    file.write(json.dumps(said) + "\n")
                return count <= MOST_REQUESTS

        file.write(json.dumps(_FORMAT) + "\n")
        yield write


def read_log(observed: Path | None) -> list[Request] | None:
    """The requests, or None if the log is missing or damaged."""
    if observed is None:
        return None
    try:
        # One array parses several times faster than its lines one by one.
        first, *lines = json.loads(
            b"[%s]" % b",".join((observed / _FILE).read_bytes().splitlines())
        )
        return [Request(**line) for line in lines] if first == _FORMAT else None
    except (OSError, ValueError, TypeError):
        return None
