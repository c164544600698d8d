"""The task adapter: recover everything, and deliver what was asked for."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from typing import Any

from degenbench.kit import Job, scratch_folder, write_json
from degenbench_reference.disk.carving.carve import files_in
from degenbench_reference.disk.carving.ogg import streams_in
from degenbench_reference.disk.carving.sectors import SECTOR
from degenbench_reference.disk.raid.recover import recover_raid
from degenbench_reference.disk.recover import recover
from degenbench_reference.disk.report import RECOVERED, REPORT, as_dict


def solve(job: Job) -> None:
    """A file of which no name or no metadata is left is lost from end to end."""
    wanted = json.loads((job.input / "request.json").read_bytes())["files"]
    if "formatted by mistake" in (job.input / "instruction.md").read_text(encoding="utf-8"):
        write_json(job.output / REPORT, {"format": 1, "files": list(_carved(job, wanted))})
        return
    reported: list[dict[str, object]] = []
    with scratch_folder() as scratch:
        if (job.input / "disk.img").exists():
            job.tell("Find the volume in the image, and recover its files")
            recovery = recover(job.input / "disk.img", scratch, map=job.input / "disk.map")
        else:
            job.tell("Assemble the array, find the volume on it, and recover its files")
            recovery = recover_raid(sorted(job.input.glob("*.img")), scratch)
        found = {file.path: file for file in recovery.files}
        job.tell(f"Deliver the {len(wanted)} wanted files, of {len(found)} that were found")
        for path, size in ((each["path"], each["size"]) for each in wanted):
            file = found.get(path)
            if file is None or file.status == "lost":
                reported.append(
                    {"path": path, "status": "lost", "lost": [{"start": 0, "end": size}]}
                )
                continue
            target = job.output / RECOVERED / path
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(scratch / RECOVERED / path, target)
            lost = [as_dict(loss) for loss in file.lost]
            # The task's stated guarantees make a guess sure.
            status = "partial" if lost else "intact"
            reported.append({"path": path, "status": status, "lost": lost, "sha256": file.sha256})
    write_json(job.output / REPORT, {"format": 1, "files": reported})


def _carved(job: Job, wanted: list[dict[str, Any]]) -> Iterator[dict[str, object]]:
    """With no metadata left, a file's size is all that tells its name."""
    image = (job.input / "disk.img").read_bytes()
    job.tell("Join the fragments of each PNG and gzip file, by its checksums")
    found: dict[int, Sequence[bytes | None]] = {len(it): [it] for *_, it in files_in(image) if it}
    job.tell("Place the sectors of each Ogg stream, by their pages' numbers and clock")
    found |= {SECTOR * (len(it) - 1) + len(it[-1] or b""): it for it in streams_in(image)}
    for file in wanted:
        pieces = found[file["size"]]
        (target := job.output / RECOVERED / file["path"]).parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data := b"".join(piece or bytes(SECTOR) for piece in pieces))
        gone = (SECTOR * number for number, piece in enumerate(pieces) if piece is None)
        lost = [{"start": start, "end": start + SECTOR} for start in gone]
        status, digest = "partial" if lost else "intact", hashlib.sha256(data).hexdigest()
        yield {"path": file["path"], "status": status, "lost": lost, "sha256": digest}
