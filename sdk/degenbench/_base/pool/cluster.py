"""The workers of a running Dask scheduler."""

import logging
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from degenbench._base.errors import Unavailable, UsageError, extra_cure
from degenbench._base.pool.chunks import Done, Pending, WorkerDied, do_chunk
from degenbench._base.version import __version__

try:
    from distributed import Client, KilledWorker
except ImportError as error:
    raise Unavailable(f"a scheduler needs Dask; run: {extra_cure('dask')}") from error

T = TypeVar("T")
R = TypeVar("R")


class Cluster:
    """Dask itself moves the chunks of a dead worker to the others."""

    def __init__(self, address: str) -> None:
        self._address = address
        try:
            if not address.rpartition(":")[2].isdecimal():
                raise ValueError("it has no port")
            with self._connection():
                self._client = Client(address, set_as_default=False)
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"cannot use the scheduler {address!r}: {error}; expected tcp://HOST:PORT"
            ) from error
        if not self._threads():
            logging.getLogger("degenbench").warning("waiting for a worker to join %s", address)

    def size(self) -> int:
        """Asked anew each time, because workers come and go."""
        return max(1, self._threads())

    def submit(self, work: Callable[[T], R], chunk: list[T]) -> Pending[R]:
        """Queue a chunk."""
        with self._connection():
            # Not as arguments, which Dask would search for work of its own.
            job = partial(_do_chunk_at, __version__, work, chunk)
            future = self._client.submit(job, key=f"degenbench-{uuid.uuid4().hex}")

        def wait() -> Done[R]:
            with self._connection():
                try:
                    return future.result()
                except KilledWorker as error:
                    count = error.allowed_failures + 1
                    raise WorkerDied(f"it ended {count} of the cluster's workers") from error

        return Pending(wait, future.done)

    def close(self) -> None:
        """Leave the cluster, which drops our waiting chunks."""
        self._client.close()

    def _threads(self) -> int:
        with self._connection():
            return sum(self._client.nthreads().values())

    @contextmanager
    def _connection(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError) as error:
            raise Unavailable(
                f"no answer from the scheduler {self._address}; start it, and call again"
            ) from error


def _do_chunk_at(version: str, work: Callable[[T], R], chunk: list[T]) -> Done[R]:
    """Another release might give other verdicts."""
    if version != __version__:
        raise Unavailable(f"a worker has degenbench {__version__}; install {version} there")
    return do_chunk(work, chunk)
