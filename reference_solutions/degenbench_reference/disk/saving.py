"""Writing recovered files below one folder, whatever names the disk gives them."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from degenbench_reference.disk.entry import Entry, overlaps
from degenbench_reference.disk.image import SECTOR
from degenbench_reference.disk.ntfs.lznt1 import decompress
from degenbench_reference.disk.report import Loss, RecoveredFile, Status, Stretch
from degenbench_reference.disk.volume import Volume

# A sparse file may be larger than its volume, but a size far beyond both is a damaged field.
_LARGEST_BEYOND_VOLUME = 4 << 30
_CHUNK = 1 << 20
_LONGEST_NAME = 255
_LONGEST_PATH = 3000


class Names:
    """Hands out paths that are safe and that no other file has."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._folders: dict[tuple[str, ...], str] = {(): ""}
        self._taken: set[str] = set()
        self._tried: dict[str, int] = {}

    def for_file(self, parts: tuple[str, ...]) -> str:
        """A new path, whose folders are made."""
        if len(os.fsencode("/".join(parts))) > _LONGEST_PATH:
            parts = ("long-paths", parts[-1])
        for depth in range(1, len(parts)):
            if parts[:depth] not in self._folders:
                folder = self._new(self._folders[parts[: depth - 1]], parts[depth - 1])
                (self.root / folder).mkdir()
                self._folders[parts[:depth]] = f"{folder}/"
        return self._new(self._folders[parts[:-1]], parts[-1])

    def _new(self, folder: str, name: str) -> str:
        name = "_" + name if name in ("", ".", "..") else re.sub("[/\0]", "_", name)
        stem, suffix = os.path.splitext(name) if len(name.rpartition(".")[2]) < 20 else (name, "")
        for number in count(self._tried.get(folder + name, 1)):
            ending = suffix if number == 1 else f"~{number}{suffix}"
            while len(os.fsencode(stem + ending)) > _LONGEST_NAME:
                stem = stem[:-1]
            path = folder + stem + ending
            # The folder may lie on a file system that ignores case.
            if path not in self._taken and not os.path.lexists(f"{self.root}/{path}"):
                break
        if number > 1:
            self._tried[folder + name] = number + 1
        self._taken.add(path)
        return path


def save(
    volume: Volume,
    entry: Entry,
    target: tuple[Path, str],
    on_bytes: Callable[[int], None],
) -> RecoveredFile:
    """Write what is left of a file to (folder, path), with zeros for the rest."""
    size, digest, (root, path) = entry.size or 0, None, target
    if size > volume.size + _LARGEST_BEYOND_VOLUME:
        entry.note("its size is too large to be true")
        entry.lose(0, size, "unmapped")
    if _status(entry) != "lost":
        with open(f"{root}/{path}", "xb") as file:
            digest = _write(file, size, _pieces(volume, entry), on_bytes)
        with suppress(OSError, OverflowError):
            os.utime(file.name, (entry.modified, entry.modified))
        if _status(entry) == "lost":
            os.unlink(file.name)
            digest = None
    guessed = (
        gap for low, high, _ in entry.guessed.within(0, size) for gap in entry.lost.gaps(low, high)
    )
    return RecoveredFile(
        path=path,
        size=entry.size,
        deleted=entry.deleted,
        status=_status(entry),
        sha256=digest,
        lost=tuple(Loss(*loss) for loss in entry.lost),
        guessed=tuple(Stretch(*stretch) for stretch in guessed),
        notes=entry.notes,
    )


def _status(entry: Entry) -> Status:
    if entry.size is not None and not entry.lost:
        return "guessed" if any(entry.guessed.within(0, entry.size)) else "intact"
    return "partial" if entry.surviving_bytes() else "lost"


def _pieces(volume: Volume, entry: Entry) -> Iterator[tuple[int, bytes]]:
    """The surviving bytes in order, each with its offset in the file."""
    size = entry.size or 0
    size = size if entry.initialised is None else min(size, entry.initialised)
    if entry.resident is not None:
        yield from (
            (at, entry.resident[at : at + length]) for at, length in _chunks(entry, 0, size)
        )
    elif entry.unit > 1:
        yield from _decompressed(volume, entry, size)
    else:
        done, is_blank = 0, True
        for run in sorted(entry.runs):
            start, done = max(run.in_file, done), max(done, min(run.in_file + run.size, size))
            for at, length in _chunks(entry, start, done):
                data = volume.read(run.at + at - run.in_file, length)
                if entry.salvaged:
                    data = b"".join(
                        entry.salvaged.get(at + step, data[step : step + SECTOR])
                        for step in range(0, length, SECTOR)
                    )[:length]
                is_blank = is_blank and data == bytes(length)
                yield at, data
        if entry.deleted and done and is_blank and not entry.lost:
            entry.note("it holds only zeros, as after a drive has trimmed what was deleted")
            entry.guessed.add(0, size, None)


def _decompressed(volume: Volume, entry: Entry, size: int) -> Iterator[tuple[int, bytes]]:
    """A unit that ends in a hole is compressed. One without is stored as it is."""
    for low, high in list(entry.lost.gaps(0, size)):
        for at in range(low, high, entry.unit):
            if held := sum(run.size for run in overlaps(entry.runs, at, entry.unit)):
                data = volume.read_runs(entry.runs, at, held)
                try:
                    data = decompress(data, entry.unit) if held < entry.unit else data
                except ValueError:
                    entry.note("its compressed data is damaged")
                    entry.lose(at, at + entry.unit, "unmapped")
                else:
                    yield at, data[: high - at]


def _chunks(entry: Entry, start: int, end: int) -> Iterator[tuple[int, int]]:
    for low, high in list(entry.lost.gaps(start, end)):
        yield from ((at, min(_CHUNK, high - at)) for at in range(low, high, _CHUNK))


def _write(
    file: BinaryIO, size: int, pieces: Iterator[tuple[int, bytes]], on_bytes: Callable[[int], None]
) -> str:
    """Hashed on the way, which saves reading it back."""
    digest, done = hashlib.sha256(), 0

    def skip_to(offset: int) -> None:
        for at in range(done, offset, _CHUNK):
            digest.update(bytes(min(_CHUNK, offset - at)))

    for at, data in pieces:
        if at != done:
            skip_to(at)
            file.seek(at)
        digest.update(data)
        done = at + file.write(data)
        on_bytes(len(data))
    if done != size:
        skip_to(size)
        file.truncate(size)
    return digest.hexdigest()
