"""Captures of real traffic, held against tshark."""

import io
import json
import struct
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import degenbench
from degenbench.kit import scratch_folder
from degenbench_kits.network import read_capture
from degenbench_kits.network.shared.state import Flow, Network
from degenbench_kits.network.shared.symptoms import examine
from degenbench_kits.network.world import lab
from degenbench_kits.network.world.handles import built
from support.machine import cli, cli_json, require_program, wait_until
from support.networks import chain, small_network

# Port 81 is dropped, 82 closed and 83 refused by ICMP. The server never hears of the narrow link.
REQUESTS = """
for port in 81 82 83; do curl -s 192.168.2.9:$port & done
curl -s www.example.test/download &
head -c 9000 /dev/zero | curl -s --data-binary @- 192.168.2.9/upload &
"""
KINDS = {"query", "answer", "unanswered", "refused", "resent", "too_big"}
RECORDINGS = {
    "ethernet": "left tcpdump -s 1600 -i lan",
    "cooked": "left tcpdump -s 1600 -i any -y LINUX_SLL --time-stamp-precision nano",
    "cooked2": "left tcpdump -s 1600 -i any -y LINUX_SLL2",
    "server": "web tcpdump -i wan -s 96",
}


def kinds_in(path):
    try:
        return {symptom.kind for symptom in read_capture(path).symptoms}
    except degenbench.DegenbenchError:
        return set()


@pytest.fixture(scope="module")
def captures(lab_tools, tmp_path_factory):
    changes = {
        "desk": {"routes": ["default via 192.168.1.1 advmss 1460"]},
        "right": chain("forward", "tcp dport 81 drop", "tcp dport 83 reject"),
        "web": chain("input", "ip protocol icmp drop"),
    }
    network = Network.model_validate(small_network(**changes))
    flows = [Flow(client="desk", server="web", port=80)]
    folder = tmp_path_factory.mktemp("captures")
    with (
        scratch_folder() as work,
        lab.open_lab(work, degenbench.Sandbox()) as sandbox,
        built(sandbox, network, flows),
    ):
        for name, command in RECORDINGS.items():
            record = f"ip netns exec {command} --immediate-mode -Uw {name} 2>{name}.log &"
            sandbox.run(
                ["sh", "-c", f"{record} until grep -qs listening {name}.log; do sleep .1; done"]
            )
        sandbox.run(["ip", "netns", "exec", "desk", "sh", "-c", REQUESTS])
        for name in RECORDINGS:
            due = {"resent"} if name == "server" else KINDS - {"resent"}
            wait_until(lambda name=name, due=due: kinds_in(work / "home" / name) >= due)
        sandbox.run(["sh", "-c", "kill -KILL -1"])
        for name in RECORDINGS:
            (folder / name).write_bytes((work / "home" / name).read_bytes())
    return folder


def tshark(path):
    fields = (
        "frame.number ip.src ip.dst ip.len tcp.srcport tcp.dstport tcp.len tcp.flags.syn "
        "tcp.flags.reset tcp.analysis.retransmission icmp.type icmp.code icmp.mtu "
        "dns.flags.response dns.qry.name dns.a"
    )
    command = [require_program("tshark", "tshark"), "-nr", path, "-Tjson"]
    listing = subprocess.run(
        [*command, *(f"-e{f}" for f in fields.split())], capture_output=True, check=True
    )
    return [packet["_source"]["layers"] for packet in json.loads(listing.stdout)]


