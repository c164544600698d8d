"""The parts of an executable's memory that a routine can reach."""

from bisect import bisect_right
from collections.abc import Collection, Iterator

from degenbench_hw import Executable, Function, Segment
from degenbench_reference.ps3.addresses import Use

# Fast string functions and vector loads read the whole aligned stretch around a byte.
_GRAIN = 16
_DESCRIPTOR_BYTES = 24
_TOC_REACH = 0x8000
_FARTHEST_FIRST_INDEX = 2048


class Data:
    """A pointer keeps its whole object. With no symbol there, that is all up to the next ones."""

    def __init__(self, executable: Executable) -> None:
        self._executable = executable
        self._objects = sorted({(v.address, v.address + v.size) for _, v in executable.objects})
        spans = [
            *self._objects,
            *((each.address, each.end) for each in executable.segments),
            *((each.address, each.address + each.size) for each in executable.sections),
        ]
        # A file that is linked in whole has labels at its ends, and no size.
        self._edges = sorted({*executable.symbols.values(), *executable.starts}.union(*spans))
        self._kept: set[tuple[int, int]] = set()
        self._searched: set[tuple[int, int]] = set()
        self._pointed_at: set[int] = set()
        self.functions: set[Function] = set()
        """Those whose descriptors are kept."""
        self.tables: set[int] = set()
        """Where the code loads from with an index."""

    def take(self, use: Use) -> None:
        """Keep what is used, and all that it points to."""
        pending = [use]
        while pending:
            for span, is_searched in self._spans(pending.pop()):
                self._kept.add(span)
                if is_searched and span not in self._searched:
                    self._searched.add(span)
                    pending += self.pointers_in(
                        self._executable.read(span[0], span[1] - span[0]), span[0]
                    )

    def take_all(self) -> None:
        """Keep every segment whole."""
        for segment in self._executable.segments:
            self._kept.add((segment.address, segment.end))
            for use in self.pointers_in(segment.data, segment.address):
                self.take(use)

    def keep(self, start: int, end: int) -> None:
        """Keep bytes that hold no pointers."""
        self._kept.add((start, end))

    def pointers_in(self, data: bytes, address: int) -> Iterator[Use]:
        """Any aligned word may be one."""
        size = self._executable.pointer_bytes
        offsets = range(-address % size, len(data) - size + 1, size)
        values = {int.from_bytes(data[at : at + size], "big") for at in offsets}
        return (Use(value, 0, "handed on") for value in values if self._segment(value))

    def blocks(self) -> list[Segment]:
        """What is kept, in order. Parts that touch are one block."""
        blocks = []
        for segment in sorted(self._executable.segments, key=lambda each: each.address):
            inside = (span for span in self._kept if segment.address <= span[0] < segment.end)
            for start, end in _merged([(a - a % _GRAIN, b + -b % _GRAIN) for a, b in inside]):
                start, end = max(start, segment.address), min(end, segment.end)
                data = segment.data[start - segment.address : end - segment.address]
                blocks.append(Segment(start, end - start, data.rstrip(b"\0"), segment.writable))
        return blocks

    def _spans(self, use: Use) -> Iterator[tuple[tuple[int, int], bool]]:
        """Each stretch to keep, and whether to search it for pointers."""
        address = use.address
        if not self._segment(address) or (use.how == "handed on" and address in self._pointed_at):
            return
        if use.how == "handed on":
            self._pointed_at.add(address)
        if function := self._function(address):
            self.functions.add(function)
            yield (address, address + _DESCRIPTOR_BYTES), False
        named = self._object(address)
        if use.size:
            yield (address, address + use.size), use.how == "accessed"
            yield from [(named, True)] if named else []
        elif use.how == "accessed" or not (self._is_code(address) or (function and not named)):
            self.tables |= {address} if use.how == "accessed" else set()
            index = bisect_right(self._edges, address)
            if (named or use.how == "accessed") and address != self._edges[index - 1]:
                # The linker may have moved the pointer to a place before its table.
                yield (address, address + _FARTHEST_FIRST_INDEX), False
            yield named or (self._edges[index - 1], self._edges[index]), not self._is_code(address)

    def _object(self, address: int) -> tuple[int, int] | None:
        index = bisect_right(self._objects, (address, 1 << 64)) - 1
        return self._objects[index] if index >= 0 and address < self._objects[index][1] else None

    def _function(self, address: int) -> Function | None:
        """A table of labels also starts with an address of code, but goes on with no TOC."""
        found = self._executable.descriptor(address) if address % 4 == 0 else None
        if found is None or found.toc == self._executable.toc:
            return found
        home = self._segment(found.toc - _TOC_REACH)
        return found if home and home.writable and not self._object(address) else None

    def _is_code(self, address: int) -> bool:
        sections = (each for each in self._executable.sections if each.is_code)
        return any(each.address <= address < each.address + each.size for each in sections)

    def _segment(self, address: int) -> Segment | None:
        return next((s for s in self._executable.segments if s.address <= address < s.end), None)


def _merged(spans: Collection[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, last = merged.pop()
            end = max(end, last)
        merged.append((start, end))
    return merged
