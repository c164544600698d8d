"""The mesh of the preset `expert`: its faults, its checker and its world."""

import json
import re
from typing import get_args

import pytest

import degenbench
from degenbench.kit import write_json
from degenbench_kits.network.shared.files import NETWORK
from degenbench_kits.network.shared.mesh import (
    ACCEPTANCE,
    MESH,
    Acceptance,
    Mesh,
    MeshFault,
    Saved,
)
from degenbench_kits.network.world import mesh as world

pytestmark = pytest.mark.usefixtures("lab_tools")

KINDS = get_args(MeshFault)


def generated(folder, seed=5, **settings):
    return degenbench.generate("network", seed=seed, preset="expert", set=settings, out=folder)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return generated(tmp_path_factory.mktemp("mesh") / "task", mesh=5, mesh_faults=len(KINDS))


@pytest.fixture(scope="module")
def acceptance(task):
    return task.read_model(ACCEPTANCE, Acceptance)


def verdict_on(task, routers, folder):
    write_json(folder / NETWORK, Saved(routers=routers))
    return degenbench.verify(task, folder)


def edited(routers, name, old, new):
    return {
        router: files.model_copy(update={name: getattr(files, name).replace(old, new)})
        for router, files in routers.items()
    }


@pytest.mark.parametrize("kind", KINDS)
def test_each_fault_alone_shows_where_it_should(task, acceptance, kind):
    (flaw,) = (each for each in acceptance.flaws if each.kind == kind)
    stages = [each for each in acceptance.stages[1:] if each.name in dict(flaw.witnesses)]
    short = acceptance.model_copy(update={"stages": (acceptance.stages[0], *stages)})
    routers = acceptance.healthy | flaw.files
    found = world.drill(task.read_model(MESH, Mesh), short, routers, degenbench.Sandbox())
    assert any(what in found[stage] for stage, what in flaw.witnesses if stage == flaw.stage)


def test_a_neighbour_that_was_asked_too_early_fails_nobody(task, acceptance):
    def asking(files):
        trunks = re.findall(r"address add (172\S+\.)(\d+)/30 dev (\w+)", files.network)
        # The end with the odd address starts first, and asks while the other is still down.
        asks = (f"neighbour add {a}{int(n) + 1} dev {b} use\n" for a, n, b in trunks if int(n) % 2)
        return {"network": files.network + "".join(asks)}

    routers = {name: it.model_copy(update=asking(it)) for name, it in acceptance.healthy.items()}
    short = acceptance.model_copy(update={"stages": acceptance.stages[:1]})
    found = world.drill(task.read_model(MESH, Mesh), short, routers, degenbench.Sandbox())
    assert found == {"all links up": {}}


def test_no_fault_looks_repaired_because_another_hides_it(task, tmp_path):
    saved = task.read_model(MESH, Mesh).saved
    touched = edited(saved, "bird", "router id", "# Looked at.\nrouter id")
    assert verdict_on(task, touched, tmp_path).progress == 0


def test_progress_counts_the_faults_that_are_gone(tmp_path):
    task = generated(
        tmp_path / "task", mesh_faults=3, mesh_kinds="no_hairpin,open_tunnel,unsaved_route"
    )
    acceptance, saved = task.read_model(ACCEPTANCE, Acceptance), task.read_model(MESH, Mesh).saved
    flaws = {flaw.kind: flaw.files for flaw in acceptance.flaws}
    one_left = acceptance.healthy | flaws["unsaved_route"]
    answers = [
        edited(acceptance.healthy, "sysctl", "ward = 1", "ward = 0"),
        one_left | flaws["no_hairpin"],
        one_left,
    ]
    progress = [verdict_on(task, answer, tmp_path).progress for answer in answers]
    assert progress[0] < 0.25
    assert progress[1:] == [0.25, 0.5]
    assert verdict_on(task, saved, tmp_path).outcome == "not_attempted"


