"""What a router is running and would forget at a restart, and what it would then begin to do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Literal

from degenbench_reference.network.lab import Lab, LabError, Run

Area = Literal["firewall", "static_routes", "tunnels"]

_LINUX_VXLAN_PORT = "8472"


@dataclass(frozen=True)
class Drift:
    """A setting that is only running, or only saved."""

    area: Area
    setting: str
    is_running: bool


def find_drift(
    run: Run,
    node: str,
    *,
    nftables: str | None = None,
    bird: tuple[str, str] | None = None,
    links: str | None = None,
) -> list[Drift]:
    """Compare a named namespace with the files that it starts from. Nothing is changed.

    `nftables` is a file for `nft -f`, `bird` a configuration and its daemon's control socket, and
    `links` a file for `ip -batch`. Raises `LabError` if one cannot be read.
    """
    lab = Lab(run)
    sides: dict[Area, tuple[Iterator[str], Iterator[str]]] = {}
    if nftables:
        # nft spells the file as it spells the live ruleset, once it has loaded it somewhere.
        load = ("unshare", "--net", "sh", "-ec", 'nft -f "$0"; nft -s list ruleset', nftables)
        live = lab.on(node, "nft", "-s", "list", "ruleset")
        sides["firewall"] = _rules(live), _rules(lab.output(*load))
    if bird:
        sides["static_routes"] = _live_routes(lab, bird[1]), _routes(lab.output("cat", bird[0]))
    if links:
        sides["tunnels"] = _live_tunnels(lab, node), _tunnels(lab.output("cat", links))
    found = []
    for area, (running, saved) in sides.items():
        now, later = set(running), set(saved)
        found += [Drift(area, setting, setting in now) for setting in sorted(now ^ later)]
    return found


def _rules(listing: str) -> Iterator[str]:
    """Each rule and each element of a named set, after the names of what holds it."""
    holders: list[str] = []
    for line in map(str.strip, re.sub(r",\n\s*", ", ", listing).splitlines()):
        if line.endswith("{"):
            holders.append(line.removesuffix(" {"))
        elif line == "}":
            holders.pop()
        elif line:
            elements = re.fullmatch(r"elements = \{ (.*) \}", line)
            for each in elements[1].split(", ") if elements else [line]:
                yield f"{' '.join(holders)}: {each}"


def _live_routes(lab: Lab, control: str) -> Iterator[str]:
    listing = lab.output("birdc", "-s", control, "show route where source = RTS_STATIC")
    if "ready" not in listing:
        raise LabError(f"BIRD does not answer at {control}")
    for prefix, kind in re.findall(r"^([\da-f.:]+/\d+) +(\w+)", listing, re.MULTILINE):
        yield f"{prefix} {kind}"


def _routes(configuration: str) -> Iterator[str]:
    plain = re.sub(r"#.*|/\*[\s\S]*?\*/", "", configuration)
    for prefix, kind in re.findall(r"\broute\s+([\da-fA-F.:]+/\d+)\s+(\w+)", plain):
        kind = {"via": "unicast", "recursive": "unicast", "prohibit": "prohibited"}.get(kind, kind)
        yield f"{ip_network(prefix, strict=False)} {kind}"


def _live_tunnels(lab: Lab, node: str) -> Iterator[str]:
    for link in lab.ip(node, "-details", "link", "show", "type", "vxlan"):
        if settings := link.get("linkinfo", {}).get("info_data"):
            yield _tunnel(link["ifname"], {**settings, "dstport": settings.get("port")})


def _tunnels(batch: str) -> Iterator[str]:
    pattern = r"^\s*link add (?:name |dev )?(\S+)[^#\n]* type vxlan ([^#\n]*)"
    for name, rest in re.findall(pattern, batch, re.MULTILINE):
        settings = re.findall(r"\b(id|local|remote|dstport) (\S+)", rest.replace("vni ", "id "))
        yield _tunnel(name, {"dstport": _LINUX_VXLAN_PORT, **dict(settings)})


def _tunnel(name: str, settings: dict[str, object]) -> str:
    keys = (key for key in ("id", "local", "remote", "dstport") if key in settings)
    return f"{name} type vxlan {' '.join(f'{key} {settings[key]}' for key in keys)}"
