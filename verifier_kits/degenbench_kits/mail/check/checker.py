"""The checker of the `mail` family."""

from functools import partial

from degenbench.kit import Evidence, Findings, Mismatch, Submission, scratch_folder
from degenbench_kits.mail.check.compare import CHECKS
from degenbench_kits.mail.check.imports import Imports
from degenbench_kits.mail.check.state import State, on_unseen_mail
from degenbench_kits.mail.shared.files import (
    GIVEN,
    GROWN,
    PROGRAM,
    TRUTH,
    Truth,
)

_MOST_PROGRAM_BYTES = 1 << 20
_FIRST_IMPORT_SHARE, _FIRST_IMPORT_SHARE_WITH_KILLS = 0.8, 0.5
_LARGE_IMPORT_SHARE = 0.15
_NEARLY_RIGHT = 0.95
"""From this credit for the first import up, the later ones count more and more."""
_LATER = {
    "second_import": "nothing changed by importing the same mail again",
    "client_changes": "the mail client's changes and a foreign message left alone",
    "killed_imports": "only whole and right messages after each kill, and none lost",
    "grown_import": "the new messages added, and all else left alone",
    "large_import": "a mailbox larger than the program's memory imported rightly",
}


def check(evidence: Evidence) -> Findings:
    """Run the program on the given collection, on it again, and on those that it has not seen."""
    truth = evidence.task.read_model(TRUTH, Truth)
    applies = {"killed_imports": truth.kills, "large_import": truth.large}
    later = [name for name in _LATER if applies.get(name, True)]
    first = _FIRST_IMPORT_SHARE_WITH_KILLS if truth.kills else _FIRST_IMPORT_SHARE
    first -= _LARGE_IMPORT_SHARE if truth.large else 0
    findings = Findings(
        attempted=not evidence.submission.is_empty(),
        checks=("program", "source", "maildir", *CHECKS, *later),
    )
    with scratch_folder() as scratch:
        try:
            imports = Imports(evidence, _program(evidence.submission), scratch)
        except Mismatch as mismatch:
            findings.fail("program", PROGRAM, mismatch)
            return findings.skip_rest("there is no program to run")
        if not findings.check("program", "exit code 0", imports.run, GIVEN):
            return findings.skip_rest("the program failed")
        is_intact = findings.check("source", "an unchanged SOURCE", imports.source_is_intact)
        state = State(evidence, truth, imports)
        is_well_formed = findings.check("maildir", "a well-formed Maildir", state.look)
        findings.progress = first * state.credit * (1 if is_intact else 0.5)
        if not is_well_formed:
            return findings.skip_rest("a mail client could not use the Maildir")
        if state.comparison.report(findings) < 1 or not is_intact:
            weight = (state.credit - _NEARLY_RIGHT) / (1 - _NEARLY_RIGHT)
            if truth.policy and is_intact and weight > 0:
                # They earn credit, but decide no check.
                later_credit = _later_imports(Findings(), state, truth, 1 - first, _NEARLY_RIGHT)
                findings.progress += weight * later_credit
            return findings.skip_rest("the first import was wrong")
        findings.progress += _later_imports(findings, state, truth, 1 - first, 1)
    return findings


def _later_imports(
    findings: Findings, state: State, truth: Truth, worth: float, enough: float
) -> float:
    """Returns what they earn of `worth`. The second must have `enough` credit for the rest."""
    second, client, killed, grown, large = _LATER
    worth -= _LARGE_IMPORT_SHARE if truth.large else 0
    second_worth = worth / (5 if truth.kills else 2)
    try:
        touched = state.act_as_client(0)
        state.import_again(GIVEN)
    except Mismatch as mismatch:
        findings.fail(second, _LATER[second], mismatch)
        findings.skip_rest("the second import failed")
        return second_worth * state.credit
    require = partial(state.comparison.require, *CHECKS)
    findings.check(second, _LATER[second], require, about=lambda m: m.contents not in touched)
    findings.check(client, _LATER[client], require, about=lambda m: m.contents in touched)
    earned = second_worth * state.credit
    if state.credit < enough:
        findings.skip_rest("the second import was wrong")
        return earned
    state.credit = 0
    state.expect(truth.added)
    if truth.kills:
        findings.check(killed, _LATER[killed], _import_killed, state, truth)
    findings.check(grown, _LATER[grown], _import_grown, state, truth)
    earned += (worth - second_worth) * (state.credit_with_kills() if truth.kills else state.credit)
    if truth.large:
        findings.check(large, _LATER[large], state.import_large)
        earned += _LARGE_IMPORT_SHARE * state.credit
    return earned


def _import_killed(state: State, truth: Truth) -> str:
    with on_unseen_mail():
        state.act_as_client(1)
    for kill in truth.kills:
        state.import_killed(kill)
    return f"{len(truth.kills)} kills"


def _import_grown(state: State, truth: Truth) -> str:
    with on_unseen_mail():
        if not truth.kills:
            state.act_as_client(1)
        state.import_again(GROWN)
    return state.comparison.require(*CHECKS)


def _program(submission: Submission) -> bytes:
    text = submission.read_text(PROGRAM, most_bytes=_MOST_PROGRAM_BYTES)
    if not text.strip() or "\0" in text:
        raise Mismatch(f"{PROGRAM} is empty, or is not text")
    return text.encode()
