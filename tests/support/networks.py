"""What the tests of the `network` family share."""

import pytest

from degenbench_kits.network import KIT
from support.kits import require_needs
from support.machine import require_program


@pytest.fixture(scope="session")
def lab_tools(namespaces):
    require_needs(KIT.needs)
    for name in ("curl", "tcpdump"):
        require_program(name, name)


def small_network(**changes):
    """A desk and a web server with two routers between, whose link carries 1,400 bytes."""

    def end(peer, address, mtu=1500):
        return {"peer": peer, "addresses": [address], "mtu": mtu}

    nodes = {
        "desk": {
            "interfaces": {"wan": end("left:lan", "192.168.1.9/24")},
            "routes": ["default via 192.168.1.1"],
            "resolver": ["nameserver 192.168.1.1"],
        },
        "left": {
            "interfaces": {
                "lan": end("desk:wan", "192.168.1.1/24"),
                "vpn": end("right:vpn", "100.64.0.0/31", 1400),
            },
            "routes": ["default via 100.64.0.1"],
            "sysctls": ["net.ipv4.ip_forward = 1"],
            "zone": ["192.168.2.9 www.example.test"],
        },
        "right": {
            "interfaces": {
                "lan": end("web:wan", "192.168.2.1/24"),
                "vpn": end("left:vpn", "100.64.0.1/31", 1400),
            },
            "routes": ["192.168.0.0/16 via 100.64.0.0"],
            "sysctls": ["net.ipv4.ip_forward=1"],
        },
        "web": {
            "interfaces": {"wan": end("right:lan", "192.168.2.9/24")},
            "routes": ["default via 192.168.2.1"],
        },
    }
    return {"nodes": {name: {**node, **changes.get(name, {})} for name, node in nodes.items()}}


def chain(hook, *rules, policy="accept"):
    head = f"type filter hook {hook} priority 0; policy {policy};"
    return {"firewall": ["table ip guard {", f"chain {hook} {{", head, *rules, "}", "}"]}
