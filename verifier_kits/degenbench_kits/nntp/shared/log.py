"""The spools' own log, `observed/requests.jsonl`: a format line, then one line a command."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from degenbench.kit import Log

MOST_REQUESTS = 1_000_000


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


REQUESTS = Log("requests.jsonl", Request)


@contextmanager
def writing_log(observed: Path) -> Iterator[Callable[[Request], bool]]:
    """Yield a function that logs a request, and returns False once the log is full."""
    lock = threading.Lock()
    count = 0
    with REQUESTS.writing(observed) as add_line:

        def write(request: Request) -> bool:
            nonlocal count
            with lock:
                count += 1
                if count <= MOST_REQUESTS or request.exposes:
                    said = request._asdict()
                    for key in Request._field_defaults:
                        if not said[key]:
                            del said[key]
                    add_line(said)
                return count <= MOST_REQUESTS

        yield write
