import json

import pytest

import degenbench
from degenbench import knowledge
from degenbench._generating.quiz import _is_typed_right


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


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    """A task with typed questions, and the right answer to each prompt."""
    out = tmp_path_factory.mktemp("typed") / "task"
    task = degenbench.generate("archive", seed=1, preset="expert", condition="knowledge", out=out)
    key = json.loads((task.private / "truth.json").read_bytes())["answers"]
    questions = json.loads((task.public / "questions.json").read_bytes())["questions"]
    assert [each["options"] for each in questions] == [{}] * 12

    def answer_to(text):
        return next(key[each["id"]] for each in questions if each["prompt"] in text)

    return task, answer_to


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("{}", "passed"),
        ("It might be 7.\n\n**Answer:** `{}`.", "passed"),
        ("Answer: 7\nNo, wait.\nFinal answer:\n{}\n", "passed"),
        ("Here is my final answer:\n\nAnswer: {}", "passed"),
        ("Answer: 7? No. **Answer: {}.**", "passed"),
        ("__Answer:__ {}", "passed"),
        ("`Answer:`\n{}", "passed"),
        ("Answer:\n```text\n{}\n```", "passed"),
        ("<think>Answer: 7</think>{}", "passed"),
        ("Answer: {} or 7", "failed"),
        ("Answer: {}0", "failed"),
        ("{}\n7", "failed"),
        ("A", "failed"),
    ],
)
def test_a_typed_answer_must_be_exact(typed, tmp_path, reply, outcome):
    task, answer_to = typed
    record = knowledge.by_chat(task, lambda it: reply.format(answer_to(it).upper()), out=tmp_path)
    assert (record.verdict.outcome, record.verdict.progress) == (outcome, outcome == "passed")


def test_a_typed_number_may_be_a_json_number_or_have_commas():
    spellings = (16384, "16,384", "1,6384", 16384.0)
    assert [_is_typed_right(each, "16384") for each in spellings] == [True, True, False, False]


def test_only_a_model_that_is_given_the_options_can_guess(typed, tmp_path):
    task, answer_to = typed

    def knowing(context, endings):
        return [-len(it.encode()) * (1 if it[1:] == answer_to(context) else 2) for it in endings]

    knowledge.by_likelihood(task, knowing, out=tmp_path / "a", solver="a")
    knowledge.by_chat(task, answer_to, out=tmp_path / "b", solver="b")
    cells = degenbench.report(tmp_path).cells
    assert [(cell.accuracy.value, cell.chance) for cell in cells] == [(1, 0.25), (1, 0)]
