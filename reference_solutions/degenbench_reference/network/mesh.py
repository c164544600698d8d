"""The adapter for a mesh task: save what is running, and hold each router's files to the policy."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from ipaddress import ip_interface

from degenbench.kit import Job
from degenbench_reference.network import bird
from degenbench_reference.network.drift import Drift, find_drift
from degenbench_reference.network.lab import Json, Lab

# The rules allow 15 seconds, and the news of a failure needs some of them.
_SECONDS_TO_NOTICE = 10
_FILES = ("network", "nftables", "bird")


class _Router:
    def __init__(self, job: Job, lab: Lab, site: Json, name: str) -> None:
        self.job, self.lab, self.name = job, lab, name
        self.policy, self.inventory = site["policy"], site["inventory"]
        self.paths = {each: f"/etc/routers/{name}/{each}.conf" for each in _FILES}
        self.network, self.nftables, self.bird = (lab.output("cat", p) for p in self.paths.values())

    def save_what_runs(self) -> None:
        drifts = find_drift(
            self.job.exec,
            self.name,
            nftables=self.paths["nftables"],
            bird=(self.paths["bird"], f"/run/bird/{self.name}.ctl"),
            links=self.paths["network"],
        )
        for drift in drifts:
            if drift.area == "firewall":
                self._keep_element(drift)
            elif drift.area == "static_routes":
                self.bird = bird.with_static_route(self.bird, drift.setting, drift.is_running)
            elif drift.is_running:
                old = rf"link add {drift.setting.split()[0]} .*"
                self.network = re.sub(old, f"link add {drift.setting}", self.network)

    def _keep_element(self, drift: Drift) -> None:
        if found := re.fullmatch(r"table (.*) set (\w+): (.*)", drift.setting):
            if drift.is_running:
                self.nftables += f"add element {found[1]} {found[2]} {{ {found[3]} }}\n"
            else:
                old = re.escape(found[3])
                self.nftables = re.sub(rf"\b{old}, |, {old}\b", "", self.nftables)

    def correct_firewall(self) -> None:
        for zone, subnets in self._subnets.items():
            if (documented := self.inventory["lans"][zone][0]) not in subnets:
                self.nftables = self.nftables.replace(documented, subnets[0])
        # Only a LAN's own router is sure to see both directions of a connection.
        self.nftables = self.nftables.replace("ct state invalid", 'oifname "lan" ct state invalid')
        self.nftables = re.sub(r"established(?= accept)", "established,related", self.nftables)
        # Neither being translated nor being untracked is a right to enter a LAN.
        published = f"tcp dport {self.policy['published']['port']} accept"
        self.nftables = self.nftables.replace("ct status dnat accept", published)
        self.nftables = self.nftables.replace("untracked,", "")
        for zone, place in self.policy["zones"].items():
            if place["router"] == self.name:
                self._add_chain("prerouting", "filter", "raw", *self._guards())
                if " dnat " in self.nftables and "masquerade" not in self.nftables:
                    own = ", ".join(self._subnets[zone])
                    hairpin = f'oifname "lan" ip saddr {{ {own} }} ct status dnat masquerade'
                    self._add_chain("postrouting", "nat", "srcnat", hairpin)

    def _guards(self) -> Iterator[str]:
        """Before routing, so that they also cover what is sent to the router itself."""
        yield 'iifname "lan" meta l4proto != ipv6-icmp fib saddr . iif oif missing drop'
        for link in self.lab.ip(self.name, "-details", "link", "show", "type", "vxlan"):
            if tunnel := link.get("linkinfo", {}).get("info_data"):
                yield f'iifname "{link["master"]}" drop'
                to_us = f"fib daddr type local udp dport {tunnel['port']}"
                yield f"ip saddr != {tunnel['remote']} {to_us} drop"

    def _add_chain(self, hook: str, kind: str, priority: str, *rules: str) -> None:
        chain = f"inet site {hook}"
        lines = [
            "add table inet site",
            f"add chain {chain} {{ type {kind} hook {hook} priority {priority}; }}",
            *(f"add rule {chain} {rule}" for rule in rules),
        ]
        self.nftables += "".join(f"{line}\n" for line in lines)

    def correct_routing(self) -> None:
        self.bird = bird.with_timeouts(self.bird, _SECONDS_TO_NOTICE)
        for role, uplink in self.policy["uplinks"].items():
            if uplink["router"] != self.name:
                continue
            self.bird = bird.refusing(self.bird, self.inventory["prefixes"])
            if role == "primary":
                self.bird = bird.preferring_bgp(self.bird)
            else:
                theirs = self.lab.output("cat", f"/etc/providers/{uplink['provider']}/bird.conf")
                self.bird = bird.with_community(self.bird, bird.last_resort(theirs))

    def write(self) -> None:
        texts = (self.network, self.nftables, self.bird)
        pairs = (word for pair in zip(texts, self.paths.values(), strict=True) for word in pair)
        self.job.shell('while [ $# -gt 0 ]; do printf %s "$1" >"$2"; shift 2; done', *pairs)

    @cached_property
    def _subnets(self) -> dict[str, list[str]]:
        """Each zone's, from its router's interface."""
        return {
            zone: [
                str(ip_interface(f"{each['local']}/{each['prefixlen']}").network)
                for each in self.lab.interfaces(place["router"])[place["interface"]]["addr_info"]
            ]
            for zone, place in self.policy["zones"].items()
        }


def solve_mesh(job: Job) -> None:
    """Nothing is reloaded, so nothing that only runs is lost."""
    site, lab = json.loads((job.input / "site.json").read_bytes()), Lab(job.exec)
    for name in lab.output("ls", "/etc/routers").split():
        job.tell(f"Save what runs on {name}, and hold its files against the policy")
        router = _Router(job, lab, site, name)
        router.save_what_runs()
        router.correct_firewall()
        router.correct_routing()
        router.write()
