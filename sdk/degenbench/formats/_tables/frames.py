"""The layouts in which pandas and R save a data frame as one JSON object."""

from collections.abc import Mapping, Sequence
from typing import Any

from degenbench.formats._tables.table import TableFault, lacking

Frame = tuple[list[dict[str, object]], Sequence[object]]
"""The records, and the label of each if there are any."""


def frame_in(document: Mapping[str, Any], having: Sequence[str]) -> Frame | None:
    """None if the object has none of these layouts. `having` tells its columns from its rows."""
    values = list(document.values())
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        return _split(document)
    match document:
        case {"schema": {"primaryKey": ["index"]}, "data": list(rows)} if all(
            isinstance(row, dict) and "index" in row for row in rows
        ):
            return rows, [row.pop("index") for row in rows]
    names_columns = bool(having) and not lacking(having, list(document))
    if values and all(isinstance(each, dict) for each in values):
        labels = list(dict.fromkeys(label for each in values for label in each))
        if names_columns or (not having and labels and all(map(str.isdecimal, labels))):
            columns = document.items()
            return [{n: cells[at] for n, cells in columns if at in cells} for at in labels], labels
        if having or all(map(str.isdecimal, document)):
            return values, list(document)
    lengths = {len(each) if isinstance(each, list) else 0 for each in values}
    # Scrapy's loaders wrap each value of a single record in an array.
    if names_columns and min(lengths) == max(lengths) > 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)], ()
    return None


def _split(document: Mapping[str, Any]) -> Frame | None:
    columns, rows, index = document["columns"], document["data"], document.get("index", [])
    if not all(isinstance(each, list) for each in (columns, rows, index)):
        return None
    if not all(isinstance(row, list) for row in rows):
        return None
    names = [str(name) for name in columns]
    if len(index) not in (0, len(rows)) or {len(set(names)), *map(len, rows)} != {len(names)}:
        raise TableFault("the rows in 'data' do not fit 'columns' and 'index'")
    return [dict(zip(names, row, strict=False)) for row in rows], index
