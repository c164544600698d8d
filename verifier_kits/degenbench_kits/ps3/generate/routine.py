"""The C source of a design's decoder."""

from collections.abc import Iterator

from degenbench_kits.ps3.generate.coding import Fixed
from degenbench_kits.ps3.generate.design import Design
from degenbench_kits.ps3.generate.templates import lines, piece


def source_of(design: Design) -> str:
    """One file that defines `decode`, with no function that it does not use."""
    keystream, checksum = design.keystream, design.checksum
    steps = [part for part in (keystream, checksum) if part]
    if checksum and checksum.of_stored:
        steps.reverse()
    bodies = {
        "fields": lines(field.code() for field in design.fields),
        "header": lines(_header(design)),
        "items": lines(_items(design)),
        "trailer": lines(_trailer(design)),
    }
    varint = design.varint.code() if design.varint else ""
    used = lines([*bodies.values(), varint])
    helpers = [piece(name) for name in ("big_endian", "little_endian", "extend") if name in used]
    text = piece(
        "routine",
        **bodies,
        errors=lines(f"{name} = {code}," for name, code in design.errors.items()),
        context_members=lines(f"uint32_t {name};" for name in design.context),
        record_members=lines(member.declaration() for member in design.record),
        tables=lines([*(s.tables() for s in steps), *(f.tables() for f in design.fields)]),
        byte_steps=lines(step.code() for step in steps),
        helpers="\n\n".join([*helpers, varint]).strip(),
        loop="for (;;)" if "end" in design.kinds else "while (items--)",
        kind="tag >> 6" if design.kind_is_high else "tag & 3",
        payload="tag & 63" if design.kind_is_high else "tag >> 2",
        literal=design.kinds["literal"],
        store=piece("store staged" if design.stages_records else "store direct"),
        first_sum=f"{checksum.first if checksum else 0}u",
        updates=lines(piece(f"update {name}") for name in design.updates),
    )
    return text + "\n"


def _header(design: Design) -> Iterator[str]:
    header = design.header
    blanks: dict[str, dict[str, object]] = {
        "magic": {"read": header.magic_number.read(), "magic": hex(header.magic)},
        "version": {"lowest": header.versions[0], "highest": header.versions[1]},
        "flags": {"reserved": hex(header.reserved_flags)},
        "count": {"read": header.count_number.read(), "limit": header.most_items},
        "key": {"read": header.key_number.read(), "operator": header.key_operator},
    }
    for part in ("magic", *header.parts):
        yield piece(f"header {part}", **blanks[part])
    for name in design.deltas[:1]:
        yield piece("header reset", mask=hex(header.reset_flag), name=name)
    if design.keystream:
        yield piece("header scramble", mask=hex(header.scramble_flag))


def _items(design: Design) -> Iterator[str]:
    for copy in design.copies:
        yield piece(
            f"item {copy.name}",
            kind=design.kinds[copy.name],
            mask=copy.mask,
            shortest=copy.shortest,
            name=design.signed_field,
            room_before=piece("room before") if copy.checks_room_first else "",
            room_each="" if copy.checks_room_first else piece("room each"),
        )
    if "end" in design.kinds:
        yield piece("item end", kind=design.kinds["end"])


def _trailer(design: Design) -> Iterator[str]:
    if design.checksum:
        number = Fixed(design.checksum.width, design.checksum.order)
        yield piece("trailer checksum", mask=hex((1 << number.bits) - 1), read=number.read())
    if design.refuses_surplus:
        yield piece("trailer end")
