"""One call's arguments in registers and between guard bytes, and what the call made of them."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from degenbench import UsageError
from degenbench_hw import _layout as at
from degenbench_hw._executable import Function
from degenbench_hw._outcome import ImportCall, Outcome, Stray


@dataclass(frozen=True)
class Vector:
    """The 16 bytes of a vector register."""

    data: bytes


@dataclass(eq=False)
class Buffer:
    """Bytes that hold pointers. Each link is a pointer's offset, its size and its target."""

    data: bytes
    links: list[tuple[int, int, "Buffer"]] = field(default_factory=list)

    def with_targets(self) -> Iterator["Buffer"]:
        """This and all that it leads to, in the order of `Outcome.buffers`."""
        yield self
        for *_, target in self.links:
            yield from target.with_targets()


Argument = int | float | bytes | Vector | Buffer
"""Numbers and vectors go in registers. Bytes go in a buffer, and its address in a register."""

GUARD = 64
_MOST_STRAYS = 64
_PATTERN = hashlib.shake_256(b"guard").digest(4096 + 2 * GUARD)
_WORD = (1 << 64) - 1
_KEPT_CONDITIONS = 0x00FF_F000
"""The fields cr2 to cr4."""


def room_for(buffers: Iterable[Buffer]) -> int:
    """The bytes that these take in the window, with their guards."""
    return GUARD + sum(len(each.data) + GUARD + 15 for each in buffers)


class Frame:
    """What the driver needs for one call: its `orders`, and the `data` for the window."""

    def __init__(
        self, function: Function, arguments: Sequence[Argument], room: int, instructions: int | None
    ) -> None:
        if instructions is not None and not 0 < instructions < 1 << 62:
            raise UsageError("the limit on instructions must be above 0")
        self.instructions = instructions
        self._toc = function.toc
        self._spans: list[tuple[int, int]] = []
        # Guards differ from call to call, so that no stray value can always match them.
        mix = 0
        for argument in arguments:
            if isinstance(argument, Buffer):
                mix = mix if argument.links else zlib.crc32(argument.data, mix)
            elif not isinstance(argument, (int, float, Vector)):
                mix = zlib.crc32(argument, mix)
        self._guard = _PATTERN[mix % 4096 :][: 2 * GUARD]
        data = bytearray(self._guard[:GUARD])
        slots: list[int] = []
        floats: list[float] = []
        vectors = b""
        for argument in arguments:
            if isinstance(argument, int):
                slots.append(argument & _WORD)
            elif isinstance(argument, float):
                floats.append(argument)
                slots.append(int.from_bytes(at.DOUBLE.pack(argument), "big"))
            elif isinstance(argument, Vector):
                vectors += argument.data.ljust(16, b"\0")[:16]
                slots += [0] * (2 + len(slots) % 2)
            else:
                slots.append(self._place(argument, data))
        if len(slots) > at.SLOTS or len(floats) > at.FLOATS or len(vectors) > 16 * at.VECTORS:
            raise UsageError(
                f"a call's arguments take at most {at.SLOTS} doublewords, and among them are at "
                f"most {at.FLOATS} floats and {at.VECTORS} vectors"
            )
        if len(data) > room:
            raise UsageError(f"the buffers need a room of {len(data):,} bytes, not {room:,}")
        self.data = bytes(data)
        slots += [0] * (at.SLOTS - len(slots))
        floats += [0.0] * (at.FLOATS - len(floats))
        self.orders = at.ORDERS.pack(vectors, function.address, function.toc, *slots, *floats)

    def _place(self, buffer: bytes | Buffer, data: bytearray) -> int:
        contents, links = (
            (buffer.data, buffer.links) if isinstance(buffer, Buffer) else (buffer, [])
        )
        start = len(data)
        self._spans.append((start, start + len(contents)))
        data += contents + self._guard[: GUARD + -len(contents) % 16]
        for offset, size, target in links:
            pointer = self._place(target, data).to_bytes(size, "big")
            data[start + offset : start + offset + size] = pointer
        return at.WINDOW + start

    def outcome(self, results: bytes, window: bytes, calls: Sequence[ImportCall]) -> Outcome:
        """`window` is the frame afterwards, and the rest of the window too if that changed."""
        vector, double, value, kept, condition = at.RESULTS.unpack(results)
        return Outcome(
            "returned",
            value=value,
            buffers=tuple(window[start:end] for start, end in self._spans),
            strays=self._strays(window),
            clobbered=_clobbered(kept, condition & _KEPT_CONDITIONS, self._toc),
            calls=tuple(calls),
            double=double,
            vector=vector,
            addresses=tuple(at.WINDOW + start for start, _ in self._spans),
        )

    def _strays(self, window: bytes) -> tuple[Stray, ...]:
        untouched = bytearray(self.data.ljust(len(window), at.FILL))
        for start, end in self._spans:
            untouched[start:end] = window[start:end]
        if untouched == window:
            return ()
        changed = (n for n, (a, b) in enumerate(zip(untouched, window, strict=True)) if a != b)
        return tuple(map(self._stray_at, islice(changed, _MOST_STRAYS)))

    def _stray_at(self, place: int) -> Stray:
        spans = self._spans or [(0, 0)]
        start, end = min(spans, key=lambda span: max(span[0] - place, place - span[1] + 1))
        return Stray(spans.index((start, end)), place - start)


@lru_cache(maxsize=16)
def _clobbered(kept: bytes, condition: int, toc: int) -> tuple[str, ...]:
    """Nearly every call preserves the same values, so the answer is kept."""
    due = (at.STACK_POINTER, toc, *at.CANARIES)
    found = zip(at.KEPT_NAMES, at.KEPT.unpack(kept), due, strict=True)
    changed = condition ^ at.CONDITION_CANARY
    return (
        *(name for name, value, canary in found if value != canary),
        *(f"cr{n}" for n in (2, 3, 4) if changed >> 28 - 4 * n & 15),
    )
