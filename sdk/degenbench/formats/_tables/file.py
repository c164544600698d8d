"""Reading a table from CSV, a workbook or JSON, as people and spreadsheets save them."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from degenbench._base.errors import FormatError, UsageError
from degenbench._base.folders import StrPath
from degenbench.formats._source import open_regular
from degenbench.formats._tables.from_csv import read_csv
from degenbench.formats._tables.from_json import read_json
from degenbench.formats._tables.from_workbook import read_workbook
from degenbench.formats._tables.table import MOST_TABLE_BYTES, Table, TableFault

_ZIP = b"PK\x03\x04"
_NOT_TEXT = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook; save it as .xlsx without a password",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
}
_LINE_END = re.compile(r"\r\n?|\n")


def read_table(path: StrPath, *, having: Sequence[str] = (), encoding: str | None = None) -> Table:
    """Read a file of at most 1 GiB. Whatever could be read in two ways raises `FormatError`.

    `having` names columns that must be there, in any case; they find a header below title rows,
    and the records in a JSON object. `encoding` is for a file that is not Unicode.
    """
    name, suffix = os.fspath(path), Path(path).suffix.lower()
    if (data := _read(name)).startswith(_ZIP):
        try:
            return read_workbook(data, having)
        except TableFault as fault:
            raise FormatError(str(fault), 0, name) from None
    text, codec = _decode(data, encoding, name)
    del data
    opening = text.lstrip()[:3]
    is_json = suffix in (".json", ".jsonl", ".ndjson") or (
        opening.startswith(("[", "{")) and suffix not in (".csv", ".tsv")
    )
    try:
        if not opening:
            raise TableFault("the file is empty")
        if opening == "```":
            raise TableFault("the file begins with a Markdown code fence; remove it")
        return (read_json if is_json else read_csv)(text, having)
    except TableFault as fault:
        ends = zip(range(fault.line - 1), _LINE_END.finditer(text), strict=False)
        before = text[: max((end.end() for _, end in ends), default=0)]
        raise FormatError(str(fault), len(before.encode(codec)), name) from None


def _read(name: str) -> bytes:
    descriptor, found = open_regular(name)
    with os.fdopen(descriptor, "rb") as file:
        if found.st_size > MOST_TABLE_BYTES:
            cause = f"a table has at most {MOST_TABLE_BYTES:,} bytes"
            raise FormatError(cause, MOST_TABLE_BYTES, name)
        return file.read(MOST_TABLE_BYTES)


def _decode(data: bytes, fallback: str | None, name: str) -> tuple[str, str]:
    """The text and its codec. Two files share `fallback`, and one of them may be UTF-8."""
    try:
        "a".encode(fallback or "utf-8")
    except (LookupError, ValueError) as error:
        raise UsageError(f"unknown encoding {fallback!r}") from error
    for magic, what in _NOT_TEXT.items():
        if data.startswith(magic):
            raise FormatError(f"this is {what}", 0, name)
    unicode = json.detect_encoding(data)
    for codec in (unicode, fallback) if fallback and unicode == "utf-8" else (unicode,):
        try:
            return data.decode(codec), codec
        except UnicodeDecodeError as error:
            offset = len(data) - len(error.object) + error.start
    cure = "save it as UTF-8, or name its encoding (Excel in Western Europe writes cp1252)"
    raise FormatError(f"the text is not {codec}; {cure}", offset, name)
