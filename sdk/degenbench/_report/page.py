"""A report as one page that needs nothing else."""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from degenbench._report.plot import as_svg
from degenbench._report.result import Report
from degenbench._report.tables import cell_names, preamble, tables
from degenbench._report.trial import Trial, explain
from degenbench._templates import fill_template, read_template
from degenbench._trajectory import Trajectory, text_of

_LONGEST_TEXT = 20_000
_MOST_DETAIL = 100 << 20
"""Characters of checks and steps in one page. Browsers give up on a string five times as long."""
_LEFT_OUT = "The page was full, so checks and steps are left out; report on fewer runs to see them."


def as_page(report: Report, trials: Sequence[Trial]) -> str:
    """The script sets all text as text, and a policy forbids any other script or request."""
    runs, room = [], _MOST_DETAIL
    for run, trial in zip(report.runs, trials, strict=True):
        details = _details(trial, report.visibility) if room > 0 else {"note": _LEFT_OUT}
        runs.append(json.dumps({**run.model_dump(), **details}))
        room -= len(runs[-1])
    summary = {
        "preamble": preamble(report),
        "tables": [asdict(table) for table in tables(report)],
        "cells": [
            {"title": ", ".join(names), "parts": _parts(report, number)}
            for number, names in enumerate(cell_names(report))
        ],
    }
    data = f'{{"summary": {json.dumps(summary)}, "runs": [{",".join(runs)}]}}'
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


def _details(trial: Trial, visibility: str) -> dict[str, object]:
    if visibility == "public":
        return {"note": "A public report has no checks and no steps."}
    checks = trial.checks
    if trial.trajectory is None:
        return {"checks": checks, "note": "No trajectory was stored."}
    try:
        return {"checks": checks, "steps": list(_steps(trial.trajectory()))}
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
