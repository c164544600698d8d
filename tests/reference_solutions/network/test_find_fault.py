"""The oracle's search, on a network that the generator did not make."""

import pytest

from degenbench import Sandbox
from degenbench.kit import scratch_folder
from degenbench_kits.network.shared.state import Network
from degenbench_kits.network.world import lab
from degenbench_kits.network.world.handles import built
from degenbench_reference.network import LabError, find_fault
from support.manual import run_python
from support.networks import small_network

GUARD = (
    "ip netns exec {} nft 'add table ip t; add chain ip t c {{ type filter hook {} priority 0; }}"
)
CASES = [
    ("missing_route", "right", "ip -n right route del 192.168.0.0/16"),
    ("blackhole_route", "left", "ip -n left route add unreachable 192.168.2.8/30"),
    ("policy_rule", "right", "ip -n right rule add priority 7 from 192.168.2.9 prohibit"),
    ("forwarding_off", "left", "ip netns exec left sh -c 'echo 0 >/proc/sys/net/ipv4/ip_forward'"),
    ("mtu_mismatch", "right", "ip -n right link set vpn mtu 1300"),
    (
        "filter_rule",
        "web",
        GUARD.format("web", "input")
        + "; add rule ip t c udp dport 443 drop; add rule ip t c tcp dport { 80, 443 } reject'",
    ),
    (
        "icmp_dropped",
        "left",
        GUARD.format("left", "output") + "; add rule ip t c meta l4proto icmp counter drop'",
    ),
]


@pytest.fixture(scope="module")
def sandbox(lab_tools):
    with (
        scratch_folder() as work,
        lab.open_lab(work, Sandbox()) as sandbox,
        built(sandbox, Network.model_validate(small_network()), []),
    ):
        yield sandbox


@pytest.mark.parametrize(("kind", "node", "damage"), CASES, ids=[case[0] for case in CASES])
def test_it_finds_the_fault_and_none_after_the_cure(sandbox, kind, node, damage):
    assert sandbox.run(["sh", "-c", damage]).stderr == b""
    fault = find_fault(sandbox.run, "desk", "web", 443)
    assert (fault.kind, fault.node) == (kind, node)
    assert sandbox.run(fault.cure).returncode == 0
    assert find_fault(sandbox.run, "desk", "web", 443) is None


def test_an_unknown_node_is_named(sandbox):
    with pytest.raises(LabError, match="printer"):
        find_fault(sandbox.run, "printer", "web", 443)


def test_the_example_of_the_manual(sandbox, capsys):
    assert sandbox.run(["ip", "-n", "right", "link", "set", "vpn", "mtu", "1300"]).returncode == 0
    saved = "table ip guard { chain spare { tcp dport 23 drop; }; }"
    assert sandbox.run(["sh", "-c", f"echo '{saved}' >right.nft"]).returncode == 0
    in_the_lab = {"subprocess.run(argv, capture_output=True)": "sandbox.run(argv)"}
    fault = run_python("families/network.md", in_the_lab, sandbox=sandbox)["fault"]
    assert sandbox.run(fault.cure).returncode == 0
    printed = capsys.readouterr().out
    assert printed.startswith("mtu_mismatch right ")
    assert "only saved: table ip guard chain spare: tcp dport 23 drop" in printed
