"""Recovering images of 2 GB. It needs 6 GB of space in the temporary folder."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import payloads
from benchmarks.measure import Row, memory_row, peak_megabytes
from degenbench_kits.disk import check_recovery

_IMAGE_BYTES = 2 << 30
_SMALL_FILES, _LARGE_FILES = 50_000, 8
_FILES_A_FOLDER = 100
_GOAL = 300
_RECOVER = """
import sys
from degenbench_reference.disk import recover
recover(sys.argv[1], sys.argv[2])
"""


def rows(scratch: Path) -> Iterator[Row]:
    """Many small files and a few large ones, since either could fill memory."""
    originals, image = _write_originals(scratch / "originals"), scratch / "image"

    _run("mke2fs", "-q", "-t", "ext4", "-d", originals, image, f"{_IMAGE_BYTES >> 10}k")
    _zero(image, 1024, 1024)
    yield _row("ext4 of 2 GB without its superblock", image, originals)

    _run("mkfs.fat", "-C", "-F", 32, image, _IMAGE_BYTES >> 10)
    _run("mcopy", "-s", "-i", image, *sorted(originals.iterdir()), "::")
    _run("mdel", "-i", image, "::large/*", *(f"::site-{n:04}/*" for n in range(0, 500, 2)))
    _zero(image, 0, 512)
    yield _row("FAT32 of 2 GB, half deleted, without its boot sector", image, originals)


def _row(work: str, image: Path, originals: Path) -> Row:
    out = image.with_name("out")
    peak = peak_megabytes(_RECOVER, image, out)
    if (verdict := check_recovery(originals, out)).outcome != "passed":
        raise AssertionError(f"{work}: {verdict.feedback()}")
    files = json.loads((out / "report.json").read_bytes())["files"]
    detail = f"{len(files):,} files, {sum(file['size'] for file in files) / 1e9:.2f} GB"
    image.unlink()
    shutil.rmtree(out)
    return memory_row(work, peak, detail, under=_GOAL)


def _write_originals(folder: Path) -> Path:
    for index, data in enumerate(payloads(_SMALL_FILES, 100, 16_000)):
        path = folder / f"site-{index // _FILES_A_FOLDER:04}" / f"reading-{index:07}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    (folder / "large").mkdir()
    for index, data in enumerate(payloads(_LARGE_FILES, 1_000_000, 1_000_000)):
        with (folder / "large" / f"recording-{index}.bin").open("wb") as file:
            file.writelines([data] * (500 if index == 0 else 110))
    return folder


def _zero(image: Path, offset: int, size: int) -> None:
    with image.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(size))


def _run(*command: object) -> None:
    environment = {**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    subprocess.run(
        [str(word) for word in command], env=environment, check=True, capture_output=True
    )
