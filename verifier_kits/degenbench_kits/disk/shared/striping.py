"""How RAID 5 deals an array's bytes to its members."""

from collections.abc import Iterable

from degenbench.kit import Value


class Striping(Value):
    """The layouts are those of Linux's md: left or right, and symmetric or not."""

    members: int
    chunk_bytes: int
    data_offset: int
    is_left: bool
    is_symmetric: bool

    @property
    def stripe_bytes(self) -> int:
        """How much data a stripe holds."""
        return self.chunk_bytes * (self.members - 1)

    def roles(self, stripe: int) -> list[int]:
        """The members that hold a stripe's chunks in order, and last the one with its parity."""
        count = self.members
        last = count - 1 - stripe % count if self.is_left else stripe % count
        others = [(last + step) % count for step in range(1, count)]
        return [*(others if self.is_symmetric else sorted(others)), last]

    def place(self, at: int) -> tuple[int, int]:
        """The member that holds a byte of the array, and where."""
        stripe, rest = divmod(at, self.stripe_bytes)
        chunk, within = divmod(rest, self.chunk_bytes)
        return self.roles(stripe)[chunk], self.data_offset + stripe * self.chunk_bytes + within


def parity(pieces: Iterable[bytes], size: int) -> bytes:
    """The XOR of pieces of one size."""
    total = 0
    for piece in pieces:
        total ^= int.from_bytes(piece)
    return total.to_bytes(size)
