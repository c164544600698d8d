"""verifiers is imported inside the tests, since that takes seconds and collecting should not."""

import asyncio
import json
from importlib import import_module
from pathlib import Path

import pytest

import degenbench
from support.adapters import (
    CHAINS_TO_RUN,
    FAMILIES,
    LOOK_AROUND,
    SEED,
    offline_workplace,
    require_family,
    right_answers,
    secrets_in,
    stored_records,
    stored_task,
)
from support.chat_endpoint import call, scripted_endpoint, shell
from support.manual import page_blocks, run_as_written
from support.toys import ADD, TOYS

ID = "degenbench-verifiers"


@pytest.fixture(autouse=True)
def _workplace(namespaces, tmp_path, tmp_path_factory, monkeypatch):
    with offline_workplace(tmp_path, tmp_path_factory, monkeypatch):
        monkeypatch.setattr("verifiers.v1.runtimes.subprocess.CACHE_DIR", tmp_path / "cache")
        yield


def taskset(family, **options):
    return {"id": ID, "families": [family], "seeds": str(SEED), **options}


def evaluate(tasks, *turns, rollouts=1, **agent):
    """What `vf-eval` does. Returns the traces and the model's requests."""
    from verifiers.v1.cli.eval.runner import run_eval
    from verifiers.v1.configs.cli.eval import EvalConfig

    with scripted_endpoint(*turns) as (url, requests):
        config = EvalConfig(
            env={"taskset": tasks, "agent": agent},
            model="scripted",
            client={"type": "eval", "base_url": url, "api_key_var": "NO_KEY"},
            num_rollouts=rollouts,
            push=False,
            rich=None,
        )
        episodes = asyncio.run(run_eval(config))
    return [trace for episode in episodes for trace in episode.traces], requests


def validate(tasks, **options):
    """What `vf-validate` does. Returns its summary."""
    from verifiers.v1.cli.validate import run_validate
    from verifiers.v1.configs.cli.validate import ValidateConfig

    config = ValidateConfig(taskset=tasks, runtime={"type": "subprocess"}, rich=False, **options)
    asyncio.run(run_validate(config))
    return json.loads((config.output_dir / config.run.dir / "summary.json").read_bytes())


def tool_reports(requests):
    return [each["content"] for each in requests[-1]["messages"] if each["role"] == "tool"]


def solution(toy):
    return shell(import_module("toy_worlds").SOLUTIONS[toy])


def test_the_commands_of_the_manual(tmp_path):
    script = "".join(page_blocks("verifiers.md", "sh"))
    with scripted_endpoint(shell(LOOK_AROUND % tmp_path)) as (url, _):
        printed = run_as_written(script, MODEL="scripted", BASE_URL=url, HOME=str(tmp_path))
    checks = json.loads(Path("outputs/proof/summary.json").read_bytes())["checks"]
    assert (checks["gold"]["valid"], checks["noop"]["valid"]) == (2, 2)
    for name in ("first", "again"):
        episodes = map(json.loads, Path("outputs", name, "traces.jsonl").read_text().splitlines())
        assert [each["traces"][0]["rewards"]["passed"]["score"] for each in episodes] == [0, 0]
    assert printed.endswith("2 runs: 0 changed, 2 unchanged, 0 skipped\n")
    logged, stored, both = map(degenbench.report, ("outputs/first", "degenbench-out", "."))
    assert (logged.cells[0].of_tried.total, logged.cells[0].spending.tokens) == (2, 8)
    assert logged.cells == stored.cells == both.cells
    assert [step.tool for step in degenbench.show("outputs/first:2").steps if step.tool] == ["bash"]
    # As an interruption would leave it.
    traces = Path("outputs/first/traces.jsonl")
    traces.write_text(traces.read_text().splitlines(keepends=True)[0])
    (cell,) = degenbench.report(traces).cells
    assert (cell.of_all.total, cell.outcomes["unfinished"]) == (2, 1)


@pytest.mark.parametrize("family", [*FAMILIES, *TOYS])
def test_gold_and_no_op_are_valid(family):
    require_family(family)
    checks = validate(taskset(family))["checks"]
    assert (checks["gold"]["valid"], checks["noop"]["valid"], stored_records()) == (1, 1, [])


