"""Giving a run a new record, while the old one stays beside it."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from degenbench._base.folders import RECORD_FILE
from degenbench._base.stored import Value, to_json
from degenbench._base.text import decode_text
from degenbench._base.version import __version__
from degenbench._model.verdict import Verdict
from degenbench._results.regrading.stored_run import StoredRun


class Replacement(Value):
    """A new record. It goes into the journal first, so that no change can go unlisted."""

    number: int
    """The old record is kept as `record.NUMBER.json`."""
    text: str


def sha256_of(data: bytes) -> str:
    """The digest by which a record is known."""
    return hashlib.sha256(data).hexdigest()


def replacement_for(run: StoredRun, verdict: Verdict) -> Replacement | None:
    """None if the verdicts differ in wording at most."""
    if _substance(verdict) == _substance(run.record.verdict):
        return None
    number = next(n for n in count(1) if _is_free(_kept(run.folder, n), run.data))
    # From the file and not the model, which would drop the keys that others have added.
    document = json.loads(decode_text(run.data))
    document["verdict"] = verdict.model_dump(mode="json")
    document["notes"].append(
        f"regraded at {datetime.now(UTC).isoformat(timespec='seconds')} by degenbench "
        f"{__version__}; the earlier record is {_kept(run.folder, number).name}"
    )
    return Replacement(number=number, text=to_json(document))


def put_in_place(replacement: Replacement, folder: Path, old_sha256: str) -> None:
    """Safe to repeat, and to interrupt anywhere. Raises `OSError` if it cannot be done."""
    record, kept = folder / RECORD_FILE, _kept(folder, replacement.number)
    old, new = record.read_bytes(), replacement.text.encode()
    if old == new:
        return
    if sha256_of(old) != old_sha256 or not _is_free(kept, old):
        raise FileExistsError(0, "something else changed it meanwhile")
    unfinished = folder / f".{RECORD_FILE}.unfinished"
    try:
        unfinished.unlink(missing_ok=True)
        if not kept.exists():
            try:
                # The old bytes stay where they are on disk, so even a power cut spares them.
                kept.hardlink_to(record.resolve())
            except OSError:
                shutil.copy2(record, unfinished)
                unfinished.replace(kept)
        with unfinished.open("xb") as file:
            shutil.copymode(record, unfinished)
            file.write(new)
        unfinished.replace(record)
    finally:
        with suppress(OSError):
            unfinished.unlink()


def _substance(verdict: Verdict) -> object:
    statuses = [(check.name, check.status) for check in verdict.checks]
    return statuses, verdict.model_dump(exclude={"checks", "reason"})


def _kept(folder: Path, number: int) -> Path:
    return folder / f"record.{number}.json"


def _is_free(path: Path, data: bytes) -> bool:
    """An interrupted call may have kept these very bytes already."""
    return not os.path.lexists(path) or (path.is_file() and path.read_bytes() == data)
