"""The members of a RAID 5 array, read as one image."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from degenbench_reference.disk.image import Image

LAYOUTS = ("left-symmetric", "left-asymmetric", "right-symmetric", "right-asymmetric")


@dataclass(frozen=True)
class Shape:
    """Members go by their numbers in the caller's list; a missing one has the next number."""

    order: tuple[int, ...]
    layout: str
    chunk_bytes: int
    data_offset: int

    def roles(self, stripe: int) -> list[int]:
        """The members with a stripe's chunks in order, and last the one with its parity."""
        order, turn = self.order, stripe % len(self.order)
        at = len(order) - 1 - turn if self.layout.startswith("left") else turn
        if self.layout.endswith("-symmetric"):
            return [*order[at + 1 :], *order[: at + 1]]
        return [*order[:at], *order[at + 1 :], order[at]]

    def row(self, offset: int) -> tuple[int, list[int], range]:
        """For a byte of the array: its place on a member, the roles, and the bytes beside it."""
        chunk, width = self.chunk_bytes, self.chunk_bytes * (len(self.order) - 1)
        stripe, within = offset // width, offset % chunk
        beside = range(stripe * width + within, (stripe + 1) * width, chunk)
        return self.data_offset + stripe * chunk + within, self.roles(stripe), beside


def xor(pieces: Iterable[bytes], size: int) -> bytes:
    """Of pieces of one size."""
    total = 0
    for piece in pieces:
        total ^= int.from_bytes(piece)
    return total.to_bytes(size)


class Striped(Image):
    """The array as it last was. The member `absent` is rebuilt from the others, and never read."""

    def __init__(self, members: Sequence[Image], shape: Shape, absent: int | None) -> None:
        self.members, self.shape, self.absent = members, shape, absent
        stripes = (min(each.size for each in members) - shape.data_offset) // shape.chunk_bytes
        self._end = shape.data_offset + stripes * shape.chunk_bytes
        super().__init__(stripes * shape.chunk_bytes * (len(shape.order) - 1))

    def mark_unread(self) -> None:
        """Add to `missing` what parity cannot make up for. A mere trial of a shape skips this."""
        shape, chunk = self.shape, self.shape.chunk_bytes
        everywhere = [(shape.data_offset, self._end)]
        for member in shape.order:
            for other in set(shape.order) - {member}:
                for start, end in self._lacking(other, self._lacking(member, everywhere)):
                    low, high = start - shape.data_offset, end - shape.data_offset
                    for stripe in range(low // chunk, -(-high // chunk)):
                        *holders, _ = shape.roles(stripe)
                        if member in holders:
                            shift = (stripe * (len(holders) - 1) + holders.index(member)) * chunk
                            first, last = max(low, stripe * chunk), min(high, (stripe + 1) * chunk)
                            self.missing.add(first + shift, last + shift, "bad_sector")

    def _lacking(self, member: int, ranges: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        if member == self.absent:
            return iter(ranges)
        return (gap[:2] for each in ranges for gap in self.members[member].missing.within(*each))

    def read_present(self, offset: int, size: int) -> bytes:
        """Chunk by chunk."""
        data, end, chunk = bytearray(), offset + size, self.shape.chunk_bytes
        while (at := offset + len(data)) < end:
            place, roles, beside = self.shape.row(at)
            member, length = roles[beside.index(at)], min(end - at, chunk - at % chunk)
            shift = len(data) - place
            data += (
                bytes(length) if member == self.absent else self.members[member].read(place, length)
            )
            for low, high in self._lacking(member, [(place, place + length)]):
                others = (each for n, each in enumerate(self.members) if n != member)
                pieces = (each.read(low, high - low) for each in others)
                data[low + shift : high + shift] = xor(pieces, high - low)
        return bytes(data)
