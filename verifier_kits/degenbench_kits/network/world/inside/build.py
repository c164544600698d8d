"""Building a network from its description, as named namespaces joined by veth pairs."""

import fcntl
import os
import pwd
import socket
import struct
import sys
import time

from .nodes import CLONE_NEWNET, Refused, enter, files_of, libc, run

# Every verification waits for these imports, and `typing` would add a third.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]

_MS_BIND_RECURSIVELY = 0x5000
_SIOCGIFFLAGS, _IFF_RUNNING = 0x8913, 0x40
# A link may have been shut on purpose.
_MOST_LOOKS = 1500
_MACHINES_ETC = "/run/etc"
_OWN_FILES = {"resolv.conf": "", "hosts": "", "nsswitch.conf": "hosts: files dns\n"}
# A new namespace would inherit most of these from the machine.
_BASE_SYSCTLS = (
    "net.ipv4.ip_forward=0",
    "net.ipv4.conf.all.rp_filter=0",
    "net.ipv4.conf.default.rp_filter=0",
    "net.ipv4.icmp_ratemask=0",
)
_DNSMASQ = "dnsmasq --conf-file=/dev/null --no-resolv --no-hosts --local=/#/"


def main(request: Json) -> None:
    """Build `nodes`, or exit with the setting that was refused."""
    nodes = request["nodes"]
    cover_etc()
    # We have no rights over the network that we start in, and need some to make a link.
    libc("unshare", CLONE_NEWNET)
    run("ip", "-batch", "-", lines=[*(f"netns add {name}" for name in nodes), *veths(nodes)])
    for name, node in nodes.items():
        enter(name)
        try:
            _configure(name, node)
        except Refused as refusal:
            sys.exit(f"{name}: {refusal}")
    for name, node in nodes.items():
        enter(name)
        await_carrier(list(node["interfaces"]))


def cover_etc() -> None:
    """Cover /etc with links to what it had, except for whatever bears on names."""
    os.makedirs("/run/dnsmasq")
    os.mkdir(_MACHINES_ETC)
    libc("mount", b"/etc", _MACHINES_ETC.encode(), None, _MS_BIND_RECURSIVELY, None)
    libc("mount", b"tmpfs", b"/etc", b"tmpfs", 0, b"mode=755,size=64m")
    for entry in os.scandir(_MACHINES_ETC):
        if entry.name not in (*_OWN_FILES, "netns", "dnsmasq", "host.conf", "routers", "providers"):
            target = os.readlink(entry) if entry.is_symlink() else entry.path
            os.symlink(target, f"/etc/{entry.name}")
    for name, text in _OWN_FILES.items():
        write(f"/etc/{name}", text)


def veths(nodes: Json) -> list[str]:
    """Without one segment a packet, offloading would carry large data past any MTU."""
    ends = {
        f"{node}:{name}": (f"name {name} netns {node} mtu {end['mtu']}", end["peer"])
        for node in nodes
        for name, end in nodes[node]["interfaces"].items()
    }
    # The kernel takes up to a second to notice the carrier of a pair whose indexes are the same.
    options = {end: f"{ends[end][0]} index {n} gso_max_segs 1" for n, end in enumerate(ends, 100)}
    return [
        f"link add {options[end]} type veth peer {options[peer]}"
        for end, (_, peer) in ends.items()
        if end < peer
    ]


def _configure(name: str, node: Json) -> None:
    without_ipv6 = ["net.ipv6.conf.all.disable_ipv6=1"] * os.path.exists("/proc/sys/net/ipv6")
    interfaces = node["interfaces"]
    for setting in (*_BASE_SYSCTLS, *without_ipv6):
        set_sysctl(setting)
    for setting in node["sysctls"]:
        try:
            set_sysctl(setting)
        except OSError as error:
            raise Refused(f"sysctl: {error.strerror} ({setting})") from error
    commands = [
        *(f"link set dev {interface} up" for interface in ("lo", *interfaces)),
        *(f"address add {a} dev {i}" for i, end in interfaces.items() for a in end["addresses"]),
        # A route to a gateway must be there before the routes that use it.
        *(f"route append {route}" for route in sorted(node["routes"], key=lambda r: " via " in r)),
        *(f"rule add {rule}" for rule in node["rules"]),
    ]
    run("ip", "-4", "-batch", "-", lines=commands)
    if node["firewall"]:
        run("nft", "--file", "/dev/stdin", lines=node["firewall"])
    files = files_of(name)
    for area, path in files.items():
        if node[area] or area != "zone":
            write(path, "".join(f"{line}\n" for line in node[area]))
    if node["zone"]:
        # It returns once its sockets are bound.
        own = (f"--addn-hosts={files['zone']}", f"--pid-file=/run/dnsmasq/{name}.pid")
        run(*_DNSMASQ.split(), *own, f"--user={pwd.getpwuid(os.getuid()).pw_name}", "--group=")


def set_sysctl(setting: str) -> None:
    """Apply a line such as `net.ipv4.ip_forward=1`."""
    key, _, value = setting.partition("=")
    with open(f"/proc/sys/{key.strip().replace('.', '/')}", "r+b", buffering=0) as file:
        file.write(value.encode())


def write(path: str, text: str) -> None:
    """Write a file, and the folders above it."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def await_carrier(interfaces: list[str]) -> None:
    """Wait until the kernel has noticed that both ends of each are up."""
    with socket.socket() as handle:
        for name in interfaces:
            request = struct.pack("16s24x", name.encode())
            for _ in range(_MOST_LOOKS):
                if fcntl.ioctl(handle, _SIOCGIFFLAGS, request)[16] & _IFF_RUNNING:
                    break
                time.sleep(0.002)
