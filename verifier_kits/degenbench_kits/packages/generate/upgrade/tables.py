"""A service's tables, and the shell code with which a maintainer script converts them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from degenbench.kit import Stream
from degenbench_kits.packages.generate.catalogue import WORDS

Conversion = Literal["swap", "utc", "bytes"]
CONVERSIONS: tuple[Conversion, ...] = get_args(Conversion)
UNSEEN: tuple[Conversion, ...] = ("swap", "utc")
"""The tables look alike before and after these, unlike after a change of their sizes."""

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
ZONES = ("Europe/Berlin", "Europe/Oslo", "Europe/Paris", "Europe/Vienna", "Europe/Zurich")
# On the clocks of those zones: 28 October 2024, the first whole day after summer time.
_WINTER = 1_730_073_600
_DAY = 86_400
_NOTES = ("sent", "queued", "held", "refused", "sent again", "held for review")
_CONVERT = """\
  for table in "$DPKG_ROOT/var/lib/{name}"/*.table; do
    [ -f "$table" ] || continue
    {{ {code}; }} <"$table" >"$table.new"
    mv "$table.new" "$table"
{report}  done
"""


class Row(NamedTuple):
    """One record, in the form of the oldest version."""

    time: int
    sender: str
    receiver: str
    size: int
    note: str


def draw_tables(stream: Stream, *, has_summer: bool) -> dict[str, list[Row]]:
    """Records of the winter, and perhaps one in each table from the weeks before it."""
    tables = {}
    for name in sorted(stream.sample(WORDS, stream.between(3, 4))):
        times = [_WINTER + stream.between(0, 120 * _DAY) for _ in _NOTES]
        if has_summer:
            times[0] = _WINTER - stream.between(2 * _DAY, 20 * _DAY)
        tables[name] = [
            Row(time, sender, receiver, stream.between(1, 9000), note)
            for time, note in zip(sorted(times), stream.shuffled(_NOTES), strict=True)
            for sender, receiver in [stream.sample(WORDS, 2)]
        ]
    return tables


def in_utc(rows: Iterable[Row]) -> list[Row]:
    """With the true times, where the vendor's conversion knows of no summer."""
    return [row._replace(time=row.time - (3600 if row.time >= _WINTER else 7200)) for row in rows]


def converted(rows: Iterable[Row], conversion: Conversion | None) -> list[Row]:
    """What the vendor's code makes of the records."""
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


def columns(conversion: Conversion | None, local: str) -> str:
    """The form of a table, in words."""
    zone = "UTC" if conversion == "utc" else local
    ends = "receiver, sender" if conversion == "swap" else "sender, receiver"
    unit = "bytes" if conversion == "bytes" else "KiB"
    return f"time (seconds, {zone}), {ends}, size ({unit}), note"


def filter_code(conversion: Conversion) -> str:
    """Converts its input."""
    return f'while read -r time first second size note; do echo "{_PRINTED[conversion]}"; done'


def converting(name: str, code: str, *, reports: bool) -> str:
    """Shell code that passes each table through `code`."""
    report = '    echo "Converted ${table##*/}."\n' * reports
    return _CONVERT.format(name=name, code=code, report=report)
