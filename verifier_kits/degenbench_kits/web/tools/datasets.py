"""Holding anyone's dataset against the expected one, each in CSV, a workbook or JSON."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from degenbench import FormatError, UsageError
from degenbench.formats import Table, read_table
from degenbench.kit import Mismatch, StrPath, refuse_link_to, some
from degenbench_kits.web.check.compare import Comparison, Row, compare, is_value
from degenbench_kits.web.tools.cells import Column, Field

_UNNAMED = "(unnamed)"


def check_dataset(
    expected: StrPath,
    actual: StrPath,
    *,
    key: str | Sequence[str],
    text: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
) -> Comparison:
    """Pair two files' records by `key`, and compare the columns of `expected` but for `ignore`.

    Columns in `text` are never read as numbers. `decimal` settles numbers such as 1,234 where
    their column does not, and `encoding` is for a file that is not Unicode. An `actual`
    that is missing or broken has failed, and `fault` says why.
    """
    if not (wanted := _as_list(key)):
        raise UsageError("name the column that identifies a record with --key")
    if decimal not in (None, ".", ","):
        raise UsageError(f"--decimal is '.' or ',', not {decimal!r}")
    due_file, found_file = os.fspath(expected), os.fspath(actual)
    due = read_table(due_file, having=wanted, encoding=encoding)
    if not due.records:
        raise UsageError(f"{due_file} has no records, so there is nothing to compare with")
    ignores_unnamed = _UNNAMED in _as_list(ignore)
    if due.numbered_from is not None:
        ignore = [name for name in _as_list(ignore) if name != _UNNAMED]
    keys, texts, ignored = (
        [_require_column(name, due, due_file) for name in _as_list(names)]
        for names in (wanted, text, ignore)
    )
    names, fault = [name for name in due.columns if name in keys or name not in ignored], ""
    try:
        refuse_link_to(actual, expected)
        found = read_table(found_file, having=wanted, encoding=encoding)
        theirs = {name: _counterpart(name, due, found, found_file) for name in names}
    except (Mismatch, FormatError, UsageError, OSError) as error:
        fault, theirs = str(error), dict.fromkeys(names)
        found = replace(due, columns=(), records=(), places=(), numbered_from=None)
    fields = {
        name: Field(
            Column(due_file, due, name, decimal),
            Column(found_file, found, theirs[name], decimal),
            is_text=name in texts,
        )
        for name in names
    }
    due_rows = _rows(due, {name: (f, f.expected) for name, f in fields.items()}, keys)
    found_rows = _rows(found, {name: (f, f.actual) for name, f in fields.items()}, keys)
    _require_sound_keys(due_rows, keys, due_file)
    judges = {name: field.judge for name, field in fields.items() if name not in keys}
    used = {field.actual.name for field in fields.values()}
    numbers = ["(row numbers)"] * ({due.numbered_from, found.numbered_from} != {None})
    comparison = compare(due_rows, found_rows, judges)
    if comparison.ok and due.numbered_from == found.numbered_from == 1 and not ignores_unnamed:
        fault = fault or _doubt_about_ranks(due_rows, found_rows)
    return replace(
        comparison,
        missing_columns=[name for name in judges if fields[name].actual.name is None],
        ignored_columns=[*numbers, *(name for name in found.columns if name not in used)],
        fault=fault,
    )


def _doubt_about_ranks(due: Sequence[Row], found: Sequence[Row]) -> str:
    """R numbers its rows from 1, and so does a ranking."""
    if [row.identity for row in due] == [row.identity for row in found]:
        return ""
    return (
        "the unnamed first columns give the records different numbers; if those are data, name "
        f"the column, and if they only count the rows, pass --ignore '{_UNNAMED}'"
    )


def _as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _column(name: str, columns: Sequence[str], file: str) -> str | None:
    """The column of that name, or else the only one that differs in case or outer spaces."""
    if name in columns:
        return name
    alike = [each for each in columns if each.strip().casefold() == name.strip().casefold()]
    if len(alike) > 1:
        raise UsageError(f"{file}: {name!r} could be the column {alike[0]!r} or {alike[1]!r}")
    return alike[0] if alike else None


def _require_column(name: str, table: Table, file: str) -> str:
    if (column := _column(name, table.columns, file)) is None:
        raise UsageError(f"{file} has no column {name!r} ({some(map(repr, table.columns), 20)})")
    return column


def _counterpart(name: str, due: Table, found: Table, file: str) -> str | None:
    if name in found.columns:
        return name
    return _column(name, [each for each in found.columns if each not in due.columns], file)


def _rows(
    table: Table, columns: Mapping[str, tuple[Field, Column]], keys: Sequence[str]
) -> list[Row]:
    """The records, under the expected file's column names."""
    records = [
        {
            name: each.get(c.name) if name in keys else f.value(each.get(c.name), c)
            for name, (f, c) in columns.items()
            if c.name is not None
        }
        for each in table.records
    ]
    key_columns = [(name, *columns[name]) for name in keys]
    rows = []
    for place, record in zip(table.places, records, strict=True):
        identity = tuple([f.identity(record.get(name), column) for name, f, column in key_columns])
        shown = " / ".join([str(v) for name in keys if is_value(v := record.get(name))])
        rows.append(Row(identity, shown or f"(no key, {place})", place, record))
    return rows


def _require_sound_keys(rows: Sequence[Row], keys: Sequence[str], file: str) -> None:
    first_with: dict[Hashable, Row] = {}
    for row in rows:
        if not any(is_value(row.values.get(name)) for name in keys):
            raise UsageError(f"{file}: {row.place} has no {keys[0]!r}; fill it in, or remove it")
        if (first := first_with.setdefault(row.identity, row)) is not row:
            cure = "add a second --key" if first.key == row.key else "if it is text, add --text"
            raise UsageError(
                f"{file}: {first.place} and {row.place} have the same key, {row.key!r}; "
                f"remove one, or {cure}"
            )
