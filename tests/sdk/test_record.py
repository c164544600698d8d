import hashlib
import json

import pytest

import degenbench
from degenbench import UsageError
from support.machine import cli_json

STEPS = {
    "schema_version": "ATIF-v1.8",
    "agent": {"name": "mine", "version": "1"},
    "steps": [{"step_id": 1, "source": "agent", "message": "RESULT: failure", "extra": {"a": 1}}],
    "final_metrics": {"total_prompt_tokens": 9},
}


@pytest.fixture
def record(example_task, tmp_path):
    (tmp_path / "nothing").mkdir()
    return lambda **options: degenbench.record(
        example_task, tmp_path / "nothing", out=tmp_path / "run", **options
    )


def test_what_is_not_known_stays_unknown(record):
    stored = record(solver="mine")
    known = {key: value for key, value in stored.solver.items() if value != "unknown"}
    assert known == {"name": "mine", "guidance": "none"}
    assert {"lineage", "stage", "sampling", "budget", "attempt", "harness"} < stored.solver.keys()
    assert {*stored.cost.model_dump().values(), stored.trajectory} == {"unknown"}


def test_steps_and_intermediate_outputs_are_kept_with_digests(record, example_task, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/draft.txt").write_text("draft")
    (tmp_path / "steps.json").write_text(json.dumps(STEPS))
    options = ("--trajectory", "steps.json", "--logs", "logs", "--cost", "usd=0.5", "--out", "run")
    _, stored = cli_json("record", example_task.path, "nothing", *options, cwd=tmp_path)
    assert json.loads((tmp_path / "run" / stored["trajectory"]).read_bytes()) == STEPS
    assert stored["digests"]["logs/draft.txt"] == hashlib.sha256(b"draft").hexdigest()
    assert (stored["cost"]["usd"], stored["solver"]["claimed"]) == (0.5, False)


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize(("steps", "claimed"), [(json.dumps(STEPS), False), ("[1", True)])
def test_a_command_can_leave_its_own_steps(example_task, tmp_path, steps, claimed):
    script = 'echo "$0" > $DEGENBENCH_LOGS/trajectory.json; echo RESULT: success'
    stored = degenbench.run(example_task, out=tmp_path / "run", command=["sh", "-c", script, steps])
    assert (stored.solver["claimed"], stored.solver["budget"]["seconds"]) == (claimed, 1800)
    assert (stored.cost.input_tokens, len(stored.notes)) == (("unknown", 1) if claimed else (9, 0))
    assert stored.verdict.outcome == "not_attempted"


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize(
    "value",
    ["1e999", "-1e999", "9" * 5000, r'"\ud800"', "[" * 300 + "]" * 300],
    ids=["infinite", "negative", "long", "surrogate", "deep"],
)
@pytest.mark.parametrize("place", ['"a": 1', '"total_prompt_tokens": 9'])
def test_no_trajectory_makes_a_run_vanish(example_task, tmp_path, place, value):
    steps = json.dumps(STEPS).replace(place, place[:-1] + value)
    script = 'printf %s "$0" > $DEGENBENCH_LOGS/trajectory.json; touch $DEGENBENCH_OUTPUT/answer'
    degenbench.run(example_task, out=tmp_path / "run", command=["sh", "-c", script, steps])
    assert [run.outcome for run in degenbench.report(tmp_path / "run").runs] == ["failed"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"cost": {"dollars": 1}}, "usd, input_tokens"),
        ({"cost": {"usd": -1}}, "usd"),
        ({"trajectory": {"steps": []}}, "ATIF: schema_version"),
        ({"trajectory": "absent.json"}, "absent.json"),
        ({"solver": {"attempt": "first"}}, "whole number"),
        ({"solver": {"claimed": "yes"}}, "true or false"),
    ],
)
def test_a_faulty_description_is_refused(record, options, complaint):
    with pytest.raises(UsageError, match=complaint):
        record(**options)
