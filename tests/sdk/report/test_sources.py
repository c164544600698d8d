"""`harbor-job` is a real job of Harbor 0.25.0. The adapters' tests read their own logs."""

import json
import os
import shutil
from pathlib import Path

import pytest

import degenbench
from support.files import text_of_page

PASS, TIME_OUT, FAILURE = "digest__eMyXNMD", "slow__CPmwtWX", "digest__T78v3tF"


@pytest.fixture
def job(tmp_path):
    return shutil.copytree(Path(__file__).with_name("harbor-job"), tmp_path / "jobs/demo")


def edit(trial, **changes):
    path = trial / "result.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def outcomes(*paths):
    return {os.path.basename(run.name): run.outcome for run in degenbench.report(paths).runs}


def test_a_crashed_checker_is_no_failure(job):
    report = degenbench.report(job.parent)
    nop, oracle = report.cells
    assert [each.label for each in report.configurations] == ["nop", "oracle"]
    assert [(c.of_all.count, c.of_all.total, c.of_tried.total) for c in (nop, oracle)] == [
        (0, 3, 2),
        (2, 3, 2),
    ]
    (cause,) = oracle.causes
    assert (cause.outcome, cause.cause) == (
        "error",
        "RewardFileNotFoundError: No reward file found",
    )
    assert (oracle.out_of_budget, nop.attempted.value, oracle.family) == (1, 0, "ds")


@pytest.mark.parametrize(
    ("exception", "rewards", "outcome"),
    [
        ("EnvironmentStartTimeoutError", None, "unavailable"),
        ("ApiRateLimitError", {"reward": 0}, "unavailable"),
        ("AgentTimeoutError", {"reward": 0}, "failed"),
        ("AgentTimeoutError", None, "failed"),
        ("NonZeroAgentExitCodeError", {"reward": 0}, "failed"),
        ("AgentSafetyRefusalError", {"reward": 0}, "refused"),
        ("VerifierTimeoutError", None, "error"),
        ("CancelledError", None, "unfinished"),
        (None, {"score": 1}, "passed"),
        (None, {"reward": 0.9}, "failed"),
        (None, {"a": 1, "b": 1}, "error"),
    ],
)
def test_each_ending_is_booked_to_its_cause(job, exception, rewards, outcome):
    info = exception and {"exception_type": exception, "exception_message": "why"}
    edit(job / PASS, exception_info=info, verifier_result=rewards and {"rewards": rewards})
    assert outcomes(job)[PASS] == outcome


def raised(kind, message="why"):
    return {"exception_type": kind, "exception_message": message}


def write_trajectory(folder, words, printed=""):
    step = {"step_id": 1, "source": "agent", "message": words}
    step["observation"] = {"results": [{"content": printed}]}
    folder.mkdir(parents=True, exist_ok=True)
    document = {"schema_version": "ATIF-v1.8", "agent": {}, "steps": [step]}
    (folder / "trajectory.json").write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("exception", "is_valid", "outcome"),
    [
        ("SomeAgentsOwnError", True, "passed"),
        ("ApiRateLimitError", True, "passed"),
        ("ApiRateLimitError", False, "unavailable"),
        ("AgentTimeoutError", False, "unavailable"),
    ],
)
def test_harbor_says_whether_a_reward_counts(job, exception, is_valid, outcome):
    edit(job / PASS, exception_info=raised(exception), reward_valid=is_valid)
    assert outcomes(job)[PASS] == outcome


@pytest.mark.parametrize(
    ("second", "outcome"),
    [
        ({"exception_info": None}, "passed"),
        ({"exception_info": raised("ApiOverloadedError")}, "unavailable"),
        ({"exception_info": raised("RewardFileNotFoundError"), "verifier_result": None}, "error"),
        ({"verifier_result": None}, "failed"),
    ],
)
def test_every_step_of_a_trial_counts(job, second, outcome):
    step = {
        "agent_result": {"cost_usd": 0.25, "n_input_tokens": 10, "n_output_tokens": 1},
        "verifier_result": {"rewards": {"reward": 1}},
        "exception_info": raised("AgentTimeoutError"),
    }
    steps = [{**step, "step_name": "one"}, {**step, "step_name": "two", **second}]
    edit(job / PASS, agent_result=None, step_results=steps)
    for name in ("one", "two"):
        write_trajectory(job / PASS / "steps" / name / "agent", f"words of step {name}")
    report = degenbench.report(job / PASS, html=job / "page.html")
    assert [run.outcome for run in report.runs] == [outcome]
    assert text_of_page(job / "page.html").count("words of step") == 2
    if outcome == "passed":
        assert (report.cells[0].spending.usd, report.cells[0].spending.tokens) == (0.5, 22)


