"""Reading a table from CSV, JSON or JSON Lines, as people and spreadsheets save them."""

import codecs
import os
import re
from collections.abc import Sequence
from pathlib import Path

from degenbench._errors import FormatError, UsageError
from degenbench._folders import StrPath
from degenbench.formats._source import open_regular
from degenbench.formats._tables.from_csv import read_csv
from degenbench.formats._tables.from_json import read_json
from degenbench.formats._tables.table import MOST_TABLE_BYTES, Table, TableFault

# UTF-32's mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a ZIP file; save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
}
_LINE_END = re.compile(r"\r\n?|\n")


def read_table(path: StrPath, *, having: Sequence[str] = (), encoding: str | None = None) -> Table:
    """Read a file of at most 1 GiB. Whatever could be read in two ways raises `FormatError`.

    `having` names columns that must be there, in any case; they find a header below title rows,
    and the records in a JSON object. `encoding` is for a file that is not Unicode.
    """
    name, suffix = os.fspath(path), Path(path).suffix.lower()
    text, codec, start = _decode(_read(name), encoding, name)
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
        raise FormatError(str(fault), start + len(before.encode(codec)), name) from None


def _read(name: str) -> bytes:
    descriptor, found = open_regular(name)
    with os.fdopen(descriptor, "rb") as file:
        if found.st_size > MOST_TABLE_BYTES:
            cause = f"a table has at most {MOST_TABLE_BYTES:,} bytes"
            raise FormatError(cause, MOST_TABLE_BYTES, name)
        return file.read(MOST_TABLE_BYTES)


def _decode(data: bytes, fallback: str | None, name: str) -> tuple[str, str, int]:
    """The text, its codec, and the length of the byte-order mark."""
    try:
        "a".encode(fallback or "utf-8")
    except (LookupError, ValueError) as error:
        raise UsageError(f"unknown encoding {fallback!r}") from error
    for magic, what in _NOT_TEXT.items():
        if data.startswith(magic):
            raise FormatError(f"this is {what}", 0, name)
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    if mark:
        candidates = [_MARKS[mark]]
    elif b"\0" in data[:2]:
        candidates = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        candidates = ["utf-8", fallback] if fallback else ["utf-8"]
    for codec in candidates:
        try:
            return data[len(mark) :].decode(codec), codec, len(mark)
        except UnicodeDecodeError as error:
            offset = len(mark) + error.start
    cure = "save it as UTF-8, or name its encoding (Excel in Western Europe writes cp1252)"
    raise FormatError(f"the text is not {codec}; {cure}", offset, name)
