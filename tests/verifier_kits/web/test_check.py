import json
import shutil

import pytest

import degenbench
from support.kits import failed
from support.machine import require_program

SETTINGS = {"pagination": "numbers", "repeating_end": 1, "throttled_pages": 0, "detail_pages": 2}


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    task = degenbench.generate("web", seed=7, set=SETTINGS, out=folder / "task")
    degenbench.run(task, out=folder / "run")
    return task


@pytest.fixture
def run(task, tmp_path):
    return shutil.copytree(task.path.parent / "run", tmp_path / "run")


def verdict_after(task, run, change):
    path = run / "submission/dataset.json"
    document = json.loads(path.read_bytes())
    change(document["records"])
    path.write_text(json.dumps(document))
    return degenbench.verify(task, run)


def test_one_wrong_cell_is_named_but_its_value_is_kept_from_the_solver(task, run):
    right = {}

    def spoil(records):
        right.update(records[3])
        records[3]["name"] += "s"

    verdict = verdict_after(task, run, spoil)
    assert failed(verdict) == ["fields"]
    assert f"name of {right['id']!r}" in verdict.feedback()
    assert right["name"] not in verdict.feedback()
    assert right["name"] in verdict.checks[2].expected
    assert 0.95 < verdict.progress < 1


def test_the_id_of_a_lost_record_is_kept_from_the_solver(task, run):
    lost = []
    verdict = verdict_after(task, run, lambda records: lost.append(records.pop()["id"]))
    assert failed(verdict) == ["records"]
    assert lost[0] in verdict.checks[1].observed
    assert lost[0] not in verdict.feedback()


def test_ids_alone_earn_no_progress(task, run):
    def keep_ids(records):
        records[:] = [{**dict.fromkeys(each), "id": each["id"]} for each in records]

    assert verdict_after(task, run, keep_ids).progress == 0


def test_giving_every_record_twice_halves_the_progress(task, run):
    assert verdict_after(task, run, lambda records: records.extend(records)).progress == 0.5


def test_a_bare_list_fails_but_keeps_most_of_its_progress(task, run):
    path = run / "submission/dataset.json"
    path.write_text(json.dumps(json.loads(path.read_bytes())["records"]))
    verdict = degenbench.verify(task, run)
    assert (failed(verdict), verdict.progress) == (["dataset"], 0.9)


def test_a_stray_entry_does_not_cost_everything(task, run):
    verdict = verdict_after(task, run, lambda records: records.append("total: 50"))
    assert failed(verdict) == ["dataset", "records"]
    assert 0.85 < verdict.progress < 0.9


def test_a_wrong_value_in_a_tenth_of_the_records_costs_over_a_twentieth(task, run):
    def spoil(records):
        for record in records[::10]:
            record["name"] += "s"

    assert 0.9 < verdict_after(task, run, spoil).progress < 0.95


def test_a_page_may_be_cited_by_any_of_its_addresses(task, run):
    def respell(records):
        first, last = records[0]["sources"], records[-1]["sources"]
        first[0] += "?utm=a&page=1"
        last.append(first[0].replace("page=1", "page=500"))

    assert verdict_after(task, run, respell).outcome == "passed"


@pytest.mark.parametrize(
    "value", ["\ud800", "http://[", 10**400, {"a": 1}, [[[]]], [None], ["http://["], ["\ud800"]]
)
@pytest.mark.parametrize("field", ["id", "stock", "sources"])
def test_odd_values_fail_without_a_crash(task, run, field, value):
    verdict = verdict_after(task, run, lambda records: records[0].update({field: value}))
    assert verdict.outcome == "failed"
    assert verdict.model_dump_json()


@pytest.mark.parametrize(("old", "new"), [('"GET"', '"HEAD"'), ("200}", "429}")])
def test_only_a_page_that_was_really_served_counts_as_covered(task, run, old, new):
    log = run / "observed/http.jsonl"
    log.write_text(log.read_text().replace(old, new))
    verdict = degenbench.verify(task, run)
    assert (failed(verdict), verdict.progress) == (["coverage"], 0)


def test_without_the_log_coverage_is_unavailable_unless_waived(task, run):
    assert degenbench.verify(task, run / "submission").outcome == "unavailable"
    waived = degenbench.verify(task, run / "submission", outputs_only=True)
    assert (waived.outcome, waived.waived) == ("passed", ("coverage",))


@pytest.mark.parametrize(
    ("early", "failing"), [(0, []), (2, []), (3, ["waiting"]), (500, ["waiting"])]
)
def test_asking_again_before_a_429_is_over_fails(tmp_path, early, failing):
    task = degenbench.generate("web", seed=7, preset="easy", out=tmp_path / "task")
    degenbench.run(task, out=tmp_path / "run")
    log = tmp_path / "run/observed/http.jsonl"
    [refusal] = [line for line in log.read_text().splitlines(True) if "429}" in line]
    log.write_text(log.read_text().replace(refusal, refusal * (1 + early)))
    assert failed(degenbench.verify(task, tmp_path / "run")) == failing


@pytest.mark.parametrize("condition", ["independent", "guided"])
def test_the_rule_on_429_is_stated_in_every_condition(tmp_path, condition):
    task = degenbench.generate("web", seed=7, condition=condition, out=tmp_path / "task")
    assert "a third fails the task" in " ".join(task.instruction.split())


def test_a_sandboxed_solver_reaches_the_site_and_looking_is_an_attempt(task, tmp_path, namespaces):
    require_program("curl", "curl")
    script = """curl -fsS "$(echo "$DEGENBENCH_ENDPOINTS" | cut -d'"' -f4)" """
    record = degenbench.run(task, command=["sh", "-c", script], out=tmp_path / "run")
    assert record.verdict.outcome == "failed"
    assert "<h1>Welcome</h1>" in (tmp_path / "run/stdout.log").read_text(errors="replace")
