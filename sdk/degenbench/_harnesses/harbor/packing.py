"""Files in a TAR whose bytes depend on nothing but their names, contents and execute bits.

A TAR also comes whole through Git and Harbor's registry, which leave out or alter some loose files.
"""

import gzip
import os
import tarfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

_MODIFIED = 946_684_800  # 2000-01-01: ZIP, for one, cannot store a time before 1980.


def write_tar(path: Path, files: Mapping[str, Path]) -> None:
    """Store each file under its name, compressed with gzip."""
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents[:-1]}
    with (
        gzip.GzipFile(path, "wb", compresslevel=3, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", encoding="utf-8") as archive,
    ):
        for name in sorted({*folders, *files}):
            member = tarfile.TarInfo(name)
            member.mtime, member.mode = _MODIFIED, 0o755
            if name in folders:
                member.type = tarfile.DIRTYPE
                archive.addfile(member)
                continue
            with files[name].open("rb") as file:
                found = os.fstat(file.fileno())
                member.size, member.mode = found.st_size, 0o755 if found.st_mode & 0o100 else 0o644
                archive.addfile(member, file)
