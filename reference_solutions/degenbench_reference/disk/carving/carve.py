"""Carving an image: the files that are whole and that their own checksums prove."""

import hashlib
import mmap
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from degenbench import UsageError
from degenbench.kit import Document, StrPath, Value, new_folder, write_json
from degenbench_reference.disk.carving import gzip, png
from degenbench_reference.disk.carving.sectors import Data, starts_of
from degenbench_reference.disk.report import RECOVERED, REPORT

_FORMATS = {"png": (png.SIGNATURE, png.join), "gz": (gzip.SIGNATURE, gzip.join)}


class CarvedFile(Value):
    """A file that begins at the offset `start`. It has no `path` if it could not be joined."""

    start: int
    kind: str
    path: str | None = None
    size: int | None = None
    sha256: str | None = None


class Carving(Document):
    """The result of `carve`."""

    files: tuple[CarvedFile, ...]


def files_in(
    image: Data, progress: Callable[[int, int], None] | None = None
) -> Iterator[tuple[int, str, bytes | None]]:
    """The start, the suffix and the contents of each."""
    starts = sorted((at, kind) for kind, it in _FORMATS.items() for at in starts_of(image, it[0]))
    for done, (start, kind) in enumerate(starts, start=1):
        yield start, kind, _FORMATS[kind][1](image, start)
        if progress:
            progress(done, len(starts))


def carve(
    image: StrPath,
    out: StrPath,
    *,
    force: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Carving:
    """Save the PNG and gzip files of a raw image in `out/recovered`, named by their offsets."""
    if not (Path(image).is_file() or Path(image).is_block_device()):
        raise UsageError(f"{os.fspath(image)} is no raw image or block device")
    found = []
    with open(image, "rb") as file, new_folder(out, force=force, spare=[Path(image)]) as folder:
        (folder / RECOVERED).mkdir()
        size = file.seek(0, os.SEEK_END)
        data = mmap.mmap(file.fileno(), size, prot=mmap.PROT_READ) if size else b""
        for start, kind, contents in files_in(data, progress):
            found.append(CarvedFile(start=start, kind=kind))
            if contents:
                (folder / RECOVERED / (path := f"{start:012}.{kind}")).write_bytes(contents)
                digest = hashlib.sha256(contents).hexdigest()
                saved = {"path": path, "size": len(contents), "sha256": digest}
                found[-1] = found[-1].model_copy(update=saved)
        write_json(folder / REPORT, carving := Carving(files=tuple(found)))
    return carving
