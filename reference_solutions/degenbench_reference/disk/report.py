"""What a recovery says of itself."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

RECOVERED = "recovered"
REPORT = "report.json"

Cause = Literal["reused", "bad_sector", "truncated", "unmapped", "encrypted"]
Status = Literal["intact", "guessed", "partial", "lost"]


@dataclass(frozen=True, slots=True)
class Stretch:
    """Bytes of a file, from `start` up to but not including `end`."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Loss(Stretch):
    """Bytes that are gone, and why."""

    cause: Cause


@dataclass(frozen=True, slots=True)
class RecoveredFile:
    """One name on the disk. A lost file is not saved, and its size may be unknown."""

    path: str
    """Below `recovered/`. If that is not its path on the disk, a note says what was."""
    size: int | None
    deleted: bool
    status: Status
    sha256: str | None
    lost: tuple[Loss, ...]
    guessed: tuple[Stretch, ...]
    """Bytes that were saved from where they probably lay, and may be another file's."""
    notes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class FoundVolume:
    """A file system, and how it was found and read."""

    file_system: str
    start: int
    size: int
    notes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Recovery:
    """The contents of `report.json`."""

    volumes: tuple[FoundVolume, ...]
    notes: tuple[str, ...]
    files: tuple[RecoveredFile, ...]
    complete: bool
    """Whether every partition and folder was read, and every file is intact."""


def as_dict(value: Any) -> dict[str, Any]:
    """One level of a dataclass."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


def write_report(path: Path, recovery: Recovery) -> None:
    """A line for each file, so that the whole is never in memory and grep can search it."""
    spell = json.JSONEncoder(default=as_dict).encode
    with path.open("w", encoding="ascii", newline="\n") as report:
        report.write(f'{{\n  "format": 1,\n  "volumes": {spell(recovery.volumes)},\n')
        report.write(f'  "complete": {spell(recovery.complete)},\n')
        report.write(f'  "notes": {spell(recovery.notes)},\n  "files": [')
        for index, file in enumerate(recovery.files):
            report.write(f"{',' if index else ''}\n    {spell(file)}")
        report.write("\n  ]\n}\n")
