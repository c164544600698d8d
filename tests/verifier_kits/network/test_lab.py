"""Real namespaces: the world, what is read back from it, and a user's own network."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import degenbench
from degenbench.kit import write_json
from degenbench_kits.network import check_network
from degenbench_kits.network.shared import files
from degenbench_kits.network.shared.settings import Setting, differences, edited
from degenbench_kits.network.shared.state import Network
from degenbench_kits.network.world import lab
from support.machine import cli, require_program
from support.networks import chain, small_network

pytestmark = pytest.mark.usefixtures("lab_tools")

WEB = {"client": "desk", "server": "web", "port": 443, "host": "www.example.test"}
NO_ICMP = chain("input", "ip protocol icmp drop")


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    settings = {"kinds": "stale_record", "routers": 2, "branches": 0, "decoys": 7}
    out = tmp_path_factory.mktemp("network") / "task"
    return degenbench.generate("network", seed=5, set=settings, out=out)


@pytest.fixture
def saved(tmp_path):
    def save(network, *flows):
        write_json(tmp_path / "network.json", network)
        write_json(tmp_path / "flows.json", {"flows": flows or [WEB]})
        return tmp_path / "network.json", tmp_path / "flows.json"

    return save


def after(task, folder, script):
    with task.serve() as world:
        ended = world.exec(["sh", "-ec", script])
        assert ended.returncode == 0, ended.stderr
        return world.capture(folder)


def test_worlds_run_side_by_side_and_apart_from_the_machine(task, tmp_path):
    ip = require_program("ip", "iproute2")
    start = task.read_model(files.START, Network)
    router = task.read_model(files.LAYOUT, files.Layout).routers[0]

    def changed_by(number):
        script = f"ip -n {router} route add blackhole 192.0.2.{number}"
        state = after(task, tmp_path / str(number), script) / files.NETWORK
        return differences(start, Network.model_validate_json(state.read_bytes()))

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(changed_by, range(3))) == [
            ([], [Setting(router, "routes", f"blackhole 192.0.2.{number}")]) for number in range(3)
        ]
    assert router.encode() not in subprocess.check_output([ip, "netns"]).split()
    assert b"192.0.2." not in subprocess.check_output([ip, "route", "show", "type", "blackhole"])


def test_damage_outside_the_lists_is_read_back_too(task, tmp_path):
    layout = task.read_model(files.LAYOUT, files.Layout)
    client, server, router = layout.service.client, layout.service.server, layout.routers[0]
    script = f"""
        ip -n {router} rule flush
        ip -n {client} link set eth0 down
        ip -n {server} link add extra type veth peer spare; ip -n {server} link set extra up
        ip -n {server} address add 192.0.2.1/24 dev eth0
        ip netns exec {server} sysctl net.ipv4.tcp_mtu_probing=1
        ip netns delete {layout.resolver}
        mkdir -m 0 "$DEGENBENCH_OUTPUT/network.json"
    """
    folder = after(task, tmp_path / "answer", script)
    final = Network.model_validate_json((folder / files.NETWORK).read_bytes())
    assert set(differences(task.read_model(files.START, Network), final)[1]) >= {
        Setting(router, "other", "lacks priority 32766 from all lookup main"),
        Setting(client, "other", "eth0 is down"),
        Setting(server, "other", "'extra' is up with no address"),
        Setting(server, "addresses", "eth0 192.0.2.1/24"),
        Setting(server, "sysctls", "net.ipv4.tcp_mtu_probing=1"),
        Setting(layout.resolver, "other", "has lost its name"),
    }
    assert degenbench.verify(task, folder).outcome == "failed"


def test_the_solver_is_to_blame_for_its_own_refused_setting_only(task, tmp_path, monkeypatch):
    degenbench.run(task, out=tmp_path / "run")
    state = tmp_path / "run/submission" / files.NETWORK
    final = Network.model_validate_json(state.read_bytes())
    nowhere = Setting(next(iter(final.nodes)), "routes", "192.0.2.0/24 via 198.51.100.1")
    write_json(state, edited(final, add=[nowhere]))
    verdict = degenbench.verify(task, tmp_path / "run")
    assert verdict.outcome == "failed"
    assert nowhere.text in next(c.hint for c in verdict.checks if c.name == "service")

    monkeypatch.setattr(lab, "_BOOT", "exit('Unknown device type')")
    verdict = degenbench.verify(task, tmp_path / "run")
    assert (verdict.outcome, "modprobe" in verdict.reason) == ("unavailable", True)

    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **more: name != "ip" and which(name, **more))
    verdict = degenbench.verify(task, tmp_path / "run")
    assert (verdict.outcome, "apt-get install iproute2" in verdict.reason) == ("unavailable", True)


def test_a_users_network_with_state_and_address_translation(saved):
    allowed = ("\t\tct state established,related accept", "tcp dport 443 accept")
    translation = [
        *("table ip nat {", "chain in {", "type nat hook prerouting priority dstnat;"),
        *("tcp dport 8443 dnat to 192.168.2.9:443", "}", "}"),
    ]
    network = small_network(
        right=chain("forward", *allowed, policy="drop"), left={"firewall": translation}
    )
    forwarded = {**WEB, "host": "192.168.1.1", "port": 8443}
    blocked = {"client": "desk", "server": "web", "port": 22, "expect": "blocked"}
    result = cli("network", "check", *saved(network, WEB, forwarded, blocked))
    assert (result.returncode, "2 open, 1 blocked" in result.stdout) == (0, True), result


@pytest.mark.parametrize(
    ("changes", "flow", "trouble"),
    [
        ({"desk": NO_ICMP}, WEB, "a large upload does not arrive"),
        ({"web": NO_ICMP}, WEB, "a large download does not arrive"),
        ({}, {**WEB, "host": "ftp.example.test"}, "the name does not resolve"),
        ({}, {**WEB, "host": "ftp.example.test", "expect": "blocked"}, "the name does not resolve"),
        ({}, {**WEB, "expect": "blocked"}, "it connects, and should be blocked"),
        (
            {"left": {"zone": ["192.168.2.9 www.example.test", "192.168.2.1 www.example.test"]}},
            WEB,
            "it does not connect",
        ),
    ],
)
def test_each_trouble_is_told_apart(saved, changes, flow, trouble):
    back = {"client": "web", "server": "desk", "port": 80}
    verdict = check_network(*saved(small_network(**changes), flow, back))
    assert verdict.outcome == "failed"
    assert verdict.checks[0].hint.startswith(f"desk to {flow['host']}:443: {trouble}")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"desk": {"route": []}}, "nodes.desk.route: Extra inputs"),
        ({"desk": {"routes": ["default dev wan\nnetns exec desk id"]}}, "plain arguments"),
        ({"desk": {"sysctls": ["net.ipv4/../../kernel.x=1"]}}, "like net.ipv4.ip_forward=1"),
        ({"desk": {"interfaces": {"wan": {"peer": "web:wan"}}}}, "does not lead back"),
        ({"web": {"interfaces": {"wan": {"peer": "right:lan"}}}}, "no node web with an address"),
        ({"web": chain("input", "tcp port 1 drop")}, "web: nft: .*syntax error"),
    ],
)
def test_a_bad_description_fails_with_its_cause(saved, changes, cause):
    with pytest.raises(AssertionError, match=cause):
        check_network(*saved(small_network(**changes))).require()


def test_a_missing_answer_fails_and_a_missing_list_of_flows_raises(saved, tmp_path):
    network, flows = saved(small_network())
    (tmp_path / "empty").touch()
    (tmp_path / "link").symlink_to(flows)
    for name in ("missing", "empty", "link"):
        verdict = check_network(tmp_path / name, flows)
        assert (bool(verdict), verdict.outcome) == (False, "failed")
    assert cli("network", "check", tmp_path / "missing", flows).returncode == 2
    with pytest.raises(degenbench.UsageError, match="missing"):
        check_network(network, tmp_path / "missing")


def test_a_kernel_that_builds_nothing_is_not_the_answers_fault(saved, monkeypatch):
    monkeypatch.setattr(lab, "_BOOT", "exit('Unknown device type')")
    with pytest.raises(degenbench.Unavailable, match="modprobe"):
        check_network(*saved(small_network()))
