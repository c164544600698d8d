"""A file system's place in an image, seen with its repairs. The image itself is never changed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from degenbench_reference.disk.entry import Entry, Run, overlaps
from degenbench_reference.disk.image import Image

MOST_DEPTH = 90


class Unreadable(Exception):
    """Why what looked like a volume cannot be opened."""


class Volume(ABC):
    """All offsets count from the volume's start."""

    def __init__(self, image: Image, start: int, size: int, name: str) -> None:
        self.image = image
        self.start = start
        self.size = size
        self.name = name
        self.notes: list[str] = []
        self.has_lost_names = False
        self.is_guessed = False
        """Whether its geometry had to be inferred."""
        self.surely_ends_after = size
        self._patch = 0, b""

    def open(self) -> None:  # noqa: B027
        """Raise `Unreadable` if it cannot be listed after all."""

    def repair(self, offset: int, data: bytes, note: str) -> None:
        """Read `data` in place of what is there."""
        self._patch = offset, data
        self.notes.append(note)

    def lose_names(self, note: str) -> None:
        """Say why there may be files that the report does not list."""
        self.has_lost_names = True
        self.notes.append(note)

    def lose_folder(self, folder: Entry) -> None:
        """Say that nothing in a folder is listed."""
        fate = (
            "was deleted, and its list of names is gone" if folder.deleted else "cannot be listed"
        )
        self.lose_names(f"the folder /{folder.path} {fate}")

    def may_list(self, folder: Entry) -> bool:
        """Whether a folder's clusters are worth reading. If names are lost, this says so."""
        if len(folder.parts) > MOST_DEPTH:
            self.lose_names(f"the folder /{folder.path} is more than {MOST_DEPTH} levels deep")
            return False
        if folder.deleted and any(any(self.in_use(*place)) for place in folder.places()):
            self.lose_folder(folder)
            return False
        if self.lacks_any(folder.places()):
            self.lose_names(f"part of the folder /{folder.path} is unreadable")
        return True

    def lacks_any(self, places: Iterable[tuple[int, int]]) -> bool:
        """Whether any byte of these ranges is not in the image."""
        missing = self.image.missing
        return any(any(missing.within(self.start + low, self.start + high)) for low, high in places)

    def read_runs(self, runs: Sequence[Run], start: int, size: int) -> bytes:
        """Exactly `size` bytes of the file that has these sorted runs, with zeros for its holes."""
        data = bytearray(size)
        for run in overlaps(runs, start, size):
            data[run.in_file - start : run.in_file - start + run.size] = self.read(run.at, run.size)
        return bytes(data)

    def read(self, offset: int, size: int) -> bytes:
        """Exactly `size` bytes."""
        data = self.image.read(self.start + offset, size)
        at, patch = self._patch
        low, high = max(at, offset), min(at + len(patch), offset + size)
        if low >= high:
            return data
        return data[: low - offset] + patch[low - at : high - at] + data[high - offset :]

    @abstractmethod
    def in_use(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The clusters touching a range that the volume's own table or bitmap calls used."""


def set_bits(bitmap: bytes, first: int, end: int) -> Iterator[int]:
    """Which of the bits from `first` up to `end` are set; `bitmap` begins with that of `first`."""
    for index, byte in enumerate(bitmap, start=first // 8):
        if byte:
            bits = range(max(first, 8 * index), min(end, 8 * index + 8))
            yield from (bit for bit in bits if byte >> bit % 8 & 1)


def from_utf16(name: bytes) -> str:
    """A name as Windows stores it. It allows half a surrogate pair, which no path here can hold."""
    return name.decode("utf-16-le", "replace")


def is_power_of_two(number: int, low: int, high: int) -> bool:
    """Whether a size is a power of two from `low` to `high`."""
    return low <= number <= high and number.bit_count() == 1
