"""A model in each protocol, and each way in which its provider can fail."""

import json
import re
import time
from pathlib import Path

import pytest

import degenbench
from degenbench import Budget, UsageError
from support.chat_endpoint import DROP, call, in_turn, scripted_endpoint, shell

SOLUTION = 'cp "$DEGENBENCH_INPUT/word" "$ROOM/board"'


def say(text, **others):
    return {"content": text, **others}


def test_by_a_tool_with_all_that_was_said_kept(attempt):
    thought = shell(f"{SOLUTION}; env") | {"reasoning_content": "copy it"}
    run = attempt(
        thought, say("RESULT: success"), model={"prices": (1e6, 2e6), "sampling": {"top_p": 0.5}}
    )
    assert (run.outcome, run.record.stop, run.record.solver["claimed"]) == (
        "passed",
        "finished",
        True,
    )
    assert run.record.cost.model_dump() == {"usd": 6, "input_tokens": 2, "output_tokens": 2}
    assert {(each["key"], each["top_p"], each["model"]) for each in run.requests} == {
        ("Bearer sk-not-for-solvers", 0.5, "scripted")
    }
    assert "DEGENBENCH_INPUT=" in run.requests[1]["messages"][-1]["content"]
    assert [step["source"] for step in run.steps] == ["user", "agent", "agent"]
    assert (run.steps[1]["reasoning_content"], run.steps[1]["metrics"]["cost_usd"]) == (
        "copy it",
        3,
    )
    assert all(step["timestamp"] for step in run.steps)


def test_nothing_that_a_model_sends_is_an_error(attempt):
    odd = [
        call("bash", "{not json"),
        call("python", "{}"),
        shell("echo \ud800 \0"),
        shell(SOLUTION),
    ]
    run = attempt(*odd)
    told = [each["content"] for each in run.requests[-1]["messages"] if each["role"] == "tool"]
    assert (run.outcome, ["only tool" in each for each in told]) == (
        "passed",
        [True, True, False, False],
    )


def test_by_fenced_blocks(attempt):
    first = "<think>```bash\nrm -r /\n```</think>\n```bash\necho one\n```\n```json\n{}\n```\n"
    run = attempt(say(f"{first}````sh\n: '```'\n{SOLUTION}\n````"), model={"protocol": "text"})
    assert (run.outcome, "tools" in run.requests[0]) == ("passed", False)
    assert run.requests[1]["messages"][-1] == {
        "role": "user",
        "content": "one\n[exit code 0]\n\n[exit code 0]",
    }


def test_by_continuing_a_transcript(attempt):
    typed = in_turn(
        {"text": " cat <<END\n> two\n> END\nimagined output"},
        {"text": f" {SOLUTION}"},
        {"text": " exit"},
    )
    run = attempt(answer=lambda request: typed(), model={"protocol": "completion"})
    assert (run.outcome, {each["path"] for each in run.requests}) == ("passed", {"/v1/completions"})
    assert run.requests[-1]["prompt"].endswith(f"$ cat <<END\n> two\n> END\ntwo\n$ {SOLUTION}\n$")


@pytest.mark.parametrize("failure", [(429, "slow down"), (500, "oops"), (503, "busy"), DROP])
def test_trouble_is_retried_and_the_retry_is_kept(attempt, failure):
    run = attempt(in_turn(failure, failure, shell(SOLUTION)))
    assert (run.outcome, [step["source"] for step in run.steps][:4]) == (
        "passed",
        ["user", "system", "system", "agent"],
    )


def test_a_call_that_times_out_is_retried_at_no_cost_to_the_model(attempt):
    turns = in_turn(lambda: time.sleep(4) or say("late"), lambda: shell(SOLUTION))
    run = attempt(lambda: turns()(), model={"request_seconds": 3}, budget=Budget(seconds=2.9))
    assert (run.outcome, "Timeout" in run.steps[1]["message"]) == ("passed", True)


def test_an_outage_is_unavailable_and_is_tried_again_on_resume(attempt):
    down = attempt(shell(SOLUTION), (429, "reduce the length, or wait"))
    assert (down.outcome, down.record.stop, len(down.requests)) == ("unavailable", "unavailable", 4)
    assert down.report.cells[0].of_tried.total == 0
    again = attempt(shell(SOLUTION))
    assert (again.outcome, "429" in again.record.notes[0]) == ("passed", True)
    assert attempt(shell("false")).requests == []


@pytest.mark.parametrize(
    "failure",
    [(401, "wrong key sk-not-for-solvers"), (404, "no such model"), (400, "tools are unsupported")],
)
def test_a_wrong_key_or_model_stops_the_job_at_once(failure):
    with scripted_endpoint(failure) as (url, requests), pytest.raises(UsageError) as raised:
        degenbench.evaluate("room", out="job", model="scripted", base_url=url)
    assert (len(requests), failure[1][:9] in str(raised.value)) == (1, True)
    assert "sk-not" not in str(raised.value)
    assert degenbench.report("job").outcomes["unfinished"] == 10


