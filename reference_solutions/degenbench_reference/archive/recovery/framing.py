"""Finding the records of an unknown format in which each is a fixed header, a path and data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from degenbench import FormatError

Order = Literal["little", "big"]

_ORDERS: tuple[Order, ...] = ("little", "big")
_LONGEST_START = 96


@dataclass(frozen=True)
class Column:
    """A number in the header."""

    at: int
    width: int
    order: Order

    def of(self, header: bytes) -> int:
        """Its value, unsigned."""
        return int.from_bytes(header[self.at : self.at + self.width], self.order)


@dataclass(frozen=True)
class Record:
    """One record, of which only the extent is understood."""

    header: bytes
    path: str
    data: bytes


@dataclass(frozen=True)
class Framing:
    """Where the records lie."""

    start: int
    header_size: int
    path_size: Column
    size: Column
    size_counts_all: bool
    alignment: int

    def columns(self, width: int) -> list[Column]:
        """Each place for a number of this width, in the format's byte order."""
        return list(_columns(self.header_size, [width], self.size.order))

    def records(self, archive: bytes) -> list[Record] | None:
        """All records, or None unless they fill the archive exactly."""
        records, at = [], self.start
        while at < len(archive):
            header = archive[at : (path_start := at + self.header_size)]
            data_start = path_start + self.path_size.of(header)
            end = (at if self.size_counts_all else data_start) + self.size.of(header)
            if not path_start < data_start <= end <= len(archive):
                return None
            try:
                path = archive[path_start:data_start].decode()
            except UnicodeDecodeError:
                return None
            if not path.isprintable():
                return None
            records.append(Record(header, path, archive[data_start:end]))
            at = end + -end % self.alignment
        return records if at == len(archive) else None


def _columns(header_size: int, widths: Sequence[int], order: Order) -> Iterator[Column]:
    return (Column(at, width, order) for width in widths for at in range(header_size - width + 1))


def find_framing(archives: Sequence[bytes], paths: Sequence[str]) -> Framing:
    """The framing that fits all archives. `paths` are known to be in the first."""
    head = archives[0]
    found = {(at, len(path)) for path in map(str.encode, paths) if (at := head.find(path)) >= 0}
    first, length = min(found, key=lambda place: (place[0], -place[1]))
    for start, order in product(range(first if first <= _LONGEST_START else 0), _ORDERS):
        header = head[start:first]
        lengths = [c for c in _columns(len(header), (2, 1), order) if c.of(header) == length]
        sizes = _columns(len(header), (4, 3, 2), order)
        for choice in product(lengths, sizes, (False, True), (1, 2, 4, 8, 16)):
            framing = Framing(start, len(header), *choice)
            if all(framing.records(archive) for archive in archives):
                return framing
    raise FormatError("the archives are no series of a fixed header, a path and data", 0)
