"""When two cells of users' datasets agree, and what to call it when they do not."""

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal, InvalidOperation
from functools import cached_property

from degenbench import UsageError
from degenbench.formats import Table, TypedCell
from degenbench_kits.web.check.compare import is_value

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
# A leading zero or plus sign marks a code or a telephone number, which is text.
_NUMBER_WITH = {
    mark: re.compile(
        rf"-?(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}([{other}'{_SPACES}])[0-9]{{3}}(?:\1[0-9]{{3}})*)"
        rf"(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]{{1,3}})?"
    )
    for mark, other in (".,", ",.")
}
# What R, pandas, Excel and databases write for a missing number.
_NO_NUMBER = frozenset(("NA", "<NA>", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "\\N"))
_TRUTH_VALUES = {"true": True, "false": False}
_DATE_FORMATS = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y")
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)


@dataclass
class Column:
    """One column of one file. `name` is None if the file lacks it."""

    file: str
    table: Table
    name: str | None
    decimal: str | None
    """The user's word on numbers that could be read in two ways."""

    @cached_property
    def is_csv(self) -> bool:
        """Whether all of its values are text, whatever they stand for."""
        return self.table.delimiter is not None

    @cached_property
    def texts(self) -> Sequence[str]:
        """Its different texts, but for the empty one."""
        cells = (record.get(self.name or "") for record in self.table.records)
        return list(dict.fromkeys(cell for cell in cells if isinstance(cell, str) and cell))

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether it is a CSV column of nothing but numbers, some of which may be missing."""
        texts = [text for text in self.texts if text not in _NO_NUMBER] or self.texts
        return self.is_csv and any(
            all(map(pattern.fullmatch, texts)) for pattern in _NUMBER_WITH.values()
        )

    @cached_property
    def _marks_in_evidence(self) -> set[str]:
        fits = (
            [m for m in ".," if _NUMBER_WITH[m].fullmatch(text)]
            for text in self.texts
            if type(text) is str
        )
        return {marks[0] for marks in fits if len(marks) == 1}

    def number(self, value: object) -> Decimal | None:
        """The number that a value stands for, if any."""
        if isinstance(value, TypedCell) and _readings(value):
            value = value.value
        if _is_number(value):
            return Decimal(str(value))
        if not isinstance(value, str) or not self.is_csv:
            return None
        readings = _readings(value)
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), None)
        if len(self._marks_in_evidence) == 1:
            return readings[min(self._marks_in_evidence)]
        # Before the user's word, which may be meant for the other file.
        if self.table.delimiter == "," and "," not in value:
            return readings["."]
        if self.decimal:
            return readings[self.decimal]
        cells = (record.get(self.name or "") for record in self.table.records)
        place = self.table.places[list(cells).index(value)]
        raise UsageError(
            f"{self.file}: {place}: {value!r} in column {self.name!r} could be {readings['.']} or "
            f"{readings[',']}; name the decimal mark with --decimal, or the column with --text"
        )


@dataclass(frozen=True)
class Field:
    """A column of the expected file, with its counterpart."""

    expected: Column
    actual: Column
    is_text: bool
    """Whether the user has said that its digits are no numbers."""

    def value(self, cell: object, column: Column) -> object:
        """What a cell holds: nothing, if it says so among numbers."""
        has_csv = column.is_csv or self.expected.is_csv
        is_missing = has_csv and isinstance(cell, str) and cell in _NO_NUMBER
        return "" if is_missing and self._has_only_numbers else cell

    def judge(self, expected: object, actual: object) -> str | None:
        """Name how two cells differ, or return None if they agree."""
        if isinstance(expected, str) and expected == actual:
            return None
        has_csv = self.expected.is_csv or self.actual.is_csv
        if not is_value(expected) and not is_value(actual):
            # An empty CSV cell is all that either can be saved as.
            return None if has_csv or expected == actual else "null against empty"
        if not is_value(expected) or not is_value(actual):
            return "invented" if is_value(actual) else "dropped"
        if self._agree_as_text(expected, actual) if has_csv else _same_json(expected, actual):
            return None
        return _cause(expected, actual)

    def identity(self, value: object, column: Column) -> object:
        """What pairs a record with another, when this field is a key."""
        if not is_value(value):
            return None
        if not self.is_text and (self._is_numeric or not self.expected.texts):
            # In a key, a JSON string of digits is as good as the number.
            is_json_text = isinstance(value, str) and not column.is_csv
            number = _read_number(str(value), ".") if is_json_text else column.number(value)
            if number is not None:
                return number
        return _composed(value).strip() if isinstance(value, str) else as_json(value)

    @property
    def _is_numeric(self) -> bool:
        return not self.is_text and self.expected.holds_numbers

    @cached_property
    def _has_only_numbers(self) -> bool:
        cells = (record.get(self.expected.name or "") for record in self.expected.table.records)
        values = [cell for cell in cells if cell is not None]
        return self._is_numeric or (not self.is_text and all(map(_is_number, values)))

    def _agree_as_text(self, expected: object, actual: object) -> bool:
        are_texts = isinstance(expected, str) and isinstance(actual, str)
        if not self.is_text and (self._is_numeric or not are_texts):
            due = self.expected.number(expected)
            if due is not None:
                # A number that is wrong in either reading needs no word from the user.
                may_agree = not isinstance(actual, str) or due in _readings(actual).values()
                return may_agree and due == self.actual.number(actual)
        if _is_same_moment(expected, actual) or _is_same_moment(actual, expected):
            return True
        if are_texts:
            one, other = _as_saved(str(expected)), _as_saved(str(actual))
            if self.expected.is_csv and not self.is_text and one.lower() in _TRUTH_VALUES:
                return one.lower() == other.lower()
            return one == other
        text, value = (expected, actual) if isinstance(expected, str) else (actual, expected)
        if isinstance(value, bool):
            return _TRUTH_VALUES.get(str(text).lower()) is value
        if isinstance(value, list | dict):
            with suppress(ValueError, ArithmeticError, RecursionError):
                return _same_json(json.loads(str(text), parse_float=Decimal), value)
        return text == as_json(value)


def as_json(value: object) -> str:
    """A cell's value as JSON spells it."""
    return (
        str(value)
        if isinstance(value, Decimal)
        else json.dumps(value, ensure_ascii=False, default=str)
    )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _is_same_moment(cell: object, text: object) -> bool:
    """A workbook's date or time has no spelling of its own, so any of ISO 8601 will do."""
    if isinstance(cell, TypedCell) and isinstance(cell.value, date | time):
        with suppress(ValueError):
            return type(cell.value).fromisoformat(str(text)) == cell.value
    return False