def test_tshark_sees_each_symptom_in_the_frame_that_we_name(captures, tmp_path):
    # pcapng with two link types and two clocks; tshark's analysis wants each connection once.
    merged, mergecap = tmp_path / "both.pcapng", require_program("mergecap", "tshark")
    subprocess.run([mergecap, "-aw", merged, captures / "server", captures / "cooked"], check=True)
    ours, theirs = read_capture(merged), tshark(merged)
    assert ours.frames == len(theirs)
    assert ours.ipv4_packets == sum("ip.src" in frame for frame in theirs)
    assert {symptom.kind for symptom in ours.symptoms} == KINDS
    for seen in ours.symptoms:
        # Of a field that an ICMP error quotes, the last value.
        frame = {field: values[-1] for field, values in theirs[seen.frame - 1].items()}
        ends = frame["ip.src"], frame["ip.dst"]
        is_reset = frame.get("tcp.flags.reset") in ("1", "True")
        assert (seen.source, seen.destination) == (ends[::-1] if is_reset else ends)
        is_again = "tcp.analysis.retransmission" in frame
        assert {
            "query": frame.get("dns.qry.name") == seen.name and "dns.a" not in frame,
            "answer": (frame.get("dns.qry.name"), frame.get("dns.a")) == (seen.name, seen.address),
            "unanswered": is_again and frame.get("tcp.dstport") == "81",
            "refused": frame.get("tcp.srcport") == "82" if is_reset else seen.ports[1] == 83,
            "resent": is_again and frame["ip.len"] == str(seen.size),
            "too_big": (frame.get("icmp.code"), frame.get("icmp.mtu")) == ("4", str(seen.size)),
        }[seen.kind], (seen, frame)


def summary(path):
    found = read_capture(path).symptoms
    return {(s.kind, s.source, s.destination, s.ports, s.name, s.address, s.size) for s in found}


def test_a_router_sees_each_packet_twice_and_no_more_symptoms(captures):
    assert summary(captures / "cooked") == summary(captures / "cooked2")
    assert summary(captures / "cooked") == summary(captures / "ethernet")


@pytest.mark.parametrize(
    "options", ["-F pcapng", "-F nsecpcap", "-F pcap -L -C 14 -T rawip", "-F pcap -s 128"]
)
def test_wiresharks_other_ways_to_save_it_read_the_same(captures, tmp_path, options):
    editcap = require_program("editcap", "tshark")
    subprocess.run([editcap, *options.split(), captures / "ethernet", tmp_path / "x"], check=True)
    assert summary(tmp_path / "x") == summary(captures / "ethernet")


def test_big_endian_with_vlan_tags_reads_the_same(captures, tmp_path):
    file = io.BytesIO((captures / "ethernet").read_bytes())
    parts = [struct.pack(">I2H4I", *struct.unpack("=I2H4I", file.read(24)))]
    while head := file.read(16):
        seconds, ticks, kept, length = struct.unpack("=4I", head)
        parts += [struct.pack(">4I", seconds, ticks, kept + 4, length + 4), file.read(12)]
        parts += [b"\x81\x00\x00\x07", file.read(kept - 12)]
    (tmp_path / "x").write_bytes(b"".join(parts))
    assert summary(tmp_path / "x") == summary(captures / "ethernet")


@pytest.fixture(scope="module", params=["pcap", "pcapng"])
def whole(request, captures):
    if request.param == "pcap":
        return (captures / "ethernet").read_bytes()
    editcap = require_program("editcap", "tshark")
    return subprocess.check_output([editcap, "-s", "128", captures / "ethernet", "-"])


def test_a_last_frame_that_is_cut_short_is_left_out(whole):
    assert examine(io.BytesIO(whole[:-1])).frames == examine(io.BytesIO(whole)).frames - 1


@settings(max_examples=150)
@given(
    share=st.floats(0, 1),
    damage=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 255)), max_size=20),
)
def test_damage_gives_a_format_error_or_a_capture(whole, share, damage):
    data = bytearray(whole[: 1 + int(share * len(whole))])
    for place, byte in damage:
        data[int(place * (len(data) - 1))] = byte
    with suppress(degenbench.FormatError):
        found = examine(io.BytesIO(data))
        assert all(1 <= symptom.frame <= found.frames for symptom in found.symptoms)


def test_the_command(captures, tmp_path):
    assert "www.example.test 192.168.2.9" in cli("network", "symptoms", captures / "cooked").stdout
    code, document = cli_json("network", "symptoms", captures / "server")
    assert (code, document["symptoms"][-1]["size"]) == (0, 1500)
    (tmp_path / "notes.pcap").write_text("10:00:00 IP a > b: Flags [S]\n")
    refused = cli("network", "symptoms", tmp_path / "notes.pcap")
    assert (refused.returncode, "not a pcap or pcapng" in refused.stderr) == (2, True)
