"""Chains in `eval`, and what reports, transcripts and replays make of their runs."""

import csv
import json
import shutil

import pytest

import degenbench
from degenbench import Budget
from support.chat_endpoint import scripted_endpoint, shell
from support.machine import ROOT
from support.toys import ADD

pytestmark = pytest.mark.usefixtures("toy_chains")

AGENT = ["/usr/bin/python3", ROOT / "tests/harnesses/evaluation/small_agent.py", "{instruction}"]
BOTH = pytest.mark.parametrize("command", [None, AGENT], ids=["loop", "program"])


def evaluate(out, *turns, answer=None, **options):
    """The one run's folder, its record, and the model's requests."""
    with scripted_endpoint(*turns, answer=answer) as (url, requests):
        degenbench.evaluate("words", seeds=[1], out=out, model="scripted", base_url=url, **options)
    (run,) = (out / "runs").iterdir()
    return run, degenbench.Record.model_validate_json((run / "record.json").read_bytes()), requests


@BOTH
def test_a_model_meets_each_step_in_a_new_context_and_is_replayed(command, tmp_path):
    run, record, requests = evaluate(tmp_path / "job", shell(ADD), command=command)
    assert [len(each["messages"]) for each in requests] == [1, 3] * 3
    firsts = [each["messages"][0]["content"] for each in requests[::2]]
    assert [f"step {n} " in text for n, text in enumerate(firsts, start=1)] == [True] * 3
    assert (record.verdict.outcome, record.cost.input_tokens) == ("passed", 6)
    (task,) = (tmp_path / "job/tasks").iterdir()
    again = degenbench.replay(run, task=task, out=tmp_path / "again", pause=0)
    assert (bool(again), again.record.verdict.outcome) == (True, "passed")


@BOTH
def test_each_step_has_the_whole_budget(command, tmp_path):
    turns = shell(ADD), shell("true"), shell("true")
    _, record, requests = evaluate(
        tmp_path / "job", *turns, command=command, budget=Budget(turns=2)
    )
    assert ([step.stop for step in record.played], len(requests)) == (["budget"] * 3, 6)
    assert record.verdict.outcome == "passed"


def test_an_outage_in_a_later_step_leaves_the_attempt_to_be_made_again(tmp_path):
    def answer(request):
        is_first = "step 1 " in request["messages"][0]["content"]
        return {"content": "Done."} if is_first else (503, "down")

    model = degenbench.Model(name="scripted", base_url="http://127.0.0.1:1/v1", retries=0)
    with scripted_endpoint(answer=answer) as (url, _):
        report = degenbench.evaluate(
            "words", seeds=[1], out=tmp_path / "job", model=model, base_url=url
        )
    assert (report.outcomes["unavailable"], report.cells[0].mode) == (1, "sequential")


def test_reports_give_each_step_and_never_pool_the_modes(tmp_path):
    def forget_at_the_last(episode):
        episode.exec(["sh", "-c", ADD.replace(">>", ">") if episode.step.number == 3 else ADD])

    ways = [
        {},
        {"max_step": 2},
        {"mode": "flat"},
        {"mode": "flat", "earlier_instructions": True},
    ]
    for number, way in enumerate(ways):
        out = tmp_path / f"jobs/{number}"
        degenbench.evaluate("words", seeds=[1, 2], out=out, agent=forget_at_the_last, **way)
    report = degenbench.report(
        tmp_path / "jobs", csv=tmp_path / "cells.csv", markdown=tmp_path / "r.md"
    )
    assert {cell.mode: (cell.of_tried.count, cell.of_tried.total) for cell in report.cells} == {
        "sequential": (0, 2),
        "sequential to step 2": (2, 2),
        "flat": (4, 6),
        "flat with earlier instructions": (4, 6),
    }
    assert (len(report.cells), report.comparisons, report.solved_by_any) == (4, (), ())
    for cell in (it for it in report.cells if it.mode in ("flat", "sequential")):
        figures = [
            (s.solved.count, s.strict_pass_rate, s.isolated_pass_rate) for s in cell.chain_steps
        ]
        assert figures == [(2, 1, 1), (2, 1, 1), (0, pytest.approx(1 / 3, abs=1e-6), 1)]
    with (tmp_path / "cells.csv").open(encoding="utf-8-sig") as file:
        assert len({row["mode"] for row in csv.DictReader(file)}) == 4
    assert "| words short (flat) | independent | 3 | 0/2 " in (tmp_path / "r.md").read_text()


def test_the_page_draws_the_measures_over_the_steps(words, tmp_path, page):
    degenbench.run(words, out=(run := tmp_path / "run"))
    record = json.loads((run / "record.json").read_bytes())
    for step in record["verdict"]["steps"]:
        step |= {"verbosity": step["number"] / 10, "erosion": 0.5}
    (run / "record.json").write_text(json.dumps(record))
    degenbench.report(run, html=tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    for told in ("step 3: verbosity: 0.30", "step 1: erosion: 0.50", "step 2: solved: 1.00"):
        page.wait_for_selector(f'[aria-label="{told}"]')


def test_a_transcript_has_the_steps_and_a_run_outlives_its_empty_folders(words, tmp_path):
    script = f'test -e "$DEGENBENCH_INPUT/only-1" || {ADD}'
    degenbench.run(words, out=(run := tmp_path / "run"), command=["sh", "-c", script])
    transcript = degenbench.show(run)
    headings = [step.message for step in transcript.steps if step.source == "system"]
    assert headings == [f"Step {it.number} of the chain: {it.name}" for it in words.steps]
    assert (
        transcript.measures[f"step 2, {words.steps[1].name}"]
        == "strict 0.50, isolated 1.00, core 1.00"
    )
    shutil.rmtree(run / "submission/1")
    assert degenbench.regrade(run, tasks=[words.path]).unchanged == 1
