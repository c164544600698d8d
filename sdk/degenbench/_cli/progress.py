"""Progress of a long job, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 5.0


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes (done, total): a bar on a terminal, else a line now and then."""
    if not sys.stderr.isatty():
        yield _occasional_lines(label)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        job = bar.add_task(escape(label), total=None)
        yield lambda done, total: bar.update(job, completed=done, total=total)


def _occasional_lines(label: str) -> Callable[[int, int], None]:
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def advance(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(f"{label}: {done:,} of {total:,}", file=sys.stderr)

    return advance
