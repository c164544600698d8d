"""The guest's whole memory: an executable's segments and the harness, in whole pages."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from degenbench import UsageError
from degenbench_hw import _elf as elf
from degenbench_hw import _layout as at
from degenbench_hw._driver import MOST_THUNKS, Driver, assemble, detour, thunk
from degenbench_hw._executable import Executable, Import, Segment
from degenbench_hw._libc import ALLOCATOR

_CELL_OS = 0x66


@dataclass(frozen=True)
class Image:
    """What every back end loads. `room` is the size of the window for buffers."""

    executable: Executable
    """With its imports, and the functions that are replaced, leading to the driver's thunks."""
    replaced: tuple[Import, ...]
    """What each thunk stands in for."""
    room: int

    @cached_property
    def program(self) -> tuple[Segment, ...]:
        """The executable's own memory."""
        return _in_pages(self.executable.segments)

    @cached_property
    def driver(self) -> Driver:
        """The code that makes the calls."""
        toc = self.executable.toc if self.replaced else 0
        return assemble(self.room, len(self.replaced), toc % (1 << 32))

    @cached_property
    def variables(self) -> list[Segment]:
        """What lasts from call to call, the heap aside."""
        data = self.executable.thread_data
        copy = bytes(at.THREAD_HEAD) + data
        thread = Segment(at.THREAD, _round_up(len(copy)), copy, writable=True)
        return [*(each for each in self.program if each.writable), *[thread] * bool(data)]

    @cached_property
    def segments(self) -> list[Segment]:
        """All that a routine may see. The queue is no part of it."""
        stack = bytes(at.WINDOW - at.STACK) + at.FILL * self.room
        heap = Segment(at.HEAP, at.QUEUE - at.HEAP, b"", writable=True)
        return [
            *(each for each in self.program if not each.writable),
            *self.variables,
            Segment(at.DRIVER, at.PAGE, self.driver.page, executable=True),
            Segment(at.STACK, len(stack), stack, writable=True),
            *[heap] * bool(self.replaced),
        ]

    @property
    def queue(self) -> Segment:
        """Large enough for one call that fills the window."""
        return Segment(at.QUEUE, self.room + at.QUEUE_BYTES, b"", writable=True)

    def initial_state(self) -> list[tuple[int, bytes]]:
        """The writes that undo whatever calls have done."""
        data = [(s.address, s.data.ljust(s.size, b"\0")) for s in self.variables]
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


def make_image(executable: Executable, room: int, replace_also: Iterable[str] = ()) -> Image:
    """Link the imports, and those of the program's own functions that have the given symbols."""
    if not 0 < room <= at.MOST_ROOM:
        raise UsageError(f"the room for buffers is 1 to {at.MOST_ROOM:,} bytes, not {room:,}")
    for segment in _in_pages(executable.segments):
        if segment.address < at.END and segment.end > at.DRIVER:
            raise UsageError(
                f"{executable.name} loads {segment.address:#x}-{segment.end:#x}, but "
                f"{at.DRIVER:#x}-{at.END:#x} must stay free for the stack and the buffers"
            )
    replaced = list(executable.imports)
    patches = {each.slot: thunk(n).to_bytes(4, "big") for n, each in enumerate(replaced)}
    names = {*own_functions_replaced(executable, replace_also)} - {each.name for each in replaced}
    for name in sorted(names):
        address, code = executable.function(name).address, detour(len(replaced))
        if any(address < start < address + len(code) for start in executable.starts):
            raise UsageError(f"cannot replace {name}, which has less than {len(code)} bytes")
        patches[address] = code
        replaced.append(Import(name, elf.nid_of(name), 0))
    if len(replaced) > MOST_THUNKS:
        raise UsageError(f"{executable.name} has more than {MOST_THUNKS:,} imports")
    segments = tuple(_patched(segment, patches) for segment in executable.segments)
    return Image(replace(executable, segments=segments), tuple(replaced), _round_up(room))


def own_functions_replaced(executable: Executable, names: Iterable[str]) -> list[str]:
    """Those of `names` that it has. A console program's allocator too, which needs the system."""
    wanted = (*names, *(ALLOCATOR if executable.is_for_console else ()))
    return list(filter(executable.has_function, wanted))


def _patched(segment: Segment, patches: Mapping[int, bytes]) -> Segment:
    data = bytearray(segment.data if patches else b"")
    for address, patch in patches.items():
        if 0 <= (start := address - segment.address) <= len(data) - len(patch):
            data[start : start + len(patch)] = patch
    return replace(segment, data=bytes(data)) if patches else segment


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
