"""Choosing a file's items: at random for a decoder to read, or the cheapest for a size bound."""

from collections.abc import Sequence
from itertools import accumulate

from degenbench.kit import Stream
from degenbench_chains.codec.generate.formats import MOST_PAYLOAD, TIME, Format, Record
from degenbench_chains.codec.generate.writing import Item, Writer


def loose_items(form: Format, records: Sequence[Record], trend: bool, stream: Stream) -> list[Item]:
    """Mostly the longest repeat, as a careless packer would choose."""
    repeats, items, at = _repeats(form, records, trend), list[Item](), 0
    while at < len(records):
        item = Item("literal", 1)
        if repeats[at] and stream.chance(0.9):
            longest = max(repeats[at], key=lambda each: each.length)
            item = longest if stream.chance(0.7) else stream.choice(repeats[at])
        at += item.length
        if items and items[-1].kind == item.kind == "literal" and items[-1].length <= MOST_PAYLOAD:
            item = Item("literal", items.pop().length + 1)
        items.append(item)
    return items


def shortest_file(form: Format, records: Sequence[Record]) -> bytes:
    """A record's cost as a literal depends on no choice of items, so this is a shortest path.

    Sorted names share the most. Only an item that is clipped could save another few bytes.
    """
    trends = (False, True) if form.has("trends") else (False,)
    writers = [Writer(form, records, trend) for trend in trends]
    return min((writer.file(_cheapest_items(writer)) for writer in writers), key=len)


def _cheapest_items(writer: Writer) -> list[Item]:
    form, count = writer.format, len(writer.records)
    repeats = _repeats(form, writer.records, writer.trend)
    literals = [0, *accumulate(map(writer.literal_bytes, range(count)))]
    best = {count: (0, Item("literal", 0))}
    for at in reversed(range(count)):
        options = [
            (literals[end] - literals[at] + 1 + best[end][0], Item("literal", end - at))
            for end in range(at + 1, min(at + 1 + MOST_PAYLOAD, count) + 1)
        ]
        for item in repeats[at]:
            cost = 1 + len(writer.number(item.argument, 1))
            lengths = range(form.shortest[item.kind], item.length + 1)
            options += (
                (cost + best[at + n][0], Item(item.kind, n, item.argument)) for n in lengths
            )
        best[at] = min(options)
    items, at = [], 0
    while at < count:
        items.append(best[at][1])
        at += items[-1].length
    return items


def _repeats(form: Format, records: Sequence[Record], trend: bool) -> list[list[Item]]:
    """At each record: the longest run, and each copy that is longer than all nearer ones."""
    members, residuals = form.layout.members, []
    for at, record in enumerate(records):
        residual, expected = list(record), form.expected(records, at, trend)
        for index in form.differences:
            residual[index] = members[index].wrap(record[index] - expected[index])
        residuals.append(residual)
    repeats: list[list[Item]] = [[] for _ in records]
    run, matches = Item("run", 0), dict[int, int]()
    for at in reversed(range(1, len(records))):
        step = members[TIME].wrap(records[at][TIME] - records[at - 1][TIME])
        fits = records[at][1:] == records[at - 1][1:] and (step < 256 or form.has("varints"))
        run = Item("run", fits * (1 + run.length * (run.argument == step)), step)
        found, longest = [run] * form.has("runs"), 0
        distances = range(1, at + 1) if form.has("copies") else ()
        matches = {
            d: matches.get(d, 0) + 1 for d in distances if residuals[at - d] == residuals[at]
        }
        for distance, length in matches.items():
            if length > longest:
                found.append(Item("copy", longest := length, distance - 1))
        repeats[at] = [
            item._replace(length=min(item.length, form.shortest[item.kind] + MOST_PAYLOAD))
            for item in found
            if item.length >= form.shortest[item.kind]
        ]
    return repeats
