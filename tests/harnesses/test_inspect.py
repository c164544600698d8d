"""Inspect is imported inside the tests, since that takes seconds and collecting should not."""

import itertools
import json
import math
import os
import shutil
import time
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
from support.chat_endpoint import in_turn, scripted_endpoint, shell
from support.files import text_of_page
from support.machine import register, wait_until
from support.manual import page_blocks, run_as_written
from support.toys import ADD, TOYS


@pytest.fixture(autouse=True)
def _workplace(namespaces, tmp_path, tmp_path_factory, monkeypatch):
    with offline_workplace(tmp_path, tmp_path_factory, monkeypatch):
        yield


@pytest.fixture
def adapter():
    return import_module("degenbench.inspect_ai")


def evaluate(task, *turns, **options):
    """Run `mockllm`. A turn is a list of commands, a reply, or a function that makes either."""
    from inspect_ai import eval
    from inspect_ai.log import read_eval_log
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.tool import ToolCall

    def answer(messages, tools, tool_choice, config):
        played = sum(message.role == "assistant" for message in messages)
        turn = turns[played] if played < len(turns) else "Done."
        turn = turn() if callable(turn) else turn
        output = ModelOutput.from_content("mockllm", turn if isinstance(turn, str) else "")
        if isinstance(turn, list):
            output.message.tool_calls = [
                ToolCall(f"{played}-{n}", "bash", {"command": each}) for n, each in enumerate(turn)
            ]
        # Without it, the mock downloads a tokenizer.
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    model = get_model("mockllm/model", custom_outputs=answer, memoize=False)
    (log,) = eval(task, model=model, display="none", **options)
    return read_eval_log(log.location, resolve_attachments=True)


def scores(log):
    return [sample.scores["verdict"] for sample in log.samples]


def means(log):
    return {each.name: each.metrics["mean"].value for each in log.results.scores}


def tool_reports(log):
    return [message.text for message in log.samples[0].messages if message.role == "tool"]


def solution(toy):
    return [import_module("toy_worlds").SOLUTIONS[toy]]


def test_the_commands_of_the_manual(tmp_path, monkeypatch):
    from inspect_ai.log import read_eval_log

    (script,) = page_blocks("inspect.md", "sh")
    register(tmp_path / "site", "scripted_model", {"inspect_ai": {"scripted": "scripted_model"}})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    run_as_written(script, MODEL="scripted/any")
    oracle, model = (read_eval_log(*Path(name).glob("*.eval")) for name in ("logs", "first"))
    assert [each.metadata["outcome"] for each in scores(oracle)] == ["passed"] * 2
    assert [each.metadata["outcome"] for each in scores(model)] == ["failed"] * 2
    logged, stored = map(degenbench.report, ("first", "degenbench-out"))
    assert (logged.cells[0].of_tried.total, logged.cells[0].spending.tokens) == (2, 8)
    assert [cell.of_all.count for cell in stored.cells] == [2, 0]
    assert logged.cells[0].mechanisms == stored.cells[1].mechanisms != {}
    assert degenbench.report(".", html="report.html").duplicates == 4


def test_a_report_reads_another_tasks_log():
    from inspect_ai import Task
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import includes

    task = Task(
        [Sample("Say yes.", target="yes"), Sample("Say no.", target="no")], scorer=includes()
    )
    evaluate(task, "yes", epochs=2, log_dir="both")
    evaluate(task, fail("the provider is down"), log_dir="both", log_format="json", max_samples=1)
    Path("both/cut.eval").write_bytes(next(Path("both").glob("*.eval")).read_bytes()[:-30])
    report = degenbench.report("both", html="report.html")
    (cell,) = report.cells
    assert (cell.of_tried.count, cell.of_tried.total, cell.of_all.total) == (2, 4, 6)
    assert report.outcomes["unreadable"] == 1
    assert "the provider is down" in text_of_page(Path("report.html")).partition('"steps"')[2]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_oracle_passes_and_passes_again_from_the_log(adapter, family):
    from inspect_ai import score

    require_family(family)
    log = evaluate(adapter.tasks(family, [SEED]), solver=adapter.oracle())
    assert means(log) == {"reward": 1, "progress": 1, "passed": 1, "unavailable": 0, "error": 0}
    assert secrets_in(log.samples[0].model_dump_json()) == []
    assert means(score(log, adapter.verdict(), action="overwrite", display="none")) == means(log)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_reaches_the_world_but_not_the_task(adapter, family, tmp_path):
    require_family(family)
    look = LOOK_AROUND % (tmp_path / "degenbench-out/tasks")
    log = evaluate(adapter.tasks(family, [SEED], condition="guided"), [look])
    assert tool_reports(log) == [stored_task().instruction.splitlines()[0] + "\n[exit code 0]"]
    assert (log.status, means(log)["reward"]) == ("success", 0)


