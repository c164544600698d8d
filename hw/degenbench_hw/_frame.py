"""One call's arguments laid out between guard bytes, and what the call made of them."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from degenbench import UsageError
from degenbench_hw import _layout as at
from degenbench_hw._elf import Function

Argument = int | bytes
"""An integer goes in a register. Bytes go in a buffer, and its address in the register."""

GUARD = 64
MOST_ARGUMENTS = 8
_MOST_STRAYS = 64
_PATTERN = hashlib.shake_256(b"guard").digest(4096 + 2 * GUARD)
_WORD = (1 << 64) - 1


@dataclass(frozen=True)
class Stray:
    """A byte changed outside all buffers, at `offset` from the start of the nearest one."""

    buffer: int
    offset: int


@dataclass(frozen=True)
class Outcome:
    """How a call ended. Only one that `returned` has more to it than `stop` and `detail`."""

    stop: Literal["returned", "fault", "timeout"]
    detail: str = field(default="", compare=False)
    """What went wrong, in the back end's own words."""
    value: int = 0
    """All 64 bits of r3, unsigned."""
    buffers: tuple[bytes, ...] = ()
    """What each buffer among the arguments holds afterwards."""
    strays: tuple[Stray, ...] = ()
    """The first 64 of them."""
    clobbered: tuple[str, ...] = ()
    """The registers that the routine should have preserved, and did not."""

    @property
    def int32(self) -> int:
        """The return value of a function that returns `int`."""
        return (self.value + (1 << 31)) % (1 << 32) - (1 << 31)


class Frame:
    """What the driver needs for one call: its `orders`, and the `data` for the window."""

    def __init__(
        self, function: Function, arguments: Sequence[Argument], room: int, instructions: int | None
    ) -> None:
        if len(arguments) > MOST_ARGUMENTS:
            raise UsageError(f"a call has at most {MOST_ARGUMENTS} arguments")
        if instructions is not None and not 0 < instructions < 1 << 62:
            raise UsageError("the limit on instructions must be above 0")
        self.instructions = instructions
        self._toc = function.toc
        self._spans: list[tuple[int, int]] = []
        registers, data, mix = [0] * MOST_ARGUMENTS, bytearray(), 0
        # Guards differ from call to call, so that no stray value can always match them.
        for argument in arguments:
            mix = mix if isinstance(argument, int) else zlib.crc32(argument, mix)
        guard = _PATTERN[mix % 4096 :][: 2 * GUARD]
        data += guard[:GUARD]
        for index, argument in enumerate(arguments):
            if isinstance(argument, int):
                registers[index] = argument & _WORD
            else:
                registers[index] = at.WINDOW + len(data)
                self._spans.append((len(data), len(data) + len(argument)))
                data += argument + guard[: GUARD + -len(argument) % 16]
        if len(data) > room:
            raise UsageError(f"the buffers need a room of {len(data):,} bytes, not {room:,}")
        self.data = bytes(data)
        self.orders = at.ORDERS.pack(function.address, function.toc, *registers)

    def outcome(self, results: bytes, window: bytes) -> Outcome:
        """`window` is the frame afterwards, and the rest of the window too if that changed."""
        value, *kept, condition = at.RESULTS.unpack(results)
        due = [at.STACK_POINTER, self._toc, *at.CANARIES]
        clobbered = []
        if kept != due:
            names = at.RESULT_NAMES[1:-1]
            clobbered = [name for name, a, b in zip(names, kept, due, strict=True) if a != b]
        changed = condition ^ at.CONDITION_CANARY
        clobbered += [f"cr{n}" for n in (2, 3, 4) if changed >> 28 - 4 * n & 15]
        buffers = tuple(window[start:end] for start, end in self._spans)
        return Outcome("returned", "", value, buffers, self._strays(window), tuple(clobbered))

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
