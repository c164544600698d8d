"""Reporting on 100,000 records. It needs 2 GB of space in the temporary folder."""

import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import degenbench
from benchmarks.measure import Row, memory_row, peak_megabytes

_RECORDS, _SOLVERS, _FAMILIES, _REPEATS = 100_000, 5, 10, 4
_GOAL, _OPENING_GOAL = 60, 3
_REPORT = "import sys, degenbench; degenbench.report(sys.argv[1:])"


def rows(scratch: Path) -> Iterator[Row]:
    """The whole command with its page, beside a loop that only parses the same files."""
    files = _store_records(scratch)
    started = time.perf_counter()
    for file in files:
        json.loads(file.read_bytes())
    parsing, started = time.perf_counter() - started, time.perf_counter()
    command = ["report", f"{scratch}/runs", "--html", f"{scratch}/report.html"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "degenbench", *command], stderr=subprocess.DEVNULL, text=True
    )
    seconds = time.perf_counter() - started
    assert f"{_RECORDS:,} in all" in printed
    yield Row(
        f"`report --html` of {_RECORDS:,} records: time",
        "`json.loads` alone",
        f"{seconds / parsing:.1f}×",
        f"under {_GOAL} s",
        seconds < _GOAL,
        f"{seconds:.0f} against {parsing:.1f} s",
    )
    opening = _seconds_to_open(scratch / "report.html")
    yield Row(
        f"Opening that page of {(scratch / 'report.html').stat().st_size / 1e6:.0f} MB",
        "",
        f"{opening:.1f} s",
        f"under {_OPENING_GOAL} s",
        opening < _OPENING_GOAL,
        "in Chromium, until the heat maps and the first chart are drawn",
    )
    half = [f"{scratch}/runs/{solver}/0" for solver in range(_SOLVERS)]
    yield memory_row(
        f"`report` of {_RECORDS // 2:,} records", peak_megabytes(_REPORT, *half), "", under=287
    )


def _seconds_to_open(file: Path) -> float:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto(file.as_uri())
        page.locator(".chart").first.scroll_into_view_if_needed()
        page.wait_for_selector(".chart svg")
        return time.perf_counter() - started


def _store_records(scratch: Path) -> list[Path]:
    """A real pass and a real failure, under many names."""
    task = degenbench.generate("nntp", seed=0, out=scratch / "task")
    passed = degenbench.run(task, out=scratch / "passed")
    (scratch / "passed/submission/station-archive.tar").write_bytes(b"")
    failed = degenbench.record(
        task,
        scratch / "passed/submission",
        observed=scratch / "passed/observed",
        out=scratch / "failed",
    )
    originals, files = [each.model_dump(mode="json") for each in (passed, failed)], []
    draw = random.Random(14)
    for number in range(_RECORDS):
        instance, solver = divmod(number // _REPEATS, _SOLVERS)
        record = originals[draw.randrange(solver + 2) == 0]
        record["solver"] = {"name": f"model-{solver}"}
        family = f"family-{instance % _FAMILIES}"
        record["task"] |= {"id": str(instance), "instance": str(instance), "family": family}
        (folder := scratch / f"runs/{solver}/{number % 2}/{number}").mkdir(parents=True)
        files.append(folder / "record.json")
        files[-1].write_text(json.dumps(record, indent=2))
    return files
