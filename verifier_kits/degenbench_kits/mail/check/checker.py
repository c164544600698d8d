"""The checker of the `mail` family."""

from collections.abc import Sequence
from functools import partial

from degenbench.kit import Evidence, Findings, Mismatch, Submission, scratch_folder
from degenbench_kits.mail.check.compare import CHECKS, Comparison, Wanted
from degenbench_kits.mail.check.imports import Imports
from degenbench_kits.mail.shared.files import FOREIGN, GIVEN, GROWN, PROGRAM, TRUTH, Message, Truth

_MOST_PROGRAM_BYTES = 1 << 20
_FIRST_IMPORT_SHARE = 0.6
_LATER = {
    "second_import": "nothing changed by importing the same mail again",
    "client_changes": "changed flags and a foreign message left alone",
    "grown_import": "the new messages added, and all else left alone",
}
_ALL_CHECKS = ("program", "source", "maildir", *CHECKS, *_LATER)


def check(evidence: Evidence) -> Findings:
    """Run the program on the given collection, on it again, and on the grown one."""
    truth = evidence.task.read_model(TRUTH, Truth)
    findings = Findings(attempted=not evidence.submission.is_empty(), checks=_ALL_CHECKS)
    with scratch_folder() as scratch:
        try:
            imports = Imports(evidence, _program(evidence.submission), scratch)
        except Mismatch as mismatch:
            findings.fail("program", PROGRAM, mismatch)
            return findings.skip_rest("there is no program to run")
        if not findings.check("program", "exit code 0", imports.run, GIVEN):
            return findings.skip_rest("the program failed")
        is_intact = findings.check("source", "an unchanged SOURCE", imports.source_is_intact)
        state = _State(evidence, truth, imports)
        if not findings.check("maildir", "a well-formed Maildir", state.look):
            return findings.skip_rest("there is no Maildir to read")
        share_right = state.comparison.report(findings)
        findings.progress = _FIRST_IMPORT_SHARE * share_right * (1 if is_intact else 0.5)
        if share_right < 1 or not is_intact:
            return findings.skip_rest("the first import was wrong")
        held = _check_later_imports(findings, state, truth)
        findings.progress += (1 - _FIRST_IMPORT_SHARE) * held / len(_LATER)
    return findings


class _State:
    """What the Maildir should hold by now, and how it last compared."""

    def __init__(self, evidence: Evidence, truth: Truth, imports: Imports) -> None:
        self._task, self._truth, self._imports = evidence.task, truth, imports
        self._messages = list(truth.given)
        self.comparison = Comparison([], [])

    def look(self) -> str:
        """Read the Maildir, and compare."""
        wanted = [
            Wanted(m.folder, m.flags, m.contents, is_dated=partial(_is_within_a_second, m.date))
            for m in self._messages
        ]
        self.comparison = Comparison(wanted, delivered := self._imports.delivered())
        return f"{len(delivered):,} messages"

    def act_as_client(self, number: int) -> list[int]:
        """Act as a mail client. Returns the positions of the messages that this touched."""
        visit = self._truth.visits[number]
        for index, flags in visit.flags.items():
            self._imports.set_flags(self.comparison.wanted[index].found[0], flags)
            self._messages[index] = self._messages[index].model_copy(update={"flags": flags})
        self._imports.deliver(
            visit.foreign, (self._task.path / FOREIGN.format(number)).read_bytes()
        )
        self._messages.append(visit.foreign)
        return [*visit.flags, len(self._messages) - 1]

    def import_again(self, collection: str, added: Sequence[Message] = ()) -> None:
        """Run the program once more, and compare."""
        self._messages += added
        self._imports.run(collection)
        self._imports.source_is_intact()
        self.look()


def _check_later_imports(findings: Findings, state: _State, truth: Truth) -> int:
    """Returns how many of the three checks held."""
    second, client, grown = _LATER
    try:
        positions = state.act_as_client(0)
        state.import_again(GIVEN)
    except Mismatch as mismatch:
        findings.fail(second, _LATER[second], mismatch)
        findings.skip_rest("the second import failed")
        return 0
    touched = {state.comparison.wanted[index] for index in positions}
    require = partial(state.comparison.require, *CHECKS)
    held = findings.check(second, _LATER[second], require, about=lambda m: m not in touched)
    held_too = findings.check(client, _LATER[client], require, about=touched.__contains__)
    if not (held and held_too):
        findings.skip_rest("the second import was wrong")
        return held + held_too
    return 2 + findings.check(grown, _LATER[grown], _import_grown, state, truth)


def _import_grown(state: _State, truth: Truth) -> str:
    try:
        state.act_as_client(1)
        state.import_again(GROWN, truth.added)
    except Mismatch as mismatch:
        # The hint may quote a file name, into which a program could put what it has read.
        hint = "the program failed, changed SOURCE or left a malformed Maildir"
        raise Mismatch(hint, observed=mismatch.observed or mismatch.hint) from mismatch
    return state.comparison.require(*CHECKS)


def _program(submission: Submission) -> bytes:
    text = submission.read_text(PROGRAM, most_bytes=_MOST_PROGRAM_BYTES)
    if not text.strip() or "\0" in text:
        raise Mismatch(f"{PROGRAM} is empty, or is not text")
    return text.encode()


def _is_within_a_second(wanted: int, found: float) -> bool:
    return abs(wanted - found) < 1
