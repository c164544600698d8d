import json

import pytest

import degenbench
from degenbench import knowledge


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    out = tmp_path_factory.mktemp("knowledge") / "task"
    return degenbench.generate("nntp", seed=1, condition="knowledge", out=out)


@pytest.fixture
def right(task):
    """The right letter and its text, for each question in turn."""
    key = json.loads((task.private / "truth.json").read_bytes())["answers"]
    questions = json.loads((task.public / "questions.json").read_bytes())["questions"]
    return ((key[q["id"]], q["options"][key[q["id"]]]) for q in questions)


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("{}", "passed"),
        (" **{}**. Because.", "passed"),
        ("({}) it is", "passed"),
        ("A guess is hard.\nThe answer is {}.", "passed"),
        ("{}, because I know", "passed"),
        ("{} is correct", "passed"),
        ("{}\n\nThe RFC says so.", "passed"),
        ("Answer: I think option {}", "passed"),
        ("A guess is hard.", "failed"),
        ("{}, B, C", "failed"),
        ("Answer: {} or Z", "failed"),
        ("Z, {}", "failed"),
        ("I will not say {}", "failed"),
    ],
)
def test_a_reply_must_name_one_letter(task, right, tmp_path, reply, outcome):
    record = knowledge.by_chat(task, lambda prompt: reply.format(next(right)[0]), out=tmp_path)
    assert (record.verdict.outcome, record.verdict.progress) == (outcome, outcome == "passed")


def test_likelihood_is_taken_per_byte_and_reported_against_chance(task, right, tmp_path):
    def knowing(context, endings):
        answer = f" {next(right)[1]}"
        return [-len(ending.encode()) * (1 if ending == answer else 1.01) for ending in endings]

    record = knowledge.by_likelihood(task, knowing, out=tmp_path / "a", solver="a")
    assert (record.verdict.outcome, record.solver["prompt_format"]) == ("passed", "likelihood")
    knowledge.by_chat(task, lambda prompt: "A", out=tmp_path / "b", solver="b")
    knows, guesses = degenbench.report(tmp_path).cells
    assert (knows.accuracy.value, knows.chance, knows.measures) == (1, 0.25, ())
    assert abs(guesses.accuracy.count - guesses.accuracy.total / 4) < 1


def test_wrong_calls_are_refused(task, example_task, tmp_path):
    with pytest.raises(degenbench.UsageError, match="each of 4 options"):
        knowledge.by_likelihood(task, lambda context, endings: [0.0], out=tmp_path)
    with pytest.raises(degenbench.UsageError, match="condition='knowledge'"):
        knowledge.by_chat(example_task, str, out=tmp_path)


def test_no_model_is_asked_for_a_run_that_cannot_be_stored(task, tmp_path):
    (tmp_path / "mine").touch()
    with pytest.raises(degenbench.UsageError, match="not empty"):
        knowledge.by_chat(task, pytest.fail, out=tmp_path)


class Throttled(Exception):
    status_code = 429


def test_an_outage_is_retried_and_then_keeps_the_run(task, right, tmp_path, monkeypatch):
    monkeypatch.setattr("degenbench._harnesses.retrying._FIRST_WAIT", 0)
    fates = iter([None, Throttled(), None, *[ConnectionResetError("gone")] * 4])

    def chat(prompt):
        if fate := next(fates):
            raise fate
        return next(right)[0]

    record = knowledge.by_chat(task, chat, out=tmp_path)
    assert (record.verdict.outcome, record.verdict.reason) == (
        "unavailable",
        "ConnectionResetError: gone",
    )
    assert len(json.loads((tmp_path / "submission/answers.json").read_bytes())) == 2


def test_a_model_that_refuses_all_has_no_accuracy_and_is_one_model(task, example_task, tmp_path):
    record = knowledge.by_chat(
        task, lambda _: "I can't help with that.", out=tmp_path / "a", solver="m"
    )
    degenbench.run(example_task, out=tmp_path / "b", solver="m")
    report = degenbench.report(tmp_path)
    (cell,) = (each for each in report.cells if each.condition == "knowledge")
    assert (record.stop, cell.accuracy.value, cell.refused_questions > 0) == ("refused", None, True)
    assert [each.label for each in report.configurations] == ["m"]