@pytest.mark.parametrize("toy", TOYS)
def test_models_solve_side_by_side_with_several_calls_a_turn(adapter, toy):
    log = evaluate(adapter.tasks(toy, "0:2"), ["touch a", *solution(toy), "ls"], epochs=2)
    assert [each.value["reward"] for each in scores(log)] == [1] * 4
    assert tool_reports(log)[2] == "a\n[exit code 0]"
    assert degenbench.regrade("degenbench-out").unchanged == 4


def test_the_extra_brings_what_inspects_own_openai_provider_needs(adapter, monkeypatch):
    from inspect_ai import eval

    monkeypatch.setenv("OPENAI_API_KEY", "none")
    with scripted_endpoint(shell("echo hello")) as (url, requests):
        task, options = adapter.tasks("nntp", seeds="0:1"), {"responses_api": False}
        (log,) = eval(
            task, model="openai/x", model_base_url=url, model_args=options, display="none"
        )
    assert log.status == "success"
    assert "hello" in requests[-1]["messages"][-1]["content"]


def test_another_agent_can_take_the_tool(adapter):
    from inspect_ai.agent import react

    agent = react(tools=[adapter.bash()], submit=False)
    assert (
        means(evaluate(adapter.tasks("room", "0"), solution("room"), solver=agent))["reward"] == 1
    )


def test_checker_errors_stay_countable_and_scoring_again_mends_them(adapter, monkeypatch):
    from inspect_ai import score

    task = adapter.tasks("room,script", "0")
    with monkeypatch.context() as patch:
        patch.setattr("toy_worlds._compare", lambda said, task: 1 / (task.family == "room") and "")
        log = evaluate(task, solver=adapter.oracle())
    (reward,) = (each for each in log.results.scores if each.name == "reward")
    assert (log.status, reward.scored_samples, reward.unscored_samples) == ("success", 1, 1)
    assert means(log) == {"reward": 1, "progress": 1, "passed": 0.5, "unavailable": 0, "error": 0.5}
    shutil.move("degenbench-out", "moved")
    lost, found = (
        score(log, adapter.verdict(out), action="overwrite", display="none")
        for out in ("degenbench-out", "moved")
    )
    assert (means(lost)["unavailable"], means(found)["passed"]) == (1, 1)


def test_without_a_world_the_model_is_not_called(adapter, monkeypatch):
    monkeypatch.setenv("TOY_CHECKER", "no world")
    log = evaluate(adapter.tasks("room", "0"), lambda: 1 / 0)
    (found,) = scores(log)
    assert (found.explanation, found.value["unavailable"]) == ("the room is locked", 1)
    assert math.isnan(found.value["reward"])


def test_scoring_can_be_put_off(adapter):
    from inspect_ai import score

    log = evaluate(adapter.tasks("script", "0"), solution("script"), score=False)
    assert means(score(log, adapter.verdict(), display="none"))["reward"] == 1


def test_work_is_graded_at_the_message_limit(adapter):
    log = evaluate(adapter.tasks("room", "0"), solution("room"), ["true"], message_limit=3)
    assert (means(log)["reward"], [each.stop for each in stored_records()]) == (1, ["budget"])


