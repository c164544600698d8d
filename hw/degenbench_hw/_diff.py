"""Comparing two routines on many inputs, and shrinking the first on which they differ."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from typing import Literal

from degenbench import Check, UsageError
from degenbench.kit import Findings, Mismatch, Result, Stream
from degenbench_hw._elf import Function
from degenbench_hw._frame import GUARD, MOST_ARGUMENTS, Argument, Outcome
from degenbench_hw._layout import MOST_ROOM
from degenbench_hw._machine import Machine

Routine = tuple[Machine, Function]

_BUFFERS = ("context", "input", "output")
_WORDS = (*_BUFFERS, "size", "capacity")
_RETURN_BITS = {"void": 0, "int8": 8, "int16": 16, "int32": 32, "int64": 64}
_UNWRITTEN = b"\xee"
_EDGE_BYTES = b"\x00\x01\x7f\x80\xfe\xff"
_MOST_SHRINKING_CALLS = 20_000
_MOST_SHRINKING_BYTES = 256 << 20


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
        if len(self.arguments) > MOST_ARGUMENTS:
            raise UsageError(f"a call has at most {MOST_ARGUMENTS} arguments")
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


@dataclass(frozen=True)
class Difference:
    """The first input on which two routines differ, and their outcomes on it once shrunk."""

    index: int
    found: bytes
    shrunk: bytes
    aspects: tuple[str, ...]
    """Any of `stop`, `result`, a buffer's name, `strays` and `registers`."""
    original: Outcome
    candidate: Outcome


@dataclass(frozen=True)
class Comparison(Result):
    """True only if it passed. `skipped` counts the inputs on which the original did not return."""

    compared: int
    skipped: int
    why_skipped: str
    """What became of the original on the first of those."""
    difference: Difference | None
    fault: str = ""
    """Why the candidate could not be run at all, if so."""

    @property
    def outcome(self) -> Literal["passed", "failed"]:
        """`passed` if the routines were compared on some input, and differ on none."""
        return "passed" if all(self.checks) else "failed"

    @property
    def checks(self) -> tuple[Check, ...]:
        """The one check, `equivalence`."""
        findings = Findings()
        findings.check("equivalence", "no difference on any input", self._agreement)
        return findings.verdict().checks

    def _agreement(self) -> str:
        if found := self.difference:
            hint = f"{', '.join(found.aspects)}: different on input {found.index}"
            raise Mismatch(hint, observed=f"{hint}, shrunk to {found.shrunk.hex() or 'nothing'}")
        if self.fault or not self.compared:
            raise Mismatch(self.fault or "no input was compared")
        return f"none on {self.compared:,} inputs"


def compare(
    original: Routine, candidate: Routine, signature: Signature, inputs: Iterable[bytes]
) -> Comparison:
    """Call both routines on each input, up to the first on which they differ."""

    def pairs(datas: Iterable[bytes]) -> Iterator[tuple[bytes, Outcome, Outcome]]:
        own, *copies = tee(datas, 3)
        first, second = (
            machine.call_each(function, map(signature.call_with, copy))
            for (machine, function), copy in zip((original, candidate), copies, strict=True)
        )
        return zip(own, first, second, strict=True)

    skipped, why = 0, ""
    index = -1
    for index, pair in enumerate(pairs(inputs)):
        if pair[1].stop != "returned":
            skipped, why = skipped + 1, why or pair[1].detail
        elif _aspects(signature, *pair[1:]):
            shrunk, first, second = _shrink(pair, pairs, signature)
            aspects = _aspects(signature, first, second)
            difference = Difference(index, pair[0], shrunk, aspects, first, second)
            return Comparison(index + 1 - skipped, skipped, why, difference)
    return Comparison(index + 1 - skipped, skipped, why, None)


def varied_inputs(samples: Sequence[bytes], count: int, seed: int = 0) -> Iterator[bytes]:
    """`count` inputs: the samples cut, changed, lengthened and spliced, or else random bytes."""
    stream = Stream(b"inputs %d" % seed)
    for index in range(count):
        if not samples:
            data = stream.bytes(stream.between(0, min(index, 256)))
            yield _changed(data, b"", stream) if index % 2 else data
            continue
        data = stream.choice(samples)
        for _ in range(stream.choice((1, 1, 2, 4))):
            data = _changed(data, stream.choice(samples), stream)
        yield data[: 2 * max(map(len, samples)) + 256]


def _changed(data: bytes, other: bytes, stream: Stream) -> bytes:
    place, span = stream.between(0, len(data)), stream.between(1, 4)
    head, tail = data[:place], data[place:]
    nudged = bytes((byte + stream.choice((-1, 1))) % 256 for byte in tail[:1])
    ways = (
        (head,),
        (head, stream.bytes(1), tail[1:]),
        (head, bytes([stream.choice(_EDGE_BYTES)]) * span, tail[span:]),
        (head, nudged, tail[1:]),
        (head, stream.bytes(span), tail),
        (head, tail[span:]),
        (head, other[stream.between(0, len(other)) :]),
    )
    return b"".join(stream.choice(ways))


def _aspects(signature: Signature, original: Outcome, candidate: Outcome) -> tuple[str, ...]:
    if original.stop != "returned":
        return ()
    if candidate.stop != "returned":
        return ("stop",)
    buffers = zip(signature.buffers, original.buffers, candidate.buffers, strict=True)
    differs = {
        "result": signature.result(original) != signature.result(candidate),
        **{name: first != second for name, first, second in buffers},
        "strays": original.strays != candidate.strays,
        "registers": not set(candidate.clobbered) <= set(original.clobbered),
    }
    return tuple(name for name, it_does in differs.items() if it_does)


def _shrink(
    best: tuple[bytes, Outcome, Outcome],
    pairs: Callable[[Iterable[bytes]], Iterator[tuple[bytes, Outcome, Outcome]]],
    signature: Signature,
) -> tuple[bytes, Outcome, Outcome]:
    """Take the first simpler input that still differs, until none does or the budget is spent."""
    budget = min(_MOST_SHRINKING_CALLS, _MOST_SHRINKING_BYTES // signature.room(len(best[0])))
    shrinking = True
    while shrinking:
        shrinking = False
        for pair in pairs(_simpler(best[0])):
            # A time-out is slow, so each one uses up much of the budget.
            timeouts = sum(outcome.stop == "timeout" for outcome in pair[1:])
            budget -= 1 + timeouts * _MOST_SHRINKING_CALLS // 10
            if shrinking := bool(_aspects(signature, *pair[1:])):
                best = pair
            if budget <= 0:
                return best
            if shrinking:
                break
    return best


def _simpler(data: bytes) -> Iterator[bytes]:
    """`data` with a stretch cut out, and then with one set to zero; the longest first."""
    spans = [len(data) >> halvings for halvings in range(len(data).bit_length())]
    for span in spans:
        for start in range(len(data) - span, -1, -span):
            yield data[:start] + data[start + span :]
    for span in spans:
        for start in range(len(data) - span, -1, -span):
            if any(data[start : start + span]):
                yield data[:start] + bytes(span) + data[start + span :]
