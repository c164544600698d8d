"""What the parts of the kit exchange: the names and shapes of a task's files."""

import hashlib

from pydantic import ConfigDict

from degenbench.kit import Document, Value, decode_text
from degenbench_hw import Argument

SOURCE = "decode.c"
FUNCTION = "decode"

GAME = "public/game.elf"
RUNNER = "public/run.elf"
TOOLCHAIN = "public/toolchain"
SAMPLES = "public/samples"
TRUTH = "private/truth.json"
CASES = "private/cases.json"
ORIGINAL = "private/decode.c"

FLAT_BUDGET = 10_000_000
"""The instructions that each call may take in a task of the first generator."""
ROOM = 1 << 16
"""Bytes for the buffers of one call."""
MOST_SOURCE_BYTES = 1 << 20
SAMPLE_CAPACITY = 64


class Truth(Document):
    """What the generator knows of the routine."""

    design_key: str
    """Seeds the stream from which the file format was drawn."""
    address: int
    context_bytes: int
    record_bytes: int
    optimisation: str
    branch_ways: int
    """Two for each conditional branch. The hidden inputs go every one of them."""
    inputs: int


class Call(Value):
    """One hidden input. The records start as noise that is drawn from `fill`."""

    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    kind: str
    context: bytes
    data: bytes
    capacity: int
    fill: int

    def arguments(self, record_bytes: int) -> list[Argument]:
        """The arguments of `decode`."""
        records = self.noise(self.capacity * record_bytes)
        return [self.context, self.data, len(self.data), records, self.capacity]

    def noise(self, size: int) -> bytes:
        """The first `size` bytes of the records, before the call."""
        return hashlib.shake_128(b"%d" % self.fill).digest(size)


class Case(Call):
    """A hidden input, and what the original made of it."""

    result: int
    context_after: bytes
    records: bytes
    budget: int = FLAT_BUDGET
    """The instructions that an answer may take for it."""

    @property
    def writes_records(self) -> bool:
        """Whether the original got as far as its output."""
        return self.records != self.noise(len(self.records))


class Cases(Document):
    """The contents of `private/cases.json`."""

    cases: tuple[Case, ...]


def c_text(data: bytes) -> str:
    """Source as editors save it. The compiler does not mind what a comment is encoded in."""
    return decode_text(data, strict=False)
