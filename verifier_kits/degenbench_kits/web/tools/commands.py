"""`degenbench web check`."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from degenbench import UsageError
from degenbench.kit import Output, some, table, tidy
from degenbench_kits.web.check.compare import Comparison, Score
from degenbench_kits.web.tools.cells import as_json
from degenbench_kits.web.tools.datasets import check_dataset

_MOST_SHOWN = 20
_WIDEST_CELL = 60

_Names = list[str] | None


def check(
    expected: Annotated[Path, Argument(help="The right dataset: CSV, .xlsx, JSON or JSON Lines.")],
    actual: Annotated[Path, Argument(help="The dataset to check, in any of those formats.")],
    key: Annotated[
        list[str], Option(metavar="FIELD", help="What identifies a record. Repeat to combine.")
    ],
    text: Annotated[_Names, Option(metavar="FIELD", help="Never read this as numbers.")] = None,
    ignore: Annotated[_Names, Option(metavar="FIELD", help="Do not compare this.")] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark, . or , where it is unclear.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="For a file that is not Unicode, such as cp1252.")
    ] = None,
) -> Output:
    """Compare two datasets, with precision and recall for each field."""
    found = check_dataset(
        expected,
        actual,
        key=key,
        text=text or (),
        ignore=ignore or (),
        decimal=decimal,
        encoding=encoding,
    )
    if found.fault and not (actual.exists() and actual.samefile(expected)):
        raise UsageError(found.fault)
    document = {
        "format": 1,
        "ok": found.ok,
        **vars(found),
        "records": _figures(found.records),
        "fields": {field: _figures(score) for field, score in found.fields.items()},
        # A number with more digits than a float's becomes a string.
        "differences": json.loads(as_json([vars(difference) for difference in found.differences])),
    }
    return Output(document, "\n\n".join(filter(None, _blocks(found))), 0 if found.ok else 1)


def _figures(score: Score) -> dict[str, object]:
    return {**vars(score), "precision": score.precision, "recall": score.recall}


def _blocks(found: Comparison) -> Iterator[str]:
    if found.fault:
        yield tidy(found.fault)
    scores = [("(records)", found.records), *found.fields.items()]
    yield _table(
        ("field", "precision", "recall"),
        [
            (name, _share(s.agreeing, s.actual), _share(s.agreeing, s.expected))
            for name, s in scores
        ],
    )
    lists = {
        "missing records": found.missing,
        "unexpected records": found.unexpected,
        "repeated records": found.repeated,
        "missing columns": found.missing_columns,
        "columns not compared": found.ignored_columns,
    }
    yield "\n".join(
        f"{title}: {some(map(_plain, names), _MOST_SHOWN)}"
        for title, names in lists.items()
        if names
    )
    if found.differences:
        cells = [
            (d.key, d.place, d.field, as_json(d.expected), as_json(d.actual), d.cause)
            for d in found.differences[:_MOST_SHOWN]
        ]
        yield _table(("key", "at", "field", "expected", "actual", "cause"), cells)
        causes = Counter(difference.cause for difference in found.differences).most_common()
        rest = "; --json lists all" if len(found.differences) > _MOST_SHOWN else ""
        yield f"differing cells: {', '.join(f'{n:,} {cause}' for cause, n in causes)}{rest}"
    yield "the datasets agree" if found.ok else "the datasets differ"


def _share(count: int, total: int) -> str:
    """Rounded down, so that only a perfect score shows as 1."""
    return f"{count * 1000 // total / 1000:.3f} ({count:,}/{total:,})" if total else "undefined"


def _plain(text: str) -> str:
    """Short, and with nothing in it that a terminal would act on."""
    return tidy(text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 3]}...")


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return table([[_plain(cell) for cell in row] for row in (heading, *rows)])
