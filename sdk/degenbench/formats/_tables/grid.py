"""Rows of text, as CSV and workbooks hold them: finding the header, and naming the cells."""

from collections import Counter
from collections.abc import Iterable, Sequence

from degenbench.formats._tables.table import Table, TableFault, lacking, with_index

ROWS_SAMPLED = 50

Row = tuple[int, list[str]]
"""One that is not blank, with the number that an editor shows for it."""


def header_among(sample: Sequence[Row], having: Sequence[str]) -> Row | None:
    """The first row that has these names, below any titles."""
    most_above = 0
    for row in sample:
        # A row that is no fuller than one above it is data, even if a value is a column's name.
        filled = sum(map(bool, row[1]))
        if filled > most_above and not lacking(having, row[1]):
            return row
        most_above = max(most_above, filled)
    return None


def table_below(head: Row, rows: Iterable[Row], delimiter: str, unit: str) -> Table:
    """Unnamed empty columns are dropped. `unit` is the word for a row in messages."""
    top, header = head
    columns = [name for name in header if name]
    if repeated := [name for name, times in Counter(columns).items() if times > 1]:
        raise TableFault(f"two columns are named {repeated[0]!r}; rename one", top, unit)
    unnamed = [index for index, name in enumerate(header) if index and not name]
    records: list[dict[str, object]] = []
    places, index = [], []
    for number, cells in rows:
        if number <= top:
            continue
        if any(cells[len(header) :]) or any(any(cells[i : i + 1]) for i in unnamed):
            cure = f", or quote cells with {delimiter!r}" * (unit == "line")
            raise TableFault(f"a cell has no column name; name its column{cure}", number, unit)
        record: dict[str, object] = dict(zip(header, cells, strict=False))
        record.pop("", None)
        records.append(record)
        places.append(f"{unit} {number}")
        index.append("" if header[0] else cells[0])
    return with_index(Table(columns, records, places, delimiter), index)
