"""The world's own capture, on every node, which a solver's captures are held against."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from degenbench_kits.network.shared.evidence import is_shown, sighting_of
from degenbench_kits.network.shared.files import Fault, Layout, Sighting, Traffic
from degenbench_kits.network.shared.symptoms import Watcher
from degenbench_kits.network.world import filters
from degenbench_kits.network.world.packet_log import Write, packet_log
from degenbench_kits.network.world.ring import Ring, open_rings, reading

_MOST_SIGHTINGS = 100_000
_MOST_REMEMBERED = 100_000
_NO_PACKET_IS_LARGER = 1 << 30
_LOGGED = ("kind", "source", "destination", "ports", "name", "address", "size")


class Recorder:
    """Reads each node's packets as the checker reads a file, and keeps the faults' symptoms."""

    def __init__(
        self, rings: Mapping[str, Ring], layout: Layout, faults: Sequence[Fault], log: Write
    ) -> None:
        self._rings, self._layout, self._log = rings, layout, log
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
                    self._log({"node": node, **{name: getattr(symptom, name) for name in _LOGGED}})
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

    def filter_of(node: str) -> list[filters.Step]:
        # Whatever segment a router sees twice, its sender has sent twice.
        sends = node in (service.client, service.server)
        return filters.symptoms(service.port, limit if sends else _NO_PACKET_IS_LARGER)

    with open_rings(taps, filter_of) as rings, packet_log(observed) as log:
        recorder = Recorder(rings, layout, faults, log)
        with reading(taps, recorder.catch_up):
            yield recorder
