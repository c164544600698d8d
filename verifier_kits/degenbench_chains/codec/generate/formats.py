"""One revision of the file format, and the arithmetic that reading and writing share.

A file is: magic, revision, count, [flags], [table of names], records or items, [checksum].
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

Record = tuple[int, ...]
"""Each member as an unsigned number. The last is the name's bytes, padding included."""

TIME = 0
"""The member that a run advances."""
MOST_PAYLOAD = 63
VARINT_BYTES = 5


@dataclass(frozen=True)
class Member:
    """A member of `struct record`. A small one has `bits`, which limit its values."""

    name: str
    width: int
    is_signed: bool = False
    bits: int = 0

    def wrap(self, value: int) -> int:
        """What the member holds once it is given that value."""
        return value & (1 << 8 * self.width) - 1

    def signed(self, value: int) -> int:
        """The same bits as a signed number."""
        half = 1 << 8 * self.width - 1
        return self.wrap(value + half) - half


@dataclass(frozen=True)
class Layout:
    """What no revision changes."""

    magic: bytes
    members: tuple[Member, ...]
    context: tuple[str, ...]

    @property
    def name(self) -> int:
        """The index of the name among the members."""
        return len(self.members) - 1

    @property
    def packed(self) -> int:
        """Stands among the fields for all small members, once they share their bytes."""
        return len(self.members)

    @cached_property
    def name_bytes(self) -> int:
        """The longest name."""
        return self.members[-1].width

    @cached_property
    def small(self) -> list[int]:
        """The indices of the small members."""
        return [index for index, member in enumerate(self.members) if member.bits]

    @cached_property
    def packed_bytes(self) -> int:
        """What those take together."""
        return (sum(member.bits for member in self.members) + 7) // 8

    @cached_property
    def record_bytes(self) -> int:
        """The struct has no padding."""
        return sum(member.width for member in self.members)

    def in_memory(self, records: Sequence[Record]) -> bytes:
        """An array of `struct record` on the PPU."""
        widths = [member.width for member in self.members]
        return b"".join(b"".join(map(int.to_bytes, record, widths)) for record in records)

    def name_value(self, text: bytes) -> int:
        """A name as a record holds it."""
        return int.from_bytes(text.ljust(self.name_bytes, b"\0"))

    def name_text(self, value: int) -> bytes:
        """The reverse."""
        return value.to_bytes(self.name_bytes).rstrip(b"\0")


@dataclass(frozen=True)
class Format:
    """A revision. It has the details of every change, also of those that are not in force yet."""

    layout: Layout
    revision: int
    changes: frozenset[str]
    errors: Mapping[str, int]
    order: tuple[int, ...]
    """Of the members in a literal record."""
    is_big: bool
    counts_names: bool
    """Whether a length comes before a name, or else a zero after one that is not full."""
    checks_room_first: bool
    refuses_surplus: bool
    clears_error: bool
    # varints
    group_order: str
    """`low` or `high` bits first, or `offset`: high first, and no two forms of a number."""
    more: int
    """The top bit of each byte but the last."""
    negates: bool
    """Whether zigzag gives the odd numbers to positive values."""
    # deltas
    predicted: tuple[int, ...]
    escape: int
    """Without varints a difference is one byte, and this one announces a whole value."""
    # trends
    trend_flag: int
    # runs and copies
    kind_is_high: bool
    kinds: Mapping[str, int]
    shortest: Mapping[str, int]
    clips: bool
    """Whether an item may claim more records than are left."""
    # names
    slots: int
    shares_prefixes: bool
    # bits
    packing: tuple[int, ...]
    """The small members, from the low bits up."""
    # masks
    mask_flip: int
    # checksum
    summing: tuple[str, int]
    first_sum: int

    def has(self, change: str) -> bool:
        """Whether it is in force."""
        return change in self.changes

    @cached_property
    def has_items(self) -> bool:
        """Whether the body is tagged items, or else bare records."""
        return self.has("runs") or self.has("copies")

    @cached_property
    def differences(self) -> tuple[int, ...]:
        """The members that are stored as their difference from a prediction."""
        return self.predicted if self.has("deltas") else ()

    @cached_property
    def fields(self) -> tuple[int, ...]:
        """What a literal record stores, in order."""
        shared = self.layout.small if self.has("bits") else ()
        return tuple(dict.fromkeys(self.layout.packed if m in shared else m for m in self.order))

    def expected(self, records: Sequence[Record], at: int, trend: bool) -> Record:
        """The prediction of the record at `at`, from those before it."""
        members = self.layout.members
        last = list(records[at - 1]) if at else [0] * len(members)
        for index in self.differences if trend and at > 1 else ():
            last[index] = members[index].wrap(2 * last[index] - records[at - 2][index])
        return tuple(last)

    def copied(self, records: Sequence[Record], distance: int, trend: bool) -> Record:
        """The next record, if it is a copy. That repeats differences, where there are any."""
        at = len(records) - distance
        record = list(records[at])
        then, now = self.expected(records, at, trend), self.expected(records, len(records), trend)
        for index in self.differences:
            record[index] = self.layout.members[index].wrap(
                record[index] - then[index] + now[index]
            )
        return tuple(record)

    def stepped(self, record: Record, step: int) -> Record:
        """What follows `record` in a run."""
        return self.layout.members[TIME].wrap(record[TIME] + step), *record[1:]

    def checksum(self, data: bytes) -> int:
        """Of 16 bits."""
        (kind, constant), total = self.summing, self.first_sum
        for byte in data:
            if kind == "rotates":
                total = (total << constant | total >> 16 - constant) + byte
            elif kind == "multiplies":
                total = total * constant + byte
            else:
                total ^= byte << 8
                for _ in range(8):
                    total = total << 1 ^ (constant if total & 0x8000 else 0)
            total &= 0xFFFF
        return total
