"""CSV: finding the delimiter, and reading the rows."""

import importlib.util
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from degenbench.formats._tables.grid import ROWS_SAMPLED, Row, header_among, table_below
from degenbench.formats._tables.table import (
    MOST_TABLE_BYTES,
    Table,
    TableFault,
    lacking,
    no_such_column,
)

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_QUOTE_ADVICE = 'a cell that begins with " must end with one, and a " inside it is doubled'


class _Reading(NamedTuple):
    """How the start of the file looks under one delimiter."""

    delimiter: str
    header_line: int
    header: list[str]
    is_even: bool


def read_csv(text: str, having: Sequence[str]) -> Table:
    """Blank rows are dropped, and cells lose their outer spaces."""
    delimiters = _DELIMITERS
    if hint := _EXCEL_HINT.match(text):
        delimiters, text = hint[1], text[hint.end() :]
    lines = io.StringIO(text, newline=None)
    delimiter, header_line, header, _ = _choose(lines, delimiters, having)
    return table_below((header_line, header), _rows(lines, delimiter), delimiter, "line")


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
        sample.extend(islice(_rows(lines, delimiter), ROWS_SAMPLED))
    if (head := header_among(sample, having)) is None:
        return None
    is_even = all(len(cells) == len(head[1]) for line, cells in sample if line > head[0])
    return _Reading(delimiter, *head, is_even)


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
