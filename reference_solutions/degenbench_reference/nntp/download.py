"""Downloading from many servers at once: pipelining, bounded retries and fail-over.

Each server has a queue, and a thread for each connection. What one cannot give moves on to the next
one's queue. Results come out in the order of the requests.
"""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from nntp import NNTPError

from degenbench import UsageError
from degenbench_reference.nntp.client import MESSAGE_ID, RawClient, Refused
from degenbench_reference.nntp.exchange import ANOTHER_ARTICLE, Download, cause_of, receive
from degenbench_reference.nntp.server import Server

_PIPELINE = 8
_BYTES_AHEAD = 48 << 20
_USUAL_ARTICLE = 1 << 20
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
# A server is given up when it has failed so many articles in a row, each with all its retries.
_HOPELESS_AFTER = 4


@dataclass
class _Lane:
    name: str
    server: Server
    wake: threading.Condition
    queue: deque[Download] = field(default_factory=deque)
    workers: int = 0
    connected: int = 0
    has_let_in: bool = False
    failures_in_a_row: int = 0
    given_up: str | None = None
    # One at a time, so that a wrong password is tried once, and a limit told from an outage.
    connecting: threading.Lock = field(default_factory=threading.Lock)


class Downloader:
    """Connects to each server when it is first needed. Close it, as with `contextlib.closing`."""

    def __init__(self, servers: Mapping[str, str | Server]) -> None:
        if not servers:
            raise UsageError("name at least one server")
        self._lock = threading.RLock()
        self._lanes = [
            _Lane(name, Server(s) if isinstance(s, str) else s, threading.Condition(self._lock))
            for name, s in servers.items()
        ]
        self._clients: set[RawClient] = set()
        self._closed = threading.Event()
        self._crash: BaseException | None = None

    def given_up(self) -> dict[str, str]:
        """The servers that are no longer asked, and why."""
        return {lane.name: lane.given_up for lane in self._lanes if lane.given_up}

    def each(self, downloads: Iterable[Download], in_turn: bool = False) -> Iterator[Download]:
        """Yield each once it has a good copy or has been everywhere. `in_turn` stops pipelining."""
        waiting, ahead, largest = iter(downloads), deque[Download](), _USUAL_ARTICLE
        fewest = 2 * self._lanes[0].server.connections
        while True:
            room = max(fewest, _BYTES_AHEAD // largest)
            fresh = list(islice(waiting, 1 if in_turn else max(room - len(ahead), 0)))
            for message_id in (name for download in fresh for name in download.message_ids):
                if not MESSAGE_ID.fullmatch(message_id):
                    raise UsageError(f"{message_id!r} is not a Message-ID in angle brackets")
            with self._lock:
                for download in fresh:
                    self._route(download)
            ahead += fresh
            if not ahead:
                return
            while not (self._crash or ahead[0].done.wait(1)):
                pass
            if self._crash:
                raise self._crash
            largest = max(largest, len(ahead[0].article.data) if ahead[0].article else 0)
            yield ahead.popleft()

    def close(self) -> None:
        """Drop every connection."""
        with self._lock:
            self._closed.set()
            for lane in self._lanes:
                lane.wake.notify_all()
            for client in self._clients:
                client.interrupt()

    def _route(self, download: Download) -> None:
        while download.turn < len(download.message_ids) * len(self._lanes):
            lane = self._lanes[download.turn % len(self._lanes)]
            if not lane.given_up:
                lane.queue.append(download)
                if lane.workers < lane.server.connections:
                    lane.workers += 1
                    threading.Thread(target=self._work, args=[lane], daemon=True).start()
                lane.wake.notify()
                return
            download.faults[lane.name] = lane.given_up
            download.turn += 1
        download.done.set()

    def _pass_on(self, download: Download, lane: _Lane, fault: str) -> None:
        download.faults[lane.name] = fault
        download.turn, download.failures = download.turn + 1, 0
        self._route(download)

    def _give_up(self, lane: _Lane, cause: str) -> None:
        lane.given_up = lane.given_up or cause
        while lane.queue:
            self._pass_on(lane.queue.popleft(), lane, cause)
        lane.wake.notify_all()

    def _has_work(self, lane: _Lane) -> bool:
        """Waits for some."""
        with self._lock:
            lane.wake.wait_for(lambda: lane.queue or lane.given_up or self._closed.is_set())
            return not (lane.given_up or self._closed.is_set())

    def _work(self, lane: _Lane) -> None:
        try:
            while self._has_work(lane) and (client := self._connect(lane)):
                asked: deque[Download] = deque()
                try:
                    self._converse(lane, client, asked)
                except (NNTPError, OSError) as error:
                    self._blame(lane, asked, error)
                self._hang_up(client)
                with self._lock:
                    lane.connected -= 1
                    lane.queue.extendleft(reversed(asked))
                    lane.wake.notify_all()
                    if lane.given_up:
                        self._give_up(lane, lane.given_up)
        except BaseException as crash:
            self._crash = crash

    def _connect(self, lane: _Lane) -> RawClient | None:
        """None ends this thread: the server is given up, or other connections must do."""
        with lane.connecting:
            failures = 0
            while not (lane.given_up or self._closed.is_set()):
                client = RawClient(lane.server)
                with self._lock:
                    self._clients.add(client)
                try:
                    client.connect()
                except (NNTPError, OSError) as error:
                    self._hang_up(client)
                    with self._lock:
                        if lane.connected:
                            lane.wake.notify_all()
                            return None
                        # After a drop, it may refuse a login because it still counts the old one.
                        is_final = isinstance(error, Refused) and not lane.has_let_in
                        if is_final or failures == lane.server.retries:
                            self._give_up(lane, cause_of(error))
                            return None
                    self._closed.wait(min(_FIRST_PAUSE * 4 ** min(failures, 9), _LONGEST_PAUSE))
                    failures += 1
                else:
                    with self._lock:
                        lane.connected += 1
                        lane.has_let_in = True
                    return client
        return None

    def _hang_up(self, client: RawClient) -> None:
        with self._lock:
            self._clients.remove(client)
            client.close()

    def _converse(self, lane: _Lane, client: RawClient, asked: deque[Download]) -> None:
        # Shallower with many connections, so that there is work for all of them.
        depth = max(2, min(_PIPELINE, _BYTES_AHEAD // _USUAL_ARTICLE // lane.server.connections))
        while not self._closed.is_set() and (asked or self._has_work(lane)):
            with self._lock:
                count = min(depth - len(asked), len(lane.queue))
                fresh = [lane.queue.popleft() for _ in range(count)]
            asked += fresh
            if fresh:
                # If the server has hung up, its last replies can still be read.
                with suppress(OSError):
                    client.request(map(self._message_id, fresh))
            if not asked:
                continue
            fault = receive(client, asked[0], lane.name, self._message_id(asked[0]))
            download = asked.popleft()
            with self._lock:
                lane.failures_in_a_row = 0
                if fault is None:
                    download.done.set()
                else:
                    self._pass_on(download, lane, fault)
            if fault and fault.startswith(ANOTHER_ARTICLE) and asked:
                # The server may have skipped a request, and all later replies would be wrong too.
                return

    def _message_id(self, download: Download) -> str:
        return download.message_ids[download.turn // len(self._lanes)]

    def _blame(self, lane: _Lane, asked: deque[Download], error: Exception) -> None:
        """Only the oldest request can have broken the connection."""
        tries = lane.server.retries + 1
        with self._lock:
            lane.failures_in_a_row += 1
            hopeless = _HOPELESS_AFTER * tries * lane.server.connections
            if isinstance(error, Refused) or lane.failures_in_a_row >= hopeless:
                self._give_up(lane, cause_of(error))
            asked[0].failures += 1
            if asked[0].failures >= tries:
                self._pass_on(asked.popleft(), lane, cause_of(error))
