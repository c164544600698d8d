"""Agent programs, and the relay through which they reach their model."""

import json
from pathlib import Path

import pytest

import degenbench
from degenbench import Budget, Sandbox, UsageError
from support.adapters import require_family
from support.chat_endpoint import DROP, in_turn, shell

SOLUTION = 'cp "$DEGENBENCH_INPUT/word" "$ROOM/board"'
AGENT = ["/usr/bin/python3", Path(__file__).with_name("small_agent.py"), "{instruction}"]


def curl(body, path="chat/completions", key="$OPENAI_API_KEY"):
    options = f'-s -o /dev/null -w "%{{http_code}} " -H "Authorization: Bearer {key}"'
    return f"curl {options} -d '{json.dumps(body)}' $OPENAI_BASE_URL/{path}"


@pytest.mark.parametrize("streams", [[], ["stream"]])
def test_its_calls_become_the_trajectory_and_the_cost(attempt, streams, isolation):
    turns = in_turn((503, "busy"), shell(f"{SOLUTION}; env")), {"content": "RESULT: success"}
    run = attempt(*turns, command=[*AGENT, *streams], sandbox=Sandbox(level=isolation))
    assert (run.outcome, run.record.cost.input_tokens, run.record.solver["claimed"]) == (
        "passed",
        2,
        True,
    )
    assert {(each["key"], each["model"]) for each in run.requests} == {
        ("Bearer sk-not-for-solvers", "scripted")
    }
    assert [step["source"] for step in run.steps] == ["user", "system", "agent", "agent"]
    assert run.steps[2]["tool_calls"][0]["arguments"] == {"command": f"{SOLUTION}; env"}
    assert "OPENAI_BASE_URL=" in run.steps[2]["observation"]["results"][0]["content"]
    assert run.record.configuration["command"][:3] == ["python3", "small_agent.py", "{instruction}"]
    assert run.record.configuration["network"] is False
    (task,) = Path("job/tasks").glob("room-*")
    assert degenbench.replay(run.folder, task=task, out="again").record.verdict.ok


@pytest.mark.parametrize("family", ["nntp", "network"])
def test_the_relay_is_reached_beside_servers_and_from_among_networks(attempt, family):
    require_family(family)
    run = attempt(shell("echo here"), command=AGENT, family=family, preset="easy")
    assert (run.outcome, run.requests[1]["messages"][-1]["content"]) == ("failed", "here\n")


@pytest.mark.parametrize(
    ("last", "stop"),
    [
        ((503, "down"), "unavailable"),
        (DROP, "unavailable"),
        ((400, "context_length_exceeded"), "budget"),
        ((400, "content_policy_violation"), "refused"),
        ({"content": "I must decline."}, "refused"),
        ((400, "a field of the program's"), "crashed"),
    ],
)
def test_a_program_that_gives_up_is_not_blamed_for_its_provider(attempt, last, stop):
    assert attempt(shell("true"), last, command=[*AGENT, "stream"]).record.stop == stop


def test_a_wrong_key_stops_the_job(attempt):
    with pytest.raises(UsageError, match="no such key"):
        attempt((401, "no such key"), command=AGENT)


@pytest.mark.parametrize(
    ("budget", "name"), [(Budget(turns=2), "turns"), (Budget(seconds=4), "seconds")]
)
def test_a_limit_ends_the_program(attempt, budget, name):
    script = f"{SOLUTION}; while :; do {curl({'messages': []})}; sleep 0.2; done"
    run = attempt(command=["sh", "-c", script], budget=budget)
    assert (run.outcome, run.record.stop, run.record.notes) == (
        "passed",
        "budget",
        (f"stopped at the limit on {name}",),
    )


def test_the_key_serves_for_nothing_else(attempt):
    calls = [
        curl({"messages": []}, key="guessed"),
        curl({}, path="files"),
        curl({"messages": [], "tools": [{"type": "web_search"}]}),
        curl({"messages": 5}),
        curl({"messages": [], "model": "dearer"}),
    ]
    run = attempt(command=["sh", "-c", "; ".join(calls)])
    assert (run.folder / "stdout.log").read_text() == "401 404 400 400 200 "
    assert [each["model"] for each in run.requests] == ["scripted"]
    with pytest.raises(UsageError, match="never let in"):
        attempt(command=AGENT, sandbox=Sandbox(env=["OPENAI_API_KEY"]))


def test_a_program_needs_no_model_and_gets_the_instruction_as_text():
    command = ["sh", "-c", f'{SOLUTION}; printf %s "$0"', "{instruction}"]
    assert (
        degenbench.evaluate("room", seeds=[0], out="job", command=command).outcomes["passed"] == 1
    )
    (printed,) = Path("job/runs").glob("*/stdout.log")
    assert printed.read_text().startswith(degenbench.load(*Path("job/tasks").iterdir()).instruction)
