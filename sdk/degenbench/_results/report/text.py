"""A report for the terminal, as Markdown and as CSV. In each, a run's words stay words."""

import csv
import io
import re
import textwrap
from collections.abc import Iterator

from degenbench._base.messages import table
from degenbench._results.report.result import Cell, Rate, Report
from degenbench._results.report.tables import preamble, tables

_MOST_ROWS_SHOWN = 60
_RATES = (
    *("of_all", "of_tried", "not_tried", "attempted", "completed", "claimed", "verified"),
    *("single_attempt", "accuracy"),
)
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~&$@]|(?<=\w)[:.](?=//)|(?<=www)\.")


def as_terminal_text(report: Report) -> str:
    """Long tables are cut short, and say so."""
    blocks = ["\n".join(preamble(report))]
    for each in tables(report):
        rows = [words for _, words in each.rows[:_MOST_ROWS_SHOWN]]
        lines = [each.title, textwrap.fill(each.note, 100), table([each.heading, *rows], "  ")]
        if (unshown := len(each.rows) - len(rows)) > 0:
            lines.append(f"  and {unshown:,} more rows; --json, --markdown and --html have all")
        blocks.append("\n".join(filter(None, lines)))
    return "\n\n".join(blocks)


def as_markdown(report: Report) -> str:
    """With GitHub's tables."""

    def row(words: tuple[str, ...]) -> str:
        return f"| {' | '.join(map(_escaped, words))} |"

    blocks = ["# Report", *map(_escaped, preamble(report))]
    for each in tables(report):
        lines = [row(each.heading), "|---" * len(each.heading) + "|"]
        lines += (row(words) for _, words in each.rows)
        blocks += filter(None, [f"## {each.title}", each.note, "\n".join(lines)])
    return "\n\n".join(blocks) + "\n"


def as_csv(report: Report) -> str:
    """A row for each cell, and one for the runs that belong to none. Undefined is left empty."""
    rows = [dict(_columns(report, cell)) for cell in report.cells]
    if strays := [run.outcome for run in report.runs if run.cell is None]:
        counts: dict[str, object] = {outcome: strays.count(outcome) for outcome in report.outcomes}
        rows.append({"visibility": report.visibility, "solver": "(in no cell)", **counts})
    # The mark makes spreadsheets read it as UTF-8.
    (out := io.StringIO()).write("\ufeff")
    writer = csv.DictWriter(out, list(rows[0]))
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return out.getvalue()


def _columns(report: Report, cell: Cell) -> Iterator[tuple[str, object]]:
    solver = report.configurations[cell.configuration]
    yield from {"visibility": report.visibility, "solver": solver.label}.items()
    yield from {"series": solver.series, "stage": solver.stage}.items()
    yield "family", "(all)" if cell.family is None else cell.family
    for name in ("preset", "condition", "revision", "tasks", "out_of_budget", "chance"):
        yield name, getattr(cell, name)
    yield from cell.outcomes.items()
    for name in _RATES:
        rate: Rate | None = getattr(cell, name)
        low, high = (rate and rate.interval) or (None, None)
        figures = (rate.count, rate.total, rate.value, low, high) if rate else (None,) * 5
        parts = (f"{name}_{part}" for part in ("count", "total", "value", "low", "high"))
        yield from zip(parts, figures, strict=True)
    yield from cell.spending.model_dump().items()
    yield "causes", "; ".join(f"{each.count} {each.outcome}: {each.cause}" for each in cell.causes)
    yield from solver.setup.items()
    yield "could_rebuild", cell.could_rebuild
    yield from {"step": solver.step, "progress": cell.progress, "mode": cell.mode}.items()


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _inert(value: object) -> object:
    """A spreadsheet would run a cell that begins like a formula, and may split cells at `;`."""
    if not isinstance(value, str):
        return value
    return re.sub(r"(?:^|(?<=;))(?=[\s\"]*[=+\-@])", "'", value)
