"""The routine that a task is built around, whoever wrote it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from degenbench import DegenbenchError
from degenbench.kit import Stream
from degenbench_kits.ps3.generate.design import Design
from degenbench_kits.ps3.generate.encoder import encode
from degenbench_kits.ps3.generate.inputs import Drawn, draw_inputs
from degenbench_kits.ps3.generate.routine import source_of

_SAMPLES = 8


@dataclass(frozen=True)
class Routine:
    """C source that defines `decode`, and what it takes to build a game around it."""

    source: str
    context_bytes: int
    record_bytes: int
    samples: Sequence[bytes]
    """Intact files for a context of zeros, short enough for the capacity that the runner gives."""


@dataclass(frozen=True)
class Decoder(Routine):
    """The routine of a task, and what to call it on.

    It comes from a drawn `Design` or from a designer's material, and the rest of the generator
    need not know which.
    """

    inputs: Callable[[Stream], Iterator[Drawn]]
    """Draws inputs without end."""
    fault: Callable[[str], DegenbenchError] = DegenbenchError
    """Makes the error for a flaw in the source."""


def decoder_from_design(design: Design, stream: Stream) -> Decoder:
    """The decoder of a file format that we drew."""
    context = dict.fromkeys(design.context, 0)
    samples = [encode(design, stream, context, stream.between(2, 7)).data for _ in range(_SAMPLES)]
    return Decoder(
        source=source_of(design),
        context_bytes=4 * len(design.context),
        record_bytes=design.record_bytes,
        samples=samples,
        inputs=partial(draw_inputs, design),
    )
