"""JSON and JSON Lines: finding the records."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal
from itertools import chain

from degenbench.formats._tables.frames import frame_in
from degenbench.formats._tables.table import Table, TableFault, lacking, no_such_column, with_index

MOST_DEPTH = 100

_SPACE = re.compile(r"[ \t\r\n]*")


def read_json(text: str, having: Sequence[str]) -> Table:
    """Arrays of objects, an object that holds one, a data frame, or one object after another."""
    documents = list(_documents(text.replace("\r\n", "\n").replace("\r", "\n")))
    items: Sequence[object] = [document for _, document in documents]
    index: Sequence[object] = ()
    array: Sequence[object] | None = None
    if arrays := [each for each in items if isinstance(each, list)]:
        # Scrapy appends a further array on each run.
        array = [*chain(*arrays)] if len(arrays) == len(items) else None
    elif len(items) == 1 and isinstance(items[0], dict):
        array, index = frame_in(items[0], having) or (_array_in(items[0], having), ())
    places = [f"line {line}" for line, _ in documents]
    if array is not None:
        items, places = array, [f"record {number}" for number in range(1, len(array) + 1)]
    records = []
    for place, item in zip(places, items, strict=True):
        if not isinstance(item, dict):
            raise TableFault(f"{place} is not a JSON object")
        if _is_too_deep(item):
            raise TableFault(f"{place} is nested more than {MOST_DEPTH} levels deep")
        records.append(item)
    table = with_index(Table(_columns(records), records, places, None), index)
    if records and (absent := lacking(having, table.columns)):
        raise no_such_column(absent[0], table.columns)
    return table


def _documents(text: str) -> Iterator[tuple[int, object]]:
    decoder = json.JSONDecoder(
        object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite
    )
    line, counted, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise TableFault(_complaint(error), error.lineno) from None
        except RecursionError:
            raise TableFault(f"this is nested more than {MOST_DEPTH} levels deep", line) from None
        except ValueError as error:
            raise TableFault(f"in the value that begins here, {error}", line) from None
        yield line, document


def _complaint(error: json.JSONDecodeError) -> str:
    here = error.doc[error.pos : error.pos + 2]
    cause = error.msg
    if here in ("//", "/*"):
        cause = "JSON has no comments"
    elif here.startswith(("]", "}")) and error.doc[: error.pos].rstrip().endswith(","):
        cause = "a comma follows the last item"
    return f"not valid JSON at column {error.colno}: {cause}"


def _array_in(document: dict[str, object], having: Sequence[str]) -> list[object] | None:
    """The records, unless the document is itself the only one."""
    arrays = {
        name: value
        for name, value in document.items()
        if isinstance(value, list) and all(isinstance(item, dict) for item in value)
    }
    filled = [name for name in arrays if arrays[name]]
    fitting = [name for name in filled if not lacking(having, _columns(arrays[name]))]
    if having and not lacking(having, list(document)):
        if fitting:
            cause = f"this could be one record, or those in {fitting[0]!r}"
            raise TableFault(f"{cause}; save the records alone, as an array")
        return None
    names = fitting or filled or list(arrays)[:1]
    if len(names) > 1:
        raise TableFault(f"the records could be {names[0]!r} or {names[1]!r}; keep only one")
    return arrays[names[0]] if names else None


def _columns(records: Sequence[dict[str, object]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(records)))


def _is_too_deep(record: dict[str, object]) -> bool:
    level = list(record.values())
    for _ in range(MOST_DEPTH):
        if not (nested := [value for value in level if isinstance(value, (dict, list))]):
            return False
        level = [*chain.from_iterable(v.values() if isinstance(v, dict) else v for v in nested)]
    return True


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(mapping := dict(pairs)) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {name!r} twice")
    return mapping


def _finite(text: str) -> float | Decimal:
    """A `Decimal` where a float would lose digits."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a JSON number; write null for a missing value")
    if (shortest := repr(number)) == text:
        return number
    if (exact := Decimal(text, Context(traps=[]))).is_nan():
        raise ValueError(f"the exponent of {text[:40]} is too large")
    return number if exact == Decimal(shortest) else exact
