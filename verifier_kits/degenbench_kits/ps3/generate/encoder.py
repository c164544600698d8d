"""Writing files of a design from records that are drawn first, and so are known."""

from dataclasses import dataclass

from degenbench.kit import Stream
from degenbench_kits.ps3.generate.coding import WORD, Fixed, Writer, any_value, extend
from degenbench_kits.ps3.generate.design import Copy, Design
from degenbench_kits.ps3.generate.fields import Values

# Where a record was first written: its copies bring along the spare bytes that lay there.
_ORIGIN = "(origin)"


@dataclass(frozen=True)
class Encoded:
    """A file. Its `records` hold only if it has not `slipped`."""

    data: bytes
    records: list[Values]
    slipped: bool
    item_ends: list[int]


def encode(
    design: Design, stream: Stream, context: Values, items: int, slips: float = 0
) -> Encoded:
    """A file of `items` items, if so many are allowed, for a decoder that starts from `context`."""
    writer, context = Writer(stream, design.keystream, design.checksum, slips), dict(context)
    items = _write_header(design, writer, context, items)
    records, ends = list[Values](), [len(writer.data)]
    for _ in range(items):
        _write_item(design, writer, context, records)
        ends.append(len(writer.data))
    if "end" in design.kinds:
        _write_tag(design, writer, design.kinds["end"])
    if checksum := design.checksum:
        number, writer.scrambled = Fixed(checksum.width, checksum.order), False
        damage = writer.slip() << stream.between(0, number.bits - 1)
        number.write(writer, writer.sum % (1 << number.bits) ^ damage)
    if writer.slip():
        writer.write(stream.bytes(stream.choice((1, 1, 2, 9))))
    return Encoded(bytes(writer.data), records, writer.slipped, ends)


def pack_records(design: Design, records: list[Values], before: bytes) -> bytes:
    """The bytes that a decoder leaves for `records` in a buffer that held `before`."""
    packed = bytearray()
    for record in records:
        for member in design.record:
            if member.name in record or design.stages_records:
                value = record.get(member.name, 0) % (1 << 8 * member.size)
                packed += value.to_bytes(member.size, "big")
            else:
                at = record[_ORIGIN] * design.record_bytes + len(packed) % design.record_bytes
                packed += before[at : at + member.size]
    return bytes(packed)


def _write_header(design: Design, writer: Writer, context: Values, items: int) -> int:
    header, stream, flags = design.header, writer.stream, 0
    damage = writer.slip() << stream.between(0, header.magic_number.bits - 1)
    header.magic_number.write(writer, header.magic ^ damage)
    for part in header.parts:
        if part == "version":
            writer.write(bytes([writer.within(*header.versions)]))
        elif part == "flags":
            flags = stream.between(0, 0xFF) & ~header.reserved_flags
            if writer.slip():
                flags |= stream.choice([1 << n for n in range(8) if header.reserved_flags >> n & 1])
            writer.write(bytes([flags]))
        elif part == "count":
            claimed = items = min(items, header.most_items)
            if writer.slip():
                high_bit = 1 << stream.between(6, header.count_number.bits - 1)
                claimed = stream.choice((header.most_items + 1, items | high_bit))
            header.count_number.write(writer, claimed)
        else:
            header.key_number.write(writer, key := any_value(stream, header.key_number))
            adds = header.key_operator == "+"
            writer.key = (key + context["key"] if adds else key ^ context["key"]) & WORD
    if flags & header.reset_flag:
        context.update(dict.fromkeys(design.deltas[:1], 0))
    writer.scrambled = bool(flags & header.scramble_flag)
    return items


def _write_tag(design: Design, writer: Writer, kind: int) -> int:
    payload = writer.stream.between(0, 63)
    writer.write(bytes([kind << 6 | payload if design.kind_is_high else payload << 2 | kind]))
    return payload


def _write_item(design: Design, writer: Writer, context: Values, records: list[Values]) -> None:
    stream = writer.stream
    if writer.slip():
        unknown = [kind for kind in range(4) if kind not in design.kinds.values()]
        _write_tag(design, writer, stream.choice(unknown))
    elif design.copies and (stream.chance(0.35) if records else writer.slip()):
        _write_copy(design, writer, stream.choice(design.copies), records)
    else:
        tag, record = _write_tag(design, writer, design.kinds["literal"]), {_ORIGIN: len(records)}
        for field in design.fields:
            record |= field.write(writer, tag, context)
        records.append(record)


def _write_copy(design: Design, writer: Writer, copy: Copy, records: list[Values]) -> None:
    length = (_write_tag(design, writer, design.kinds[copy.name]) & copy.mask) + copy.shortest
    if copy.name == "run" or not records:
        value = any_value(writer.stream, 8)
    else:
        value = writer.within(0, min(len(records), 0xFF) - 1)
    writer.write(bytes([value]))
    distance, step = (1, extend(value, 8)) if copy.name == "run" else (value + 1, 0)
    for _ in range(length if distance <= len(records) else 0):
        earlier = records[-distance]
        records.append(earlier | {design.signed_field: earlier[design.signed_field] + step})
