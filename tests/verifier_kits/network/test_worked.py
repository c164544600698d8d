"""The answers to the worked questions, held against the kernel and tshark."""

import os
import re
import struct
import subprocess

from support.machine import require_program
from support.worked import asked, dumped, last_line, numbers


def in_a_new_network(script):
    command = ["unshare", "--map-root-user", "--net", "bash", "-ec", f"ip link set lo up\n{script}"]
    environment = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    return subprocess.check_output(command, text=True, env=environment)


def test_the_kernel_agrees_on_the_gateways(namespaces):
    for (block,), prompt, right in asked("network", "routes"):
        script = "ip -b - <<END\nlink add wan up type veth peer name far\nlink set far up\n"
        script += "address add 192.0.2.1/24 dev wan\nroute add local 10.1.0.0/16 dev lo\n"
        script += block.replace("ip r", "r") + "\nEND\n"
        for source, target, mark in re.findall(r"(\S+) to (\S+) with mark (\d)", prompt):
            script += f"ip route get {target} from {source} mark {mark} 2>&- || echo via ...0\n"
        found = re.findall(r"via \S*\.(\d+)", in_a_new_network(script))
        assert list(map(int, found)) == numbers(right)


def test_the_kernel_agrees_on_the_counters(namespaces):
    require_program("nft", "nftables")
    # Nothing may answer the packet, or the answer would be counted too.
    sink = "table ip sink { chain every { type filter hook input priority 0; policy drop; }; }"
    for (block,), prompt, right in asked("network", "ruleset"):
        source, target, port = re.search(r"from (\S+) to (\S+) port (\d+)", prompt).groups()
        said = in_a_new_network(
            f"ip address add {source} dev lo; ip route add 10.2.0.0/16 dev lo src {source}\n"
            f"nft -f - <<END\n{block}\n{sink}\nEND\n"
            f"echo 2>&- >/dev/udp/{target}/{port} || true; nft list ruleset"
        )
        counted = re.findall(r'packets [1-9].*comment "(\d+)"', said)
        assert list(map(int, counted)) == numbers(right)


def test_tshark_agrees_on_the_packets(tmp_path):
    questions = asked("network", "packet", 30)
    packets = [dumped(block) for (block,), _, _ in questions]
    records = (struct.pack("<4I", 0, 0, len(each), len(each)) + each for each in packets)
    head = struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)
    (tmp_path / "x.pcap").write_bytes(head + b"".join(records))
    fields = (
        "tcp.seq_raw tcp.len tcp.flags tcp.ack_raw tcp.options.timestamp.tsval ipv6.flow vxlan.vni"
    )
    command = [require_program("tshark", "tshark"), "-nr", tmp_path / "x.pcap", "-Tfields"]
    said = subprocess.check_output([*command, *(f"-e{it}" for it in fields.split())], text=True)
    for line, (_, prompt, right) in zip(said.splitlines(), questions, strict=True):
        start, length, flags, expected, stamp, label, network = (int(n, 0) for n in line.split())
        answers = {
            "acknowledges": start + length + flags % 2,
            "last byte": start + length - 1,
            "expect": expected,
            "echo": stamp,
            "label": label + network,
        }
        assert [n for word, n in answers.items() if word in last_line(prompt)] == [int(right)]
