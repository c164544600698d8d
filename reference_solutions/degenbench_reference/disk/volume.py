"""A file system's place in an image, seen with its repairs. The image itself is never changed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from degenbench_reference.disk.image import Image


class Volume(ABC):
    """All offsets count from the volume's start."""

    library_type: ClassVar[str]
    """The name of its type in pytsk3."""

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

    def repair(self, offset: int, data: bytes, note: str) -> None:
        """Read `data` in place of what is there."""
        self._patch = offset, data
        self.notes.append(note)

    def lose_names(self, note: str) -> None:
        """Say why there may be files that the report does not list."""
        self.has_lost_names = True
        self.notes.append(note)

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


def is_power_of_two(number: int, low: int, high: int) -> bool:
    """Whether a size is a power of two from `low` to `high`."""
    return low <= number <= high and number.bit_count() == 1
