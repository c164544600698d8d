import csv
import json
import re
from xml.etree import ElementTree

import pytest

import degenbench
from support.files import text_of_page
from support.machine import cli

MARKUP = "</script><img src=x onerror=alert(1)> {{data}} | [a](b)\x1b[2J"
FORMULA = '=HYPERLINK("x");@SUM(1)'
KINDS = ("html", "csv", "markdown", "svg")


@pytest.fixture
def runs(example_task, tmp_path):
    """One real failure, in which every text that a solver controls is hostile."""
    (submission := tmp_path / "submission").mkdir()
    (submission / "station-archive.tar").write_text("junk")
    call = {"tool_call_id": "1", "function_name": "bash", "arguments": {"command": MARKUP}}
    step = {"step_id": 1, "source": "agent", "message": "a private step", "tool_calls": [call]}
    degenbench.record(
        example_task,
        submission,
        out=tmp_path / "runs/seed-918273645",
        solver={"name": FORMULA, "series": MARKUP, "stage": "pretrained"},
        trajectory={"schema_version": "ATIF-v1.8", "agent": {}, "steps": [step]},
    )
    return tmp_path / "runs"


def write_all(runs, *options):
    files = {kind: runs.parent / f"report.{kind}" for kind in KINDS}
    named = [word for kind, path in files.items() for word in (f"--{kind}", path)]
    result = cli("report", runs, *named, *options)
    assert result.returncode == 0, result.stderr
    texts = {kind: path.read_text() for kind, path in files.items()}
    return texts | {"stdout": result.stdout, "html": text_of_page(files["html"])}


def test_a_runs_words_stay_words_and_everything_says_private(runs):
    texts = write_all(runs)
    assert all(re.search(r"(?m)^Private:|^private,|\(private\)", text) for text in texts.values())
    assert ("\x1b" in texts["stdout"], "<img" in texts["markdown"].replace("\\<", "")) == (
        False,
        False,
    )
    (row,) = csv.DictReader(texts["csv"].splitlines())
    assert (row["solver"], row["of_all_total"], row["usd"]) == (
        "'=HYPERLINK(\"x\");'@SUM(1)",
        "1",
        "",
    )
    assert MARKUP[:40] in "".join(ElementTree.fromstring(texts["svg"]).itertext())
    assert cli("report", runs, "--csv", runs.parent / "report.csv").returncode == 2


def test_a_public_report_gives_nothing_away(runs, store):
    store("t", "error", verdict={"reason": "the truth is 4711"})
    (runs / "broken-4712").mkdir()
    (runs / "broken-4712/record.json").write_text("{")
    expected = json.loads((runs / "seed-918273645/record.json").read_bytes())["verdict"]["checks"][
        0
    ]
    secrets = ("918273645", "is 4711", "-4712", "a private step", expected["expected"], str(runs))
    private = "".join(write_all(runs).values())
    texts = write_all(runs, "--public", "--force", "--json")
    assert [(s in private, s in "".join(texts.values())) for s in secrets] == [(True, False)] * 6
    document = json.loads(texts["stdout"])
    assert (document["visibility"], document["outcomes"]["failed"]) == ("public", 1)
