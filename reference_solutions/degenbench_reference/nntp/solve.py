"""The task adapter: from the manifest and the spools to the three outputs."""

import hashlib
import json
from collections import Counter

from degenbench import DegenbenchError
from degenbench.formats import hash_tar
from degenbench.kit import Job, write_json
from degenbench_reference.nntp.retrieve import Exchange, Wanted, retrieve


def solve(job: Job) -> None:
    """Rebuild the archive, and report only what was measured on the way."""
    manifest = json.loads((job.input / "manifest.json").read_bytes())
    catalog = json.loads((job.input / "catalog.json").read_bytes())
    parts = sorted(manifest["parts"], key=lambda part: part["number"])
    exchanges: list[Exchange] = []
    copies = retrieve(
        (Wanted(part["message_id"], part["sha256"]) for part in parts),
        {name: job.endpoints[name] for name in ("primary", "mirror")},
        on_exchange=exchanges.append,
    )
    path, whole, reported = job.output / "station-archive.tar", hashlib.sha256(), []
    with path.open("wb") as archive:
        for part, copy in zip(parts, copies, strict=True):
            archive.write(copy.data)
            whole.update(copy.data)
            reported.append(
                {**part, "spool": copy.server, "size": len(copy.data), "sha256": copy.sha256}
            )
    files = [{"path": m.path, "size": m.size, "sha256": m.sha256} for m in hash_tar(path)]
    measured = {"size": path.stat().st_size, "sha256": whole.hexdigest()}
    if measured != manifest["archive"]:
        raise DegenbenchError("the parts are intact, but do not join to the manifest's archive")
    listed = Counter(entry["message_id"] for entry in catalog["entries"])
    repeated = [name for name, times in listed.items() if times > 1]
    report = {
        "format": 1,
        "catalog": {"entries": listed.total(), "unique": len(listed), "repeated": repeated},
        "parts": reported,
        "archive": measured,
        "files": files,
    }
    requests = [
        {
            "spool": each.server,
            "command": "ARTICLE",
            "message_id": each.message_id,
            "reply": each.reply,
        }
        for each in exchanges
    ]
    write_json(job.output / "integrity-report.json", report)
    write_json(job.output / "request-trace.json", {"format": 1, "requests": requests})