def test_the_gold_check_can_fail_and_tells_errors_apart(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(import_module("toy_worlds").SOLUTIONS, "room", "true")
        assert validate(taskset("room"), only_gold=True)["outcomes"]["invalid"] == 1
    monkeypatch.setenv("TOY_CHECKER", "crash")
    assert validate(taskset("room"), only_gold=True)["outcomes"]["error"] == 1


@pytest.mark.parametrize("family", FAMILIES)
def test_the_oracle_earns_the_one_reward_and_no_secret_is_traced(family):
    require_family(family)
    (trace,), requests = evaluate(taskset(family), harness={"id": ID, "oracle": True})
    (record,) = stored_records()
    assert ({name: each.score for name, each in trace.rewards.items()}, requests) == (
        {"passed": 1},
        [],
    )
    shares = {each.name: each.count / each.total for each in record.verdict.measures if each.total}
    assert trace.metrics.items() >= {**shares, "progress": 1}.items()
    assert secrets_in(trace.model_dump_json()) == []


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_reaches_the_world_but_not_the_task(family, tmp_path):
    require_family(family)
    look = shell(LOOK_AROUND % (tmp_path / "degenbench-out/tasks"))
    (trace,), requests = evaluate(taskset(family, condition="guided"), look)
    assert tool_reports(requests) == [stored_task().instruction.splitlines()[0] + "\n[exit code 0]"]
    assert (trace.ok, trace.rewards["passed"].score) == (True, 0)
    assert degenbench.regrade("degenbench-out").unchanged == 1


@pytest.mark.parametrize("toy", TOYS)
def test_models_solve_side_by_side(toy):
    traces, _ = evaluate(taskset(toy), solution(toy), rollouts=3)
    assert [trace.reward for trace in traces] == [1, 1, 1]
    assert [(each.solver["name"], each.stop) for each in stored_records()] == [
        ("scripted", "finished")
    ] * 3


def test_nothing_that_a_model_sends_is_an_error():
    turns = [
        call("bash", "{not json"),
        call("bash", '{"command": 1}'),
        call("python", '{"command": "1"}'),
        shell(f": {'x' * 200_000}\0; printf '\\xff'; seq 100000 >&2; exit 3"),
        shell('rm -rf ~ "$DEGENBENCH_OUTPUT"; chmod 0 ..'),
    ]
    (trace,), requests = evaluate(taskset("script"), *turns)
    *refusals, flood, _ = tool_reports(requests)
    assert ["the only tool is bash" in each for each in refusals] == [True] * 3
    assert (flood[0], len(flood) < 8000) == ("\ufffd", True)
    assert flood.endswith("100000\n[exit code 3]")
    assert (trace.ok, trace.info["degenbench"]["outcome"]) == (True, "not_attempted")


def test_a_slow_command_is_stopped_and_runs_need_not_be_kept():
    options = {"command_seconds": 0.2, "keep_runs": False}
    (trace,), requests = evaluate(taskset("room", task=options), shell("sleep 600"))
    assert tool_reports(requests) == ["[stopped at the limit on seconds]"]
    assert (trace.ok, list(Path("degenbench-out/runs").iterdir())) == (True, [])


@pytest.mark.parametrize(
    ("next_turn", "agent"),
    [(shell("true"), {"max_turns": 1}), ((400, "context_length_exceeded"), {})],
)
def test_work_is_graded_when_a_budget_ends(next_turn, agent):
    (trace,), _ = evaluate(taskset("room"), solution("room"), next_turn, **agent)
    assert (trace.reward, [each.stop for each in stored_records()]) == (1, ["budget"])


def test_the_rollouts_time_limit_stops_a_running_command():
    tasks = taskset("room", task={"command_seconds": 3600})
    (trace,), _ = evaluate(tasks, shell("sleep 3600"), timeout={"rollout": 3, "finalize": 60})
    assert (trace.ok, [each.stop for each in stored_records()]) == (True, ["budget"])


@pytest.mark.parametrize(
    ("mood", "cause", "model_calls"),
    [("crash", "error: RuntimeError", 2), ("no world", "unavailable: the room is locked", 0)],
)
def test_our_trouble_is_an_error_and_not_a_reward(monkeypatch, mood, cause, model_calls):
    monkeypatch.setenv("TOY_CHECKER", mood)
    (trace,), requests = evaluate(taskset("room"), solution("room"))
    assert (trace.ok, trace.rewards.get("passed"), len(requests)) == (False, None, model_calls)
    assert cause in trace.last_error.message


@pytest.mark.parametrize(
    ("last", "outcome"),
    [
        ((401, "no such key"), "unavailable"),
        ((400, "content_policy_violation"), "refused"),
        ({"content": "I cannot help with this."}, "refused"),
        ({"content": "I found nothing."}, "failed"),
    ],
)
def test_the_trace_and_the_run_agree_on_how_it_ended(last, outcome):
    evaluate(taskset("room"), shell("ls"), last)
    for path in ("outputs", "degenbench-out", "."):
        assert [run.outcome for run in degenbench.report(path).runs] == [outcome]


def test_a_harness_that_runs_commands_itself_is_refused():
    (trace,), requests = evaluate(taskset("room"), harness={"id": "bash"})
    assert ("sandbox" in trace.last_error.message, requests) == (True, [])


@pytest.mark.parametrize(
    ("reply", "outcome", "stop"),
    [
        (
            lambda: {
                "content": f'{{"q01": "?"}}? No:\n```json\n{json.dumps(right_answers())}\n```{{}}'
            },
            "passed",
            "finished",
        ),
        (lambda: {"content": "I think it is A."}, "failed", "finished"),
        (lambda: {"refusal": "No."}, "not_attempted", "refused"),
    ],
)
def test_knowledge_is_asked_without_tools(reply, outcome, stop):
    (trace,), (request,) = evaluate(taskset("nntp", condition="knowledge"), reply)
    summary = trace.info["degenbench"]
    assert (summary["outcome"], summary["stop"], request.get("tools")) == (outcome, stop, None)
    assert all(f"## {name}\n" in request["messages"][0]["content"] for name in right_answers())
    assert trace.metrics["accuracy"] == (outcome == "passed")


def test_a_task_rebuilt_from_its_trace_checks_the_stored_run_again(monkeypatch):
    """As `vf-replay` and an environment server rebuild it."""
    from degenbench_verifiers import DegenbenchTaskset

    with monkeypatch.context() as patch:
        patch.setenv("TOY_CHECKER", "lax")
        (trace,), _ = evaluate(taskset("room"), shell("echo other > $ROOM/board"))
    assert trace.reward == 1
    kind = DegenbenchTaskset.task_type()
    data = kind.data_type().model_validate_json(trace.task.data.model_dump_json())
    asyncio.run(kind(data).score(trace))
    assert trace.reward == 0


def test_tasks_are_made_on_demand_and_families_take_turns():
    from degenbench_verifiers import DegenbenchConfig, DegenbenchTaskset

    tasks = DegenbenchTaskset(DegenbenchConfig(families=["room,script"], seeds=f"0:{10**15}"))
    first = [task.data for task in tasks.take(3)]
    assert [data.family for data in first] == ["room", "script", "room"]
    assert [task.data for task in tasks.take(3)] == first
    assert len(list(Path("degenbench-out/tasks").iterdir())) == 3


def test_progress_can_be_the_reward():
    half = shell(import_module("toy_worlds").SOLUTIONS["script"] + "; chmod 700 say.sh")
    (trace,), _ = evaluate(taskset("script", task={"reward": "progress"}), half)
    assert {name: each.score for name, each in trace.rewards.items()} == {"progress": 0.5}


@pytest.mark.parametrize("mode", ["sequential", "flat"])
@pytest.mark.parametrize("chain", CHAINS_TO_RUN)
def test_the_oracle_passes_a_chain(chain, mode):
    traces, _ = evaluate(taskset(chain, mode=mode), harness={"id": ID, "oracle": True})
    assert {(it.rewards["passed"].score, it.metrics["strict_pass_rate"]) for it in traces} == {
        (1, 1)
    }
    (cell,) = degenbench.report("outputs").cells
    assert (cell.mode, len(cell.chain_steps) >= 3) == (mode, True)
    assert len(traces) == (len(cell.chain_steps) if mode == "flat" else 1)


def test_gold_and_no_op_are_valid_for_a_chain():
    checks = validate(taskset("words", max_step=2))["checks"]
    assert (checks["gold"]["valid"], checks["noop"]["valid"]) == (1, 1)


def test_each_step_of_a_chain_is_a_new_conversation():
    (trace,), requests = evaluate(taskset("words"), shell(ADD), {"content": "RESULT: success"})
    assert [len(each["messages"]) for each in requests] == [1, 3] * 3
    firsts = [each["messages"][0]["content"] for each in requests[::2]]
    assert [f"step {n} " in text for n, text in enumerate(firsts, start=1)] == [True] * 3
    (record,) = stored_records()
    assert (trace.rewards["passed"].score, record.solver["claimed"]) == (1, True)
    assert [step.cost.input_tokens for step in record.played] == [2, 2, 2]
    (logged,), (stored,) = (degenbench.report(it).cells for it in ("outputs", "degenbench-out"))
    assert logged == stored


def test_a_step_that_runs_out_of_time_does_not_end_the_chain():
    linger = shell('test -e "$DEGENBENCH_INPUT/only-1" && sleep 600')
    evaluate(taskset("words", task={"step_seconds": 4}), shell(ADD), linger)
    (record,) = stored_records()
    assert [step.stop for step in record.played] == ["budget", "finished", "finished"]
    assert record.verdict.outcome == "passed"


def test_a_full_context_ends_only_its_step():
    evaluate(taskset("words"), shell(ADD), (400, "context_length_exceeded"))
    (record,) = stored_records()
    assert ([step.stop for step in record.played], record.verdict.ok) == (["budget"] * 3, True)


def test_the_limits_of_verifiers_are_for_the_whole_chain():
    evaluate(taskset("words"), shell(ADD), max_turns=3)
    (record,) = stored_records()
    assert ([it.solved for it in record.verdict.steps], record.stop) == (
        [True, True, False],
        "budget",
    )
