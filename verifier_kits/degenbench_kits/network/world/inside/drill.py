"""The acceptance test of a mesh: links fail one by one, and the probes are tried each time."""

import json
import sys

from .boot import START_SECONDS, Daemons, providers_in, start
from .calls import try_all
from .nodes import Refused, enter, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]

# The instruction says 15. A clock that moves in steps makes each timer a little late.
_FAILOVER_SECONDS = 18
# With the next failure's, a repaired link has over 20 before it is needed.
_SECONDS_BETWEEN_FAILURES = 4
_SECONDS_FOR_AN_ANNOUNCEMENT = 3
# More than neighbour discovery takes, and less than one exchange.
_MOST_IDLE_BYTES = 3000


def main(request: Json) -> list[Json]:
    """For each stage, what went wrong by probe or direction.

    Once the first `needed` are done, it stops as soon as anything has gone wrong.
    """
    daemons = start(request, is_frozen=True)
    providers = providers_in(request)
    results: list[Json] = []
    try:
        tunnels = {router: _tunnel(router) for router in request["tunnels"]}
        for stage in request["stages"]:
            if len(results) >= request["needed"] and any(results):
                break
            _enter_stage(daemons, stage, providers, request["stages"][: len(results)])
            results.append(_try_stage(request, stage, tunnels))
    except Refused as refusal:
        sys.exit(str(refusal))
    return results


def _enter_stage(daemons: Daemons, stage: Json, providers: list[str], earlier: list[Json]) -> None:
    last = earlier[-1] if earlier else stage
    if stage["has_stray_routes"] != last["has_stray_routes"]:
        daemons.tell(f'{"enable" if stage["has_stray_routes"] else "disable"} "stray*"', providers)
        daemons.advance(_SECONDS_FOR_AN_ANNOUNCEMENT)
    if last["down"]:
        for end in last["down"]:
            run("tc", "qdisc", "delete", "dev", _at(end), "root")
        # Once both ends carry frames, since a neighbour is asked again only after a real second.
        for end in last["down"]:
            run("ip", "neighbour", "flush", "dev", _at(end))
        daemons.advance(_SECONDS_BETWEEN_FAILURES if stage["down"] else START_SECONDS)
    if stage["down"]:
        for end in stage["down"]:
            run("tc", "qdisc", "add", "dev", _at(end), "root", "blackhole")
        daemons.advance(_FAILOVER_SECONDS)


def _try_stage(request: Json, stage: Json, tunnels: Json) -> Json:
    # Who was asked in vain while the routes settled is asked again only after a real second.
    for router in request["running"]:
        enter(router)
        run("ip", "neighbour", "flush", "nud", "incomplete")
    before = _bytes_passed(request["backup"])
    troubles = try_all([request["probes"][number] for number in stage["probes"]], tunnels)
    found = {n: trouble for n, trouble in zip(stage["probes"], troubles, strict=True) if trouble}
    after = _bytes_passed(request["backup"])
    for direction, old, new in zip(request["directions"], before, after, strict=True):
        if stage["spares_backup"] and new - old > _MOST_IDLE_BYTES:
            found[direction] = f"{new - old:,} bytes"
    return found


def _at(end: str) -> str:
    """Enter the node of `NODE:INTERFACE`, and return the interface."""
    node, _, interface = end.partition(":")
    enter(node)
    return interface


def _bytes_passed(end: str) -> tuple[int, int]:
    """Sent and received."""
    name = f"{_at(end)}:"
    with open("/proc/thread-self/net/dev") as file:
        counts = next(line.split() for line in file if line.split()[0] == name)
    return int(counts[9]), int(counts[1])


def _tunnel(router: str) -> tuple[int, int]:
    """The VNI and port that a router really uses, so that changing them hides nothing."""
    enter(router)
    for link in json.loads(run("ip", "-json", "-details", "link", "show", "type", "vxlan")):
        settings = link.get("linkinfo", {}).get("info_data", {})
        if "master" in link and "id" in settings:
            return settings["id"], settings.get("port", 8472)
    return 0, 4789