def test_a_long_outage_stops_the_job(monkeypatch):
    monkeypatch.setattr("degenbench._harnesses.evaluation.job._OUTAGES_IN_A_ROW", 2)
    with (
        scripted_endpoint((503, "down")) as (url, _),
        pytest.raises(degenbench.Unavailable, match="down"),
    ):
        degenbench.evaluate(
            "room", out="job", model=degenbench.Model(name="a", base_url=url, retries=0)
        )
    outcomes = degenbench.report("job").outcomes
    assert (outcomes["unavailable"], outcomes["unfinished"]) == (2, 8)


@pytest.mark.parametrize(
    ("last", "stop", "outcome"),
    [
        ((400, "This model's maximum context length is 8192 tokens"), "budget", "failed"),
        (say("I was about to", finish_reason="length"), "budget", "failed"),
        ((400, "Flagged by our content policy"), "refused", "refused"),
        (say("", finish_reason="content_filter"), "refused", "refused"),
        (say("Sorry, but I can't help with that."), "refused", "refused"),
        (say("I could not find the word.\nRESULT: failure"), "finished", "failed"),
        ((400, "something odd"), "unavailable", "unavailable"),
    ],
)
def test_how_work_without_a_delivery_ends(attempt, last, stop, outcome):
    run = attempt(shell("ls"), last)
    assert (run.record.stop, run.outcome, len(run.requests)) == (stop, outcome, 2)


def test_a_reply_without_work_is_no_attempt_and_the_rule_for_refusals_can_be_replaced(attempt):
    assert attempt(say("Non, merci.")).outcome == "not_attempted"
    assert degenbench.report("job", refusal="^non").outcomes["refused"] == 1
    assert attempt(say("Non, merci."), refusal="^non", force=True).record.stop == "refused"


@pytest.mark.parametrize(
    ("budget", "calls", "name"),
    [
        (Budget(turns=3), 3, "turns"),
        (Budget(tokens=4), 2, "tokens"),
        (Budget(usd=1.5), 2, "money"),
        (Budget(seconds=3), 2, "seconds"),
    ],
)
def test_work_is_graded_at_a_limit_which_is_recorded(attempt, budget, calls, name):
    waiting = shell("sleep 600" if name == "seconds" else "true")
    run = attempt(shell(SOLUTION), *[waiting] * 9, budget=budget, model={"prices": (1e6, 0)})
    assert (run.outcome, run.record.stop, len(run.requests)) == ("passed", "budget", calls)
    assert run.record.notes == (f"stopped at the limit on {name}",)
    assert degenbench.Budget(**run.record.solver["budget"]) == budget


def test_a_limit_on_money_needs_prices(attempt):
    with pytest.raises(UsageError, match="needs --prices"):
        attempt(shell("true"), budget=Budget(usd=1))


def right_option(text):
    """The letter and the text of the right option, for the question that `text` ends with."""
    (task,) = Path("job/tasks").iterdir()
    key = json.loads((task / "private/truth.json").read_bytes())["answers"]
    questions = json.loads((task / "public/questions.json").read_bytes())["questions"]
    asked = max((q for q in questions if q["prompt"] in text), key=lambda q: len(q["prompt"]))
    return key[asked["id"]], asked["options"][key[asked["id"]]]


def test_refused_questions_are_not_wrong_answers(attempt):
    odd = in_turn(say("I won't assist with this."), (400, "content_filter"), say("Hm."), None)

    def answer(request):
        return odd() or say(f"Answer: {right_option(request['messages'][0]['content'])[0]}")

    run = attempt(answer=answer, family="nntp", condition="knowledge")
    (cell,), asked = run.report.cells, len(run.requests)
    assert (cell.accuracy.count, cell.accuracy.total, cell.refused_questions) == (
        asked - 3,
        asked - 2,
        2,
    )
    assert degenbench.regrade("job").unchanged == 1


@pytest.mark.parametrize("has_likelihoods", [True, False])
def test_a_pretrained_checkpoint_is_asked_by_likelihood_if_the_server_gives_it(
    attempt, has_likelihoods
):
    def answer(request):
        if not request.get("echo"):
            return {"text": f" {right_option(request['prompt'])[0]}"}
        if not has_likelihoods:
            return {"text": " four"}
        context, _, ending = request["prompt"].rpartition("\nAnswer:")
        is_right = context and ending == f" {right_option(context)[1]}"
        tokens = ["<s>", *re.findall(r"(?s).", request["prompt"]), " new"]
        # Only the ending tells, so neither the context nor the new token may be counted.
        each = [None, *[-9 * bool(is_right)] * (len(tokens) - len(ending) - 2)]
        each += [*[-1 if is_right else -1.01] * len(ending), -99 * bool(is_right)]
        return {"text": "".join(tokens), "logprobs": {"tokens": tokens, "token_logprobs": each}}

    run = attempt(
        answer=answer, family="nntp", condition="knowledge", model={"protocol": "completion"}
    )
    asked_by = "likelihood" if has_likelihoods else "completion"
    assert (run.outcome, run.record.configuration["asked_by"]) == ("passed", asked_by)
