"""The files on the disk: their names, their bytes and their fates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice

from degenbench.kit import Stream
from degenbench_kits.disk.shared.files import Fate, Habit
from degenbench_kits.disk.variant import SMALLEST_FILE, DiskVariant

_FOLDERS = ("readings", "survey/north ridge", "survey/harbour", "Calibration", "archive/2023")
_SUBJECTS = ("rainfall", "wind-speed", "tide gauge", "humidity", "Pressure", "température", "sonar")
_NOTE_BYTES = (120, 400)


@dataclass
class File:
    """A file, and once it is written, its place."""

    path: str
    data: bytes
    fate: Fate = "kept"
    gaps: int = 0
    """How many older files lie between its fragments."""
    clusters: list[int] = field(default_factory=list)
    """Those that hold its data, in the order of the data."""
    taken: list[int] = field(default_factory=list)
    """Those and the ones that hold its block map."""
    reused: range = range(0)
    """The indexes in `clusters` that a later file was written over."""
    written: int = 0
    """When it got its data, or the first of it."""
    completed: int = 0
    """When the last of its data reached `clusters`."""
    habit: Habit | None = None
    """What the station did to it, or to the file that took its space, beside writing it once."""
    is_own: bool = False
    """Whether a designer brought it, so that its bytes are not ours to change."""


def draw_files(variant: DiskVariant, own: Sequence[File], stream: Stream) -> list[File]:
    """The wanted files in the order of their places, after a note that nothing harms."""
    spans: dict[Fate, tuple[int, int]] = {
        "kept": variant.kept,
        "deleted": variant.deleted,
        "overwritten": variant.overwritten,
        "overwritten_by_deleted": variant.overwritten_by_deleted,
        "replaced": variant.replaced,
    }
    fates = [fate for fate, span in spans.items() for _ in range(stream.between(*span))]
    # Shuffled, or the names would tell the order on the disk.
    paths = iter(stream.shuffled(islice(draw_paths(stream), len(fates) + 1)))
    note = make_data(".txt", stream.between(*_NOTE_BYTES), stream)
    files = [File(next(paths) + ".txt", note, "deleted" if stream.chance(0.5) else "kept")]
    for fate in stream.shuffled(fates):
        suffix = stream.choice((".csv", ".dat"))
        size = stream.between(*variant.file_bytes)
        files.append(File(next(paths) + suffix, make_data(suffix, size, stream), fate))
    for file in own:
        is_small = len(file.data) < SMALLEST_FILE
        files.insert(1 if is_small else stream.between(1, len(files)), file)
    for file in stream.sample(exposed(files), stream.between(*variant.fragmented)):
        file.gaps = stream.between(1, 2)
    return files


def exposed(files: list[File]) -> list[File]:
    """The wanted files that further damage can make a difference to."""
    return [file for file in files if len(file.data) >= SMALLEST_FILE and file.fate != "replaced"]


def make_data(suffix: str, size: int, stream: Stream) -> bytes:
    """Text or noise, of which no sector can be worked out from the others."""
    if suffix == ".dat":
        return stream.bytes(size)
    noise = stream.bytes(size // 2 + 16).hex()
    draws = (noise[at : at + 20] for at in range(0, len(noise) - 20, 20))
    rows = (f"{draw[:8]},{int(draw[8:12], 16) / 100:.2f},{draw[12:]}" for draw in draws)
    return "\n".join(["sample,value,seal", *rows]).encode()[: size - 1] + b"\n"


def draw_paths(stream: Stream) -> Iterator[str]:
    """Long names, which FAT keeps whole after deletion; few to a folder, so that ext does too."""
    folders, first = stream.shuffled(_FOLDERS), stream.between(100, 800)
    for index in count():
        yield f"{folders[index % len(folders)]}/{stream.choice(_SUBJECTS)}-{first + index:04}"
