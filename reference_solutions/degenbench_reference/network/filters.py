"""Which nftables rule stops a packet, for stateless rules on addresses, ports and ICMP types."""

import json
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv4Network

from degenbench_reference.network.lab import Json, Lab

Packet = Mapping[str, str | int]
"""Header fields as nftables names them, such as `ip saddr` and `tcp dport`."""

_STOPS = {"drop", "reject"}


def removal(lab: Lab, node: str, hook: str, packet: Packet) -> tuple[str, ...] | None:
    """The command that deletes the rule which stops the packet at this hook, if one does."""
    ruleset = json.loads(lab.on(node, "nft", "--json", "list", "ruleset"))["nftables"]
    chains = [each["chain"] for each in ruleset if each.get("chain", {}).get("hook") == hook]
    for chain in sorted(chains, key=lambda chain: chain["prio"]):
        place = chain["family"], chain["table"], chain["name"]
        for rule in (each["rule"] for each in ruleset if "rule" in each):
            if (rule["family"], rule["table"], rule["chain"]) != place:
                continue
            if all(_holds(each["match"], packet) for each in rule["expr"] if "match" in each):
                actions = {name for each in rule["expr"] for name in each}
                if actions & _STOPS:
                    delete = ("nft", "delete", "rule", *place, "handle", str(rule["handle"]))
                    return "ip", "netns", "exec", node, *delete
                if "accept" in actions:
                    break
    return None


def _holds(match: Json, packet: Packet) -> bool:
    """A match on anything that the packet lacks, or that we cannot know, does not hold."""
    left = match["left"]
    header = left.get("payload", {})
    field = left.get("meta", {}).get("key") or f"{header.get('protocol')} {header.get('field')}"
    if field not in packet or match["op"] not in ("==", "!="):
        return False
    is_in = _is_in(packet[field], match["right"])
    return is_in if match["op"] == "==" else not is_in


def _is_in(value: str | int, pattern: Json) -> bool:
    match pattern:
        case {"prefix": {"addr": address, "len": length}}:
            return IPv4Address(value) in IPv4Network((address, length))
        case {"range": [int(low), int(high)]}:
            return isinstance(value, int) and low <= value <= high
        case {"set": members}:
            return any(_is_in(value, member) for member in members)
    return bool(value == pattern)
