"""A designer's own files, for a generator to build a task around."""

import os
import stat
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path

from degenbench._base.errors import UsageError
from degenbench._base.messages import tidy
from degenbench._model.task import digest_of_files

Material = Mapping[str, bytes]

MOST_FILES = 10_000
MOST_BYTES = 256 << 20


def read_material(path: Path) -> Material:
    """A file by its name, or those below a folder by their paths there, in order.

    Hidden files are left out, so that no `.git` or `.env` ends up in a task's public side.
    """
    try:
        files: dict[str, Path] = {}
        size = 0
        for name, file in _below(path, "", ()) if path.is_dir() else [(path.name, path)]:
            size += _size_of(name, file)
            files[name] = file
            if len(files) > MOST_FILES or size > MOST_BYTES:
                raise UsageError(
                    f"material is limited to {MOST_FILES:,} files and {MOST_BYTES >> 20} MiB, "
                    f"and {path} holds more"
                )
        if not files:
            raise UsageError(f"the material {path} holds no file that is not hidden")
        return {name: files[name].read_bytes() for name in sorted(files)}
    except OSError as error:
        raise UsageError(f"cannot read the material {error.filename}: {error.strerror}") from error


def digest_of(material: Material) -> str:
    """Names and bytes count. Times and modes do not, since a checkout changes them."""
    return digest_of_files({name: sha256(data).hexdigest() for name, data in material.items()})


def _below(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    if (real := folder.resolve()) in above:
        raise UsageError(f"the link {folder} leads in a circle; remove it from the material")
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _below(path, f"{prefix}{path.name}/", (*above, real))
        else:
            yield prefix + path.name, path


def _size_of(name: str, file: Path) -> int:
    if any(char < " " or "\ud800" <= char <= "\udfff" for char in name):
        raise UsageError(f"{tidy(str(file))} is not named in plain UTF-8; rename it")
    found = os.stat(file)
    if not stat.S_ISREG(found.st_mode):
        raise UsageError(f"{file} is not a regular file; remove it from the material")
    return found.st_size
