"""Workers in this process, for work that cannot be sent to another, such as a closure."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from degenbench._base.pool.chunks import Pending, do_chunk

T = TypeVar("T")
R = TypeVar("R")


class Threads:
    """Nothing can interrupt a thread, so the work must see for itself when to give up."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._threads = ThreadPoolExecutor(jobs, "degenbench-pool")

    def size(self) -> int:
        """How many chunks can run at once."""
        return self._jobs

    def submit(self, work: Callable[[T], R], chunk: list[T]) -> Pending[R]:
        """Queue a chunk."""
        future = self._threads.submit(do_chunk, work, chunk)
        return Pending(future.result, future.done)

    def close(self) -> None:
        """Drop the chunks that wait."""
        self._threads.shutdown(wait=False, cancel_futures=True)
