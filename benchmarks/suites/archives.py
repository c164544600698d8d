"""Listing and extracting archives, with every checksum verified."""

import gzip
import hashlib
import tarfile
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.inputs import payloads, write_tar
from benchmarks.measure import Row, growth_row, peak_megabytes, race
from degenbench.formats import read_archive

_FILES = 5000
_EXTRACT = """
import sys
from degenbench_reference.archive import extract
extract(sys.argv[1], sys.argv[2])
"""


def rows(scratch: Path) -> Iterator[Row]:
    """Many small members in the two commonest formats, and the memory for one large member."""
    tar = write_tar(scratch / "small.tar", payloads(_FILES, 100, 2500))
    packed = scratch / "small.tgz"
    packed.write_bytes(gzip.compress(tar.read_bytes(), 1))
    yield from race(
        f"List a tar.gz of {_FILES:,} files",
        tar.stat().st_size,
        partial(_ours, packed),
        {"`tarfile`": (partial(_tarfile, packed), 2)},
    )
    with zipfile.ZipFile(zipped := scratch / "small.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for index, data in enumerate(payloads(_FILES, 100, 2500)):
            archive.writestr(f"reading-{index:07}.bin", data)
    yield from race(
        f"List a ZIP of {_FILES:,} files",
        zipped.stat().st_size,
        partial(_ours, zipped),
        {"`zipfile`": (partial(_zipfile, zipped), 1)},
    )
    small, large = (
        peak_megabytes(
            _EXTRACT, write_tar(scratch / "one.tar", payloads(1, size, size)), scratch / str(size)
        )
        for size in (4 << 20, 128 << 20)
    )
    yield growth_row("Memory to extract 128 MB", "4 MB", large, small, most=1.2)


def _ours(path: Path) -> dict[str, str | None]:
    return {e.path: e.sha256 for e in read_archive(path).entries if e.kind == "file"}


def _tarfile(path: Path) -> dict[str, str]:
    with tarfile.open(path, "r:gz") as tar:
        opened = ((member, tar.extractfile(member)) for member in tar)
        return {m.name: hashlib.sha256(file.read()).hexdigest() for m, file in opened if file}


def _zipfile(path: Path) -> dict[str, str]:
    with zipfile.ZipFile(path) as archive:
        return {n: hashlib.sha256(archive.read(n)).hexdigest() for n in archive.namelist()}
