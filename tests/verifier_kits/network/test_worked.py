"""The answers to the worked questions, held against the kernel and tcpdump."""

import os
import re
import struct
import subprocess
from ipaddress import ip_address

from support.machine import require_program
from support.worked import asked, last_line, numbers


def in_a_new_network(script):
    command = ["unshare", "--map-root-user", "--net", "bash", "-ec", f"ip link set lo up\n{script}"]
    environment = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    return subprocess.check_output(command, text=True, env=environment)


def test_the_kernel_agrees_on_the_gateways(namespaces):
    for (block, packets), _, right in asked("network", "routes"):
        script = "ip -b - <<END\nlink add east up type veth peer name west\nlink set west up\n"
        script += "address add 192.0.2.1/24 dev east\naddress add 198.51.100.1/24 dev west\n"
        script += "\n".join(re.findall(r"(?m)^ip (.*)", block)) + "\nEND\n"
        for name, value in [("net.ipv4.ip_forward", 1), *re.findall(r"sysctl (.*)=(.)", block)]:
            script += f"echo {value} >/proc/sys/{name.replace('.', '/')}\n"
        for each in re.findall(r"(\S+) to (\S+) on (\w+) with mark (\d)", packets):
            script += "ip route get from {} to {} iif {} mark {} 2>&- || echo via .0\n".format(
                *each
            )
        found = re.findall(r"via \S*\.(\d+)", in_a_new_network(script))
        assert list(map(int, found)) == numbers(right)


def test_the_kernel_agrees_on_the_counters(namespaces):
    require_program("nft", "nftables")
    # Nothing may answer a packet, or the answer would be counted too.
    sink = "table ip sink { chain every { type filter hook input priority 0; policy drop; }; }"
    for (block,), prompt, right in asked("network", "ruleset"):
        ports = numbers(re.search(r"ports (.*) in turn", prompt)[1])
        said = in_a_new_network(
            f"ip address add 10.2.0.1 dev lo\nnft -f - <<END\n{block}\n{sink}\nEND\n"
            + "".join(f"exec 1{port}>/dev/udp/10.2.0.1/{port}\n" for port in set(ports))
            + "".join(f"echo 2>&- >&1{port} || true\n" for port in ports)
            + "nft list ruleset"
        )
        assert ", ".join(re.findall(r"packets (\d+)", said)) == right


def frame(line):
    source, target = (ip_address(it).packed for it in re.search(r"(\S+) > ([^,]+)", line).groups())
    start = bytes(12) + b"\x81\0\0\5" * line.count("802.1Q")
    if "arp" in line:
        return (
            start
            + bytes.fromhex("0806 0001 0800 0604 0001")
            + bytes(6)
            + source
            + bytes(6)
            + target
        )
    protocol = {"tcp": 6, "udp": 17, "sctp": 132}[re.search("tcp|udp|sctp", line)[0]]
    # A later fragment's data looks like ports, which no filter may take for such.
    data = struct.pack(">HH60x", *([80, 53] if "later" in line else numbers(line)[-2:]))
    if "ip6" not in line:
        fragment = 100 if "later" in line else 0x2000 * ("first" in line)
        head = struct.pack(">BxH2xHBB2x", 0x45, 84, fragment, 64, protocol)
        return start + b"\x08\0" + head + source + target + data
    if "hop" in line:
        protocol, data = 0, struct.pack(">BxBB4x", protocol, 1, 4) + data
    head = struct.pack(">B3xHBB", 0x60, len(data), protocol, 64)
    return start + b"\x86\xdd" + head + source + target + data


def test_tcpdump_agrees_on_the_frames():
    tcpdump = require_program("tcpdump", "tcpdump")
    for (block,), prompt, right in asked("network", "captures", 24):
        capture = struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
        for line in block.splitlines():
            data = frame(line)
            capture += struct.pack("<4I", ord(line[0]), 0, len(data), len(data)) + data
        command = [tcpdump, "-nqttr-", last_line(prompt).split("`")[1]]
        said = subprocess.run(command, input=capture, capture_output=True, check=True).stdout
        assert bytes(map(int, re.findall(rb"(?m)^(\d+)\.0", said))).decode() == right
