"""Mapping a function over many items: in this process, on local workers, or on a Dask cluster."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing
from itertools import islice
from typing import TypeVar

from degenbench._base.errors import UsageError
from degenbench._base.pool.chunks import Pending, Pool, WorkerDied

T = TypeVar("T")
R = TypeVar("R")

MOST_JOBS = 1024
_LARGEST_CHUNK = 500
# Results leave in order, so the others need work in hand while one worker is slow.
_CHUNKS_A_WORKER = 4


def map_in_chunks(
    work: Callable[[T], R],
    items: Iterable[T],
    *,
    lost: Callable[[T, WorkerDied], R],
    jobs: int | None = None,
    scheduler: str | None = None,
    in_order: bool = True,
    in_threads: bool = False,
) -> Generator[R, None, None]:
    """Yield `work(item)` for each item, in order, reading only a few chunks ahead.

    What a dead worker held is done again, so `work` must be safe to repeat; `lost` gives the
    result of an item that kills every worker. Closing the generator stops the workers.
    Unless `in_order`, one slow item holds up no other. `in_threads` takes threads for processes.
    """
    if jobs is not None and (type(jobs) is not int or not 1 <= jobs <= MOST_JOBS):
        raise UsageError(f"jobs is a whole number from 1 to {MOST_JOBS:,}, not {jobs!r}")
    if scheduler is not None:
        from degenbench._base.pool.cluster import Cluster

        if jobs is not None:
            raise UsageError("give --jobs or --scheduler, not both: a cluster has its own workers")
        return _map_on(lambda: closing(Cluster(scheduler)), work, iter(items), lost, in_order)
    if jobs is None or jobs == 1:
        return (work(item) for item in items)
    from degenbench._base.pool.processes import Processes
    from degenbench._base.pool.threads import Threads

    kind = Threads if in_threads else Processes
    return _map_on(lambda: closing(kind(jobs)), work, iter(items), lost, in_order)


def _map_on(
    start: Callable[[], AbstractContextManager[Pool]],
    work: Callable[[T], R],
    items: Iterator[T],
    lost: Callable[[T, WorkerDied], R],
    in_order: bool,
) -> Generator[R, None, None]:
    sent: deque[tuple[list[T], Pending[R]]] = deque()
    size = 1
    with start() as pool:

        def send_again(rest: list[T], size: int) -> None:
            chunks = [rest[first : first + size] for first in range(0, len(rest), size)]
            sent.extendleft(reversed([(chunk, pool.submit(work, chunk)) for chunk in chunks]))

        while True:
            allowed = _CHUNKS_A_WORKER * pool.size()
            while len(sent) < allowed and (chunk := list(islice(items, size))):
                sent.append((chunk, pool.submit(work, chunk)))
            if not sent:
                return
            chunk, pending = sent.popleft() if in_order else _take_first_done(sent)
            try:
                done = pending.wait()
            except WorkerDied as death:
                if len(chunk) == 1:
                    yield lost(chunk[0], death)
                else:
                    send_again(chunk, 1)
                continue
            yield from done.results
            if done.error:
                raise done.error
            size = min(done.fitting_size(), _LARGEST_CHUNK)
            send_again(chunk[len(done.results) :], size)


def _take_first_done(sent: deque[tuple[list[T], Pending[R]]]) -> tuple[list[T], Pending[R]]:
    while True:
        for index, each in enumerate(sent):
            if each[1].is_done():
                del sent[index]
                return each
        time.sleep(0.01)