def _readings(text: str) -> dict[str, Decimal]:
    return {mark: n for mark in ".," if (n := _read_number(text, mark)) is not None}


def _read_number(text: str, mark: str) -> Decimal | None:
    if not (found := _NUMBER_WITH[mark].fullmatch(text)):
        return None
    return Decimal((text.replace(found[1], "") if found[1] else text).replace(",", "."))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _as_saved(text: str) -> str:
    """Without what saving as CSV may change."""
    return _composed(text).replace("\r\n", "\n").replace("\r", "\n").strip(" \t")


def _same_json(one: object, other: object) -> bool:
    """Python's own equality takes true for 1."""
    if isinstance(one, str) and isinstance(other, str):
        return _composed(one) == _composed(other)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same_json, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same_json(v, other[k]) for k, v in one.items())
    if _is_number(one) and _is_number(other):
        return Decimal(str(one)) == Decimal(str(other))
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def _cause(expected: object, actual: object) -> str:
    one, other = str(expected), str(actual)
    if _is_same_day(one, other) or _is_same_day(other, one):
        return "date format"
    if isinstance(expected, str) and isinstance(actual, str):
        if one.split() == other.split():
            return "white space"
        if one.casefold() == other.casefold():
            return "letter case"
    with suppress(InvalidOperation):
        if Decimal(one) == Decimal(other):
            is_same_type = isinstance(expected, str) == isinstance(actual, str)
            return "number format" if is_same_type else "number against text"
    return "value"


def _is_same_day(iso: str, text: str) -> bool:
    """Whether `text` may be how a spreadsheet rewrote a date."""
    try:
        day = date.fromisoformat(iso if len(iso) == len("YYYY-MM-DD") else "")
    except ValueError:
        return False
    for pattern in _DATE_FORMATS:
        with suppress(ValueError):
            if datetime.strptime(text, pattern).date() == day:
                return True
    return text == str((day - _SPREADSHEET_DAY_ZERO).days)
