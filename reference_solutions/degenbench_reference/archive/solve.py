"""The task adapter: from the delivery and the sender's notes to the unpacked tree."""

import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from degenbench.formats import ArchiveLimits
from degenbench.kit import Job
from degenbench_reference.archive.extraction import extract
from degenbench_reference.archive.recovery.unpacking import salvage, salvage_within

_ENCODINGS = ("cp437", "cp866", "cp932", "gbk")


def solve(job: Job) -> None:
    """Unpack every layer, in the encoding that the notes state or prove, and salvage the rest."""
    notes = json.loads((job.input / "notes.json").read_bytes())
    known = set(notes["known_names"])

    def encoding_of(archive: str, names: Sequence[bytes]) -> str | None:
        if stated := notes["encodings"].get(archive.rpartition("/")[2] or notes["delivery"]):
            return str(stated)
        for encoding in _ENCODINGS:
            if known & {name.decode(encoding, "replace").rpartition("/")[2] for name in names}:
                return encoding
        return None

    job.tell(f"Unpack {notes['delivery']} and each archive within it")
    extract(
        job.input / notes["delivery"],
        job.output / "unpacked",
        encoding=encoding_of,
        nested=True,
        limits=ArchiveLimits(most_depth=100),
    )
    for volumes in filter(Path.is_dir, job.input.iterdir()):
        job.tell(f"Put the volumes in {volumes.name} in order, and unpack them")
        salvage(volumes, job.output / "unpacked" / volumes.name, nested=True)
    # Otherwise a designer's file that happens to carry a ZIP must stay as it is.
    if notes.get("needs_salvage"):
        job.tell("Salvage the torn ZIPs, and work out the house format from its exports")
        salvage_within(job.output / "unpacked")
    if extractor := notes.get("extractor"):
        job.tell(f"Deliver {extractor}")
        (job.output / extractor).write_bytes((files(__package__) / "program.py").read_bytes())
