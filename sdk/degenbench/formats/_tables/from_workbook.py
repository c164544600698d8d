"""Excel workbooks, read with openpyxl into the text that each cell stands for."""

import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from degenbench.formats._tables.grid import ROWS_SAMPLED, Row, header_among, table_below
from degenbench.formats._tables.table import (
    MOST_TABLE_BYTES,
    Table,
    TableFault,
    lacking,
    no_such_column,
)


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
        raise TableFault(f"this is a ZIP file, but no intact .xlsx workbook ({error})") from None


def _chosen(sheets: dict[str, tuple[Any, Any]], having: Sequence[str]) -> Table:
    samples = {name: list(islice(_rows(*pair), ROWS_SAMPLED)) for name, pair in sheets.items()}
    heads = {name: head for name, rows in samples.items() if (head := header_among(rows, having))}
    if not heads:
        tops = [rows[0][1] for rows in samples.values() if rows]
        if not tops:
            raise TableFault("the workbook is empty")
        raise no_such_column(lacking(having, tops[0])[0], tops[0])
    (name, head), *others = heads.items()
    if others:
        cure = "hide or delete all but one"
        raise TableFault(f"the records could be on the sheet {name!r} or {others[0][0]!r}; {cure}")
    return table_below(head, _rows(*sheets[name]), ",", "row")


def _sheets(data: bytes) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """Each visible one twice: with its values, and with its formulas."""
    from openpyxl import load_workbook

    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        if sum(part.file_size for part in parts.infolist()) > MOST_TABLE_BYTES:
            raise TableFault(f"a workbook unpacks to at most {MOST_TABLE_BYTES:,} bytes")
    books = (
        load_workbook(io.BytesIO(data), read_only=True, data_only=only).worksheets
        for only in (True, False)
    )
    for values, formulas in zip(*books, strict=True):
        if values.sheet_state == "visible":
            # Some programs state too small a size, which would cut off the rest.
            values.reset_dimensions()
            formulas.reset_dimensions()
            yield values.title, (values, formulas)


def _rows(values: Any, formulas: Any) -> Iterator[Row]:
    for number, pair in enumerate(zip(values.rows, formulas.rows, strict=True), start=1):
        for cell, source in zip(*pair, strict=True):
            if source.data_type == "f" and cell.value is None and cell.data_type == "n":
                cure = "open the workbook in a spreadsheet, and save it"
                raise TableFault(f"the formula in {source.coordinate} has no stored value; {cure}")
        if any(cells := [_text(cell.value, cell.number_format) for cell in pair[0]]):
            yield number, cells


def _text(value: object, number_format: str | None) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case datetime() if value.time() == time() and "h" not in (number_format or "").lower():
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case int() if number_format and not number_format.strip("0"):
            # A postcode, which is stored without the zeros that it shows.
            return str(value).zfill(len(number_format))
    return str(value).strip(" \t")