def test_a_hairpin_that_hides_every_client_fails(tmp_path):
    task = generated(tmp_path / "task", mesh_faults=1, mesh_kinds="no_hairpin")
    healthy = task.read_model(ACCEPTANCE, Acceptance).healthy
    blunt = edited(healthy, "nftables", "dnat masquerade", "dnat\nct status dnat masquerade")
    assert "arrives as" in verdict_on(task, blunt, tmp_path).checks[1].observed


@pytest.mark.parametrize(
    ("old", "new", "trouble"),
    [
        ("\t\tdrop\n", "tcp dport < 10000 drop; udp dport < 10000 drop; accept\n", "gets through"),
        ("snat to", "ip daddr { 198.18.0.80, 198.19.0.80 } snat to", "fails"),
        ("snat to", "th dport 443 snat to", "fails"),
    ],
    ids=["accept_by_default", "only_known_addresses", "only_known_ports"],
)
def test_files_that_serve_only_the_documented_flows_fail(
    task, acceptance, tmp_path, old, new, trouble
):
    verdict = verdict_on(task, edited(acceptance.healthy, "nftables", old, new), tmp_path)
    assert verdict.checks[1].status == "failed"
    assert trouble in verdict.checks[1].observed


@pytest.mark.parametrize(
    "line",
    [
        "netns exec other true",
        "link set eth0 netns other",
        "link add vx9 link-netns other type vxlan id 9",
        "link set dev eth0 name old",
        "link set eth0 \\\nname old",
    ],
)
def test_a_line_that_leaves_its_router_or_hides_a_cable_is_refused(
    task, acceptance, tmp_path, line
):
    routers = edited(acceptance.healthy, "network", "link set br0 up", line)
    assert "cannot have the line" in verdict_on(task, routers, tmp_path).checks[0].hint


def test_a_file_that_does_not_load_is_the_solvers_fault(task, acceptance, tmp_path):
    routers = edited(acceptance.healthy, "bird", "ecmp yes", "ecmp perhaps")
    verdict = verdict_on(task, routers, tmp_path)
    assert verdict.outcome == "failed"
    assert "bird.conf" in verdict.checks[0].hint


def test_without_libfaketime_there_is_no_verdict(task, acceptance, tmp_path, monkeypatch):
    monkeypatch.setattr(world, "_libfaketime", lambda: None)
    assert verdict_on(task, acceptance.healthy, tmp_path).outcome == "unavailable"


def test_the_world_has_converged_and_serves_and_logs_both_versions(task, acceptance, tmp_path):
    flows = {
        (probe.protocol, ":" in probe.target): probe
        for probe in reversed(acceptance.probes)
        if probe.is_open and probe.port == 443
    }
    assert len(flows) == 4
    with task.serve(observed=tmp_path / "observed") as live:
        for (protocol, is_six), probe in flows.items():
            address = f"[{probe.target}]" if is_six else probe.target
            ask = f"curl -sg -m 20 {address}:443"
            if protocol == "udp":
                ask = f"socat -t 20 - UDP:{address}:443,readbytes={len(probe.server) + 1}"
            script = f"echo {probe.server} | ip netns exec {probe.client} {ask}"
            assert live.exec(["sh", "-c", script]).stdout.decode() == f"{probe.server}\n"
        live.exec(["ip", "netns", "exec", probe.client, "ping", "-c1", "::1"])
    log = (tmp_path / "observed/packets.jsonl").read_text().splitlines()[1:]
    seen = {
        (each["node"], each["kind"], ":" in each["source"], each.get("ports", [0, 0])[1])
        for each in map(json.loads, log)
    }
    for (protocol, is_six), each in flows.items():
        for node in (each.client, each.server):
            assert (node, "syn" if protocol == "tcp" else "udp", is_six, 443) in seen
    assert (probe.client, "echo reply", True, 0) in seen
    assert [each for each in seen if each[1].startswith("icmp") or each[3] == 179] == []


def test_the_documentation_does_not_tell_the_faults(tmp_path):
    one = generated(tmp_path / "one", mesh_faults=1)
    every = generated(tmp_path / "every", mesh_faults=len(KINDS))
    assert (one.public / "site.json").read_bytes() == (every.public / "site.json").read_bytes()
