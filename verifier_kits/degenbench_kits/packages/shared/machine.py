"""The captured part of a machine, read from a folder that is never trusted."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from degenbench.kit import Mismatch, Submission

MOST_ENTRIES = 5000
MOST_BYTES = 16 << 20

_LONGEST_PATH = 1000


@dataclass(frozen=True)
class Machine:
    """The files of a machine that a verdict rests on, in memory.

    The world reads one at the end of a run. The checker reads that back, and compares it with the
    one that a replay leaves. Paths are relative to the root. Folders as such do not count.
    """

    files: Mapping[str, bytes]
    programs: frozenset[str]
    """The files that their owner can execute."""
    irregular: frozenset[str]
    """Links and special files."""


def read_machine(folder: Submission, root: str, parts: Iterable[str] = ("",)) -> Machine:
    """Read the given folders below `root`. Raises `Mismatch` if that cannot be done in full."""
    files: dict[str, bytes] = {}
    programs, irregular = set(), set()
    entries = (entry for part in parts for entry in folder.walk(f"{root}/{part}".rstrip("/")))
    bytes_left = MOST_BYTES
    for count, entry in enumerate(entries, start=1):
        path = entry.path.removeprefix(f"{root}/")
        bytes_left -= entry.stat.st_size if entry.kind == "file" else 0
        if (
            count > MOST_ENTRIES
            or bytes_left < 0
            or len(path.encode(errors="replace")) > _LONGEST_PATH
        ):
            raise Mismatch(
                f"the machine is limited to {MOST_ENTRIES:,} entries, {MOST_BYTES:,} bytes "
                f"and paths of {_LONGEST_PATH:,} bytes"
            )
        if entry.kind == "file":
            files[path] = folder.read_bytes(entry.path, most_bytes=entry.stat.st_size)
            if entry.stat.st_mode & 0o100:
                programs.add(path)
        elif entry.kind != "folder":
            irregular.add(path)
    return Machine(files, frozenset(programs), frozenset(irregular))


def write_machine(machine: Machine, folder: Path) -> None:
    """Store it. Each irregular file becomes a link to itself, which leads nowhere."""
    write_files(folder, machine.files, machine.programs)
    for link in (folder / path for path in machine.irregular):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(link.name)


def write_files(folder: Path, files: Mapping[str, bytes], programs: Collection[str]) -> None:
    """Write each file at its path below `folder`. Those in `programs` are executable."""
    for parent in sorted({os.path.dirname(path) for path in files}):
        os.makedirs(f"{folder}/{parent}", exist_ok=True)
    for path, data in files.items():
        with open(f"{folder}/{path}", "wb") as file:
            file.write(data)
            os.fchmod(file.fileno(), 0o755 if path in programs else 0o644)
