"""The files of a `ps3` task."""

from pydantic import ConfigDict

from degenbench.kit import Document, Value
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

INSTRUCTIONS = 10_000_000
"""The budget of one call."""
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
    """One hidden input. Every byte of the records starts as `fill`."""

    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    kind: str
    context: bytes
    data: bytes
    capacity: int
    fill: int

    def arguments(self, record_bytes: int) -> list[Argument]:
        """The arguments of `decode`."""
        records = bytes([self.fill]) * (self.capacity * record_bytes)
        return [self.context, self.data, len(self.data), records, self.capacity]


class Case(Call):
    """A hidden input, and what the original made of it."""

    result: int
    context_after: bytes
    records: bytes

    @property
    def writes_records(self) -> bool:
        """Whether the original got as far as its output."""
        return self.records.count(self.fill) < len(self.records)


class Cases(Document):
    """The contents of `private/cases.json`."""

    cases: tuple[Case, ...]
