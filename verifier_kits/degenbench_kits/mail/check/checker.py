"""The checker of the `mail` family."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count

from degenbench.kit import Evidence, Findings, Mismatch, Submission, scratch_folder
from degenbench_kits.mail.check.compare import CHECKS, Compared, Comparison, Wanted
from degenbench_kits.mail.check.imports import Imports
from degenbench_kits.mail.shared.files import (
    FOREIGN,
    GIVEN,
    GROWN,
    PROGRAM,
    TRUTH,
    Contents,
    Kill,
    Message,
    Truth,
)

_MOST_PROGRAM_BYTES = 1 << 20
_FIRST_IMPORT_SHARE, _FIRST_IMPORT_SHARE_WITH_KILLS = 0.8, 0.5
_NEARLY_RIGHT = 0.95
"""From this credit for the first import up, the later ones count more and more."""
_LATER = {
    "second_import": "nothing changed by importing the same mail again",
    "client_changes": "the mail client's changes and a foreign message left alone",
    "killed_imports": "only whole and right messages after each kill, and none lost",
    "grown_import": "the new messages added, and all else left alone",
}


def check(evidence: Evidence) -> Findings:
    """Run the program on the given collection, on it again, and on the grown one."""
    truth = evidence.task.read_model(TRUTH, Truth)
    later = [name for name in _LATER if truth.kills or name != "killed_imports"]
    first = _FIRST_IMPORT_SHARE_WITH_KILLS if truth.kills else _FIRST_IMPORT_SHARE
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
        state = _State(evidence, truth, imports)
        is_well_formed = findings.check("maildir", "a well-formed Maildir", state.look)
        findings.progress = first * state.credit * (1 if is_intact else 0.5)
        if not is_well_formed:
            return findings.skip_rest("a mail client could not use the Maildir")
        if state.comparison.report(findings) < 1 or not is_intact:
            weight = (state.credit - _NEARLY_RIGHT) / (1 - _NEARLY_RIGHT)
            if truth.policy and is_intact and weight > 0:
                findings.progress += (1 - first) * weight * _go_on(state, truth)
            return findings.skip_rest("the first import was wrong")
        findings.progress += (1 - first) * _check_later_imports(findings, state, truth)
    return findings


class _State:
    """What the Maildir should hold by now, and how it last compared."""

    def __init__(self, evidence: Evidence, truth: Truth, imports: Imports) -> None:
        self._task, self._truth, self._imports = evidence.task, truth, imports
        # Messages keep their numbers, by which the client's sessions know them.
        self._messages = dict(enumerate(truth.given))
        self._numbers = count(len(truth.given))
        self._wanted: dict[int, Wanted] = {}
        self._awaited: set[int] = set()
        self._wrong_before: set[Contents] = set()
        self._kills_outlasted = 0
        self.comparison = Comparison([], [])
        self.credit = 0.0
        """For the latest import."""

    def look(self, *, is_finished: bool = True) -> str:
        """Read the Maildir, and compare. An unfinished one may be untidy."""
        self._wanted = {
            n: Wanted(m.folder, m.flags, m.contents, is_dated=partial(_is_within_a_second, m.date))
            for n, m in self._messages.items()
        }
        delivered, flaws = self._imports.survey()
        self.comparison = Comparison(list(self._wanted.values()), delivered)
        self.credit = self.comparison.credit(strays=len(flaws))
        if flaws and is_finished:
            raise flaws[0]
        return f"{len(delivered):,} messages"

    def act_as_client(self, number: int) -> set[Contents]:
        """Act as a mail client. Returns the messages that this touched."""
        visit = self._truth.visits[number]
        touched = {self._messages[index].contents for index in (*visit.flags, *visit.moved)}
        for index, flags in visit.flags.items():
            for found in self._wanted[index].found[:1]:
                self._imports.set_flags(found, flags)
            self._messages[index] = self._messages[index].model_copy(update={"flags": flags})
        for index, folder in visit.moved.items():
            if self._wanted[index].found:
                self._move(index, folder)
        self._imports.deliver(
            visit.foreign, (self._task.path / FOREIGN.format(number)).read_bytes()
        )
        self._messages[next(self._numbers)] = visit.foreign
        return {*touched, visit.foreign.contents}

    def expect(self, added: Sequence[Message]) -> None:
        """Await these messages from the imports to come."""
        numbered = {next(self._numbers): message for message in added}
        self._messages |= numbered
        self._awaited |= numbered.keys()
        self._wrong_before = {message.contents for message in self._wrong()}

    def import_again(self, collection: str, kill: Kill | None = None) -> None:
        """Run the program once more, and compare."""
        self.credit = 0
        self._imports.run(collection, kill)
        self._imports.source_is_intact()
        self.look(is_finished=not kill)

    def import_killed(self, kill: Kill) -> None:
        """After a kill, only what is awaited may be missing. The client may delete what came."""
        with _on_unseen_mail():
            self.import_again(GROWN, kill)
        came = {number for number in self._awaited if self._wanted[number].found}
        self._awaited -= came
        excused = {self._wanted[number] for number in self._awaited}
        # What came wrong stays, so that it still counts in the end.
        wrong = self._wrong()
        for number in came if kill.when == "after" else ():
            if self._wanted[number] not in wrong:
                self._move(number, None)
        self.comparison.require(
            *CHECKS, about=lambda m: m not in excused and m.contents not in self._wrong_before
        )
        # A link into new/ and another into cur/ are two calls for one message.
        if len(came) < (kill.delivery - 1) // 2:
            raise Mismatch("files were put into cur/ or new/, and taken back")
        self._kills_outlasted += 1

    def later_credit(self, second: float) -> float:
        """For the imports after the first, once the grown one has been tried."""
        share, grown = _second_share(self._truth), self.credit
        if kills := self._truth.kills:
            # Against the new mail alone, or importing nothing more would earn most of it.
            grown = max(0, 1 - (1 - grown) * len(self._messages) / len(self._truth.added))
            grown *= (1 + self._kills_outlasted / len(kills)) / 2
        return share * second + (1 - share) * grown

    def _wrong(self) -> set[Compared]:
        return {message for faults in self.comparison.faults.values() for message, _ in faults}

    def _move(self, number: int, folder: str | None) -> None:
        message = self._messages.pop(number)
        self._imports.move(self._wanted[number].found[0], folder, f"{message.date}.M{number}P88.mx")
        if folder:
            self._messages[number] = message.model_copy(update={"folder": folder})


def _check_later_imports(findings: Findings, state: _State, truth: Truth) -> float:
    """Returns the credit for them."""
    second, client, killed, grown = _LATER
    try:
        touched = state.act_as_client(0)
        state.import_again(GIVEN)
    except Mismatch as mismatch:
        findings.fail(second, _LATER[second], mismatch)
        findings.skip_rest("the second import failed")
        return state.credit * _second_share(truth)
    require = partial(state.comparison.require, *CHECKS)
    held = findings.check(
        second, _LATER[second], require, about=lambda m: m.contents not in touched
    )
    held &= findings.check(client, _LATER[client], require, about=lambda m: m.contents in touched)
    if not held:
        findings.skip_rest("the second import was wrong")
        return state.credit * _second_share(truth)
    state.credit = 0
    state.expect(truth.added)
    if truth.kills:
        findings.check(killed, _LATER[killed], _import_killed, state, truth)
    findings.check(grown, _LATER[grown], _import_grown, state, truth)
    return state.later_credit(1)


def _go_on(state: _State, truth: Truth) -> float:
    """The credit for the later imports after a faulty first one. They decide no check."""
    try:
        state.act_as_client(0)
        state.import_again(GIVEN)
    except Mismatch:
        return state.credit * _second_share(truth)
    second, state.credit = state.credit, 0
    if second > _NEARLY_RIGHT:
        state.expect(truth.added)
        with suppress(Mismatch):
            if truth.kills:
                _import_killed(state, truth)
        with suppress(Mismatch):
            _import_grown(state, truth)
    return state.later_credit(second)


def _second_share(truth: Truth) -> float:
    """Of the credit for the later imports."""
    return 1 / 5 if truth.kills else 1 / 2


def _import_killed(state: _State, truth: Truth) -> str:
    with _on_unseen_mail():
        state.act_as_client(1)
    for kill in truth.kills:
        state.import_killed(kill)
    return f"{len(truth.kills)} kills"


def _import_grown(state: _State, truth: Truth) -> str:
    with _on_unseen_mail():
        if not truth.kills:
            state.act_as_client(1)
        state.import_again(GROWN)
    return state.comparison.require(*CHECKS)


@contextmanager
def _on_unseen_mail() -> Iterator[None]:
    """A hint may quote a file name, into which a program could put what it has read."""
    try:
        yield
    except Mismatch as mismatch:
        hint = "the program failed, changed SOURCE or left a malformed Maildir"
        raise Mismatch(hint, observed=mismatch.observed or mismatch.hint) from mismatch


def _program(submission: Submission) -> bytes:
    text = submission.read_text(PROGRAM, most_bytes=_MOST_PROGRAM_BYTES)
    if not text.strip() or "\0" in text:
        raise Mismatch(f"{PROGRAM} is empty, or is not text")
    return text.encode()


def _is_within_a_second(wanted: int, found: float) -> bool:
    return abs(wanted - found) < 1
