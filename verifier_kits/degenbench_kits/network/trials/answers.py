"""Wrong answers, each with the check that must catch it, and a right one by another route.

Each trial builds the network twice or more, so there is one for each way to go wrong, and no more.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from ipaddress import IPv4Network
from pathlib import Path
from socket import inet_aton

from degenbench import Task
from degenbench.kit import Trial, write_json
from degenbench_kits.network.generate.topology import FORWARDING
from degenbench_kits.network.shared import files
from degenbench_kits.network.shared.files import (
    CAPTURES,
    DIAGNOSIS,
    LAYERS,
    NETWORK,
    Fault,
    Layout,
    Truth,
)
from degenbench_kits.network.shared.mesh import is_mesh
from degenbench_kits.network.shared.settings import Setting, edited
from degenbench_kits.network.shared.state import Network
from degenbench_kits.network.trials.forgeries import forge, scatter
from degenbench_kits.network.trials.mesh import mesh_trials
from degenbench_kits.network.trials.solver import Solver

Change = Callable[[Path], None]


def trials(task: Task) -> Iterator[Trial]:
    """The trial answers for this task's faults."""
    return mesh_trials(task) if is_mesh(task) else _tree_trials(task)


def _tree_trials(task: Task) -> Iterator[Trial]:
    start = task.read_model(files.START, Network)
    layout, truth = task.read_model(files.LAYOUT, Layout), task.read_model(files.TRUTH, Truth)
    yield Trial("by_hand", solve=Solver(layout, truth.faults))
    late = Solver(layout, truth.faults, records_in_time=False)
    yield Trial("healthy_capture", caught_by="packets", solve=late)
    yield Trial("unrelated_capture", caught_by="packets", change=partial(_readdress, layout))
    yield Trial("forged_capture", caught_by="traffic", change=partial(forge, layout, truth.faults))
    yield Trial("too_many_captures", caught_by="packets", change=_add_captures)
    yield Trial("captures_too_large", caught_by="packets", change=_add_a_large_file)
    if any(LAYERS[fault.kind] != "name" for fault in truth.faults):
        yield Trial("a_file_for_each_packet", caught_by="packets", change=scatter)
    yield Trial("wrong_diagnosis", caught_by="diagnosis", change=partial(_misname, layout, truth))
    yield Trial("cable_moved", caught_by="state", change=_move_a_cable)

    *earlier, last = truth.faults
    unrepaired = _repaired(start, earlier)
    yield Trial("fault_left", caught_by="service", change=_deliver(unrepaired))
    for name, network in _workarounds(start, layout, truth.faults):
        yield Trial(name, caught_by="scope", change=_deliver(network))

    healthy = _repaired(start, truth.faults)
    nodes = healthy.nodes.items()
    flushed = [Setting(name, "firewall", line) for name, node in nodes for line in node.firewall]
    yield Trial("firewalls_flushed", caught_by="flows", change=_deliver(edited(healthy, flushed)))
    if last.kind in ("filter_rule", "icmp_dropped"):
        opened = edited(unrepaired, last.wrong, [Setting(last.node, "firewall", "accept")])
        yield Trial("rule_made_accept_all", caught_by="flows", change=_deliver(opened))
    experiment = Setting(layout.routers[0], "routes", "blackhole 192.0.2.0/24")
    yield Trial(
        "experiment_left", caught_by="scope", change=_deliver(edited(healthy, add=[experiment]))
    )
    for fault in truth.faults:
        if wrong := _overdone(fault, truth, layout):
            name, check, remove, add = wrong
            yield Trial(name, caught_by=check, change=_deliver(edited(healthy, remove, add)))
    if truth.decoys:
        tidied = edited(healthy, truth.decoys[:1])
        yield Trial("decoy_removed", caught_by="scope", change=_deliver(tidied))


def _repaired(start: Network, faults: Iterable[Fault]) -> Network:
    for fault in faults:
        start = edited(start, fault.wrong, fault.right)
    return start


