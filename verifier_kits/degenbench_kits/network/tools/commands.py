"""`degenbench network check` and `degenbench network symptoms`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from degenbench import UsageError
from degenbench.kit import Output, table, tidy
from degenbench_kits.network.shared.symptoms import Symptom
from degenbench_kits.network.tools.own_files import check_network, read_capture

_MOST_SHOWN = 50


def check(
    network: Annotated[Path, Argument(help="The nodes, links and settings, as JSON.")],
    flows: Annotated[Path, Argument(help="What should get through and what not, as JSON.")],
) -> Output:
    """Build a network in namespaces of its own, and try each flow."""
    verdict = check_network(network, flows)
    if (first := verdict.checks[0]).name == "network":
        raise UsageError(first.hint)
    return Output.of_verdict(verdict)


def symptoms(capture: Annotated[Path, Argument(help="A pcap or pcapng file.")]) -> Output:
    """List the lookups, failed connections and resent data in a capture."""
    found = read_capture(capture)
    rows = [_row(symptom) for symptom in found.symptoms[:_MOST_SHOWN]]
    listing = table([("frame", "symptom", "from", "to", ""), *rows]) if rows else ""
    summary = (
        f"frames: {found.frames:,}; IPv4 packets: {found.ipv4_packets:,}; "
        f"symptoms: {len(found.symptoms):,}"
    )
    rest = "; --json lists all" if len(found.symptoms) > _MOST_SHOWN else ""
    return Output({"format": 1, **asdict(found)}, f"{listing}\n\n{summary}{rest}".lstrip())


def _row(seen: Symptom) -> tuple[object, ...]:
    details = (seen.name, seen.address, seen.size and f"{seen.size} bytes")
    ends = (f"{seen.source}:{seen.ports[0]}", f"{seen.destination}:{seen.ports[1]}")
    return seen.frame, seen.kind, *ends, tidy(" ".join(str(each) for each in details if each))
