"""What the parts of the kit exchange: the names and shapes of a task's files."""

import hashlib

from pydantic import ConfigDict

from degenbench.kit import Document, Value, decode_text
from degenbench_hw import Argument, Executable, Machine, load

SOURCE = "decode.c"
FUNCTION = "decode"
ENCODER = "encode"

GAME = "public/game.elf"
RUNNER = "public/run.elf"
TOOLCHAIN = "public/toolchain"
SAMPLES = "public/samples"
RPCS3_CONFIG = "public/rpcs3.yml"
TRUTH = "private/truth.json"
CASES = "private/cases.json"
ASSETS = "private/assets.json"
ORIGINAL = "private/decode.c"

FLAT_BUDGET = 10_000_000
"""The instructions that each call may take in a task of the first generator."""
ROOM = 1 << 16
"""Bytes for the buffers of one call."""
MOST_SOURCE_BYTES = 1 << 20
SAMPLE_CAPACITY = 64
MOST_PACKED_CAPACITY = 2048
SPARE_BYTES = 64
"""By how much the room for an encoder's file exceeds the asset."""
ENCODE_BASE, ENCODE_PER_BYTE = 5_000_000, 200_000


class Truth(Document):
    """What the generator knows of the routine."""

    design_key: str
    """Seeds the stream from which the file format was drawn."""
    address: int
    context_bytes: int
    record_bytes: int
    optimisation: str
    branch_ways: int | None
    """Two for each conditional branch, if they were counted. The hidden inputs go every one."""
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


class Asset(Value):
    """What an encoder is given to pack, and the most bytes that its file may have."""

    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    kind: str
    context: bytes
    data: bytes
    bound: int

    @property
    def budget(self) -> int:
        """The instructions that an answer may take for it."""
        return ENCODE_BASE + ENCODE_PER_BYTE * len(self.data)

    def arguments(self) -> list[Argument]:
        """The arguments of `encode`."""
        room = hashlib.shake_128(self.data).digest(len(self.data) + SPARE_BYTES)
        return [self.context, self.data, len(self.data), room, len(room)]


class Assets(Document):
    """The contents of `private/assets.json`, which tasks with `compression` have."""

    play: int
    """The function that runs so many `steps` of the game's script as come before the levels."""
    steps: int
    assets: tuple[Asset, ...]

    def original(self, game: Executable) -> Machine:
        """The game as it is while its levels load."""
        machine = load(game, room=ROOM)
        machine.set_up(game.function(self.play), self.steps)
        return machine


def c_text(data: bytes) -> str:
    """Source as editors save it. The compiler does not mind what a comment is encoded in."""
    return decode_text(data, strict=False)
