"""The guest's whole memory: an executable's segments and the harness, in whole pages."""

from collections.abc import Iterable
from dataclasses import dataclass

from degenbench import UsageError
from degenbench_hw import _elf as elf
from degenbench_hw import _layout as at
from degenbench_hw._driver import Driver, assemble
from degenbench_hw._elf import Executable, Segment

_CELL_OS = 0x66


@dataclass(frozen=True)
class Image:
    """What every back end loads. `room` is the size of the window for buffers."""

    program: tuple[Segment, ...]
    driver: Driver
    room: int

    @property
    def segments(self) -> list[Segment]:
        """All that a routine may see. The queue is no part of it."""
        stack = bytes(at.WINDOW - at.STACK) + at.FILL * self.room
        return [
            *self.program,
            Segment(at.DRIVER, at.PAGE, self.driver.page, executable=True),
            Segment(at.STACK, len(stack), stack, writable=True),
        ]

    @property
    def queue(self) -> Segment:
        """Large enough for one call that fills the window."""
        return Segment(at.QUEUE, self.room + at.QUEUE_BYTES, b"", writable=True)

    def initial_state(self) -> list[tuple[int, bytes]]:
        """The writes that undo whatever calls have done."""
        data = [(s.address, s.data.ljust(s.size, b"\0")) for s in self.program if s.writable]
        return [*data, (at.WINDOW, at.FILL * self.room)]

    def to_elf(self) -> bytes:
        """An executable that idles in the driver, and that RPCS3 boots without firmware."""
        segments = sorted([*self.segments, self.queue], key=lambda segment: segment.address)
        start = _round_up(elf.HEADER.size + elf.PROGRAM_HEADER.size * len(segments))
        table, contents = b"", bytearray()
        for each in segments:
            flags = elf.READ | elf.WRITE * each.writable | elf.RUN * each.executable
            # RPCS3 leaves the tail of a page writable unless the file holds it.
            stored = _round_up(len(each.data)) if each.writable else each.size
            place = (start + len(contents), each.address, each.address, stored, each.size)
            table += elf.PROGRAM_HEADER.pack(elf.LOADABLE, flags, *place, at.PAGE)
            contents += each.data.ljust(stored, b"\0")
        identity = b"\x7fELF\2\2\1" + bytes([_CELL_OS])
        sizes = (elf.HEADER.size, elf.PROGRAM_HEADER.size, len(segments), 64, 0, 0)
        header = elf.HEADER.pack(
            identity, elf.EXECUTABLE, elf.PPC64, 1, at.DRIVER, elf.HEADER.size, 0, 0, *sizes
        )
        return (header + table).ljust(start, b"\0") + contents


def make_image(executable: Executable, room: int) -> Image:
    """Refuse an executable that lies where the harness must."""
    if not 0 < room <= at.MOST_ROOM:
        raise UsageError(f"the room for buffers is 1 to {at.MOST_ROOM:,} bytes, not {room:,}")
    program = _in_pages(executable.segments)
    for segment in program:
        if segment.address < at.END and segment.end > at.DRIVER:
            raise UsageError(
                f"{executable.name} loads {segment.address:#x}-{segment.end:#x}, but "
                f"{at.DRIVER:#x}-{at.END:#x} must stay free for the stack and the buffers"
            )
    return Image(program, assemble(_round_up(room)), _round_up(room))


def _round_up(size: int) -> int:
    return size + -size % at.PAGE


def _in_pages(segments: Iterable[Segment]) -> tuple[Segment, ...]:
    """Segments that share a page become one, with the rights of both."""
    merged: list[Segment] = []
    for each in sorted(segments, key=lambda segment: segment.address):
        start = each.address - each.address % at.PAGE
        old = merged.pop() if merged and start < merged[-1].end else Segment(start, 0, b"")
        offset = each.address - old.address
        before, after = old.data[:offset].ljust(offset, b"\0"), old.data[offset + len(each.data) :]
        size = max(old.size, _round_up(each.end) - old.address)
        rights = (old.writable or each.writable, old.executable or each.executable)
        merged.append(Segment(old.address, size, before + each.data + after, *rights))
    return tuple(merged)
