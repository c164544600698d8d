"""Inputs for a design's decoder: intact ones, and each way of not being so."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from degenbench.kit import Stream
from degenbench_kits.ps3.generate.coding import any_value
from degenbench_kits.ps3.generate.design import Design
from degenbench_kits.ps3.generate.encoder import Encoded, encode, pack_records
from degenbench_kits.ps3.shared import Call

MOST_CAPACITY = 400
MOST_INPUT_BYTES = 8192

_KINDS = (
    *("intact", "slipped", "truncated", "full", "slipped", "corrupt"),
    *("intact", "slipped", "truncated", "full", "slipped", "truncated"),
)
_SLIP_RATES = (0.03, 0.08, 0.2)
_LONG_EVERY, _LONG_ITEMS = 240, 270
_OVERSIZE_EVERY = 50


@dataclass(frozen=True)
class Drawn:
    """An input. If it is intact and has room, `records` are those that it was written from."""

    call: Call
    records: bytes | None = None


def draw_inputs(design: Design, stream: Stream) -> Iterator[Drawn]:
    """Inputs without end. The first are empty, or noise."""
    blank = bytes(4 * len(design.context))
    for size, capacity in ((0, 0), (0, 4), (1, 0), (40, 4)):
        kind, data = "noise" if size else "empty", stream.bytes(size)
        yield Drawn(Call(kind=kind, context=blank, data=data, capacity=capacity, fill=0x55))
    for index in count():
        long = index % _LONG_EVERY == 0
        items = _LONG_ITEMS if long else stream.choice((0, 1, 1, 2, 2, 3, 3, 4, 5, 8))
        yield _draw(design, stream, _KINDS[index % len(_KINDS)], items)
        if index % _OVERSIZE_EVERY == 0:
            yield from oversize(_draw(design, stream, "intact", items).call, stream, long)


def oversize(call: Call, stream: Stream, to_the_limit: bool) -> Iterator[Drawn]:
    """Files seldom come near the sizes that the instruction names, so some are brought there."""
    capacity, size = (
        most if to_the_limit else stream.between(now, most)
        for now, most in ((call.capacity, MOST_CAPACITY), (len(call.data), MOST_INPUT_BYTES))
    )
    padded = call.data + stream.bytes(size - len(call.data))
    yield Drawn(call.model_copy(update={"kind": "roomy", "capacity": capacity}))
    yield Drawn(call.model_copy(update={"kind": "padded", "data": padded}))


def _draw(design: Design, stream: Stream, kind: str, items: int) -> Drawn:
    context = {name: _starting_value(stream) for name in design.context}
    file = encode(design, stream, context, items, stream.choice(_SLIP_RATES) * (kind == "slipped"))
    while kind == "slipped" and not file.slipped:
        file = encode(design, stream, context, items, _SLIP_RATES[-1])
    needed, fill = len(file.records), stream.between(0, 0xFFFF_FFFF)
    capacity = needed + stream.choice((0, 0, 1, 3))
    if kind == "full":
        capacity = max(needed - stream.choice((1, 1, 2, stream.between(1, needed + 1))), 0)
    elif kind != "intact" and stream.chance(0.1):
        # Where two things are wrong at once, the order of a decoder's checks shows.
        capacity = stream.between(0, needed)
    call = Call(
        kind=kind,
        context=b"".join(value.to_bytes(4, "big") for value in context.values()),
        data=_damaged(file, kind, stream)[:MOST_INPUT_BYTES],
        capacity=min(capacity, MOST_CAPACITY),
        fill=fill,
    )
    whole = kind == "intact" and call.data == file.data and call.capacity >= needed
    before = call.noise(needed * design.record_bytes)
    return Drawn(call, pack_records(design, file.records, before) if whole else None)


def _starting_value(stream: Stream) -> int:
    return stream.choice((0, stream.between(0, 8), any_value(stream, 32), any_value(stream, 32)))


def _damaged(file: Encoded, kind: str, stream: Stream) -> bytes:
    data, place = file.data, stream.between(0, len(file.data) - 1)
    if kind == "truncated":
        near_an_item = stream.choice(file.item_ends) + stream.between(0, 1)
        return data[: min(stream.choice((place, place, place, near_an_item)), len(data) - 1)]
    if kind == "corrupt":
        flips = stream.choice((1 << stream.between(0, 7), stream.between(1, 0xFF)))
        return data[:place] + bytes([data[place] ^ flips]) + data[place + 1 :]
    if kind == "slipped" and stream.chance(0.1):
        return data[:place]
    return data