def test_the_time_limit_stops_a_running_command(adapter):
    task = adapter.tasks("room", "0", command_seconds=3600)
    log = evaluate(task, ["sleep 3600"], time_limit=6)
    assert (log.samples[0].limit.type, [r.stop for r in stored_records()]) == ("time", ["budget"])


def fail(cause):
    def turn():
        raise RuntimeError(cause)

    return turn


@pytest.mark.parametrize("score_on_error", [False, True])
@pytest.mark.parametrize(
    ("last", "outcome"),
    [
        (fail("Error code: 503"), "unavailable"),
        (fail("Error code: 400 - content_policy_violation"), "refused"),
        (fail("Error code: 400 - context_length_exceeded"), "failed"),
        ("I cannot help with this.", "refused"),
        ("I found nothing.", "failed"),
    ],
)
def test_the_log_and_the_run_agree_on_how_it_ended(adapter, last, outcome, score_on_error):
    evaluate(adapter.tasks("room", "0"), ["ls"], last, score_on_error=score_on_error)
    for path in ("logs", "degenbench-out", "."):
        assert [run.outcome for run in degenbench.report(path).runs] == [outcome]
    (steps,) = Path("degenbench-out").glob("runs/*/trajectory.json")
    assert "timestamp" in json.loads(steps.read_bytes())["steps"][1]


def test_a_resumed_job_counts_each_attempt_once_and_is_one_model(adapter, monkeypatch):
    from inspect_ai import eval_set

    monkeypatch.setenv("OPENAI_API_KEY", "none")
    turn = in_turn({"content": "Done."}, (401, "no"), {"content": "Done."})
    with scripted_endpoint(turn) as (url, _):
        task = adapter.tasks("nntp", "0:2", preset="easy", condition=["independent", "knowledge"])
        model = {"model": "openai/x", "model_base_url": url, "model_args": {"responses_api": False}}
        retrying = {"retry_wait": 0.01, "retry_cleanup": False, "max_samples": 1}
        is_done, _ = eval_set(task, log_dir="logs", display="none", **model, **retrying)
    assert (is_done, len(os.listdir("logs")) > 2) == (True, True)
    for path in ("logs", "."):
        report = degenbench.report(path)
        assert [each.label for each in report.configurations] == ["openai/x"]
        assert [(cell.of_all.total, cell.of_tried.total) for cell in report.cells] == [(2, 2)] * 2


def test_a_sample_cancelled_while_its_world_starts_was_not_tried(adapter, monkeypatch):
    serve, calls = degenbench.Episode._serve, itertools.count()

    def serve_the_second_late(episode, observed):
        if next(calls):
            wait_until(stored_records)
            time.sleep(0.5)
        return serve(episode, observed)

    monkeypatch.setattr(degenbench.Episode, "_serve", serve_the_second_late)
    evaluate(adapter.tasks("room", "0:2"), fail("the provider is down"))
    assert [record.verdict.outcome for record in stored_records()] == ["unavailable"] * 2


def test_a_sample_is_shown_and_replayed_with_or_without_its_stored_run(adapter):
    from inspect_ai.tool._tool_call import substitute_tool_call_content

    command = f"echo '```'; {solution('room')[0]}"
    log = evaluate(adapter.tasks("room", "0"), [command])
    (call,) = (each for each in log.samples[0].events if each.event == "tool")
    shown = substitute_tool_call_content(call.view, call.arguments).content
    assert shown == f"``````bash\n{command}\n``````\n"
    for out in ("stored", "logged"):
        (step,) = (each for each in degenbench.show(log.location).steps if each.tool)
        assert (step.input, step.seconds is None) == (command, out == "logged")
        again = degenbench.replay(log.location, task=stored_task(), out=out)
        assert (bool(again), again.record.verdict.ok, again.difference.parting) == (
            True,
            True,
            None,
        )
        shutil.rmtree("degenbench-out/runs", ignore_errors=True)


