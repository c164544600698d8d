"""One chunk of work as a worker does it, and what every kind of pool offers."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from degenbench._base.culprit import keep_culprit
from degenbench._base.errors import DegenbenchError

T = TypeVar("T")
R = TypeVar("R")

# Long enough to hide the cost of sending a chunk, and short enough to be no loss.
_AIMED_SECONDS = 0.2
_MOST_SECONDS = 1.0


class WorkerDied(DegenbenchError):
    """A chunk was given to more than one worker, and each of them died."""


@dataclass(frozen=True)
class Done(Generic[R]):
    """The results of a chunk's first items. `error` is what the next one raised, if it did."""

    results: list[R]
    seconds: float
    error: Exception | None = None

    def fitting_size(self) -> int:
        """How many items of this cost make a good chunk."""
        return max(1, int(len(self.results) * _AIMED_SECONDS / max(self.seconds, 1e-6)))


@dataclass(frozen=True)
class Pending(Generic[R]):
    """A chunk that has been queued. `wait` may raise `WorkerDied`."""

    wait: Callable[[], Done[R]]
    is_done: Callable[[], bool]


class Pool(Protocol):
    """Workers that run `do_chunk`."""

    def size(self) -> int:
        """How many chunks can run at once."""

    def submit(self, work: Callable[[T], R], chunk: list[T]) -> Pending[R]:
        """Queue a chunk."""


def do_chunk(work: Callable[[T], R], chunk: list[T]) -> Done[R]:
    """Stop early if the items are slower than those that the chunk was sized by."""
    started = time.perf_counter()
    results: list[R] = []
    for item in chunk:
        try:
            results.append(work(item))
        except Exception as error:
            # A traceback does not survive pickling, but a note does.
            error.add_note(f"In the worker: {traceback.format_exc()}")
            keep_culprit(error)
            return Done(results, time.perf_counter() - started, error)
        if time.perf_counter() - started > _MOST_SECONDS:
            break
    return Done(results, time.perf_counter() - started)
