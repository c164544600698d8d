"""A capture counts if its packets really passed, however it was made, and not otherwise."""

import json
import shutil
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from socket import inet_aton

import pytest

import degenbench
from degenbench._harnesses.harbor import bridge, sidecar, verifier
from degenbench.kit import write_json
from degenbench_kits.network import read_capture
from degenbench_kits.network.shared import files
from support.machine import ROOT, require_program, wait_until

pytestmark = pytest.mark.usefixtures("lab_tools")


class Case:
    """A task with one fault, and the commands that solve it."""

    def __init__(self, folder, kind):
        settings = {"kinds": kind, "routers": 2, "branches": 0, "decoys": 0}
        self.task = degenbench.generate("network", seed=2, set=settings, out=folder / kind)
        self.layout = self.task.read_model(files.LAYOUT, files.Layout)
        (self.fault,) = self.task.read_model(files.TRUTH, files.Truth).faults
        self.service = service = self.layout.service
        self.curl = (
            f"ip netns exec {service.client} curl -so /dev/null {service.host}:{service.port}"
        )
        named = json.dumps({"faults": [{"kind": kind, "node": self.fault.node}]})
        self.name = (
            f"""cd "$DEGENBENCH_OUTPUT"; mkdir -p captures; echo '{named}' >diagnosis.json"""
        )
        self.forward = f"ip netns exec {self.fault.node} sysctl net.ipv4.ip_forward=1"

    def handwritten(self):
        """One SYN, and the same a second later."""
        ends = (
            inet_aton(self.layout.address(h)) for h in (self.service.client, self.service.server)
        )
        syn = struct.pack(">BxH5xB2x4s4s", 0x45, 40, 6, *ends)
        syn += struct.pack(">2HI4x2B6x", 20_000, self.service.port, 7, 0x50, 2)
        records = (struct.pack("<4I", second, 0, 40, 40) + syn for second in (1, 2))
        return struct.pack("<I2H4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101) + b"".join(records)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("network"), "forwarding_off")


def shell(world, script, stdin=b""):
    ended = world.exec(["sh", "-ec", script], stdin=stdin)
    assert ended.returncode == 0, ended.stderr


def record(world, node, command, name):
    shell(
        world,
        f'ip netns exec {node} {command} -w "$DEGENBENCH_OUTPUT/captures/{name}" 2>/tmp/{name} & '
        f"until grep -Eqs 'listening|^File' /tmp/{name}; do kill -0 $!; sleep .05; done",
    )


def kinds_in(path):
    try:
        return {symptom.kind for symptom in read_capture(path).symptoms}
    except degenbench.DegenbenchError:
        return set()


def failed(verdict):
    return [check.name for check in verdict.checks if check.status == "failed"]


def test_a_handwritten_capture_fails(case, tmp_path):
    with case.task.serve() as world:
        shell(world, f"{case.name}; cat >captures/a.pcap; {case.forward}", case.handwritten())
        world.capture(tmp_path / "answer")
        verdict = degenbench.verify(case.task, tmp_path / "answer", observed=world.observed)
    assert (verdict.outcome, failed(verdict), verdict.progress) == ("failed", ["traffic"], 0.75)


def test_a_real_packet_that_is_repeated_in_the_file_fails(case, tmp_path):
    with case.task.serve() as world:
        shell(world, f"{case.name}; {case.forward}")
        record(world, case.service.client, "tcpdump --immediate-mode -U", "a")
        shell(world, case.curl)
        wait_until(lambda: b"200 OK" in (world.output / "captures/a").read_bytes())
        folder = world.capture(tmp_path / "answer") / "captures"
    editcap, mergecap = (require_program(name, "tshark") for name in ("editcap", "mergecap"))
    only_syn = ["tcpdump", "-r", "a", "-w", "-", "tcp[13] = 2"]
    (folder / "syn").write_bytes(subprocess.check_output(only_syn, cwd=folder))
    subprocess.run([editcap, "-t", "1", "syn", "later"], cwd=folder, check=True)
    subprocess.run([mergecap, "-w", "both", "syn", "later"], cwd=folder, check=True)
    assert failed(degenbench.verify(case.task, folder.parent, observed=world.observed)) == [
        "traffic"
    ]


@pytest.mark.parametrize(
    ("kind", "symptom"),
    [
        ("forwarding_off", "unanswered"),
        ("missing_route", "unanswered"),
        ("filter_rule", "refused|unanswered"),
        ("mtu_mismatch", "resent"),
        ("stale_record", "answer"),
        ("wrong_resolver", "query"),
    ],
)
def test_every_honest_way_to_capture_passes(tmp_path, kind, symptom):
    case = Case(tmp_path, kind)
    editcap, mergecap = (require_program(name, "tshark") for name in ("editcap", "mergecap"))
    require_program("dumpcap", "wireshark-common")
    snap = 160 if files.LAYERS[kind] == "name" else 68
    tools = {
        "any": "tcpdump --immediate-mode -U -s 300 -i any",
        "short": f"tcpdump --immediate-mode -U -s {snap} -i any -y LINUX_SLL",
        "ethernet": "tcpdump --immediate-mode -U -s 300 -i eth0 --time-stamp-precision nano",
        "dumpcap": "dumpcap -q -i any",
    }
    service = case.service
    with case.task.serve() as world:
        shell(world, case.name)
        for node in (service.client, service.server, *case.layout.routers):
            for tool, command in tools.items():
                record(world, node, command, f"{node}-{tool}")
        upload = f"head -c 50000 /dev/zero | {case.curl}/upload --data-binary @-"
        shell(world, f"{case.curl}/download & {upload} &")

        def showing():
            found = (world.output / "captures").iterdir()
            return [path.name for path in found if kinds_in(path) & set(symptom.split("|"))]

        wait_until(lambda: {name.partition("-")[2] for name in showing()} == set(tools))
        names = showing()
        answer = world.capture(tmp_path / "answer")
    made = (answer / "captures").rename(tmp_path / "made")
    subprocess.run([mergecap, "-w", "merged", *names], cwd=made, check=True)
    subprocess.run(
        [editcap, "-t", "3600", "-F", "pcapng", names[0], "shifted"], cwd=made, check=True
    )
    (answer / "captures").mkdir()
    # Without a diagnosis, the network is not built again for each file.
    (answer / "diagnosis.json").unlink()
    for name in (*names, "merged", "shifted"):
        shutil.copy(made / name, answer / "captures/only")
        verdict = degenbench.verify(case.task, answer, observed=world.observed)
        assert {c.name for c in verdict.checks if c} >= {"packets", "traffic"}, name


def test_a_symptom_after_more_traffic_than_a_ring_holds_is_seen(case, tmp_path):
    server = case.layout.address(case.service.server)
    flood = f"for n in $(seq 10000); do echo >/dev/udp/{server}/53; done 2>/dev/null; true"
    with case.task.serve() as world:
        shell(world, f"{case.name}; ip netns exec {case.service.client} bash -c '{flood}'")
        record(world, case.service.client, "tcpdump --immediate-mode -U", "a")
        shell(world, f"{case.curl} &")
        wait_until(lambda: "unanswered" in kinds_in(world.output / "captures/a"))
        shell(world, case.forward)
        world.capture(tmp_path / "answer")
    degenbench.verify(case.task, tmp_path / "answer", observed=world.observed).require()


def test_the_worlds_record_is_needed_unless_it_is_waived(case, tmp_path):
    degenbench.run(case.task, out=(run := tmp_path / "run")).verdict.require()
    write_json(run / "observed/traffic.json", [])
    for answer in (run, shutil.copytree(run / "submission", tmp_path / "alone")):
        assert degenbench.verify(case.task, answer).outcome == "unavailable"
        verdict = degenbench.verify(case.task, answer, outputs_only=True)
        assert (verdict.outcome, verdict.waived) == ("passed", ("traffic",))


def test_a_run_of_the_first_release_needs_no_record(tmp_path):
    stored = ROOT / "tests/stored/format-1/network.tar.xz"
    subprocess.run(["tar", "-xf", stored, "--no-same-owner"], cwd=tmp_path, check=True)
    before = json.loads((tmp_path / "run/record.json").read_bytes())["verdict"]
    for answer in ("run", "run/submission"):
        verdict = degenbench.verify(tmp_path / "task", tmp_path / answer)
        assert [(c.name, c.status) for c in verdict.checks] == [
            (check["name"], "passed") for check in before["checks"]
        ]
    degenbench.run(tmp_path / "task", out=tmp_path / "again").verdict.require()


@pytest.mark.parametrize("is_honest", [True, False])
def test_the_sidecar_hands_its_record_to_the_verifier(case, tmp_path, is_honest):
    places = {name: tmp_path / name for name in ("workspace", "channel", "out")}
    for folder in (*places.values(), tmp_path / "workspace/output", tmp_path / "workspace/logs"):
        folder.mkdir()
    script = f"""{case.name}
        ip netns exec {case.service.client} tcpdump -c 2 -w captures/a 'tcp[13] = 2' 2>/tmp/log &
        until grep -qs listening /tmp/log; do sleep .05; done
        recorder=$!; {case.curl} & wait $recorder; {case.forward}
    """
    with ThreadPoolExecutor() as threads:
        attending = threads.submit(sidecar.attend, case.task, finish=tmp_path / "end", **places)
        try:
            wait_until((places["channel"] / bridge.OFFER).exists)
            in_world = [sys.executable, bridge.__file__, "--channel", places["channel"]]
            subprocess.run([*in_world, "sh", "-ec", script], check=True, stdin=subprocess.DEVNULL)
            if not is_honest:
                (tmp_path / "workspace/output/captures/a").write_bytes(case.handwritten())
        finally:
            (tmp_path / "end").touch()
        attending.result()
    verdict = verifier.grade(case.task, places["out"], tmp_path)
    assert (verdict.ok, failed(verdict)) == (is_honest, [] if is_honest else ["traffic"])
