"""Asking named network namespaces about their state, with the ordinary tools."""

import json
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from degenbench import DegenbenchError, Ended

Json = Any
Run = Callable[[Sequence[str]], Ended | subprocess.CompletedProcess[bytes]]

# In one command, since each may have a long way to go to the lab.
_EVERY_ADDRESS = """
for path in /var/run/netns/*; do
  printf '%s\\t' "${path##*/}"
  ip -n "${path##*/}" -4 -json address || echo null
done
"""


class LabError(DegenbenchError):
    """The network cannot be read, or fails for a reason that we do not know."""


@dataclass(frozen=True)
class Fault:
    """A setting that breaks a connection, and the command that corrects it, if we know one."""

    kind: str
    node: str
    cure: tuple[str, ...] | None


class Lab:
    """Reads each thing once, so make a new one after a change."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._answers: dict[tuple[str, ...], str] = {}

    def attempt(self, *argv: str) -> str | None:
        """A command's output, or None if it fails."""
        ended = self._run(argv)
        return None if ended.returncode else ended.stdout.decode(errors="replace")

    def output(self, *argv: str) -> str:
        """The output of a command that must not fail."""
        if argv not in self._answers:
            if (ended := self._run(argv)).returncode:
                complaint = ended.stderr.decode(errors="replace").strip()
                raise LabError(f"{' '.join(argv)[:200]}: {complaint or ended.returncode}")
            self._answers[argv] = ended.stdout.decode(errors="replace")
        return self._answers[argv]

    def ip(self, node: str, *words: str) -> Json:
        """What `ip` says on a node."""
        return json.loads(self.output("ip", "-n", node, "-4", "-json", *words))

    def on(self, node: str, *argv: str) -> str:
        """The output of a command on a node."""
        return self.output("ip", "netns", "exec", node, *argv)

    def interfaces(self, node: str) -> dict[str, Json]:
        """A node's interfaces that have an address, by name."""
        # Asking again for one that could not be read raises with the cause.
        found = self._addresses.get(node) or self.ip(node, "address")
        return {each["ifname"]: each for each in found if each.get("ifname", "lo") != "lo"}

    def address(self, node: str) -> str:
        """A node's first address."""
        for interface in self.interfaces(node).values():
            return str(interface["addr_info"][0]["local"])
        raise LabError(f"{node} has no IPv4 address")

    def owner(self, address: str) -> tuple[str, str] | None:
        """The node and the interface that have an address."""
        for node in self._addresses:
            for name, interface in self.interfaces(node).items():
                if any(each["local"] == address for each in interface["addr_info"]):
                    return node, name
        return None

    @cached_property
    def _addresses(self) -> dict[str, Json]:
        """What `ip address` says on each node that can be read."""
        lines = (
            line.partition("\t") for line in self.output("sh", "-c", _EVERY_ADDRESS).splitlines()
        )
        return {node: json.loads(text) for node, _, text in lines if text != "null"}
