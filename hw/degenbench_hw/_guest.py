"""The guest's memory and heap, as a replaced function sees them."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from degenbench_hw import _layout as at
from degenbench_hw._executable import Segment
from degenbench_hw._values import Read, read_string

HEAP_IS_FULL = f"the heap of {(at.QUEUE - at.HEAP) >> 20} MiB is full"
_UNWRITTEN = b"\xcd"


class GuestFault(Exception):
    """Raise this in a replaced function, and the routine's call ends as a fault."""


class Heap:
    """The same requests get the same addresses, on every back end."""

    def __init__(self) -> None:
        self.sizes: dict[int, int] = {}
        """Of each allocation that is in use."""
        self._free: dict[int, list[int]] = defaultdict(list)
        self._top = at.HEAP

    def take(self, size: int, alignment: int) -> int | None:
        """None if there is no room."""
        spare = self._free[_rounded(size)]
        if spare and spare[-1] % alignment == 0:
            address = spare.pop()
        else:
            address = self._top + -self._top % alignment
            if address + _rounded(size) > at.QUEUE:
                return None
            self._top = address + _rounded(size)
        self.sizes[address] = size
        return address

    def give_back(self, address: int) -> None:
        """Let a later allocation of that size have the address."""
        self._free[_rounded(self.sizes.pop(address))].append(address)


class Guest:
    """The first argument of a replaced function. A bad address raises `GuestFault`."""

    def __init__(
        self,
        segments: Sequence[Segment],
        heap: Heap,
        read: Read,
        write: Callable[[int, bytes], None],
    ) -> None:
        self._segments, self._heap, self._read, self._write = segments, heap, read, write

    def peek(self, address: int, size: int) -> bytes:
        """Up to `size` bytes, as far as there is memory."""
        end = next((s.end for s in self._segments if s.address <= address < s.end), address)
        return self._read(address, size) if (size := min(size, end - address)) > 0 else b""

    def read(self, address: int, size: int) -> bytes:
        """Exactly `size` bytes."""
        if len(data := self.peek(address, size)) < size:
            raise GuestFault(f"read of unmapped memory at {address + len(data):#x}")
        return data

    def string(self, address: int) -> bytes:
        """The bytes up to a zero."""
        self.read(address, 1)
        return read_string(self.peek, address)

    def write(self, address: int, data: bytes) -> None:
        """Change memory that is writable."""
        if not data:
            return
        end = address + len(data)
        if not any(s.writable and s.address <= address and end <= s.end for s in self._segments):
            raise GuestFault(f"write to memory that is not writable at {address:#x}")
        self._write(address, data)

    def allocate(self, size: int, alignment: int = 16, fill: bytes = _UNWRITTEN) -> int:
        """New memory; 0 for more than the whole heap could hold."""
        if size + alignment > at.QUEUE - at.HEAP:
            return 0
        if (address := self._heap.take(size, max(alignment, 16))) is None:
            raise GuestFault(HEAP_IS_FULL)
        self.write(address, fill * size)
        return address

    def size_of(self, address: int) -> int:
        """The size of an allocation."""
        if address not in self._heap.sizes:
            raise GuestFault(f"{address:#x} is not allocated")
        return self._heap.sizes[address]

    def free(self, address: int) -> None:
        """Give an allocation back."""
        self.size_of(address)
        self._heap.give_back(address)


def _rounded(size: int) -> int:
    """With a gap, so that no allocation starts where another ends."""
    return size + 16 + -size % 16
