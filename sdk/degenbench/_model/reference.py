"""A step's reference solution. It is kept as a TAR, because its modes, links and times count."""

import subprocess
import tarfile
import time
from pathlib import Path

from degenbench._base.errors import TaskError

REFERENCE = "reference.tar"
"""In a step's folder, unless the generator cannot build one."""
START = "start.tar"
"""On the public side of a flat task: the reference of the step before."""

_MODIFIED = 946_684_800


def pack(folder: Path, path: Path, *, begun: float) -> None:
    """A time that the generator did not set, and so lies after `begun`, becomes 2000-01-01."""
    now = time.time() + 1

    def settled(member: tarfile.TarInfo) -> tarfile.TarInfo:
        if begun - 1 <= member.mtime <= now:
            member.mtime = _MODIFIED
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(path, "w", encoding="utf-8") as archive:
        for entry in sorted(folder.iterdir()):
            archive.add(entry, entry.name, filter=settled)


def unpack(path: Path, folder: Path) -> None:
    """With GNU tar, which lets no member out of the folder on any Python."""
    folder.mkdir(exist_ok=True)
    options = ["--same-permissions", "--no-same-owner", "--delay-directory-restore"]
    with path.open("rb") as file:
        command = ["tar", "--extract", *options, "--directory", str(folder)]
        ended = subprocess.run(command, stdin=file, capture_output=True, check=False)
    if ended.returncode:
        said = ended.stderr.decode(errors="replace").strip()[-500:]
        raise TaskError(f"cannot unpack {path.name}: {said}")
