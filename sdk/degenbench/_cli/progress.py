"""Progress of a long job, on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

_SECONDS_BETWEEN_LINES = 5.0


class Advance(Protocol):
    """Tells how far a job has come."""

    def __call__(self, done: int, total: int, detail: str = "", /) -> None:
        """`detail` is shown beside the count."""


@contextmanager
def progress_bar(label: str) -> Iterator[Advance]:
    """Yield a function that takes (done, total): a bar on a terminal, else a line now and then."""
    if not sys.stderr.isatty():
        yield _occasional_lines(label)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        job = bar.add_task(escape(label), total=None)

        def advance(done: int, total: int, detail: str = "") -> None:
            text = _line(label, done, total, detail) if detail else label
            bar.update(job, completed=done, total=total, description=escape(text))

        yield advance


def _occasional_lines(label: str) -> Advance:
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def advance(done: int, total: int, detail: str = "") -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(_line(label, done, total, detail), file=sys.stderr)

    return advance


def _line(label: str, done: int, total: int, detail: str) -> str:
    return f"{label}: {done:,} of {total:,}" + (f" ({detail})" if detail else "")
