"""Drawing the hidden cases of one revision. The model says what becomes of each input."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from degenbench import DegenbenchError
from degenbench.kit import Stream
from degenbench_chains.codec.generate.formats import Format, Record
from degenbench_chains.codec.generate.parsing import loose_items
from degenbench_chains.codec.generate.reading import read
from degenbench_chains.codec.generate.records import draw_records
from degenbench_chains.codec.generate.writing import Spot, Writer
from degenbench_chains.codec.shared import CONTEXT_BYTES, FOREIGN, MOST_RECORDS
from degenbench_kits.ps3 import Call, Case

_COUNTS = (0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 20, 24)
_LARGE = ((100, True, "new"), (100, False, "run"), (MOST_RECORDS, True, "copy"))
_LISTS = (
    *((count, False, "new") for count in (0, 1, 7)),
    *((30, trend, favourite) for trend in (False, True) for favourite in ("new", "run", "copy")),
    (100, True, "new"),
    (100, False, "run"),
    (MOST_RECORDS, False, "copy"),
)
_HEADER_BYTES = 4
_Input = tuple[str, bytes, int]
"""Its kind, its bytes and the capacity."""


@dataclass(frozen=True)
class File:
    """An intact file, and what it was written from."""

    data: bytes
    records: list[Record]
    spots: list[Spot]


def draw_file(
    form: Format, stream: Stream, count: int, trend: bool, favourite: str = "new"
) -> File:
    """It takes liberties, as a decoder must allow for."""
    trend &= form.has("trends")
    records = draw_records(form, stream, count, trend, favourite)
    writer = Writer(form, records, trend, liberties=stream)
    data = writer.file(loose_items(form, records, trend, stream))
    if (reading := read(form, data, count)).error or reading.records != records:
        raise DegenbenchError(f"the model of revision {form.revision} misreads {data.hex()}")
    return File(data, records, writer.spots)


def draw_cases(form: Format, stream: Stream) -> list[Case]:
    """About a hundred, without their budgets."""
    small = [draw_file(form, stream, n, bool(index % 2)) for index, n in enumerate(_COUNTS)]
    large = [draw_file(form, stream, *each) for each in _LARGE]
    inputs = [
        *(("intact", f.data, min(len(f.records) + 3, MOST_RECORDS)) for f in (*small, *large)),
        *_capacities(small, stream),
        *_truncated(small, stream),
        *_damaged(form, small, stream),
        *_foreign(form, small[3].data),
    ]
    return [_case(form, stream, *each) for each in inputs]


def draw_lists(form: Format, stream: Stream) -> Iterator[list[Record]]:
    """For an encoder: some that need each way of saving bytes."""
    for count, trend, favourite in _LISTS:
        yield draw_records(form, stream, count, trend and form.has("trends"), favourite)


def _capacities(files: list[File], stream: Stream) -> Iterator[_Input]:
    for file in (files[0], *stream.sample(files[2:], 3)):
        count = len(file.records)
        for capacity in sorted({0, count // 2, max(count - 1, 0), count}):
            yield "capacity", file.data, capacity
    yield "capacity", files[-1].data[: len(files[-1].data) // 3], 20
    yield "capacity", files[1].data, MOST_RECORDS


def _truncated(files: list[File], stream: Stream) -> Iterator[_Input]:
    data = files[5].data
    for end in (*range(_HEADER_BYTES, _HEADER_BYTES + 4), len(data) - 2, len(data) - 1):
        yield "truncated", data[:end], 8
    for file in files[2:]:
        end = stream.between(_HEADER_BYTES, len(file.data) - 1)
        yield "truncated", file.data[:end], len(file.records)


def _damaged(form: Format, files: list[File], stream: Stream) -> Iterator[_Input]:
    """Each rule at its limit and beyond, and a few bytes changed blindly."""
    by_rule = defaultdict[str, list[tuple[File, Spot]]](list)
    for file in files:
        for spot in file.spots:
            by_rule[spot.rule].append((file, spot))
    for places in by_rule.values():
        for file, spot in (stream.choice(places) for _ in range(2)):
            for other in spot.others:
                data = file.data[: spot.start] + other + file.data[spot.end :]
                yield "damaged", data, len(file.records) + 2
    for file in stream.sample(files[2:], 8):
        changed = bytearray(file.data)
        changed[stream.between(_HEADER_BYTES, len(changed) - 1)] ^= stream.between(1, 255)
        yield "damaged", bytes(changed), len(file.records) + 2
    yield "damaged", files[0].data + b"\0", 1
    yield "damaged", files[4].data + stream.bytes(9), 8


def _foreign(form: Format, data: bytes) -> Iterator[_Input]:
    for end in range(_HEADER_BYTES):
        yield FOREIGN, data[:end], 4
    for revision in (0, form.revision + 1, form.revision | 128):
        yield FOREIGN, form.layout.magic + bytes([revision]) + data[_HEADER_BYTES:], 4
    yield FOREIGN, b"\xff" * 9, 4


def _case(form: Format, stream: Stream, kind: str, data: bytes, capacity: int) -> Case:
    context, fill = stream.bytes(CONTEXT_BYTES), stream.between(0, 1 << 30)
    call = Call(kind=kind, context=context, data=data, capacity=capacity, fill=fill)
    reading = read(form, data, capacity)
    written = form.layout.in_memory(reading.records)
    return Case(
        **vars(call),
        result=reading.result,
        context_after=reading.context_after(context),
        records=written + call.noise(capacity * form.layout.record_bytes)[len(written) :],
    )
