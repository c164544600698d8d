"""The task adapter: recover everything, and deliver what was asked for."""

import json
import shutil

from degenbench.kit import Job, scratch_folder, write_json
from degenbench_reference.disk.raid.recover import recover_raid
from degenbench_reference.disk.recover import recover
from degenbench_reference.disk.report import RECOVERED, REPORT, as_dict


def solve(job: Job) -> None:
    """A file of which no name or no metadata is left is lost from end to end."""
    wanted = json.loads((job.input / "request.json").read_bytes())["files"]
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
