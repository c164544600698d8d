"""Calling a decoder with flat buffers, for which no prototype has to be written."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from degenbench import UsageError
from degenbench.kit import Stream
from degenbench_hw._executable import Function
from degenbench_hw._frame import GUARD, Argument
from degenbench_hw._inputs import random_bytes
from degenbench_hw._layout import MOST_ROOM, SLOTS
from degenbench_hw._machine import Machine
from degenbench_hw._outcome import Outcome

_BUFFERS = ("context", "input", "output")
_WORDS = (*_BUFFERS, "size", "capacity")
_RETURN_BITS = {"void": 0, "int8": 8, "int16": 16, "int32": 32, "int64": 64}
_UNWRITTEN = b"\xee"


@dataclass(frozen=True, kw_only=True)
class Signature:
    """How a routine takes its input. Each of `arguments` is a number or one of five words.

    `input` and `size` are the data; `output` has room for `capacity` records of `record_bytes`;
    `context` is a buffer that starts as given.
    """

    arguments: Sequence[str] = ("context", "input", "size", "output", "capacity")
    returns: str = "int32"
    context: bytes = bytes(64)
    capacity: int = 256
    record_bytes: int = 16

    def __post_init__(self) -> None:
        for word in self.arguments:
            if word not in _WORDS and not re.fullmatch(r"-?(0|[1-9][0-9]{0,19}|0x[0-9a-f]+)", word):
                raise UsageError(f"an argument is a number or one of {', '.join(_WORDS)}: {word!r}")
        if "input" not in self.buffers or len(set(self.buffers)) < len(self.buffers):
            raise UsageError("the arguments must have one input, and no buffer twice")
        if len(self.arguments) > SLOTS:
            raise UsageError(f"a call has at most {SLOTS} arguments")
        if self.returns not in _RETURN_BITS:
            raise UsageError(f"a routine returns {', '.join(_RETURN_BITS)}; not {self.returns!r}")
        if self.capacity < 0 or self.record_bytes < 1 or self.room(0) > MOST_ROOM:
            raise UsageError(f"a record has 1 byte or more, and all buffers 0 to {MOST_ROOM:,}")

    @property
    def buffers(self) -> list[str]:
        """The names of `Outcome.buffers`."""
        return [word for word in self.arguments if word in _BUFFERS]

    def room(self, input_bytes: int) -> int:
        """The `room` with which to load an executable for inputs up to this size."""
        return input_bytes + len(self.context) + self.capacity * self.record_bytes + 5 * GUARD

    def call_with(self, data: bytes) -> list[Argument]:
        """The arguments for one input. The output starts full of 0xEE."""
        values: dict[str, Argument] = {
            "context": self.context,
            "input": data,
            "size": len(data),
            "output": _UNWRITTEN * (self.capacity * self.record_bytes),
            "capacity": self.capacity,
        }
        return [values[word] if word in values else int(word, 0) for word in self.arguments]

    def result(self, outcome: Outcome) -> int:
        """The return value as a signed number, without the bits that its type leaves open."""
        half = 1 << _RETURN_BITS[self.returns] >> 1
        return (outcome.value + half) % (2 * half) - half if half else 0

    @property
    def longest_random_input(self) -> int:
        """With room for changes to lengthen it."""
        return 512

    def input_of(self, sample: bytes) -> bytes:
        """A sample is an input as it is."""
        return sample

    def random_input(self, stream: Stream) -> bytes:
        """An input for want of samples."""
        return random_bytes(stream, stream.between(0, stream.choice((4, 16, 64, 256))))

    def arguments_for(self, machine: Machine, data: bytes) -> list[Argument]:
        """The same on every machine."""
        return self.call_with(data)

    def outcomes(
        self, machine: Machine, function: Function, inputs: Iterable[bytes]
    ) -> Iterator[Outcome]:
        """Call the routine on each input."""
        return machine.call_each(function, map(self.call_with, inputs))

    def differences(self, original: Outcome, candidate: Outcome) -> Iterator[tuple[str, Any, Any]]:
        """Each result, buffer and global that differs: its name, and what it is on either side."""
        first, second = (
            {
                "result": self.result(each),
                **dict(zip(self.buffers, each.buffers, strict=True)),
                **each.globals,
            }
            for each in (original, candidate)
        )
        for name in {**first, **second}:
            if first.get(name) != second.get(name):
                yield name, first.get(name, "unchanged"), second.get(name, "unchanged")
