"""Calling a routine by its C prototype, with Python values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import tee
from typing import Any

from degenbench import UsageError
from degenbench.kit import Stream
from degenbench_hw import _layout as at
from degenbench_hw._declarations import Declarations
from degenbench_hw._drawing import Choices, Drawer, Source, main_input
from degenbench_hw._equality import Tolerance
from degenbench_hw._executable import Function
from degenbench_hw._frame import Argument, Buffer, Vector, room_for
from degenbench_hw._inputs import random_bytes
from degenbench_hw._machine import Machine
from degenbench_hw._outcome import Outcome
from degenbench_hw._types import (
    VOID,
    Array,
    CType,
    Float,
    FunctionType,
    Pointer,
    Struct,
    alignment_of,
    has_pointers,
    size_of,
)
from degenbench_hw._values import Address, Block, Decoder, Encoder, packed

RESULT = "result"


@dataclass(frozen=True)
class TypedOutcome(Outcome):
    """An outcome with its values in the types of a prototype."""

    result: Any = None
    values: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """What each pointer among the arguments leads to afterwards, and each changed global."""


@dataclass(frozen=True)
class Prototype:
    """C declarations of a routine, and of the types, globals and imports that it uses."""

    text: str
    name: str | None = None
    """The routine's, if it is not the last function that is declared."""
    choices: Choices = field(default_factory=dict)
    """The only values to generate for the parameters and members of these names."""
    tolerance: Tolerance = field(default_factory=Tolerance)
    long_bytes: int = 8
    """How much of a `long` is generated and compared. `compare` sets it to what both sides hold."""

    def __post_init__(self) -> None:
        if not self.declarations.functions:
            raise UsageError("the prototype declares no function")
        if self.routine not in self.declarations.functions:
            raise UsageError(f"the prototype does not declare {self.routine}")
        for name, choices in self.choices.items():
            if not choices or name not in {*self.kind.parameters, *self.declarations.members}:
                raise UsageError(f"{name} is no parameter or member, or is given no values")

    @cached_property
    def declarations(self) -> Declarations:
        """What `text` declares."""
        return Declarations(self.text)

    @property
    def routine(self) -> str:
        """The routine's name."""
        return self.name or next(reversed(self.declarations.functions))

    @property
    def kind(self) -> FunctionType:
        """The routine's type."""
        return self.declarations.functions[self.routine]

    def call(self, machine: Machine, function: Function, *values: object) -> TypedOutcome:
        """Call the routine. A structure is a dict, and a pointer what it leads to or None."""
        return next(self.call_each(machine, function, [values]))

    def call_each(
        self, machine: Machine, function: Function, calls: Iterable[Sequence[object]]
    ) -> Iterator[TypedOutcome]:
        """Call it with each list of values."""
        wide = machine.executable.pointer_bytes
        mine, theirs = tee(self._laid_out(values, wide) for values in calls)
        arguments = (each for each, _ in theirs)
        outcomes = machine.call_each(function, arguments)
        if self._may_point_elsewhere:
            # A batch would have gone on, and overwritten what is there.
            outcomes = (machine.call(function, *each) for each in arguments)
        for (_, blocks), outcome in zip(mine, outcomes, strict=True):
            yield self._typed(machine, outcome, blocks)

    def values_for(self, data: bytes) -> dict[str, Any]:
        """The arguments that an input stands for."""
        return self._drawn(Source(data))

    def input_of(self, sample: bytes) -> bytes:
        """The input that has a sample as the routine's main buffer, and zeros for all else."""
        if not main_input(self.kind.parameters, self.choices):
            raise UsageError(f"{self.routine} takes no buffer of bytes to hold an input file")
        self._drawn(source := Source(b""))
        return source.data + sample

    def random_input(self, stream: Stream) -> bytes:
        """An input with arguments of any kind."""
        self._drawn(source := Source(b"", lambda size: random_bytes(stream, size)))
        has_buffer = main_input(self.kind.parameters, self.choices) is not None
        longest = stream.choice((4, 16, 64, 256)) * has_buffer
        return source.data + random_bytes(stream, stream.between(0, longest))

    @property
    def longest_random_input(self) -> int:
        """With room for changes to lengthen it."""
        return len(self._largest) + 512

    def room(self, input_bytes: int) -> int:
        """The `room` with which to load an executable for inputs up to this size."""
        values = self.values_for(self._largest + b"\xff" * input_bytes)
        _, blocks = self._laid_out(list(values.values()), 8)
        return min(room_for(block.buffer for block in blocks) + 4096, at.MOST_ROOM)

    def arguments_for(self, machine: Machine, data: bytes) -> list[Argument]:
        """The registers and buffers for one input."""
        return self._laid_out(self._bound(machine, data), machine.executable.pointer_bytes)[0]

    def outcomes(
        self, machine: Machine, function: Function, inputs: Iterable[bytes]
    ) -> Iterator[Outcome]:
        """Call the routine on each input."""
        return self.call_each(machine, function, (self._bound(machine, data) for data in inputs))

    def differences(self, original: Outcome, candidate: Outcome) -> Iterator[tuple[str, Any, Any]]:
        """Each result, value, global and call that differs: where, and on either side."""
        assert isinstance(original, TypedOutcome)
        assert isinstance(candidate, TypedOutcome)
        yield from self.tolerance.differences(RESULT, original.result, candidate.result)
        for path in {**original.values, **candidate.values}:
            sides = (each.values.get(path, "unchanged") for each in (original, candidate))
            yield from self.tolerance.differences(path, *sides)

    @cached_property
    def _largest(self) -> bytes:
        self._drawn(source := Source(b"", lambda size: b"\xff" * size))
        return source.data

    def _drawn(self, source: Source) -> dict[str, Any]:
        return Drawer(source, self.choices, self.long_bytes).arguments(self.kind.parameters)

    def _bound(self, machine: Machine, data: bytes) -> list[object]:
        return [
            Address(machine.named[name]) if name in machine.named else value
            for name, value in self.values_for(data).items()
        ]

    @cached_property
    def _may_point_elsewhere(self) -> bool:
        pointers = (kind for kind in self.kind.parameters.values() if isinstance(kind, Pointer))
        return any(map(has_pointers, [self.kind.returns, *(each.target for each in pointers)]))

    def _laid_out(self, values: Sequence[object], wide: int) -> tuple[list[Argument], list[Block]]:
        if len(values) != len(self.kind.parameters):
            raise UsageError(f"{self.routine} takes {len(self.kind.parameters)} arguments")
        encoder, arguments = Encoder(wide), list[Argument]()
        if isinstance(returns := self.kind.returns, Struct):
            arguments.append(encoder.block(Pointer(returns), {}, RESULT))
        for (name, kind), value in zip(self.kind.parameters.items(), values, strict=True):
            if isinstance(kind, Pointer) and not (value is None or isinstance(value, Address)):
                arguments.append(encoder.block(kind, value, name))
                continue
            data = encoder.encode(kind, value, name, owner := Buffer(b""))
            if owner.links:
                raise UsageError(f"{name} is passed by value and holds pointers; not supported")
            is_odd = sum(2 if isinstance(each, Vector) else 1 for each in arguments) % 2
            if is_odd and alignment_of(kind, wide) == 16:
                arguments.append(0)
            arguments += _in_registers(kind, data, wide)
        return arguments, encoder.blocks

    def _typed(self, machine: Machine, outcome: Outcome, blocks: Sequence[Block]) -> TypedOutcome:
        if outcome.stop != "returned":
            return TypedOutcome(**vars(outcome))
        wide, returns = machine.executable.pointer_bytes, self.kind.returns
        places = list(zip(outcome.addresses, blocks, strict=True))
        decoder = Decoder(wide, min(wide, self.long_bytes), machine.peek, places)
        held = zip(blocks, outcome.buffers, strict=True)
        values = {block.path: decoder.contents(block, data) for block, data in held}
        if isinstance(returns, Struct) or returns is VOID:
            result = values.pop(RESULT) if returns is not VOID else None
        else:
            register = outcome.value.to_bytes(8, "big")[-size_of(returns, wide) :]
            if isinstance(returns, Float):
                register = packed(outcome.double, returns.size)
            data = outcome.vector if isinstance(returns, Array) else register
            result = decoder.decode(returns, data, RESULT)
        for name, data in outcome.globals.items():
            kind = self.declarations.variables.get(name)
            is_typed = kind is not None and size_of(kind, wide) <= len(data)
            values[name] = decoder.decode(kind, data, name) if kind and is_typed else data
        return TypedOutcome(**vars(outcome), result=result, values=values)


def _in_registers(kind: CType, data: bytes, wide: int) -> list[Argument]:
    """A value as the 64-bit PowerPC ELF ABI passes it."""
    # A structure of one float or one vector goes where that would.
    while isinstance(kind, Struct) and len(fields := kind.fields(wide)) == 1 and not kind.is_union:
        kind = fields[0][1]
    if isinstance(kind, Array) and kind.is_vector:
        return [Vector(data)]
    if not isinstance(kind, Struct | Array | Pointer):
        return [Decoder(wide, wide, lambda address, size: b"").decode(kind, data, "")]
    data = data.rjust(8, b"\0")
    data += bytes(-len(data) % 8)
    return [int.from_bytes(data[start : start + 8], "big") for start in range(0, len(data), 8)]
