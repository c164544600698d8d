"""Whether captured packets show a fault, by the rules that the instruction states."""

from collections.abc import Iterable

from degenbench_kits.network.shared.files import LAYERS, Fault, Layout, Sighting
from degenbench_kits.network.shared.symptoms import Symptom


def is_shown(fault: Fault, layout: Layout, symptoms: Iterable[Symptom]) -> bool:
    """Only traffic of the service counts, and only what a healthy network would not give."""
    service = layout.service
    client, server = (layout.address(host) for host in (service.client, service.server))

    def shows(seen: Symptom) -> bool:
        if fault.kind == "stale_record":
            return (seen.kind, seen.name, seen.address) == ("answer", service.host, fault.address)
        if fault.kind == "wrong_resolver":
            asked = (seen.kind, seen.name, seen.source, seen.destination)
            return asked == ("query", service.host, client, fault.address)
        there = (seen.source, seen.destination, seen.ports[1]) == (client, server, service.port)
        back = (seen.source, seen.destination, seen.ports[0]) == (server, client, service.port)
        if LAYERS[fault.kind] == "path":
            return there and seen.kind in ("unanswered", "refused")
        return (there or back) and seen.kind == "resent" and (seen.size or 0) > (fault.limit or 0)

    return any(map(shows, symptoms))


def sighting_of(seen: Symptom) -> Sighting:
    """The same for any interface, snap length and file format, and without the time."""
    return Sighting(seen.kind, seen.source, seen.destination, seen.ports, seen.identifier)
