"""The layouts in which pandas and R save a data frame as one JSON object."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from degenbench.formats._tables.table import TableFault, lacking

Frame = tuple[list[dict[str, object]], Sequence[object]]
"""The records, and the label of each if there are any."""


def frame_in(document: Mapping[str, Any], having: Sequence[str]) -> Frame | None:
    """None if the object has none of these layouts. `having` tells its columns from its rows."""
    values = list(document.values())
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        return _split(document)
    names_columns = bool(having) and not lacking(having, list(document))
    if values and all(isinstance(each, dict) for each in values):
        labels = _in_order(dict.fromkeys(label for each in values for label in each))
        if names_columns or (not having and labels and all(map(str.isdecimal, labels))):
            columns = document.items()
            return [{n: cells[at] for n, cells in columns if at in cells} for at in labels], labels
        if having or all(map(str.isdecimal, document)):
            return [document[at] for at in _in_order(document)], _in_order(document)
    elif names_columns and all(isinstance(each, list) for each in values):
        if len(set(map(len, values))) > 1:
            raise TableFault("this has an array for each column, but they differ in length")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)], ()
    return None


def _in_order(labels: Collection[str]) -> list[str]:
    """The order of an object's keys means nothing, and many programs sort them as text."""
    are_numbers = all(map(str.isdecimal, labels))
    return sorted(labels, key=lambda label: (len(label), label)) if are_numbers else list(labels)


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
