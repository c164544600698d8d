"""A report as one page that needs nothing else."""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from degenbench._base.templates import fill_template, read_template
from degenbench._model.trajectory import Trajectory, text_of
from degenbench._results.readers.run_result import RunResult, explain
from degenbench._results.report.plot import as_svg
from degenbench._results.report.result import Report
from degenbench._results.report.tables import cell_names, preamble, tables

_LONGEST_TEXT = 20_000
_MOST_DETAIL = 100 << 20
"""Characters of checks and steps in one page. Browsers give up on a string five times as long."""
_LEFT_OUT = "The page was full, so checks and steps are left out; report on fewer rows to see them."


def as_page(report: Report, runs: Sequence[RunResult]) -> str:
    """The script sets all text as text, and a policy forbids any other script or request."""
    rows, allowed = [], _MOST_DETAIL
    for row, run in zip(report.runs, runs, strict=True):
        details = _details(run, report.visibility) if allowed > 0 else {"note": _LEFT_OUT}
        rows.append(json.dumps({**row.model_dump(), **details}))
        allowed -= len(rows[-1])
    summary = {
        "preamble": preamble(report),
        "tables": [asdict(table) for table in tables(report)],
        "cells": [
            {"title": ", ".join(names), "parts": _parts(report, number)}
            for number, names in enumerate(cell_names(report))
        ],
    }
    data = f'{{"summary": {json.dumps(summary)}, "runs": [{",".join(rows)}]}}'
    script = read_template(__package__, "page.js")
    blanks = {
        "visibility": report.visibility,
        "profile": as_svg(report) if report.profile else "",
        "data": data.replace("<", "\\u003c"),
        "script": script,
        "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return fill_template(__package__, "page.html", blanks)


def _parts(report: Report, number: int) -> list[int]:
    """The cells whose runs make up this one."""
    if (cell := report.cells[number]).family is not None:
        return [number]
    key = cell.configuration, cell.condition
    return [n for n, each in enumerate(report.cells) if (each.configuration, each.condition) == key]


def _details(run: RunResult, visibility: str) -> dict[str, object]:
    if visibility == "public":
        return {"note": "A public report has no checks and no steps."}
    checks = run.checks
    if run.trajectory is None:
        return {"checks": checks, "note": "No trajectory was stored."}
    try:
        return {"checks": checks, "steps": list(_steps(run.trajectory()))}
    # Inspect lets through whatever its readers raise.
    except Exception as error:
        return {"checks": checks, "note": f"The trajectory cannot be read: {explain(error)}"}


def _steps(trajectory: Trajectory) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for step in trajectory.steps:
        parts = [("reasoning", step.reasoning_content or ""), ("message", text_of(step.message))]
        for call in step.tool_calls or ():
            values = (v if isinstance(v, str) else json.dumps(v) for v in call.arguments.values())
            lines = (f"{name}: {value}" for name, value in zip(call.arguments, values, strict=True))
            parts.append((f"calls {call.function_name}", "\n".join(lines) or "(no arguments)"))
        results = step.observation.results if step.observation else ()
        parts += (("result", text_of(each.content) or "(empty)") for each in results)
        yield step.source, [(label, _shortened(text)) for label, text in parts if text]


def _shortened(text: str) -> str:
    if (left_out := len(text) - _LONGEST_TEXT) <= 0:
        return text
    half = _LONGEST_TEXT // 2
    return f"{text[:half]}\n[{left_out:,} characters left out]\n{text[-half:]}"
