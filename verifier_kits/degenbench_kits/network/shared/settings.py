"""A network as a list of single settings, so that two states can be compared."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from degenbench_kits.network.shared.state import Network, Node

_LISTS = ("routes", "rules", "sysctls", "firewall", "resolver", "hosts", "zone", "other")
_ORDERED = ("firewall", "resolver")


class Setting(NamedTuple):
    """A line of one of a node's lists; or, in the areas `mtu` and `addresses`, `eth0 VALUE`."""

    node: str
    area: str
    text: str

    def __str__(self) -> str:
        return f"{self.node} {self.area}: {self.text}"


def differences(before: Network, after: Network) -> tuple[list[Setting], list[Setting]]:
    """The settings that were removed and those that were added, given the same nodes."""
    removed: list[Setting] = []
    added: list[Setting] = []
    for name, node in before.nodes.items():
        later = _areas(after.nodes[name])
        for area, old in _areas(node).items():
            if old == (new := later[area]):
                continue
            for step, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
                if step != "equal":
                    removed += [Setting(name, area, text) for text in old[i:j]]
                    added += [Setting(name, area, text) for text in new[k:m]]
    return removed, added


def edited(
    network: Network, remove: Iterable[Setting] = (), add: Iterable[Setting] = ()
) -> Network:
    """A copy with these changes. A firewall rule goes first in the node's only chain."""
    nodes = network.model_dump(mode="json")["nodes"]
    for node, area, text in remove:
        if area != "mtu":
            nodes[node][area].remove(text)
    for node, area, text in add:
        if area == "mtu":
            interface, mtu = text.split()
            nodes[node]["interfaces"][interface]["mtu"] = int(mtu)
        else:
            lines = nodes[node][area]
            hooks = (index for index, line in enumerate(lines) if line.startswith("type filter"))
            lines.insert(next(hooks, len(lines)) + 1, text)
            if area == "zone":
                lines.sort(key=name_in)
    return Network(nodes=nodes)


def name_in(record: str) -> str:
    """A zone is sorted by this, so that a record's place does not tell when it was added."""
    return record.split()[-1]


def _areas(node: Node) -> dict[str, list[str]]:
    ends = node.interfaces.items()
    areas = {
        "mtu": [f"{name} {end.mtu}" for name, end in ends],
        "addresses": [f"{name} {address}" for name, end in ends for address in end.addresses],
        **{area: [" ".join(line.split()) for line in getattr(node, area)] for area in _LISTS},
    }
    return {area: lines if area in _ORDERED else sorted(lines) for area, lines in areas.items()}
