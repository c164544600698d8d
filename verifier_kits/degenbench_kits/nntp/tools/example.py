"""The worked example, NNTP-014: generate it, let the oracle solve it, and tell what happened."""

import json
import shutil
import textwrap
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import degenbench
from degenbench import DegenbenchError, Record, Task, UsageError
from degenbench.formats import hash_folder, kernels
from degenbench.kit import Output, scratch_folder, write_json
from degenbench_kits.nntp.shared import files
from degenbench_kits.nntp.shared.log import REQUESTS

_SEED = 14
_OWN_FILES = "example.json"


def example(
    out: Annotated[Path, Option(metavar="DIR", help="Where to leave the files.")] = Path("example"),
    force: Annotated[bool, Option("--force", help="Also replace files that are not ours.")] = False,
) -> Output:
    """Reproduce the worked example, NNTP-014."""
    with scratch_folder() as scratch:
        task = degenbench.generate("nntp", seed=_SEED, preset="nntp-014", out=scratch / "task")
        record = degenbench.run(task, out=scratch / "run")
        verdict = record.verdict
        if verdict.outcome != "passed":
            causes = filter(None, [verdict.reason, *record.notes, verdict.feedback()])
            fault = degenbench.Unavailable if verdict.outcome == "unavailable" else DegenbenchError
            raise fault(f"the example did not pass: {'; '.join(causes)}")
        figures = _figures(task, record, scratch / "run")
        degenbench.show(scratch / "run", html=scratch / "run.html")
        _publish(scratch, out, force)
    document = {"format": 1, "out": str(out), **figures, "verdict": verdict.model_dump(mode="json")}
    return Output(document, _story(figures, record, out))


def _figures(task: Task, record: Record, run: Path) -> dict[str, Any]:
    """From the catalog, the spools' log, the checker's measures and the delivered file."""
    listed = Counter(e.message_id for e in task.read_model(files.CATALOG, files.Catalog).entries)
    manifest = task.read_model(files.MANIFEST, files.Manifest)
    numbers = {part.message_id: part.number for part in manifest.parts}
    log = REQUESTS.read(run / "observed") or []
    refused = {request.message_id for request in log if request.reply.startswith("430")}
    return {
        "catalog": {
            "entries": listed.total(),
            "unique": len(listed),
            "repeated": [name for name, times in listed.items() if times > 1],
        },
        "recovery": [
            {"part": numbers[request.message_id], "spool": request.spool, "reply": request.reply}
            for request in log
            if request.message_id and request.message_id in refused
        ],
        "archive": {
            "size": (run / "submission" / files.ARCHIVE).stat().st_size,
            "sha256": record.digests[f"submission/{files.ARCHIVE}"],
            "reference_sha256": manifest.archive.sha256,
        },
        "measures": {m.name: [m.count, m.total] for m in record.verdict.measures},
        "kernels": kernels(),
    }


def _story(figures: dict[str, Any], record: Record, out: Path) -> str:
    catalog, archive, measures = figures["catalog"], figures["archive"], figures["measures"]
    parts, members = measures["parts_intact"], measures["files_intact"]
    steps = {
        "1. Read the catalog": [
            f"{catalog['entries']} entries, {catalog['unique']} unique Message-IDs",
            f"repeated: {', '.join(catalog['repeated'])}",
            f"order: the manifest's part numbers 01 to {parts[1]:02}, not the Subjects",
        ],
        "2. Recover what the primary lacks": [
            f"part {each['part']:02}, {each['spool']}: {each['reply']}"
            for each in figures["recovery"]
        ],
        "3. Decode, check and join": [
            f"{parts[0]} / {parts[1]} parts have the right length and SHA-256",
            f"{archive['size']:,} bytes",
            f"SHA-256   {archive['sha256']}",
            f"reference {archive['reference_sha256']}",
        ],
        "4. Open the TAR": [
            f"{measures['members_unexpected'][1]} regular files, {members[0]} / {members[1]} "
            f"hashes, {measures['members_unexpected'][0]} unexpected"
        ],
    }
    told = (
        title + "\n" + textwrap.indent("\n".join(lines), "   ") for title, lines in steps.items()
    )
    checks = ", ".join(check.name for check in record.verdict.checks)
    return "\n".join(
        [
            "NNTP-014: rebuild a station-data archive from two news spools\n",
            *told,
            f"\nVerdict: {record.verdict.outcome} ({checks})",
            f"Kernels: {', '.join(f'{job}={name}' for job, name in figures['kernels'].items())}",
            f"Files:   {out / 'task'} (the data), {out / 'run'} (archive, report, trace, record)",
            f"Page:    {out / 'run.html'} (each step, with every request)",
        ]
    )


def _publish(source: Path, out: Path, force: bool) -> None:
    """File by file, so that whatever else the user keeps in `out` stays."""
    fresh = [file.path for file in hash_folder(source)]
    try:
        earlier = {*json.loads((out / _OWN_FILES).read_bytes())["example_files"], _OWN_FILES}
    except (OSError, ValueError, KeyError, TypeError):
        earlier = set()
    names = [_OWN_FILES, *fresh]
    for name in names:
        target = out / name
        if target.is_dir() or any(p.exists() and not p.is_dir() for p in target.parents):
            raise UsageError(f"something else is in the way of {target}; choose another --out")
        if target.exists() and name not in earlier and not force:
            raise UsageError(f"{target} is not from this example; choose another --out, or --force")
    write_json(source / _OWN_FILES, {"format": 1, "example_files": fresh})
    for name in names:
        target = out / name
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_name(f".{target.name}.unfinished")
        shutil.copyfile(source / name, unfinished)
        unfinished.replace(target)
