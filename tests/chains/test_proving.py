"""`validate` on a sound chain, and on chains with one fault each."""

import pytest

import degenbench
from support.machine import cli

pytestmark = pytest.mark.usefixtures("toy_chains")

MODES = pytest.mark.parametrize("mode", ["sequential", "flat"])


@MODES
def test_each_step_is_proven(mode):
    found = degenbench.validate("words", seeds=[1], mode=mode)
    assert found.problems == ()
    rows = {row.trial: (row.passed, row.runs) for row in found.matrix}
    assert [rows[name] for name in ("reference", "earlier_reference", "forgetful")] == [
        (3, 3),
        (0, 2),
        (0, 2),
    ]
    assert (found.tasks, len(found.checks["words"])) == (3 if mode == "flat" else 1, 6)


@MODES
@pytest.mark.parametrize(
    ("chain", "kind", "trial"),
    [
        ("ahead", "false_accept", "earlier_reference"),
        ("behind", "false_reject", "reference"),
        ("blunt", "wrong_reason", "forgetful"),
        ("trusting", "untripped", None),
        ("amnesic", "error", "oracle"),
    ],
)
def test_a_fault_is_found(chain, kind, trial, mode):
    problems = degenbench.validate(chain, seeds=[1], mode=mode).problems
    (first, *_) = (it for it in problems if (it.kind, it.trial) == (kind, trial))
    assert first.command.endswith(f"--mode {mode}")


def test_a_later_steps_secret_must_not_show_early():
    (problem,) = degenbench.validate("early", seeds=[1]).problems
    assert problem.detail == "hidden of step 3 shows in public/hint at step 1"


def test_a_stored_chain_is_proven_with_a_column_for_each_step(words):
    ended = cli("validate", words.path)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert ended.stdout.split()[3:6] == sorted(
        (step.name for step in words.steps), key=ended.stdout.index
    )
    assert "the oracle's answer was verified twice" in ended.stdout
