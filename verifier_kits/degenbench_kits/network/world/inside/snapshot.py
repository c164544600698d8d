"""Reading a live lab back into a description."""

import errno
import fcntl
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv4Interface

from .nodes import CLONE_NEWNET, files_of, libc, run
from .nsenter import confine, join, open_below

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
Json = dict[str, "Any"]

_SYSCTLS = ("ip_forward", "ip_no_pmtu_disc", "tcp_mtu_probing", "conf.all.rp_filter")
_USUAL_RULES = (
    "priority 0 from all lookup local",
    "priority 32766 from all lookup main",
    "priority 32767 from all lookup default",
)
_SIOCGSKNS = 0x894C
_LONGEST_FILE = 1 << 20
_LONGEST_NODE = 4 << 20
# Not a lack of processes: ours count towards the sandbox's limit, which a solver can use up.
_MACHINE_TROUBLE = (errno.ENOMEM, errno.ENFILE, errno.EMFILE)


def main(request: Json) -> Json:
    """The state of the nodes that `wiring` names, with the peer of each of their interfaces.

    A mesh is described by its `files` instead.
    """
    root = request["root"]
    nodes: Json = {
        name: {"interfaces": {end: {"peer": peer} for end, peer in peers.items()}, "other": []}
        for name, peers in request.get("wiring", {}).items()
    }
    join(request["user"])
    namespaces = {name: fcntl.ioctl(tap, _SIOCGSKNS) for name, tap in request["taps"].items()}
    confine(request["mounts"])
    os.close(open_below(root, "/", os.O_PATH))
    if "files" in request:
        return _read_files(root, request["files"])
    for name, node in nodes.items():
        with _reading(node, namespaces[name]):
            if not _is_at(root, f"/run/netns/{name}", namespaces[name]):
                node["other"].append("has lost its name")
            node["other"] += _read_links(node["interfaces"])
            node["other"] += _read_routing(node)
            node["sysctls"] = list(_sysctls())
            node["firewall"] = _lines(run("nft", "--stateless", "list", "ruleset"))
            for area, path in files_of(name).items():
                node[area] = list(_entries(area, _text_of(root, path)))
            if len(repr(node)) > _LONGEST_NODE:
                raise ValueError("it has too many settings")
    return {"format": 1, "nodes": nodes}


def _read_files(root: int, paths: Json) -> Json:
    try:
        routers = {
            router: {name: _text_of(root, path) for name, path in files.items()}
            for router, files in paths.items()
        }
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) in _MACHINE_TROUBLE:
            raise
        return {"unreadable": ascii(error)[:500]}
    return {"format": 1, "routers": routers}


@contextmanager
def _reading(node: Json, namespace: int) -> Iterator[None]:
    """A solver can leave a node in any state, so what goes wrong in reading it is a finding."""
    libc("setns", namespace, CLONE_NEWNET)
    try:
        yield
    except Exception as error:
        if isinstance(error, ImportError) or getattr(error, "errno", None) in _MACHINE_TROUBLE:
            raise
        ends = {name: {"peer": end["peer"]} for name, end in node["interfaces"].items()}
        node.clear()
        node |= {"interfaces": ends, "other": [f"cannot be read: {error!a}"[:500]]}


def _is_at(root: int, path: str, namespace: int) -> bool:
    with suppress(OSError):
        found = open_below(root, path, os.O_PATH)
        try:
            return os.path.sameopenfile(found, namespace)
        finally:
            os.close(found)
    return False


def _text_of(root: int, path: str) -> str:
    """A file as the solver's commands see it. Whatever else has its name holds no settings."""
    try:
        descriptor = open_below(root, path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    try:
        is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        data = os.read(descriptor, _LONGEST_FILE + 1) if is_file else b""
    finally:
        os.close(descriptor)
    if len(data) > _LONGEST_FILE:
        raise ValueError(f"{path} is longer than {_LONGEST_FILE:,} bytes")
    return data.decode(errors="replace")


def _read_links(interfaces: Json) -> Iterator[str]:
    """Fill in MTUs and addresses, and yield whatever else is not as it was built."""
    # Unlike the text, the JSON names no namespace, so ip opens nothing in the solver's /run/netns.
    links = {
        link["ifname"]: link for link in json.loads(run("ip", "-json", "address"), strict=False)
    }
    yield from (f"{name} is gone" for name in interfaces if name not in links)
    for name, link in links.items():
        addresses = (each for each in link["addr_info"] if each.get("family") == "inet")
        own, is_up = (
            [f"{each['local']}/{each['prefixlen']}" for each in addresses],
            "UP" in link["flags"],
        )
        if name in interfaces:
            interfaces[name] |= {"addresses": own, "mtu": link.get("mtu")}
            if not is_up:
                yield f"{name} is down"
            elif link.get("qdisc") != "noqueue":
                yield f"{name} has the queue {link.get('qdisc')}"
        # Some kernels give every namespace a few tunnels, which are down.
        elif is_up and own != ["127.0.0.1/8"]:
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


def _entries(area: str, text: str) -> Iterator[str]:
    """A file's settings without comments or resolver options, and one name to a record."""
    for first, *rest in filter(None, (line.partition("#")[0].split() for line in _lines(text))):
        if area != "resolver":
            yield from (f"{first} {name.lower().removesuffix('.')}" for name in rest)
        elif first != "options" and not first.startswith(";"):
            yield " ".join([first, *rest])


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]
