"""Sorting a solver's changes into repairs and the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network

from degenbench_kits.network.shared.files import Fault
from degenbench_kits.network.shared.settings import Setting, differences
from degenbench_kits.network.shared.state import Network

_REMARKS = re.compile(r'\b(comment|prefix|[io]ifname|[io]if) (!= )?"[^"]*"')
_PLAIN_WORDS = re.compile(
    r"[\d./-]+|!=|[{}]|ip|[sd]addr|protocol|meta|l4proto|nfproto|ipv4|tcp|udp|th|[sd]port|icmpx?|type"
    r"|code|echo-re\w+|[a-z]+-(unreachable|prohibited)|frag-needed|time-exceeded|parameter-problem"
    r"|redirect|ct|state|new|established|related|invalid|counter|log|accept|drop|reject|with|reset"
    r"|continue|return"
)
_PLAIN_SELECTORS = re.compile(r"(?!.*\b(sport|tos|dsfield|fwmark|uidrange)\b)")


@dataclass(frozen=True)
class Review:
    """What the changes did about the faults, and what they did besides."""

    changes: int
    remaining: Sequence[Fault]
    unrelated: Sequence[str]


def review(
    start: Network, final: Network, faults: Sequence[Fault], *, any_rule: bool = False
) -> Review:
    """Each faulty setting may give way to one other, and a missing one may be put in.

    `any_rule` is for a task whose instruction does not ask for a plain rule in its place.
    """
    removed, added = differences(start, final)
    changes = len(removed) + len(added)
    remaining = []
    for fault in faults:
        gone = [setting for setting in fault.wrong if setting in removed]
        for setting in gone:
            removed.remove(setting)
        filled = False
        for gap in gone if fault.wrong else fault.right:
            plain = (each for each in added if any_rule or _is_plain(each, gap))
            if fitting := [each for each in plain if _fits(each, gap, fault)]:
                added.remove(fitting[0])
                filled = True
        if not (filled if fault.right else gone):
            remaining.append(fault)
            # The right setting beside the wrong one is half a repair, and no stray change.
            added = [each for each in added if each not in fault.right]
    unrelated = [f"added {each}" for each in added] + [f"removed {each}" for each in removed]
    return Review(changes, remaining, unrelated)


def _fits(setting: Setting, gap: Setting, fault: Fault) -> bool:
    if (setting.node, setting.area) != (gap.node, gap.area):
        return False
    if setting.area == "routes":
        leads_on = bool(fault.wrong) or setting.text[:1].isdigit()
        return leads_on and _is_within(setting.text, str(fault.subnet))
    # What a rewritten rule lets through or stops, the flows will tell.
    return setting.area in ("rules", "firewall") or setting in fault.right


def _is_plain(setting: Setting, replaced: Setting) -> bool:
    """A rule that counts packets, or sees the client's port, could tell the flows from users."""
    if setting.area == "rules":
        return bool(_PLAIN_SELECTORS.match(setting.text))
    if setting.area != "firewall":
        return True
    words = _REMARKS.sub("", setting.text).replace(",", " ").split()
    address, port, _ = replaced.text.partition(" tcp sport ")
    is_for_replies = bool(port) and setting.text.startswith(f"{address} ")
    return all(map(_PLAIN_WORDS.fullmatch, words)) and (is_for_replies or "sport" not in words)


def _is_within(route: str, subnet: str) -> bool:
    """The destination comes first, or after a type such as `blackhole`."""
    try:
        destination = next(word for word in route.split()[:2] if word[0].isdigit())
        return IPv4Network(destination).subnet_of(IPv4Network(subnet))
    except (StopIteration, ValueError):
        return False
