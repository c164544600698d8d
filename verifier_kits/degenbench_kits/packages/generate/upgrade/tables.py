"""A service's tables, and the shell code with which a `postinst` converts them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from degenbench.kit import Stream
from degenbench_kits.packages.generate.catalogue import WORDS

Conversion = Literal["swap", "utc", "bytes"]

NEWS: dict[Conversion, str] = {
    "swap": "The tables have the receiver before the sender.",
    "utc": "The tables count time in UTC.",
    "bytes": "The tables count sizes in bytes.",
}
_PRINTED: dict[Conversion, str] = {
    "swap": "$time $second $first $size $note",
    "utc": "$((time - 3600)) $first $second $size $note",
    "bytes": "$time $first $second $((size * 1024)) $note",
}
_NOTES = ("sent", "queued", "held", "refused", "sent again", "held for review")
_POSTINST = """#!/bin/sh
set -e
export LC_ALL=C
mkdir -p "$DPKG_ROOT/var/lib/{name}"
"""
_CONVERT = """\
if [ "$1" = configure ] && dpkg --compare-versions "$2" lt-nl {since}{condition}; then
  for table in "$DPKG_ROOT/var/lib/{name}"/*.table; do
    [ -f "$table" ] || continue
    {{ {code}; }} <"$table" >"$table.new"
    mv "$table.new" "$table"
    echo "Converted ${{table##*/}}."
  done
fi
"""


class Row(NamedTuple):
    """One record, in the form of the oldest version."""

    time: int
    sender: str
    receiver: str
    size: int
    note: str


def draw_tables(stream: Stream) -> dict[str, list[Row]]:
    """Each has a note of several words and two records of one time, which a flaw would lose."""
    tables = {}
    for name in sorted(stream.sample(WORDS, stream.between(3, 4))):
        times = [1_709_251_200 + 60 * n for n in stream.sample(range(500_000), 5)]
        notes = stream.shuffled(_NOTES)
        tables[name] = [
            Row(time, sender, receiver, stream.between(1, 9000), note)
            for time, note in zip(sorted([*times, times[0]]), notes, strict=True)
            for sender, receiver in [stream.sample(WORDS, 2)]
        ]
    return tables


def converted(rows: Iterable[Row], conversion: Conversion | None) -> list[Row]:
    """The same records in the later form."""
    return [
        Row(
            row.time - 3600 * (conversion == "utc"),
            row.receiver if conversion == "swap" else row.sender,
            row.sender if conversion == "swap" else row.receiver,
            row.size * (1024 if conversion == "bytes" else 1),
            row.note,
        )
        for row in rows
    ]


def as_text(rows: Iterable[Row]) -> str:
    """A table's file."""
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def columns(conversion: Conversion | None) -> str:
    """The form of a table, in words."""
    zone = "UTC" if conversion == "utc" else "UTC+1"
    ends = "receiver, sender" if conversion == "swap" else "sender, receiver"
    unit = "bytes" if conversion == "bytes" else "KiB"
    return f"time (seconds, {zone}), {ends}, size ({unit}), note"


def filter_code(conversion: Conversion, *, cuts_notes: bool = False) -> str:
    """Converts its input."""
    fields = "time first second size note" + " rest" * cuts_notes
    return f'while read -r {fields}; do echo "{_PRINTED[conversion]}"; done'


def postinst(name: str, since: str, code: str, condition: str = "") -> str:
    """Passes each table through `code`, on an upgrade from before the version `since`."""
    script = _POSTINST + _CONVERT * bool(code)
    return script.format(name=name, since=since, code=code, condition=condition)
