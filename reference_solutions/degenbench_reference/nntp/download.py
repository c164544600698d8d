"""Downloading from many servers at once: pipelining, bounded retries, waiting and fail-over.

Each server has a queue, and a thread for each connection. What one cannot give moves on to the next
one's queue. What a busy one puts off comes back after a pause.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from nntp import NNTPError

from degenbench import UsageError
from degenbench_reference.nntp.client import MESSAGE_ID, Later, RawClient, Refused, means_later
from degenbench_reference.nntp.exchange import ANOTHER_ARTICLE, Download, cause_of, receive
from degenbench_reference.nntp.server import Server

_PIPELINE = 8
_BYTES_AHEAD = 48 << 20
_USUAL_ARTICLE = 1 << 20
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
_LONGEST_DELAY = 10.0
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
    was_busy: bool = False
    resting_until: float = 0
    """Until then it lets nobody in, and other servers go first."""
    waited_in_vain: bool = False
    """If so, articles that it puts off get only their retries, until one of them comes."""
    # One at a time, so that a wrong password is tried once, and a limit told from an outage.
    connecting: threading.Lock = field(default_factory=threading.Lock)


class Downloader:
    """Connects to each server when it is first needed. Close it, as with `contextlib.closing`."""

    def __init__(
        self,
        servers: Mapping[str, str | Server],
        on_notice: Callable[[str], object] = lambda text: None,
    ) -> None:
        if not servers:
            raise UsageError("name at least one server")
        self._lock = threading.RLock()
        self._has_result = threading.Condition(self._lock)
        self._on_notice = on_notice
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

    def each(
        self, downloads: Iterable[Download], in_turn: bool = False, in_order: bool = True
    ) -> Iterator[Download]:
        """Yield each once it has a good copy or has been everywhere. `in_turn` stops pipelining."""
        waiting, ahead, largest = iter(downloads), deque[Download](), _USUAL_ARTICLE
        fewest = 2 * self._lanes[0].server.connections
        while True:
            most_ahead = max(fewest, _BYTES_AHEAD // largest)
            fresh = list(islice(waiting, 1 if in_turn else max(most_ahead - len(ahead), 0)))
            for message_id in (name for download in fresh for name in download.message_ids):
                if not MESSAGE_ID.fullmatch(message_id):
                    raise UsageError(f"{message_id!r} is not a Message-ID in angle brackets")
            with self._lock:
                for download in fresh:
                    download.turns += range(len(download.message_ids) * len(self._lanes))
                    self._route(download)
            ahead += fresh
            if not ahead:
                return
            ahead.remove(done := self._next_done([ahead[0]] if in_order else ahead))
            largest = max(largest, len(done.article.data) if done.article else 0)
            yield done

    def close(self) -> None:
        """Drop every connection."""
        with self._lock:
            self._closed.set()
            for lane in self._lanes:
                lane.wake.notify_all()
            for client in self._clients:
                client.interrupt()

    def _next_done(self, downloads: Iterable[Download]) -> Download:
        with self._lock:
            while not self._crash:
                if done := next((each for each in downloads if each.is_done), None):
                    return done
                self._has_result.wait(1)
        raise self._crash

    def _finish(self, download: Download) -> None:
        download.is_done = True
        self._has_result.notify()

    def _lane(self, turn: int) -> _Lane:
        return self._lanes[turn % len(self._lanes)]

    def _route(self, download: Download) -> None:
        turns, now = download.turns, time.monotonic()
        for turn in list(turns):
            if cause := (lane := self._lane(turn)).given_up:
                download.faults[lane.name], download.lacks_an_answer = cause, True
                turns.remove(turn)
        if not turns:
            self._finish(download)
            return
        awake = (n for n, turn in enumerate(turns) if self._lane(turn).resting_until <= now)
        turns.rotate(-next(awake, 0))
        lane = self._lane(turns[0])
        lane.queue.append(download)
        if lane.workers < lane.server.connections:
            lane.workers += 1
            threading.Thread(target=self._work, args=[lane], daemon=True).start()
        lane.wake.notify()

    def _pass_on(self, download: Download, lane: _Lane, fault: str, answered: bool = False) -> None:
        download.faults[lane.name] = fault
        download.lacks_an_answer |= not answered
        download.turns.popleft()
        download.failures = download.delays = 0
        self._route(download)

    def _put_off(self, download: Download, lane: _Lane, excuse: str) -> None:
        """Ask again after a pause; once the retries are used up, the other servers first."""
        self._note_busy(lane, excuse)
        if not download.delays:
            download.first_delay = time.monotonic()
        left = download.first_delay + lane.server.patience - time.monotonic()
        has_retries = download.delays < lane.server.retries
        lane.failures_in_a_row += 1
        if left <= 0 or (lane.waited_in_vain and not has_retries):
            lane.waited_in_vain = True
            self._pass_on(download, lane, excuse)
            if _is_hopeless(lane):
                self._give_up(lane, excuse)
            return
        if not has_retries:
            download.turns.rotate(-1)
        pause, download.delays = min(_delay(download.delays), left), download.delays + 1
        threading.Thread(target=self._route_after, args=[download, pause], daemon=True).start()

    def _route_after(self, download: Download, pause: float) -> None:
        if not self._closed.wait(pause):
            with self._lock:
                self._route(download)

    def _note_busy(self, lane: _Lane, excuse: str) -> None:
        if not lane.was_busy:
            lane.was_busy, seconds = True, lane.server.patience
            self._on_notice(f"{lane.name} is busy ({excuse}); asking again for up to {seconds:g} s")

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
                if self._use(lane, client):
                    self._closed.wait(_LONGEST_PAUSE)
        except BaseException as crash:
            self._crash = crash

    def _use(self, lane: _Lane, client: RawClient) -> bool:
        """Until the connection ends. True if it was one too many, and others carry on."""
        asked: deque[Download] = deque()
        is_unwanted = False
        try:
            self._converse(lane, client, asked)
        except Later as excuse:
            is_unwanted = True
            with self._lock:
                while asked:
                    self._put_off(asked.popleft(), lane, str(excuse))
        except (NNTPError, OSError) as error:
            self._blame(lane, asked, error)
        self._hang_up(client)
        with self._lock:
            lane.connected -= 1
            lane.queue.extendleft(reversed(asked))
            lane.wake.notify_all()
            if lane.given_up:
                self._give_up(lane, lane.given_up)
            return is_unwanted and lane.connected > 0

    def _connect(self, lane: _Lane) -> RawClient | None:
        """None ends this thread: the server is given up, or other connections must do."""
        with lane.connecting:
            failures, delays, start = 0, 0, time.monotonic()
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
                        if isinstance(error, Later):
                            pause, delays = self._rest(lane, error, delays, start), delays + 1
                        else:
                            pause, failures = self._pause(lane, error, failures), failures + 1
                    self._closed.wait(pause)
                else:
                    with self._lock:
                        lane.connected += 1
                        lane.has_let_in = True
                    return client
        return None

    def _pause(self, lane: _Lane, error: Exception, failures: int) -> float:
        """How long to wait after a connection has failed. It may give the server up instead."""
        # After a drop, it may refuse a login because it still counts the old one.
        if (isinstance(error, Refused) and not lane.has_let_in) or failures == lane.server.retries:
            self._give_up(lane, cause_of(error))
            return 0
        return min(_FIRST_PAUSE * 4.0 ** min(failures, 9), _LONGEST_PAUSE)

    def _rest(self, lane: _Lane, excuse: Later, delays: int, start: float) -> float:
        """Likewise for a server that has been too busy to let us in since `start`."""
        if (left := start + lane.server.patience - time.monotonic()) <= 0:
            self._give_up(lane, str(excuse))
            return 0
        self._note_busy(lane, str(excuse))
        pause = min(_delay(delays), left)
        if delays >= lane.server.retries:
            lane.resting_until = time.monotonic() + pause
            for _ in range(len(lane.queue)):
                self._route(lane.queue.popleft())
        return pause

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
            with self._lock:
                self._settle(asked.popleft(), lane, fault)
            if fault and fault.startswith(ANOTHER_ARTICLE) and asked:
                # The server may have skipped a request, and all later replies would be wrong too.
                return

    def _settle(self, download: Download, lane: _Lane, fault: str | None) -> None:
        if fault and means_later(download.exchanges[-1].reply):
            self._put_off(download, lane, fault)
            return
        lane.failures_in_a_row = 0
        if download.delays and not fault:
            lane.waited_in_vain = False
        if fault:
            self._pass_on(download, lane, fault, answered=True)
        else:
            self._finish(download)

    def _message_id(self, download: Download) -> str:
        return download.message_ids[download.turns[0] // len(self._lanes)]

    def _blame(self, lane: _Lane, asked: deque[Download], error: Exception) -> None:
        """Only the oldest request can have broken the connection."""
        with self._lock:
            lane.failures_in_a_row += 1
            if isinstance(error, Refused) or _is_hopeless(lane):
                self._give_up(lane, cause_of(error))
            asked[0].failures += 1
            if asked[0].failures > lane.server.retries:
                self._pass_on(asked.popleft(), lane, cause_of(error))


def _is_hopeless(lane: _Lane) -> bool:
    tries = lane.server.retries + 1
    return lane.failures_in_a_row >= _HOPELESS_AFTER * tries * lane.server.connections


def _delay(earlier: int) -> float:
    return min(_FIRST_PAUSE * 2.0 ** min(earlier, 9), _LONGEST_DELAY)
