"""Reading a live lab back into a description."""

import os
import socket
from collections.abc import Iterator
from ipaddress import IPv4Interface
from typing import Any

from pyroute2 import IPRoute

from .nodes import Refused, enter, files_of, run

Json = dict[str, Any]

_SYSCTLS = ("ip_forward", "ip_no_pmtu_disc", "tcp_mtu_probing", "conf.all.rp_filter")
_USUAL_RULES = (
    "priority 0 from all lookup local",
    "priority 32766 from all lookup main",
    "priority 32767 from all lookup default",
)
_IFF_UP = 1
_LONGEST_FILE = 1 << 20


def main(wiring: dict[str, dict[str, str]]) -> Json:
    """The state of the nodes that `wiring` names, with the peer of each of their interfaces."""
    nodes = {}
    for name, peers in wiring.items():
        node: Json = {"interfaces": {end: {"peer": peer} for end, peer in peers.items()}}
        try:
            enter(name)
            node["other"] = [*_read_links(node["interfaces"]), *_read_routing(node)]
            node["sysctls"] = list(_sysctls())
            node["firewall"] = _lines(run("nft", "--stateless", "list", "ruleset"))
            node |= {area: list(_entries(area, path)) for area, path in files_of(name).items()}
        except (OSError, Refused) as error:
            node["other"] = _lines(f"cannot be read: {error}")
        nodes[name] = node
    return {"format": 1, "nodes": nodes}


def _read_links(interfaces: Json) -> Iterator[str]:
    """Fill in MTUs and addresses, and yield whatever else is not as it was built."""
    with IPRoute() as netlink:
        links = {link.get("ifname"): link for link in netlink.get_links()}
        addresses = list(netlink.get_addr(family=socket.AF_INET))
    yield from (f"{name} is gone" for name in interfaces if name not in links)
    for name, link in links.items():
        own = [
            f"{each.get('local')}/{each['prefixlen']}"
            for each in addresses
            if each["index"] == link["index"]
        ]
        if name in interfaces:
            interfaces[name] |= {"addresses": own, "mtu": link.get("mtu")}
            if not link["flags"] & _IFF_UP:
                yield f"{name} is down"
            elif link.get("qdisc") != "noqueue":
                yield f"{name} has the queue {link.get('qdisc')}"
        # Some kernels give every namespace a few tunnels, which are down.
        elif link["flags"] & _IFF_UP and own != ["127.0.0.1/8"]:
            yield f"{name!a} is up with {', '.join(own) or 'no address'}"


def _read_routing(node: Json) -> Iterator[str]:
    """Fill in routes and rules but for the kernel's own, and yield those that are gone."""
    listing = run("ip", "-4", "-oneline", "-batch", "-", lines=["route show table all", "rule"])
    routes, rules = [], []
    for line in _lines(listing.replace("\\", " ").replace(" linkdown", "").replace(" dead", "")):
        priority, is_rule, rest = line.partition(": ")
        if is_rule and priority.isdigit():
            rules.append(f"priority {priority} {rest}")
        else:
            routes.append(line)
    implied = [
        f"{address.network} dev {name} proto kernel scope link src {address.ip}"
        for name, end in node["interfaces"].items()
        for address in map(IPv4Interface, end.get("addresses", ()))
    ]
    node["routes"] = [r for r in routes if r not in implied and "table local proto kernel" not in r]
    node["rules"] = [rule for rule in rules if rule not in _USUAL_RULES]
    yield from (f"lacks {line}" for line in (*implied, *_USUAL_RULES) if line not in routes + rules)


def _sysctls() -> Iterator[str]:
    for key in _SYSCTLS:
        with open(f"/proc/sys/net/ipv4/{key.replace('.', '/')}") as file:
            if value := int(file.read()):
                yield f"net.ipv4.{key}={value}"


def _entries(area: str, path: str) -> Iterator[str]:
    """A file's settings without comments or resolver options, and one name to a record."""
    if not os.path.isfile(path):
        return
    with open(path, encoding="utf-8", errors="replace") as file:
        text = file.read(_LONGEST_FILE)
    for first, *rest in filter(None, (line.partition("#")[0].split() for line in _lines(text))):
        if area != "resolver":
            yield from (f"{first} {name.lower().removesuffix('.')}" for name in rest)
        elif first != "options" and not first.startswith(";"):
            yield " ".join([first, *rest])


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]
