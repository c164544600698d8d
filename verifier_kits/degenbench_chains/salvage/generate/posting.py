"""The steps `fetch`, `supplement` and `repair`: a TAR on news spools that have no index."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from degenbench import Task
from degenbench.kit import StepDraft, Stream, write_json
from degenbench_chains.salvage.generate.stage import Files, Stage, nest, write_files
from degenbench_chains.salvage.shared import (
    FOLDERS,
    POSTING,
    PROVIDERS,
    SOURCES,
    TAR,
    Part,
    Posting,
)
from degenbench_kits import nntp

# With so many parts the first NZB has 16 KiB, from which size on a disk damages a file.
_SIZES = {
    "fetch": {"parts": (205, 225), "archive_bytes": 460_800},
    "supplement": {"parts": (16, 24), "archive_bytes": 61_440},
}
_LOST = (8, 14)
_LISTED_FILE = re.compile(rb"(?s)  <file .*?</file>\n")


def post(
    step: StepDraft, repair: StepDraft | None, preset: str, contents: Files, stream: Stream
) -> tuple[dict[str, Stage], bytes]:
    """The stages by name, and the NZB. With `repair`, some of `contents` is on no spool."""
    spools, prefix = stream.between(*nntp.KIT.presets[preset].spools), PROVIDERS[step.name]
    changes = {
        **_SIZES[step.name],
        # Without a manifest, only yEnc tells a part's place and whether it is sound.
        "catalogs": "nzb",
        "encodings": "yenc",
        "dotted": 0,
        "decoys": 0,
        # No spool has everything, and none can be read before its step brings the login.
        "spools": spools,
        "logins": spools,
        "dropped": (1, 2),
        "lost": _LOST if repair else 0,
    }
    task = nest(
        "nntp",
        preset,
        step,
        stream,
        material=contents,
        changes=changes,
        fits=lambda task: not repair or _needs_repair(task, max(contents.values(), key=len)),
    )
    files, parts = _posted(task, prefix)
    archive = files.pop(TAR)
    accounts = json.loads((task.public / "accounts.json").read_bytes())
    accounts["spools"] = {prefix + name: account for name, account in accounts["spools"].items()}
    write_json(step.public / f"{prefix}accounts.json", accounts)
    if has_tls := (task.public / "ca.pem").exists():
        (task.public / "ca.pem").rename(step.public / f"{prefix}ca.pem")
    posting = Posting(
        spools=tuple(accounts["spools"]),
        parts=tuple(parts),
        recovery_files={name: _sha256(data) for name, data in files.items()},
    )
    write_json(step.private.parent / POSTING, posting)

    blanks = {"prefix": prefix, "tls": has_tls, "lost": bool(repair), "folder": FOLDERS[step.name]}
    stages = {step.name: _stage(step, _as_fetched(archive, posting), blanks)}
    catalog = (task.public / "catalog.nzb").read_bytes()
    if repair:
        (repair.public / "recovery.nzb").write_bytes(_listing(catalog, of_recovery_data=True))
        stages[repair.name] = _stage(repair, {TAR: archive, **files}, blanks)
    return stages, _listing(catalog, of_recovery_data=False)


def _stage(step: StepDraft, files: Files, blanks: Mapping[str, object]) -> Stage:
    def deliver(output: Path) -> None:
        write_files(files, output / FOLDERS[step.name])

    return Stage(deliver, blanks)


def _posted(task: Task, prefix: str = "") -> tuple[Files, list[Part]]:
    """Each file that was posted, and the parts of the TAR in their order."""
    files: dict[str, bytes] = defaultdict(bytes)
    parts = []
    for message_id, (article, spools) in nntp.posted_articles(task).items():
        name, start = article.yenc.name, article.yenc.offset
        files[name] += article.data
        if name == TAR:
            part = Part(
                message_id=message_id,
                start=start,
                end=len(files[name]),
                sha256=article.sha256,
                intact_on=tuple(prefix + spool for spool in spools),
            )
            parts.append(part)
    return dict(files), parts


def _needs_repair(task: Task, delivery: bytes) -> bool:
    """A hole must lie within the delivery, and none at the end, where it would not show."""
    files, parts = _posted(task)
    start = files[TAR].index(delivery)
    holes = (part for part in parts if not part.intact_on)
    is_hit = any(start <= hole.start and hole.end <= start + len(delivery) for hole in holes)
    return is_hit and bool(parts[-1].intact_on)


def _as_fetched(archive: bytes, posting: Posting) -> Files:
    holed = bytearray(archive)
    for part in posting.lost:
        holed[part.start : part.end] = bytes(part.end - part.start)
    sources = {part.message_id: next(iter(part.intact_on), None) for part in posting.parts}
    return {TAR: bytes(holed), SOURCES: json.dumps(sources, indent=2, sort_keys=True).encode()}


def _listing(catalog: bytes, *, of_recovery_data: bool) -> bytes:
    """The NZB with only the PAR2 files, or without them."""
    return _LISTED_FILE.sub(
        lambda file: file[0] * ((b".par2" in file[0]) == of_recovery_data), catalog
    )


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
