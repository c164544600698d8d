"""The world's own capture, on every node, which a solver's captures are held against."""

import select
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from degenbench.kit import Log
from degenbench_kits.network.shared.evidence import is_shown, sighting_of
from degenbench_kits.network.shared.files import Fault, Layout, Sighting, Traffic
from degenbench_kits.network.shared.symptoms import Watcher
from degenbench_kits.network.world.ring import Ring

_MOST_SIGHTINGS = 100_000
_MOST_REMEMBERED = 100_000
_NO_PACKET_IS_LARGER = 1 << 30
_POLL_MILLISECONDS = 20
_MOST_LOGGED_BYTES = 4 << 20
_LOGGED = ("kind", "source", "destination", "ports", "name", "address", "size")
_PACKETS: Log[dict[str, object]] = Log("packets.jsonl", dict)
"""For people who look at a run: the packets that show any symptom. No check reads it."""

_Write = Callable[[Mapping[str, object]], int]


class Recorder:
    """Reads each node's packets as the checker reads a file, and keeps the faults' symptoms."""

    def __init__(
        self, rings: Mapping[str, Ring], layout: Layout, faults: Sequence[Fault], log: _Write
    ) -> None:
        self._log, self._logged = log, 0
        self._rings, self._layout = rings, layout
        self._watchers = {node: Watcher() for node in rings}
        self._seen: dict[Fault, set[Sighting]] = {fault: set() for fault in faults}
        self._turn = threading.RLock()

    def catch_up(self) -> None:
        """Read all that has passed until now."""
        with self._turn:
            for node, ring in self._rings.items():
                if self._watchers[node].remembered > _MOST_REMEMBERED:
                    self._watchers[node] = Watcher()
                watch = self._watchers[node].watch
                for symptom in (each for frame in ring.frames() for each in watch(frame)):
                    if self._logged < _MOST_LOGGED_BYTES:
                        said = {name: getattr(symptom, name) for name in _LOGGED}
                        self._logged = self._log({"node": node, **said})
                    for fault, seen in self._seen.items():
                        if len(seen) < _MOST_SIGHTINGS and is_shown(fault, self._layout, [symptom]):
                            seen.add(sighting_of(symptom))

    def traffic(self) -> Traffic:
        """Every symptom so far."""
        with self._turn:
            self.catch_up()
            return Traffic(
                symptoms=tuple(sorted(each for seen in self._seen.values() for each in seen))
            )


@contextmanager
def recording(
    taps: Mapping[str, int], layout: Layout, faults: Sequence[Fault], observed: Path
) -> Iterator[Recorder]:
    """Watch the packet socket of each node until the block ends."""
    service = layout.service
    limit = min((fault.limit for fault in faults if fault.limit), default=_NO_PACKET_IS_LARGER)

    def open_ring(node: str) -> Ring:
        # Whatever segment a router sees twice, its sender has sent twice.
        sends = node in (service.client, service.server)
        return Ring(taps[node], service.port, limit if sends else _NO_PACKET_IS_LARGER)

    with ExitStack() as stack:
        # Side by side, because the kernel waits out a grace period for each ring.
        with ThreadPoolExecutor(len(taps)) as threads:
            rings = dict(zip(taps, threads.map(open_ring, taps), strict=True))
        for ring in rings.values():
            stack.callback(ring.close)
        recorder, is_over, events = (
            Recorder(rings, layout, faults, stack.enter_context(_PACKETS.writing(observed))),
            threading.Event(),
            select.poll(),
        )
        for tap in taps.values():
            events.register(tap, select.POLLIN)

        def watch() -> None:
            while not is_over.is_set():
                if events.poll(_POLL_MILLISECONDS):
                    recorder.catch_up()

        (thread := threading.Thread(target=watch, daemon=True)).start()
        stack.callback(thread.join)
        stack.callback(is_over.set)
        yield recorder
