"""Drawing a file format, and with it the routine that decodes it."""

from dataclasses import dataclass

from degenbench.kit import Stream
from degenbench_kits.ps3.generate.coding import (
    Checksum,
    Fixed,
    Keystream,
    Number,
    Varint,
    draw_order,
)
from degenbench_kits.ps3.generate.fields import Delta, Field, Member, draw_fields
from degenbench_kits.ps3.variant import Ps3Variant

_ERRORS = (
    *("TRUNCATED", "BAD_MAGIC", "BAD_VERSION", "BAD_FLAGS", "TOO_MANY", "FULL", "BAD_TAG"),
    *("OUT_OF_RANGE", "OVERLONG", "BAD_DISTANCE", "BAD_CHECKSUM", "SURPLUS"),
)


@dataclass(frozen=True, kw_only=True)
class Header:
    """After the magic number come the `parts`, in their order."""

    parts: tuple[str, ...]
    magic: int
    magic_number: Fixed
    versions: tuple[int, int]
    reserved_flags: int
    scramble_flag: int
    reset_flag: int
    count_number: Number
    most_items: int
    key_number: Fixed
    key_operator: str


@dataclass(frozen=True)
class Copy:
    """An item that repeats records: a `run` with a step, or a `copy` from some distance."""

    name: str
    mask: int
    shortest: int
    checks_room_first: bool


@dataclass(frozen=True, kw_only=True)
class Design:
    """A drawn file format: a header, items that each start with a tag, and perhaps a checksum.

    Both the decoder's C (`routine`) and the files for it (`encoder`) are written from this.
    """

    header: Header
    kinds: dict[str, int]
    """The two bits in the tag of each kind of item."""
    kind_is_high: bool
    fields: tuple[Field, ...]
    signed_field: str
    copies: tuple[Copy, ...]
    varint: Varint | None
    keystream: Keystream | None
    checksum: Checksum | None
    refuses_surplus: bool
    stages_records: bool
    """Whether a record that fails halfway leaves no trace in the output."""
    record: tuple[Member, ...]
    context: tuple[str, ...]
    """Its members, all of 32 bits."""
    updates: tuple[str, ...]
    errors: dict[str, int]

    @property
    def record_bytes(self) -> int:
        """The size of `struct record`."""
        return sum(member.size for member in self.record)

    @property
    def deltas(self) -> list[str]:
        """The fields whose last value the context keeps."""
        return [field.name for field in self.fields if isinstance(field, Delta)]


def draw_design(key: str, variant: Ps3Variant) -> Design:
    """The format that `key` stands for."""
    root = Stream(key.encode())
    stream = root.fork("shape")
    varint = Varint.draw(root.fork("varint")) if variant.varints else None
    fields = draw_fields(root.fork("fields"), stream.between(*variant.fields), varint)
    copies = tuple(
        Copy(name, stream.choice((1, 3, 7)), stream.between(1, 3), stream.chance(0.5))
        for name in stream.sample(("run", "copy"), stream.between(*variant.copies))
    )
    # With two kinds of copies, an end tag would leave no tag to be wrong.
    counted = len(copies) == 2 or stream.chance(0.6)
    kinds = ["literal", *(copy.name for copy in copies), *["end"] * (not counted)]
    updates = ["records", *stream.sample(("calls", "consumed", "error", "longest"), 2)]
    updates += ["key"] * variant.keystream
    deltas = [field.name for field in fields if isinstance(field, Delta)]
    spares = [f"spare{number}" for number in range(stream.between(0, 2))]
    # Either small negative numbers, or codes in the manner of the system's libraries.
    base = stream.choice((-64, 0x8061_0000 + (stream.between(1, 0xFF) << 8) - (1 << 32)))
    return Design(
        header=_draw_header(root.fork("header"), variant, counted, varint),
        kinds=dict(zip(kinds, stream.shuffled(range(4)), strict=False)),
        kind_is_high=stream.chance(0.5),
        fields=tuple(stream.shuffled(fields)),
        signed_field=fields[0].name,
        copies=copies,
        varint=varint,
        keystream=Keystream.draw(root.fork("keystream")) if variant.keystream else None,
        checksum=Checksum.draw(root.fork("checksum")) if variant.checksum else None,
        refuses_surplus=stream.chance(0.5),
        stages_records=stream.chance(0.4),
        record=_lay_out(fields, stream),
        context=tuple(stream.shuffled([*updates, *deltas, *spares])),
        updates=tuple(stream.shuffled(updates)),
        errors=dict(zip(_ERRORS, stream.shuffled(range(base + 1, base + 64)), strict=False)),
    )


def _draw_header(
    stream: Stream, variant: Ps3Variant, counted: bool, varint: Varint | None
) -> Header:
    parts = ["flags", *["version"] * stream.chance(0.7), *["count"] * counted]
    scramble, reset, *others = (1 << bit for bit in stream.shuffled(range(8)))
    magic = bytes(stream.sample(b"ABCDEFGHKLMNPRSTVXZ", stream.between(2, 4)))
    oldest, count = stream.between(1, 9), Fixed(stream.between(1, 2), draw_order(stream))
    return Header(
        parts=tuple(stream.shuffled(parts + ["key"] * variant.keystream)),
        magic=int.from_bytes(magic, "big"),
        magic_number=Fixed(len(magic), "big"),
        versions=(oldest, oldest + stream.between(1, 4)),
        reserved_flags=sum(others[: stream.between(2, 6)]),
        scramble_flag=scramble,
        reset_flag=reset,
        count_number=stream.choice((count, varint or count)),
        # On a short file, an interpreter of the original would stay within the budget.
        most_items=stream.between(200, 250),
        key_number=Fixed(stream.between(1, 4), draw_order(stream)),
        key_operator=stream.choice("+^"),
    )


def _lay_out(fields: list[Field], stream: Stream) -> tuple[Member, ...]:
    """Without padding, which compilers may or may not copy. Spare bytes fill the last word."""
    members = stream.shuffled(member for field in fields for member in field.members())
    members.sort(key=lambda member: -1 if member.is_text else -member.size)
    spare = -sum(member.size for member in members) % 4
    return (*members, *[Member("spare", spare, is_text=True)] * (spare > 0))