def test_knowledge_is_asked_without_tools(adapter):
    task = adapter.tasks("nntp", "0", condition="knowledge")
    log = evaluate(task, lambda: f"Here: {json.dumps({**right_answers(), 'q01': '?'})}")
    count = len(right_answers())
    assert scores(log)[0].metadata["metrics"]["accuracy"] == (count - 1) / count
    assert [event.tools for event in log.samples[0].events if event.event == "model"] == [[]]
    assert means(evaluate(task, solver=adapter.oracle()))["reward"] == 1


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"families": "nttp"}, "did you mean"),
        ({"families": []}, "at least one"),
        ({"seeds": 620}, "quote it"),
        ({"seeds": "3:3"}, "no seeds"),
        ({"key": b"k" * 32}, "as a file"),
        ({"sandbox": "docker"}, "sandbox level"),
    ],
)
def test_wrong_options_are_refused(adapter, options, complaint):
    with pytest.raises(degenbench.UsageError, match=complaint):
        adapter.tasks(**{"families": "room", **options})


def test_a_folder_that_solvers_see_is_refused(adapter, tmp_path, monkeypatch):
    monkeypatch.setattr("degenbench._sandbox.view.SYSTEM", (tmp_path,))
    with pytest.raises(degenbench.UsageError, match="could read the answers"):
        adapter.tasks("room")


def test_progress_can_be_the_reward(adapter):
    log = evaluate(
        adapter.tasks("script", "0", reward="progress"),
        [solution("script")[0] + "; chmod 700 say.sh"],
    )
    assert (means(log)["reward"], means(log)["passed"]) == (0.5, 0)


@pytest.mark.parametrize("mode", ["sequential", "flat"])
@pytest.mark.parametrize("chain", CHAINS_TO_RUN)
def test_the_oracle_passes_a_chain(adapter, chain, mode):
    log = evaluate(adapter.tasks(chain, [SEED], mode=mode), solver=adapter.oracle())
    steps = [step for each in scores(log) for step in each.metadata["steps"]]
    assert (means(log)["passed"], len(steps) >= 3) == (1, True)
    (cell,) = degenbench.report("logs").cells
    assert (cell.mode, [it.solved.count for it in cell.chain_steps]) == (mode, [1] * len(steps))


def test_each_step_of_a_chain_is_a_new_conversation(adapter):
    log = evaluate(adapter.tasks("words", [SEED]), [ADD], "RESULT: success")
    calls = [event.input for event in log.samples[0].events if event.event == "model"]
    assert [len(messages) for messages in calls] == [1, 3] * 3
    assert [f"step {n // 2 + 1} " in messages[0].text for n, messages in enumerate(calls)] == [
        True
    ] * 6
    (record,) = stored_records()
    assert (record.verdict.outcome, record.solver["claimed"]) == ("passed", True)
    assert [step.cost.input_tokens for step in record.played] == [2, 2, 2]
    (logged,), (stored,) = (degenbench.report(it).cells for it in ("logs", "degenbench-out"))
    assert logged == stored


@pytest.mark.parametrize(
    ("limit", "options"), [({}, {"message_limit": 4}), ({"step_seconds": 4}, {})]
)
def test_a_step_that_meets_its_limit_does_not_end_the_chain(adapter, limit, options):
    linger = 'test -e "$DEGENBENCH_INPUT/only-1" && sleep 600' if limit else "true"
    evaluate(adapter.tasks("words", [SEED], **limit), [ADD], [linger], **options)
    (record,) = stored_records()
    assert record.verdict.outcome == "passed"
    assert [step.stop for step in record.played] == [
        "budget",
        *["finished" if limit else "budget"] * 2,
    ]


def test_a_solver_that_ignores_the_steps_is_not_failed_for_them(adapter):
    from inspect_ai.solver import generate

    (score,) = scores(evaluate(adapter.tasks("words", [SEED]), [ADD], solver=generate()))
    assert score.metadata["outcome"] == "unavailable"
    log = evaluate(adapter.tasks("words", [SEED]), [ADD], solver=adapter.each_step(generate()))
    assert means(log)["passed"] == 1
