"""Workers on this machine, each replaced when it dies.

The standard library's process pool breaks as a whole when one worker dies, leaves its workers
running when the parent is killed, and runs the caller's script again in each of them.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from degenbench._base.errors import DegenbenchError
from degenbench._base.pool.chunks import Done, Pending, WorkerDied, do_chunk

T = TypeVar("T")
R = TypeVar("R")

_TRIES = 3
_SECONDS_TO_UNWIND = 30
_START = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as it; it.serve(sys.argv[1])"


class Processes:
    """A thread for each job, which feeds a process of its own and starts it when needed."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._threads = ThreadPoolExecutor(jobs, "degenbench-pool")
        self._workers: dict[int, _Worker] = {}
        self._lock = threading.Lock()
        self._closed = False

    def size(self) -> int:
        """How many chunks can run at once."""
        return self._jobs

    def submit(self, work: Callable[[T], R], chunk: list[T]) -> Pending[R]:
        """Queue a chunk."""
        future = self._threads.submit(self._run, pickle.dumps((work, chunk)))
        return Pending(future.result, future.done)

    def close(self) -> None:
        """Interrupt the workers, and give them time to take down their worlds and sandboxes."""
        with self._lock:
            self._closed = True
        workers = [worker.process for worker in self._workers.values()]
        for process in workers:
            process.terminate()
        try:
            for process in workers:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_SECONDS_TO_UNWIND)
        finally:
            for process in workers:
                process.kill()
            self._threads.shutdown(cancel_futures=True)
            for worker in self._workers.values():
                worker.bury()

    def _run(self, request: bytes) -> Done[Any]:
        for _ in range(_TRIES):
            worker = self._own_worker()
            try:
                reply = worker.ask(request)
            except (OSError, EOFError, pickle.UnpicklingError):
                ending = worker.bury()
            else:
                return cast(Done[Any], pickle.loads(reply))
        if not worker.is_ready:
            raise DegenbenchError(f"cannot start a worker: it {ending}; try --jobs 1")
        raise WorkerDied(f"it ended {_TRIES} workers in a row; the last {ending}")

    def _own_worker(self) -> "_Worker":
        with self._lock:
            if self._closed:
                raise DegenbenchError("the pool is closed")
            worker = self._workers.get(threading.get_ident())
            if worker is None or worker.process.returncode is not None:
                worker = self._workers[threading.get_ident()] = _Worker()
            return worker


class _Worker:
    def __init__(self) -> None:
        level = logging.getLogger("degenbench").getEffectiveLevel()
        self.is_ready = False
        # In a group of its own, or a Ctrl-C would interrupt it twice: once while it cleans up.
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, str(level), *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )
        self._requests = cast(IO[bytes], self.process.stdin)
        self._replies = cast(IO[bytes], self.process.stdout)

    def ask(self, request: bytes) -> bytes:
        # What a start-up hook printed comes before the greeting.
        while not self.is_ready:
            if not (line := self._replies.readline()):
                raise EOFError
            self.is_ready = line.endswith(b"\0ready\n")
        _send(self._requests, request)
        return cast(bytes, pickle.load(self._replies))

    def bury(self) -> str:
        """Free what it held, and say how it ended."""
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()
        code = self.process.wait()
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


def serve(log_level: str) -> None:
    """A worker's life: do chunks until the parent says stop, or is gone."""
    logging.basicConfig()
    logging.getLogger("degenbench").setLevel(int(log_level))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(EOFError, BrokenPipeError, KeyboardInterrupt),
        open(os.dup(0), "rb") as requests,
        open(os.dup(1), "wb") as replies,
    ):
        # Whatever the work reads or prints must not touch the parent's pipes.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        replies.write(b"\0ready\n")
        replies.flush()
        while True:
            _send(replies, pickle.dumps(do_chunk(*pickle.loads(pickle.load(requests)))))
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _send(pipe: IO[bytes], message: bytes) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
