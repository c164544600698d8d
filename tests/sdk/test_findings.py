import pytest

from degenbench.kit import Findings, Mismatch


def findings_with(*statuses, attempted=True):
    findings = Findings(attempted=attempted)
    add = {
        "passed": lambda name: findings.check(name, "it", lambda: "it"),
        "failed": lambda name: findings.fail(name, "it", Mismatch("no")),
        "skipped": lambda name: findings.skip(name, "because"),
        "unobserved": findings.unobserved,
    }
    for status in statuses:
        add[status](status)
    return findings


@pytest.mark.parametrize(
    ("statuses", "outcome", "reward"),
    [
        (["passed"], "passed", 1.0),
        (["passed", "failed"], "failed", 0.0),
        (["failed", "skipped", "unobserved"], "failed", 0.0),
        (["passed", "unobserved"], "unavailable", None),
        (["passed", "skipped"], "error", None),
        ([], "error", None),
    ],
)
def test_outcome(statuses, outcome, reward):
    verdict = findings_with(*statuses).verdict()
    assert (verdict.outcome, verdict.reward) == (outcome, reward)


def test_outputs_only_waives_what_was_not_observed_and_says_so():
    verdict = findings_with("passed", "unobserved").verdict(outputs_only=True)
    assert (verdict.outcome, verdict.waived) == ("passed", ("unobserved",))
    assert findings_with("unobserved").verdict(outputs_only=True).outcome == "error"


@pytest.mark.parametrize(
    ("status", "attempted", "claimed", "progress"),
    [("passed", True, 0, 1), ("failed", True, 1, 0.99), ("failed", False, 0.5, 0)],
)
def test_progress_is_1_only_for_a_pass_and_0_for_no_attempt(status, attempted, claimed, progress):
    findings = findings_with(status, attempted=attempted)
    findings.progress = claimed
    assert findings.verdict().progress == progress


def test_feedback_has_the_hint_and_no_expected_value():
    findings = Findings()
    findings.fail("sum", "", Mismatch("it is off\x1b[2J", expected="4711", observed="4712"))
    assert findings.verdict().feedback() == "outcome: failed\nsum: failed - it is off\\x1b[2J"


@pytest.mark.parametrize("status", ["failed", "unobserved", "skipped"])
def test_only_a_pass_is_true(status):
    passed, other = findings_with("passed").verdict(), findings_with("passed", status).verdict()
    passed.require()
    assert (bool(passed), passed.ok, bool(other), other.ok) == (True, True, False, False)
    assert [bool(check) for check in other.checks] == [True, False]
    with pytest.raises(AssertionError, match=other.outcome):
        other.require()


def test_require_says_what_differed():
    findings = Findings()
    findings.fail("sum", "the sum", Mismatch("it is wrong", expected="12", observed="13"))
    with pytest.raises(AssertionError, match=r"(?s)sum.*12.*13"):
        findings.verdict().require()
