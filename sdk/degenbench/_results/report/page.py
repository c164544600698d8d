"""A report as the data of the viewer."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from degenbench._base.errors import DegenbenchError
from degenbench._results.readers.run_result import MALFORMED, RunResult
from degenbench._results.regrading.stored_run import Skip
from degenbench._results.report import charts
from degenbench._results.report.result import Cell, Report
from degenbench._results.report.tables import (
    by_condition,
    cell_names,
    figure_of,
    preamble,
    spell_rate,
    tables,
)
from degenbench._results.transcripts.reading import transcript_of
from degenbench._results.viewer import page

_MOST_DETAIL = 100 << 20
"""Characters of transcripts in one page."""
_WHY_NO_STEPS = {
    "public": "A public report has no checks and no steps.",
    "private": "The page was full, or the run could not be read. `degenbench show` opens it.",
}
_HEAT_NOTE = (
    "Passes among the tried runs, or right answers, with the 95% interval and the counts. "
    "Where some runs were unavailable, the number of all runs follows."
)


def as_page(report: Report, runs: Sequence[RunResult]) -> str:
    """One file that needs nothing else."""
    words: dict[object, int] = defaultdict(lambda: len(words))
    rows = [
        [
            *(run.name, row.cell, run.task, words[run.ending], words[run.stop], words[run.cause]),
            *(run.progress, run.usd, words[run.failed_checks], words[run.mechanisms]),
        ]
        for row, run in zip(report.runs, runs, strict=True)
    ]
    conditions, cells = by_condition(report)
    heat_maps = defaultdict(list)
    for (solver, family), numbers in cells.items():
        heat_maps[solver].append((family, [numbers.get(each) for each in conditions]))
    data = {
        "home": "overview",
        "visibility": report.visibility,
        "preamble": preamble(report),
        "conditions": conditions,
        "heatMaps": list(heat_maps.items()),
        "heatNote": _HEAT_NOTE,
        "figures": [vars(figure) for figure in charts.figures(report)],
        "tables": [asdict(table) for table in tables(report)],
        "cells": list(_cells(report)),
        "words": list(words),
        "runs": rows,
        "whyNoSteps": _WHY_NO_STEPS[report.visibility],
    }
    transcripts = dict(_transcripts(report, runs)) if report.visibility == "private" else {}
    return page.as_page(data, transcripts, charts.library())


def _cells(report: Report) -> Iterator[dict[str, object]]:
    parts: dict[tuple[int, str], list[int]] = defaultdict(list)
    for number, cell in enumerate(report.cells):
        parts[cell.configuration, cell.condition] += [number] * (cell.mode is None)
    for number, (cell, names) in enumerate(zip(report.cells, cell_names(report), strict=True)):
        yield {
            "title": ", ".join(names),
            "solver": names[0],
            "family": cell.kind,
            **cell.model_dump(include={"preset", "condition"}),
            "parts": [number] if cell.family else parts[cell.configuration, cell.condition],
            **_figures(cell),
        }


def _figures(cell: Cell) -> dict[str, object]:
    rate, everything = figure_of(cell), cell.of_all.total
    counts = [f"{rate.count:,}/{rate.total:,}"] if rate.total else []
    if missing := cell.not_tried.count:
        counts.append(f"{everything:,}\N{NO-BREAK SPACE}run" + "s" * (everything > 1))
    noun = "right" if cell.accuracy else "passed of the tried"
    return {
        "share": rate.value,
        "interval": "{:.0f}\N{EN DASH}{:.0f}".format(*(100 * n for n in rate.interval))
        if rate.interval
        else "",
        "counts": " · ".join(counts),
        "figure": f"{spell_rate(rate)} {noun}; {missing:,} of {everything:,} runs unavailable.",
    }


def _transcripts(report: Report, runs: Sequence[RunResult]) -> Iterator[tuple[int, str]]:
    """Cells and outcomes take turns, so that a full page has some runs of each."""
    taken, turns = Counter[object](), []
    for row in report.runs:
        taken[row.cell, row.outcome] += 1
        turns.append(taken[row.cell, row.outcome])
    allowed = _MOST_DETAIL
    for number in sorted(range(len(runs)), key=turns.__getitem__):
        try:
            text = transcript_of(runs[number]).model_dump_json()
        except (Skip, DegenbenchError, *MALFORMED):
            continue
        if (allowed := allowed - len(text)) < 0:
            return
        yield number, text