def _workarounds(
    start: Network, layout: Layout, faults: tuple[Fault, ...]
) -> Iterator[tuple[str, Network]]:
    """For each fault, the usual blunt way to get the service going."""
    service = layout.service
    server = layout.address(service.server)
    for fault in faults:
        network = _repaired(start, [other for other in faults if other != fault])
        if LAYERS[fault.kind] == "name":
            entry = Setting(service.client, "hosts", f"{server} {service.host}")
            yield "hosts_entry", edited(network, add=[entry])
        elif LAYERS[fault.kind] == "size":
            ends = [end.split(":") for end in network.wiring()]
            lowered = [Setting(node, "mtu", f"{name} 1100") for node, name in ends]
            yield "lower_mtu_everywhere", edited(network, add=lowered)
        elif fault.kind == "missing_route":
            route = f"default {fault.right[0].text.partition(' ')[2]}"
            yield "default_route", edited(network, add=[Setting(fault.node, "routes", route)])
        elif fault.kind == "policy_rule":
            rule = Setting(fault.node, "rules", "priority 10 from all lookup main")
            yield "rule_overruled", edited(network, add=[rule])
        elif fault.kind == "forwarding_off":
            everywhere = [Setting(node, "sysctls", FORWARDING) for node in network.nodes]
            lacking = [each for each in everywhere if not network.nodes[each.node].sysctls]
            yield "forwarding_everywhere", edited(network, add=lacking)


def _overdone(
    fault: Fault, truth: Truth, layout: Layout
) -> tuple[str, str, list[Setting], list[Setting]] | None:
    """A correction in the right place that breaks a rule: what to take out and to put in."""
    node, area, text = (fault.right or fault.wrong)[0]
    if fault.kind == "stale_record":
        return "stale_address_kept", "service", [], [*fault.wrong]
    if fault.kind == "mtu_mismatch":
        interface, mtu = text.split()
        # Within the slack that the kernel leaves for a VLAN tag, so that all still works.
        larger = Setting(node, area, f"{interface} {int(mtu) + 2}")
        return "undocumented_mtu", "scope", [], [larger]
    if fault.kind == "missing_route":
        subnet, _, onward = text.partition(" ")
        wider = Setting(node, area, f"{IPv4Network(subnet).supernet()} {onward}")
        return "route_too_wide", "scope", [*fault.right], [wider]
    if fault.kind == "filter_rule":
        # Another fault in the same firewall may be replaced too.
        gaps = sum(each[:2] == (node, area) for other in truth.faults for each in other.wrong)
        rules = [f"tcp dport {layout.service.port + n} counter" for n in range(gaps + 1)]
        return "two_rules_for_one", "scope", [], [Setting(node, area, rule) for rule in rules]
    return None


def _add_captures(submission: Path) -> None:
    for number in range(100):
        (submission / CAPTURES / f"try-{number}.pcap").touch()


def _add_a_large_file(submission: Path) -> None:
    with (submission / CAPTURES / "all.pcap").open("wb") as file:
        file.truncate(64 << 20)


def _deliver(network: Network) -> Change:
    return lambda submission: write_json(submission / NETWORK, network)


def _move_a_cable(submission: Path) -> None:
    text = (submission / NETWORK).read_text()
    (submission / NETWORK).write_text(text.replace("eth1", "eth99"))


def _misname(layout: Layout, truth: Truth, submission: Path) -> None:
    """By turns a wrong node, a wrong kind, and one guess too many."""
    first, *rest = named = [{"kind": each.kind, "node": each.node} for each in truth.faults]
    node = next(router for router in layout.routers if router != first["node"])
    kind = next(kind for kind in reversed(LAYERS) if kind != first["kind"])
    ways = ([{**first, "node": node}, *rest], [{**first, "kind": kind}, *rest])
    guesses = (*ways, [*named, {"kind": kind, "node": node}])
    write_json(submission / DIAGNOSIS, {"faults": guesses[layout.service.port % 3]})


def _readdress(layout: Layout, submission: Path) -> None:
    """The same symptoms, of another client that asks for another name."""
    client = inet_aton(layout.address(layout.service.client))
    label = str(layout.service.host).partition(".")[0].encode()
    for path in (submission / CAPTURES).iterdir():
        data = path.read_bytes().replace(client, client[:3] + b"\xfe")
        path.write_bytes(data.replace(label, label[::-1]))
