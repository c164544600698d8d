"""The checker's two halves for a user's own files: trying a network, and reading a capture."""

import os
from typing import Annotated

from pydantic import Field

from degenbench import FormatError, Sandbox, UsageError, Verdict
from degenbench.kit import Findings, Mismatch, StrPath, Value, read_model, reading_answer
from degenbench_kits.network.check.checker import as_listed
from degenbench_kits.network.shared.state import Flow, Network
from degenbench_kits.network.shared.symptoms import Capture, examine
from degenbench_kits.network.world import lab

_MOST_FLOWS = 200
# It needs all of the kernel that any network does.
_SOUND = {
    "interfaces": {"a": {"peer": "one:b"}, "b": {"peer": "one:a"}},
    "rules": ["priority 1 prohibit"],
    "firewall": ["table inet filter {", "}"],
}


class _Flows(Value):
    """A list of flows. A task's `site.json` is one, with the service apart."""

    service: Flow | None = None
    flows: Annotated[tuple[Flow, ...], Field(min_length=1, max_length=_MOST_FLOWS)]


def check_network(network: StrPath, flows: StrPath) -> Verdict:
    """Build the network that one JSON file describes, and try the flows that another lists.

    A network that cannot be read or built fails the check `network`. A bad list of flows raises.
    """
    listed = read_model(flows, _Flows)
    wanted = [*filter(None, [listed.service]), *listed.flows]
    findings = Findings(checks=["flows"])
    try:
        troubles = _troubles(network, wanted)
    except Mismatch as refusal:
        findings.fail("network", "a network that can be built", refusal)
        return findings.skip_rest("there is no network to try them in").verdict()
    findings.check("flows", "each as listed", as_listed, wanted, troubles)
    findings.measure("flows_right", troubles.count(None), len(wanted))
    findings.progress = troubles.count(None) / len(wanted)
    return findings.verdict()


def _troubles(network: StrPath, flows: list[Flow]) -> list[str | None]:
    with reading_answer():
        described = read_model(network, Network)
    for flow in flows:
        for name in (flow.client, flow.server):
            if name not in described.nodes or not described.nodes[name].address:
                problem = f"{os.fspath(network)} has no node {name} with an address"
                raise Mismatch(f"cannot try {flow}: {problem}")
    try:
        return lab.try_flows(described, flows, Sandbox())
    except Mismatch as refusal:
        with lab.known_to_be_sound():
            lab.try_flows(Network.model_validate({"nodes": {"one": _SOUND}}), [], Sandbox())
        raise Mismatch(f"{os.fspath(network)}: {refusal.hint}") from refusal


def read_capture(path: StrPath) -> Capture:
    """The lookups, failed connections and resent data in a pcap or pcapng file."""
    try:
        with open(path, "rb") as file:
            return examine(file)
    except OSError as error:
        raise UsageError(f"cannot read {os.fspath(path)}: {error.strerror}") from error
    except FormatError as error:
        raise FormatError(error.cause, error.offset, os.fspath(path)) from error
