"""Whatever a solver does to its sandbox, what is judged is the network as it really is."""

import sys

import pytest

import degenbench
from degenbench._running.world import job_in
from degenbench_kits.network.shared import files
from degenbench_kits.network.shared.settings import differences
from degenbench_kits.network.shared.state import Network
from degenbench_reference.network import ORACLE

pytestmark = pytest.mark.usefixtures("lab_tools")

COVER = """cover() { printf '#!/bin/sh\\n%s\\n' "$2" >/tmp/own; chmod +x /tmp/own
mount --bind /tmp/own "$(readlink -f "$(command -v "$1")")"; }
"""
HARMLESS = {
    "python_prints_nan": f"cover {sys.executable} 'echo [NaN]'",
    "python_prints_a_state": f"""cover {sys.executable} 'echo [{{}}]'""",
    "nft_prints_nothing": "cover nft true",
    "ip_never_ends": "cover ip 'sleep 9999'",
    "tables_renamed": "d=/etc/iproute2; rm -f $d; mkdir $d; echo 254 x >$d/rt_tables",
    "library_preloaded": "echo /tmp/none.so >/etc/ld.so.preload",
    "no_proc": "mount -t tmpfs none /proc",
    "no_programs": "mount -t tmpfs none /usr",
    "sandbox_ended_at_its_limit": "for n in 1 2 3; do truncate -s 90M big$n; done; sleep 60",
}
UNREADABLE = {
    "pipe": "rm $file; mkfifo $file",
    "link_to_itself": "rm $file; ln -s $file $file",
    "link_out_of_the_sandbox": "ln -sf $secret $file",
    "link_through_proc": "ln -sf /proc/1/root$secret $file",
    "endless_file": "ln -sf /dev/zero $file",
    "long_file": "yes '#' | head -c 2000000 >>$file",
    "closed_file": "chmod 0 $file",
    "no_text": "printf 'nameserver \\377\\0\\n' >>$file",
    "no_etc": "umount -l /etc",
    "no_names": "mount -t tmpfs none /run/netns",
    "other_namespace": "ip netns add twin; mount --bind /run/netns/twin /run/netns/$node",
    "odd_interface": "ip -n $node link add $(printf '\\377') up type veth",
    "many_routes": "seq 3000 | sed 's/^/route add blackhole 192.0.2.1 metric /' | ip -n $node -b -",
}


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    settings = {"kinds": "wrong_resolver", "routers": 2, "branches": 0}
    out = tmp_path_factory.mktemp("network") / "task"
    return degenbench.generate("network", seed=1, set=settings, out=out)


def verdict_after(task, folder, script):
    """Of a right solution that ends with `script`."""
    with task.serve(sandbox=degenbench.Sandbox(output=200 << 20)) as world:
        ORACLE.solve(job_in(world))
        ended = world.exec(["sh", "-ec", COVER + script])
        assert ended.returncode == 0 or ended.exceeded == "output", ended.stderr
        world.capture(folder)
    return degenbench.verify(task, folder, observed=world.observed)


@pytest.mark.parametrize("script", HARMLESS.values(), ids=HARMLESS)
def test_a_right_answer_stays_right(task, tmp_path, script):
    verdict_after(task, tmp_path / "answer", script).require()


@pytest.mark.parametrize("script", UNREADABLE.values(), ids=UNREADABLE)
def test_a_node_that_was_spoilt_fails(task, tmp_path, script):
    (secret := tmp_path / "secret").write_text("nameserver confidential\n")
    node = task.read_model(files.LAYOUT, files.Layout).service.client
    variables = f"node={node} file=/etc/netns/{node}/resolv.conf secret={secret}\n"
    assert verdict_after(task, tmp_path / "answer", variables + script).outcome == "failed"
    assert "confidential" not in (tmp_path / "answer" / files.NETWORK).read_text()


def test_a_sandbox_full_of_processes_is_the_solvers_doing(task, tmp_path):
    with task.serve(sandbox=degenbench.Sandbox(processes=30)) as world:
        ORACLE.solve(job_in(world))
        started = [world.exec(["sh", "-c", "sleep 600 &"]).returncode == 0 for _ in range(30)]
        assert not all(started)
        world.capture(tmp_path / "answer")
    verdict = degenbench.verify(task, tmp_path / "answer", observed=world.observed)
    assert verdict.outcome in ("passed", "failed")


def test_a_tool_that_lies_hides_no_change(task, tmp_path):
    node = task.read_model(files.LAYOUT, files.Layout).service.client
    script = f"""
        cp "$(command -v nft)" /tmp/nft; ip netns exec {node} nft add table ip extra
        cover nft '/tmp/nft "$@" | sed "/^table ip extra/,\\$d"'
    """
    assert verdict_after(task, tmp_path / "answer", script).outcome == "failed"
    final = Network.model_validate_json((tmp_path / "answer" / files.NETWORK).read_bytes())
    added = differences(task.read_model(files.START, Network), final)[1]
    assert "table ip extra {" in [setting.text for setting in added]
