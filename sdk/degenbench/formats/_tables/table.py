"""A table, and what its readers share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

MOST_TABLE_BYTES = 1 << 30
UNNAMED = "(unnamed)"


class TypedCell(str):
    """The text of a workbook's number, date or time. Its `value` leaves no doubt what it means."""

    value: object


@dataclass(frozen=True)
class Table:
    """Records by column name. A record lacks the columns that its row or object left out."""

    columns: Sequence[str]
    records: Sequence[dict[str, object]]
    places: Sequence[str]
    """Where each record stands, for messages: `line 7`, `row 7`, or `record 3` of a JSON array."""
    delimiter: str | None
    """None for JSON. Otherwise every value is text; a workbook counts as tab-separated."""
    numbered_from: int | None = None
    """0 or 1 if an unnamed first column was left out, as it only counted the rows."""


class TableFault(Exception):
    """What is wrong with a table, and on which line if on one."""

    def __init__(self, cause: str, line: int | None = None, unit: str = "line") -> None:
        super().__init__(cause if line is None else f"{unit} {line}: {cause}")
        self.line = line or 1


def with_index(table: Table, index: Sequence[object]) -> Table:
    """Pandas and R save a label for each row, without a name. It is data unless it only counts."""
    labels = [str(label) for label in index]
    if not any(labels):
        return table
    # pandas keeps its numbers when it sorts. R counts from 1, but so do ranks and the ids in JSON.
    counted = [str(number) for number in range(len(labels) + 1)]
    if {*labels} == {*counted[:-1]} or (table.delimiter and labels == counted[1:]):
        return replace(table, numbered_from=0 if "0" in labels else 1)
    if UNNAMED in table.columns:
        raise TableFault(f"two columns are named {UNNAMED!r}; name the first")
    records = [{UNNAMED: label, **each} for label, each in zip(index, table.records, strict=True)]
    return replace(table, columns=[UNNAMED, *table.columns], records=records)


def lacking(wanted: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Those of `wanted` that are not among `columns`, in any case."""
    present = {column.strip().casefold() for column in columns}
    present |= {UNNAMED} if columns and not columns[0] else set()
    return [name for name in wanted if name.strip().casefold() not in present]


def no_such_column(name: str, columns: Sequence[str], line: int | None = None) -> TableFault:
    """The fault for a column that must be there."""
    shown = ", ".join(repr(column[:40]) for column in columns[:20]) or "none"
    return TableFault(f"there is no column {name!r} (found: {shown})", line)
