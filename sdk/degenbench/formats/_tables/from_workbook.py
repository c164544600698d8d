"""Excel workbooks, read with openpyxl into the text that each cell stands for."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any, NamedTuple

from degenbench.formats._tables.grid import ROWS_SAMPLED, Row, header_among, table_below
from degenbench.formats._tables.table import (
    MOST_TABLE_BYTES,
    Table,
    TableFault,
    TypedCell,
    lacking,
    no_such_column,
)

_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")


class _Sheet(NamedTuple):
    values: Any
    formulas: Any
    is_stale: bool
    """Whether its writer has left the formulas to be computed, with a 0 in the place of each."""


def read_workbook(data: bytes, having: Sequence[str]) -> Table:
    """The one visible sheet that has these columns."""
    try:
        with warnings.catch_warnings():
            # They are about styles and extensions, which are not read.
            warnings.simplefilter("ignore")
            return _chosen(dict(_sheets(data)), having)
    except (TableFault, MemoryError):
        raise
    except Exception as error:
        # openpyxl raises whatever its parsers do.
        cause = f"this is a ZIP file, but no intact .xlsx workbook ({error})"
        raise TableFault(f"{cause}; save it as .xlsx or CSV") from None


def _chosen(sheets: dict[str, _Sheet], having: Sequence[str]) -> Table:
    samples = {name: list(islice(_rows(*pair), ROWS_SAMPLED)) for name, pair in sheets.items()}
    heads = {name: head for name, rows in samples.items() if (head := header_among(rows, having))}
    if not heads:
        tops = [rows[0][1] for rows in samples.values() if rows]
        if not tops:
            raise TableFault("the workbook's visible sheets are empty")
        raise no_such_column(lacking(having, tops[0])[0], tops[0])
    (name, head), *others = heads.items()
    if others:
        cure = "hide or delete all but one"
        raise TableFault(f"the records could be on the sheet {name!r} or {others[0][0]!r}; {cure}")
    return table_below(head, _rows(*sheets[name]), "\t", "row")


def _sheets(data: bytes) -> Iterator[tuple[str, _Sheet]]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        if sum(part.file_size for part in parts.infolist()) > MOST_TABLE_BYTES:
            raise TableFault(f"a workbook unpacks to at most {MOST_TABLE_BYTES:,} bytes")
        is_stale = b'fullCalcOnLoad="1"' in parts.read("xl/workbook.xml")
    books = (
        load_workbook(io.BytesIO(data), read_only=True, data_only=only).worksheets
        for only in (True, False)
    )
    for values, formulas in zip(*books, strict=True):
        if values.sheet_state == "visible":
            # Some programs state too small a size, which would cut off the rest.
            values.reset_dimensions()
            formulas.reset_dimensions()
            yield values.title, _Sheet(values, formulas, is_stale)


def _rows(values: Any, formulas: Any, is_stale: bool) -> Iterator[Row]:
    for number, pair in enumerate(zip(values.rows, formulas.rows, strict=True), start=1):
        for cell, source in zip(*pair, strict=True):
            is_blank = cell.data_type == "n" and (
                cell.value is None or (is_stale and not cell.value)
            )
            if source.data_type == "f" and is_blank:
                cure = "open the workbook in a spreadsheet, and save it"
                raise TableFault(f"the formula in {source.coordinate} has no stored value; {cure}")
        if any(cells := [_text(cell.value, cell.number_format) for cell in pair[0]]):
            yield number, cells


def _text(value: object, number_format: str | None) -> str:
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).upper()
    if isinstance(value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value).strip(" \t")
    cell = TypedCell(_spelling(value, re.sub(r'["\\]', "", number_format or "")))
    cell.value = value
    return cell


def _spelling(value: object, pattern: str) -> str:
    """As the sheet shows it, where that loses nothing."""
    match value:
        case datetime() if value.time() == time():
            return str(value.date())
        case timedelta():
            minutes, seconds = divmod(abs(value).total_seconds(), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:02g}"
        case int() if re.fullmatch(r"0[0 -]*", pattern) and 0 <= value < 10 ** pattern.count("0"):
            # A postcode is stored without its zeros and its dash.
            return pattern.replace("0", "{}").format(*str(value).zfill(pattern.count("0")))
        case int() | float() if re.fullmatch(r"0\.0+", pattern):
            padded = f"{value:.{len(pattern) - 2}f}"
            return padded if float(padded) == value else str(value)
    return str(value)