@pytest.mark.parametrize(
    ("kind", "printed", "ending", "outcome"),
    [
        ("ApiRateLimitError", "HTTP/1.1 429 Too Many Requests\nRetry-After: 2", "Killed", "failed"),
        ("NetworkConnectionError", "curl: (7) db port 80: No route to host", "Killed", "failed"),
        (
            "ApiRateLimitError",
            "HTTP/1.1 429 Too Many Requests\nRetry-After: 2",
            "API Error: too many requests for this organisation",
            "unavailable",
        ),
        ("ApiRateLimitError", "fine", "API Error: rate limit reached", "unavailable"),
    ],
)
def test_words_that_a_task_printed_are_no_failure_of_the_provider(
    job, kind, printed, ending, outcome
):
    write_trajectory(job / FAILURE / "agent", "trying", printed)
    message = f"Command failed (exit 1): agent\nstdout: {json.dumps(printed)}\nstderr: {ending}"
    edit(job / FAILURE, exception_info=raised(kind, message), reward_valid=False)
    assert outcomes(job)[FAILURE] == outcome


def test_damaged_and_missing_trials_stay_in_the_denominator(job):
    (job / PASS / "result.json").write_text('{"id": ')
    (job / TIME_OUT / "result.json").unlink()
    shutil.rmtree(job / FAILURE)
    report = degenbench.report(job)
    assert [cell.of_all.total for cell in report.cells] == [3, 3]
    found = outcomes(job)
    assert [found[n] for n in (PASS, TIME_OUT, "demo: digest")] == [
        "unreadable",
        *["unfinished"] * 2,
    ]


def test_the_same_trials_found_twice_count_once(job):
    (job / PASS / "result.json").write_text("")
    (job / PASS / "lock.json").write_text("")
    (job / PASS / "config.json").write_text("")
    (job / TIME_OUT / "result.json").unlink()
    shutil.rmtree(job / FAILURE)
    copy = shutil.copytree(job, job.with_name("copy"))
    report = degenbench.report([job / TIME_OUT, job, copy])
    assert [cell.of_all.total for cell in report.cells] == [3, 3]


def test_an_agent_that_never_started_stays_in_its_own_job(job):
    newer = shutil.copytree(job, job.with_name("newer"))
    for trial in newer.glob("*__*"):
        edit(trial, id=f"new {trial.name}", agent_info={"name": "any", "version": "2"})
    failure = {"exception_type": "EnvironmentStartTimeoutError", "exception_message": ""}
    edit(newer / PASS, exception_info=failure, agent_info={"version": "unknown"})
    assert [cell.of_all.total for cell in degenbench.report(job.parent).cells] == [3] * 4


def test_an_agent_with_more_tools_is_another_configuration(job):
    plan = json.loads((path := job / PASS / "lock.json").read_bytes())
    plan["agent"] |= {"mcp_servers": [{"name": "search"}], "kwargs": {"api_key": "x"}}
    path.write_text(json.dumps(plan))
    tools = [each.setup["tools"][:-7] for each in degenbench.report(job).configurations]
    assert "oracle + MCP servers" in tools


def test_absurd_numbers_are_unknown(job):
    usage = {"cost_usd": 1e308, "n_input_tokens": 10**400, "n_output_tokens": 1}
    for trial in job.glob("*__*"):
        edit(trial, agent_result=usage)
    assert {(c.spending.usd, c.spending.tokens) for c in degenbench.report(job).cells} == {
        (None, None)
    }


def test_results_alone_are_enough(job):
    for path in [path for path in job.rglob("*") if path.is_file() and path.name != "result.json"]:
        path.unlink()
    assert [(cell.of_all.count, cell.of_all.total) for cell in degenbench.report(job).cells] == [
        (0, 3),
        (2, 3),
    ]
    assert outcomes(job / PASS / "result.json") == {PASS: "passed"}


