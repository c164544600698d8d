"""A table, and what its readers share."""

from collections.abc import Sequence
from dataclasses import dataclass

MOST_TABLE_BYTES = 1 << 30


@dataclass(frozen=True)
class Table:
    """Records by column name. A record lacks the columns that its row or object left out."""

    columns: Sequence[str]
    records: Sequence[dict[str, object]]
    places: Sequence[str]
    """Where each record stands, for messages: `line 7`, or in a JSON array `record 3`."""
    delimiter: str | None
    """None for JSON. Otherwise the file was CSV, and every value is text."""


class TableFault(Exception):
    """What is wrong with a table, and on which line if on one."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause if line is None else f"line {line}: {cause}")
        self.line = line or 1


def lacking(wanted: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Those of `wanted` that are not among `columns`, in any case."""
    present = {column.strip().casefold() for column in columns}
    return [name for name in wanted if name.strip().casefold() not in present]


def no_such_column(name: str, columns: Sequence[str], line: int | None = None) -> TableFault:
    """The fault for a column that must be there."""
    shown = ", ".join(repr(column[:40]) for column in columns[:20]) or "none"
    return TableFault(f"there is no column {name!r} (found: {shown})", line)
