"""CSV: finding the delimiter and the header, and reading the rows."""

import importlib.util
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from degenbench.formats._tables.table import (
    MOST_TABLE_BYTES,
    Table,
    TableFault,
    lacking,
    no_such_column,
)

_DELIMITERS = ",;\t|"
_ROWS_SAMPLED = 50
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_QUOTE_ADVICE = 'a cell that begins with " must end with one, and a " inside it is doubled'

Row = tuple[int, list[str]]


class _Reading(NamedTuple):
    """How the start of the file looks under one delimiter."""

    delimiter: str
    header_line: int
    header: list[str]
    is_even: bool


def read_csv(text: str, having: Sequence[str]) -> Table:
    """Blank rows and unnamed empty columns are dropped, and cells lose their outer spaces."""
    delimiters = _DELIMITERS
    if hint := _EXCEL_HINT.match(text):
        delimiters, text = hint[1], text[hint.end() :]
    lines = io.StringIO(text, newline=None)
    delimiter, header_line, header, _ = _choose(lines, delimiters, having)
    columns = [name for name in header if name]
    if repeated := [name for name, times in Counter(columns).items() if times > 1]:
        raise TableFault(f"two columns are named {repeated[0]!r}; rename one", header_line)
    # pandas and R leave the first column, of row numbers, without a name.
    unnamed = [index for index, name in enumerate(header) if index and not name]
    records: list[dict[str, object]] = []
    places = []
    for line, cells in _rows(lines, delimiter):
        if line <= header_line:
            continue
        if any(cells[len(header) :]) or any(any(cells[i : i + 1]) for i in unnamed):
            raise TableFault(
                f"a cell has no column name; name its column, or quote cells with {delimiter!r}",
                line,
            )
        record: dict[str, object] = dict(zip(header, cells, strict=False))
        record.pop("", None)
        records.append(record)
        places.append(f"line {line}")
    return Table(columns, records, places, delimiter)


def _choose(lines: io.StringIO, delimiters: str, having: Sequence[str]) -> _Reading:
    readings = [found for each in delimiters if (found := _try(lines, each, having))]
    if not readings:
        tops = [found for each in delimiters if (found := _try(lines, each, ()))]
        if not tops:
            next(_rows(lines, delimiters[0]), None)
            raise TableFault("there is no header")
        top = max(tops, key=lambda reading: len(reading.header))
        raise no_such_column(lacking(having, top.header)[0], top.header, top.header_line)
    wide = [reading for reading in readings if len(reading.header) > 1] or readings[:1]
    best = [reading for reading in wide if reading.is_even] or wide
    if len(best) > 1:
        first, second = (reading.delimiter for reading in best[:2])
        raise TableFault(
            f"the delimiter could be {first!r} or {second!r}; "
            f"say which in a first line such as sep={second}",
            best[0].header_line,
        )
    return best[0]


def _try(lines: io.StringIO, delimiter: str, having: Sequence[str]) -> _Reading | None:
    sample: list[Row] = []
    # Under the wrong delimiter, quotes seem to stand in the wrong places.
    with suppress(TableFault):
        sample.extend(islice(_rows(lines, delimiter), _ROWS_SAMPLED))
    most_above = 0
    for index, (line, cells) in enumerate(sample):
        # A row that is no fuller than one above it is data, even if a value is a column's name.
        filled = sum(map(bool, cells))
        if filled > most_above and not lacking(having, cells):
            is_even = all(len(below) == len(cells) for _, below in sample[index:])
            return _Reading(delimiter, line, cells, is_even)
        most_above = max(most_above, filled)
    return None


def _rows(lines: io.StringIO, delimiter: str) -> Iterator[Row]:
    """Each row that is not blank, with the line on which it begins."""
    csv = _private_csv()
    lines.seek(0)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip(" \t") for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableFault(f"{error}; {_QUOTE_ADVICE}", line) from None


@cache
def _private_csv() -> Any:
    """A second instance of the module, since its limit on a cell's size is process-wide."""
    spec = importlib.util.find_spec("_csv")
    if spec is None or spec.loader is None:
        raise ImportError("this Python has no _csv module")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MOST_TABLE_BYTES)
    return module
