"""The checker's two halves for a user's own files: trying a network, and reading a capture."""

import os
from typing import Annotated

from pydantic import Field

from degenbench import FormatError, Sandbox, UsageError, Verdict
from degenbench.kit import Findings, Mismatch, StrPath, Value, read_model
from degenbench_kits.network import lab
from degenbench_kits.network.check import as_due
from degenbench_kits.network.state import Flow, Network
from degenbench_kits.network.symptoms import Capture, examine

_MOST_FLOWS = 200


class _Flows(Value):
    """A list of flows. A task's `site.json` is one, with the service apart."""

    service: Flow | None = None
    flows: Annotated[tuple[Flow, ...], Field(min_length=1, max_length=_MOST_FLOWS)]


def check_network(network: StrPath, flows: StrPath) -> Verdict:
    """Build the network that one JSON file describes, and try the flows that another lists."""
    described, listed = read_model(network, Network), read_model(flows, _Flows)
    wanted = [*filter(None, [listed.service]), *listed.flows]
    for flow in wanted:
        for name in (flow.client, flow.server):
            if name not in described.nodes or not described.nodes[name].address:
                problem = f"{os.fspath(network)} has no node {name} with an address"
                raise UsageError(f"cannot try {flow}: {problem}")
    try:
        troubles = lab.try_flows(described, wanted, Sandbox())
    except Mismatch as refusal:
        raise UsageError(f"{os.fspath(network)}: {refusal.hint}") from refusal
    findings = Findings()
    findings.check("flows", "each as listed", as_due, wanted, troubles)
    findings.measure("flows_right", troubles.count(None), len(wanted))
    findings.progress = troubles.count(None) / len(wanted)
    return findings.verdict()


def read_capture(path: StrPath) -> Capture:
    """The lookups, failed connections and resent data in a pcap or pcapng file."""
    try:
        with open(path, "rb") as file:
            return examine(file)
    except OSError as error:
        raise UsageError(f"cannot read {os.fspath(path)}: {error.strerror}") from error
    except FormatError as error:
        raise FormatError(error.cause, error.offset, os.fspath(path)) from error