def test_a_regraded_trial_replaces_its_source_and_keeps_its_time_out(job):
    again = shutil.copytree(job / TIME_OUT, job.parent / "again/slow__new")
    first = json.loads((again / "result.json").read_bytes())
    source = {"trial_id": first["id"], "path": f"/elsewhere/demo/{TIME_OUT}"}
    config = {**first["config"], "source_trial": source}
    edit(
        again,
        id="new",
        config=config,
        exception_info=None,
        verifier_result={"rewards": {"reward": 0}},
    )
    report = degenbench.report([again, job])
    (run,) = (run for run in report.runs if run.stop == "budget")
    assert (run.name, run.outcome, report.duplicates, len(report.runs)) == (
        str(again),
        "failed",
        1,
        6,
    )


def test_a_trajectory_gives_the_claim_and_the_cost(job):
    steps = [{"step_id": 1, "source": "agent", "message": "All done.\n**RESULT: success**"}]
    totals = {"total_cost_usd": 0.25}
    document = {"schema_version": "ATIF-v1.6", "agent": {}, "steps": steps, "final_metrics": totals}
    for name in (FAILURE, "slow__cnbitbN"):
        (job / name / "agent").mkdir()
        (job / name / "agent/trajectory.json").write_text(json.dumps(document))
    nop = degenbench.report(job).cells[0]
    assert (nop.claimed.count, nop.verified.count, nop.spending.usd) == (2, 0, 0.5)


def test_our_damaged_and_unfinished_runs_are_named(store, summed, tmp_path):
    whole = store(0, "passed")
    (store(1, "passed") / "record.json").write_text("[]")
    (tmp_path / "runs/.degenbench-unfinished-1/observed").mkdir(parents=True)
    (tmp_path / "runs/link").symlink_to(whole)
    shutil.copytree(whole, whole / "submission/forged")
    assert outcomes(tmp_path / "runs", whole) == {
        ".degenbench-unfinished-1": "unfinished",
        "0000": "passed",
        "0001": "unreadable",
    }


def test_another_tasksets_traces(tmp_path):
    def episode(key, **changes):
        trace = {
            "id": key,
            "verifiers": {"version": "0.4.0"},
            "agent": {"config": {"model": "m"}},
            "rewards": {"a": {"score": 1, "weight": 2}, "b": {"score": 1, "weight": 0.5}},
            "metrics": {"length": 7},
            "info": {},
            "ok": True,
            "is_completed": True,
            "timing": {"start": 1},
        }
        return json.dumps(
            {"env": {"id": "sums"}, "task": {"key": key}, "traces": [trace | changes]}
        )

    failure = {"ok": False, "errors": [{"type": "Boom", "message": "no"}]}
    lines = [
        episode("a"),
        episode("b", rewards={"a": {"score": 0.5, "weight": 2}}),
        episode("c", **failure, rewards={"a": None}),
        episode("d", **failure, rewards={}),
        episode("e")[:40],
    ]
    (tmp_path / "traces.jsonl").write_text("\n".join(lines))
    assert list(outcomes(tmp_path).values()) == [
        "passed",
        "failed",
        "error",
        "unavailable",
        "unreadable",
    ]


@pytest.mark.parametrize(("name", "complaint"), [(".", "there is no run"), ("x", "does not exist")])
def test_a_path_without_results_is_refused(tmp_path, name, complaint):
    with pytest.raises(degenbench.UsageError, match=complaint):
        degenbench.report(tmp_path / name)


@pytest.mark.usefixtures("namespaces")
@pytest.mark.parametrize(
    ("key", "network", "flagged"), [(None, True, 1), (None, False, 0), (b"k" * 32, True, 0)]
)
def test_a_solver_that_could_rebuild_its_task_is_flagged(tmp_path, key, network, flagged):
    task = degenbench.generate("nntp", seed=1, preset="easy", key=key, out=tmp_path / "task")
    sandbox = degenbench.Sandbox(network=network)
    degenbench.run(task, out=tmp_path / "run", command=["true"], sandbox=sandbox)
    report = degenbench.report(tmp_path / "run")
    assert {cell.could_rebuild for cell in report.cells} == {flagged}
    assert sum("had the network on rebuildable tasks" in note for note in report.notes) == flagged
