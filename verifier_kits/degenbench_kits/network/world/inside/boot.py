"""Starting a mesh from its nodes' files, with BIRD on a clock that we can put forward.

OSPF lets five seconds pass between two versions of an LSA, so every failure of a link takes longer
than that to mend. libfaketime has the daemons read the time from a file of ours.
"""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

from .build import await_carrier, cover_etc, set_sysctl, veths, write
from .nodes import CLONE_NEWNET, Refused, enter, libc, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]

START_SECONDS = 30
_CLOCK = "/run/bird/clock"
# A new namespace would inherit some of these from the machine.
_BASE_SYSCTLS = (
    "net.ipv4.ip_forward=0",
    "net.ipv4.icmp_ratemask=0",
    "net.ipv6.conf.all.disable_ipv6=0",
    "net.ipv6.conf.all.forwarding=0",
)
_FOR_EACH_INTERFACE = (
    "net.ipv4.conf.{}.rp_filter=0",
    "net.ipv6.conf.{}.accept_dad=0",
    "net.ipv6.conf.{}.router_solicitations=0",
)
_WHERE_THE_KERNEL_HAS_THEM = (
    "net.bridge.bridge-nf-call-iptables=0",
    "net.bridge.bridge-nf-call-ip6tables=0",
    # Otherwise a connection that loses packets tries another of the equal paths.
    "net.core.txrehash=0",
)


class Daemons:
    """Every BIRD. Their clock stands still between steps, or else runs on from where it was put."""

    def __init__(self, library: str, *, is_frozen: bool) -> None:
        self._is_frozen, self._seconds = is_frozen, 0
        self._environment = os.environ | {
            "LD_PRELOAD": library,
            "FAKETIME_TIMESTAMP_FILE": _CLOCK,
            "FAKETIME_NO_CACHE": "1",
            "TZ": "UTC0",
        }
        self._controls: dict[str, socket.socket] = {}
        self._states: list[int] = []
        write(_CLOCK, "")
        self._set_clock()

    def start(self, node: str, path: str) -> None:
        """Start one, in the node that this thread is in."""
        control, log = f"/run/bird/{node}.ctl", f"/run/bird/{node}.log"
        with open(log, "wb") as file:
            daemon = subprocess.Popen(
                ["bird", "-f", "-c", path, "-s", control],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env=self._environment,
                start_new_session=True,
            )
        self._states.append(os.open(f"/proc/{daemon.pid}/stat", os.O_RDONLY))
        self._controls[node] = connection = socket.socket(socket.AF_UNIX)
        while connection.connect_ex(control) and daemon.poll() is None:
            time.sleep(0.001)
        with suppress(OSError):
            if connection.recv(1 << 12):
                return
        daemon.wait()
        with open(log, errors="replace") as said:
            raise Refused(said.readline().strip() or "bird has ended")

    def tell(self, command: str, nodes: list[str] | None = None) -> None:
        """Give a command to some or all, and wait until all that follows from it is done."""
        for node in nodes or self._controls:
            try:
                self._controls[node].sendall(f"{command}\n".encode())
                self._controls[node].recv(1 << 16)
            except OSError:
                sys.exit(f"{node}: bird has ended")
        # A packet wakes its receiver before the sender sleeps, but not between two of our looks.
        while not (self._are_asleep() and self._are_asleep()):
            time.sleep(0.0003)

    def advance(self, seconds: int) -> None:
        """Let time pass, second by second. An empty command makes each look at its timers."""
        for _ in range(seconds):
            self._seconds += 1
            self._set_clock()
            self.tell("")

    def _are_asleep(self) -> bool:
        return all(os.pread(file, 64, 0).rpartition(b") ")[2][0] in b"SZ" for file in self._states)

    def _set_clock(self) -> None:
        frozen = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(10**9 + self._seconds))
        write(f"{_CLOCK}.next", f"{frozen if self._is_frozen else f'+{self._seconds}'}\n")
        os.replace(f"{_CLOCK}.next", _CLOCK)


def main(request: Json) -> None:
    """Start the world's network from what is `running`, and leave what is `saved` on disk."""
    start(request, is_frozen=False)
    for node, files in request["saved"].items():
        _save(f"/etc/routers/{node}", files)


def start(request: Json, *, is_frozen: bool) -> Daemons:
    """Build the network and let it converge, or exit with the setting that was refused."""
    ports, nodes = request["ports"], request["others"] | request["running"]
    providers = providers_in(request)
    cover_etc()
    libc("unshare", CLONE_NEWNET)
    cables = veths({node: {"interfaces": ends} for node, ends in ports.items()})
    run("ip", "-batch", "-", lines=[*(f"netns add {node}" for node in ports), *cables])
    daemons = Daemons(request["libfaketime"], is_frozen=is_frozen)
    try:
        for node, files in nodes.items():
            enter(node)
            _configure(list(ports[node]), files)
        for node, files in nodes.items():
            enter(node)
            await_carrier(list(ports[node]))
            if is_frozen and (node in providers or "wan" in ports[node]):
                _acknowledge_at_once()
            if files["bird"]:
                folder = f"/etc/{'providers' if node in providers else 'routers'}/{node}"
                _save(folder, files)
                daemons.start(node, f"{folder}/bird.conf")
    except Refused as refusal:
        sys.exit(f"{node}: {refusal}")
    daemons.advance(START_SECONDS)
    return daemons


def providers_in(request: Json) -> list[str]:
    """The nodes that run BIRD and are not the site's."""
    return [node for node, files in request["others"].items() if files["bird"]]


def _acknowledge_at_once() -> None:
    """A delayed ACK holds up BGP's next message for 40 ms, in which many of our seconds pass."""
    for version in ("-4", "-6"):
        routes = run("ip", version, "route", "show", "proto", "kernel").splitlines()
        changes = [f"route change {route} proto kernel quickack 1" for route in routes]
        with suppress(Refused):
            run("ip", version, "-force", "-batch", "-", lines=changes)


def _save(folder: str, files: Json) -> None:
    for name, text in files.items():
        write(f"{folder}/{name}.conf", text)


def _configure(interfaces: list[str], files: Json) -> None:
    names = ("all", "default", *interfaces)
    for setting in (*_BASE_SYSCTLS, *(s.format(n) for s in _FOR_EACH_INTERFACE for n in names)):
        set_sysctl(setting)
    for setting in _WHERE_THE_KERNEL_HAS_THEM:
        with suppress(OSError):
            set_sysctl(setting)
    ups = [f"link set dev {interface} up" for interface in ("lo", *interfaces)]
    run("ip", "-batch", "-", lines=[*ups, *files["network"].split("\n")])
    for line in files["sysctl"].split("\n"):
        if (setting := line.strip()) and setting[0] not in "#;":
            try:
                set_sysctl(setting)
            except OSError as error:
                raise Refused(f"sysctl: {error.strerror} ({setting})") from error
    if files["nftables"]:
        run("nft", "--file", "/dev/stdin", lines=[files["nftables"]])
