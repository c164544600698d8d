"""Recoveries for the trials: made from the generator's record, or by `tsk_recover`."""

import hashlib
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from degenbench import Task
from degenbench.kit import scratch_folder, write_json
from degenbench_kits.disk.generate.volumes.programs import run
from degenbench_kits.disk.shared.files import (
    IMAGE,
    ORIGINALS,
    RECOVERED,
    REPORT,
    SECTOR,
    TRUTH,
    Original,
    Truth,
    status_of,
)
from degenbench_kits.disk.shared.ranges import Range, merged
from degenbench_kits.disk.shared.striping import Striping, parity

Losses = Callable[[Original], list[Range]]
"""What a solver believes that a file has lost."""
Places = Callable[[Original], list[Range]]
"""Where in the image a solver believes that a file lies."""


def true_losses(file: Original) -> list[Range]:
    """What is really gone."""
    return file.lost


def from_image(
    task: Task,
    output: Path,
    *,
    losses: Losses = true_losses,
    places: Places = lambda file: list(file.extents),
) -> None:
    """Deliver the bytes of the public image. Left to its defaults, this is right."""
    files = task.read_model(TRUTH, Truth).files
    contents: dict[str, bytes] = {}
    with (task.public / IMAGE).open("rb") as image:
        for file in files:
            pieces = []
            for start, end in places(file):
                image.seek(start)
                pieces.append(image.read(end - start).ljust(end - start, b"\0"))
            # What lives in an NTFS record lies nowhere in one piece.
            contents[file.path] = (
                b"".join(pieces) or (task.path / ORIGINALS / file.path).read_bytes()
            )
    deliver(output, contents, {file.path: merged(losses(file)) for file in files})


def by_the_record(task: Task, output: Path, *, losses: Losses = true_losses) -> None:
    """Deliver the right bytes. Those of an array lie in no one place, so they are the originals."""
    truth = task.read_model(TRUTH, Truth)
    if not truth.array:
        from_image(task, output, losses=losses)
        return
    contents = {f.path: (task.path / ORIGINALS / f.path).read_bytes() for f in truth.files}
    deliver(output, contents, {file.path: merged(losses(file)) for file in truth.files})


def swapped(task: Task, pair: list[str], output: Path) -> None:
    """Deliver the right files, two of them under each other's names."""
    files = task.read_model(TRUTH, Truth).files
    names = {file.path: file.path for file in files} | dict(zip(pair, reversed(pair), strict=True))
    contents = {names[f.path]: (task.path / ORIGINALS / f.path).read_bytes() for f in files}
    deliver(output, contents, {names[file.path]: file.lost for file in files})


def as_carved(task: Task, output: Path) -> None:
    """Go by an Ogg page's serial and sequence numbers alone, and so find nothing missing."""
    files, image = task.read_model(TRUTH, Truth).files, task.public / IMAGE
    contents = {
        file.path: bytearray((task.path / ORIGINALS / file.path).read_bytes()) for file in files
    }
    for number, file in enumerate((file for file in files if file.lost), start=1):
        with scratch_folder() as scratch:
            run(scratch, "mcopy", "-i", image.absolute(), f"::REC{number:05}.OGG", "later")
            later = (scratch / "later").read_bytes()
        for start, end in file.lost:
            contents[file.path][start:end] = later[start:end]
    deliver(
        output,
        {path: bytes(data) for path, data in contents.items()},
        {path: [] for path in contents},
    )


def from_members(task: Task, output: Path, *, striping: Striping, rebuilt: int | None) -> None:
    """Assemble the array, with one member `rebuilt` from the others, and read each file there."""
    truth = task.read_model(TRUTH, Truth)
    assert truth.array
    images = [(task.public / name).read_bytes() if name else b"" for name in truth.array.images]

    def sector(at: int) -> bytes:
        member, place = striping.place(at)
        others = images[:member] + images[member + 1 :]
        sources = others if member == rebuilt else [images[member]]
        return parity([image[place : place + SECTOR] for image in sources], SECTOR)

    contents = {
        file.path: b"".join(sector(at) for extent in file.extents for at in range(*extent, SECTOR))[
            : file.size
        ]
        for file in truth.files
    }
    deliver(output, contents, {file.path: file.lost for file in truth.files})


def from_tsk_recover(task: Task, output: Path, *, losses: Losses) -> None:
    """Deliver what the Sleuth Kit's tool writes, cut or padded to the requested sizes."""
    truth = task.read_model(TRUTH, Truth)
    contents: dict[str, bytes] = {}
    with scratch_folder() as scratch:
        offset = truth.volume_start // SECTOR if truth.table == "intact" else 0
        run(scratch, "tsk_recover", "-e", "-o", offset, task.public / IMAGE, "out", check=False)
        for file in truth.files:
            path = scratch / "out" / file.path
            data = path.read_bytes() if path.is_file() else b""
            contents[file.path] = data[: file.size].ljust(file.size, b"\0")
    deliver(output, contents, {file.path: losses(file) for file in truth.files})


def deliver(output: Path, contents: Mapping[str, bytes], lost: Mapping[str, list[Range]]) -> None:
    """Write files and a report that agree with each other, in place of any that are there."""
    shutil.rmtree(output / RECOVERED, ignore_errors=True)
    (output / RECOVERED).mkdir()
    entries = []
    for path, found in contents.items():
        data = bytearray(found)
        for start, end in lost[path]:
            data[start:end] = bytes(end - start)
        target = output / RECOVERED / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
        entries.append(
            {
                "path": path,
                "status": status_of(len(data), lost[path]),
                "lost": [{"start": start, "end": end} for start, end in lost[path]],
                "sha256": hashlib.sha256(data).hexdigest(),
            }
        )
    write_json(output / REPORT, {"files": entries})
