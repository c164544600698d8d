"""What the parts of the kit exchange: the names and shapes of a step's files."""

import hashlib

from pydantic import ConfigDict

from degenbench.kit import Document, Value
from degenbench_hw import Argument

SOURCE = "decode.c"
FIRST_STEP, LAST_STEP = "first", "encode"

TRUTH = "private/truth.json"
GAME = "public/game.elf"
CASES = "private/cases.json"
LISTS = "private/lists.json"

CONTEXT_BYTES = 16
FOREIGN = "foreign"
"""The kind of the inputs that name no known revision. Only the newest release speaks for them."""
MOST_RECORDS = 200
FILE_ROOM = 8192
ENCODE_BASE, ENCODE_PER_RECORD = 2_000_000, 500_000


class Truth(Document):
    """What the generator knows of the whole chain."""

    design_key: str
    """Seeds the stream from which the revisions were drawn."""
    record_bytes: int
    addresses: tuple[int, ...]
    """Of the routine in each release."""


class RecordList(Value):
    """What an encoder is given to write, and the most bytes that its file may have."""

    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    revision: int
    records: bytes
    count: int
    bound: int

    @property
    def budget(self) -> int:
        """The instructions that an answer may take for it."""
        return ENCODE_BASE + ENCODE_PER_RECORD * self.count

    def arguments(self, capacity: int) -> list[Argument]:
        """The arguments of `encode`."""
        room = hashlib.shake_128(self.records).digest(capacity)
        return [self.revision, self.records, self.count, room, capacity]


class RecordLists(Document):
    """The hidden cases of the last step."""

    lists: tuple[RecordList, ...]
