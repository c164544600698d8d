"""The small things that `degenbench.kit` gives every kit."""

import subprocess

import pytest

from degenbench import DegenbenchError
from degenbench.kit import Findings, Job, Log, Mismatch, Question, Stream

LOG = Log("calls.jsonl", lambda *, name: name)


def test_a_log_is_readable_line_by_line_while_it_is_written(tmp_path):
    with LOG.writing(tmp_path) as write:
        assert LOG.read(tmp_path) == []
        assert write({"name": "é\n"}) == (tmp_path / LOG.name).stat().st_size
        assert LOG.read(tmp_path) == ["é\n"]


@pytest.mark.parametrize(
    "text", ["", '{"format": 2}', '{"format": 1}\n{"name', '{"format": 1}\n{"other": 1}']
)
def test_a_damaged_log_counts_as_none(tmp_path, text):
    (tmp_path / LOG.name).write_text(text)
    assert LOG.read(tmp_path) is None


def test_a_script_gets_its_arguments_unquoted_and_stops_at_a_failure(tmp_path):
    job = Job(
        input=tmp_path,
        output=tmp_path,
        endpoints={},
        exec=lambda argv: subprocess.run(argv, capture_output=True),
    )
    assert job.shell('printf %s "$1"', "it's $HOME") == b"it's $HOME"
    with pytest.raises(DegenbenchError, match=r"exit code 1: why$"):
        job.shell("echo why >&2; false; echo further")


def test_the_right_option_is_never_among_the_wrong_ones():
    assert Question.of("?", "b", ["a", "b", "c"]) == Question("?", "b", ["a", "c"])
    drawn = Question.among(Stream(b"secret"), ["a", "b", "c"], str.upper)
    assert drawn.prompt == drawn.right.upper()
    assert sorted([drawn.right, *drawn.wrong]) == ["a", "b", "c"]


def test_one_check_or_several_are_skipped():
    findings = Findings()
    findings.skip("one", "why")
    findings.skip(["two", "three"], "why")
    assert [check.name for check in findings.verdict().checks] == ["one", "two", "three"]


def test_the_remaining_checks_are_skipped_in_their_order():
    findings = Findings(checks=("first", "second", "third"))
    findings.fail("second", "something", Mismatch("wrong"))
    checks = findings.skip_rest("no use").verdict().checks
    assert [(check.name, check.status, check.hint) for check in checks] == [
        ("second", "failed", "wrong"),
        ("first", "skipped", "no use"),
        ("third", "skipped", "no use"),
    ]
