"""What a search's report and trace must show: the notice on which each volume rests."""

from pydantic import Field

from degenbench.kit import Mismatch, Value, some
from degenbench_kits.nntp.check.archive import Measured
from degenbench_kits.nntp.check.trace import Pairs
from degenbench_kits.nntp.shared.files import Contents, Count, Manifest, MessageId


class ReportedVolume(Contents):
    """A volume, and the notice that the solver takes for the standing one."""

    number: Count
    notice: MessageId


class Report(Value):
    """The contents of `integrity-report.json`."""

    volumes: list[ReportedVolume] = Field(fail_fast=True)


def misreported(report: Report, found: Measured, manifest: Manifest) -> list[int]:
    """The numbers of the volumes that are left out, repeated, invented or wrongly described."""
    said: dict[int, list[tuple[str, int, str]]] = {}
    for volume in report.volumes:
        said.setdefault(volume.number, []).append((volume.notice, volume.size, volume.sha256))
    real = {
        part.number: [(part.message_id, *contents)]
        for part, contents in zip(manifest.parts, found.parts, strict=True)
    }
    return sorted(n for n in said.keys() | real.keys() if said.get(n) != real.get(n))


def untraced(delivered: Pairs, manifest: Manifest) -> list[int]:
    """The numbers of the volumes whose standing notice the trace does not show."""
    read = {message_id for _, message_id in delivered}
    return [part.number for part in manifest.parts if part.message_id not in read]


def require_none(volumes: list[int], fault: str) -> str:
    """No volume may have this fault."""
    if volumes:
        raise Mismatch(f"{fault}: {some(volumes)}")
    return "so it is for every volume"
