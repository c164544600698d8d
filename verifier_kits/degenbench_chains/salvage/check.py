"""The checker: each step's cases, most of them made of the checks of a family."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from degenbench.kit import Evidence, Findings, Mismatch, Step, Submission, some
from degenbench_chains.salvage.shared import (
    FAMILIES,
    FOLDERS,
    MAILDIR,
    NZB,
    POSTING,
    SOURCES,
    TAR,
    TRUTH,
    Part,
    Posting,
    Truth,
    due_messages,
    nested_task,
    step_named,
)
from degenbench_kits import mail

Cases = dict[str, tuple[str, Callable[[], str]]]
"""By name, what a case expects and its test."""

_CORE = {"nzb", "contents", "paths", "parts", "rebuilt", "messages", "records", "files", "flow"}
_OF_DISK = {
    "contents": ("contents", "image"),
    "losses": ("losses", "salvage"),
    "report": ("report", "files"),
}
_OF_ARCHIVE = {
    "paths": ("paths", "contained"),
    "contents": ("contents",),
    "metadata": ("modes", "times"),
    "links": ("links",),
}
_OF_MAIL = {
    "messages": ("messages", "maildir", "extras", "folders"),
    "contents": ("content", "attachments"),
    "flags": ("flags",),
    "dates": ("dates",),
}
_OF_SERVICE = {name: (name,) for name in ("records", "files", "flow", "access", "kept", "restart")}
_LEAST_PROGRESS = 0.5
"""A family's checks concern what is there, so next to nothing would pass most of them."""


def check(evidence: Evidence) -> Findings:
    """Judge what this step and each earlier one has delivered."""
    step, findings = Step.of(evidence.task), Findings()
    for each in (*step.earlier, step):
        for name, (expected, test) in _CASES[each.name](each, step, evidence).items():
            with findings.cases_of(each, core=name in _CORE):
                findings.check(name, expected, test)
    return findings


def _recover(step: Step, now: Step, evidence: Evidence) -> Cases:
    def is_whole() -> str:
        if _sha256(evidence.submission.read_bytes(NZB)) != step.chain.read_model(TRUTH, Truth).nzb:
            raise Mismatch(f"{NZB} is not the NZB as it was saved")
        return "as it was saved"

    # Only this step's instruction asks for the image to be left alone.
    changed = (step.name == now.name and evidence.changed_inputs) or ()
    judge = partial(_by_its_family, step, replace(evidence, changed_inputs=changed))
    return _grouped(judge, _OF_DISK, _LEAST_PROGRESS) | {"nzb": ("the whole NZB", is_whole)}


def _unpack(step: Step, _: Step, evidence: Evidence) -> Cases:
    return _grouped(partial(_by_its_family, step, evidence), _OF_ARCHIVE, _LEAST_PROGRESS)


def _migrate(step: Step, now: Step, evidence: Evidence) -> Cases:
    due, begun = due_messages(now), {each.name for each in (*now.earlier, now)}
    others = [message for name in begun & due.keys() - {step.name} for message in due[name]]
    judge = partial(mail.check_delivered, evidence.submission, MAILDIR, due[step.name], others)
    return _grouped(judge, _OF_MAIL, _LEAST_PROGRESS)


def _restore(step: Step, _: Step, evidence: Evidence) -> Cases:
    return _grouped(partial(_by_its_family, step, evidence), _OF_SERVICE, 0)


def _fetch(step: Step, _: Step, evidence: Evidence) -> Cases:
    posting = step.read_model(POSTING, Posting)
    tar = _Tar(evidence.submission.within(FOLDERS[step.name]), posting)
    everywhere = [part for part in posting.parts if part.intact_on == posting.spools]
    scattered = [part for part in posting.parts if 0 < len(part.intact_on) < len(posting.spools)]
    return {
        "parts": ("the parts that every spool has", partial(tar.has, everywhere)),
        "scattered": ("the parts that only some have", partial(tar.has, scattered)),
        "whole": ("all that can be had, and nothing else", partial(tar.is_whole, posting.lost)),
        "sources": ("a spool with a good copy for each part", tar.has_true_sources),
    }


def _repair(step: Step, _: Step, evidence: Evidence) -> Cases:
    posting = step_named("fetch", step).read_model(POSTING, Posting)
    tar = _Tar(evidence.submission.within(FOLDERS[step.name]), posting)
    return {
        "rebuilt": ("the parts that no spool has", partial(tar.has, posting.lost)),
        "whole": ("the TAR as it was posted", partial(tar.is_whole, ())),
        "recovery_files": ("the PAR2 files as they were posted", tar.has_recovery_files),
    }


_CASES: dict[str, Callable[[Step, Step, Evidence], Cases]] = {
    "recover": _recover,
    "fetch": _fetch,
    "repair": _repair,
    "unpack": _unpack,
    "supplement": _fetch,
    "migrate": _migrate,
    "merge": _migrate,
    "restore": _restore,
}
"""Each gets its own step, and the one that has just ended."""


def _by_its_family(step: Step, evidence: Evidence) -> Findings:
    task, submission = nested_task(step), evidence.submission
    if step.name in FOLDERS:
        submission = submission.within(FOLDERS[step.name])
    nested = replace(evidence, task=task, submission=submission, observed=None)
    return FAMILIES[task.family].check(nested)


def _grouped(
    judge: Callable[[], Findings], groups: Mapping[str, Sequence[str]], least_progress: float
) -> Cases:
    """A case for each group of a family's checks."""
    try:
        findings = judge()
    except Mismatch as mismatch:
        findings = Findings()
        findings.fail("readable", "a readable delivery", mismatch)
    checks = {each.name: each for each in findings.verdict().checks}
    failed = [each for each in checks.values() if each.status == "failed"]

    def test(names: Sequence[str]) -> str:
        ran = all(name in checks and checks[name].status == "passed" for name in names)
        if ran and (not failed or findings.progress >= least_progress):
            return checks[names[0]].observed
        # A check that did not run, or had too little to judge, fails for the first fault.
        cause = next((each for each in failed if each.name in names), failed[0])
        raise Mismatch(cause.hint, expected=cause.expected, observed=cause.observed)

    return {
        case: (f"what the family checks as {', '.join(names)}", partial(test, names))
        for case, names in groups.items()
    }


class _Tar:
    """A posted TAR as it was delivered, with the files beside it."""

    def __init__(self, folder: Submission, posting: Posting) -> None:
        self._folder, self._posting = folder, posting
        self._data: bytes | None = None

    def has(self, parts: Sequence[Part]) -> str:
        """Each of these must lie in its place."""
        if wrong := self._wrong(parts):
            hint = f"parts that are missing or wrong in {TAR}: {len(wrong):,}"
            raise Mismatch(hint, observed=some(part.message_id for part in wrong))
        return f"{len(parts):,} parts"

    def is_whole(self, holes: Sequence[Part]) -> str:
        """Zeros may stand for `holes`."""
        data, parts = self._read(), self._posting.parts
        if len(data) != parts[-1].end:
            raise Mismatch(f"{TAR} has not the size that its articles state")
        blank = [part for part in holes if not any(data[part.start : part.end])]
        return self.has([part for part in parts if part not in blank])

    def has_true_sources(self) -> str:
        """A source counts only for a part that was delivered."""
        told, parts = self._folder.read_json(SOURCES), self._posting.parts
        if not isinstance(told, dict):
            raise Mismatch(f"{SOURCES} is not a JSON object")
        sources = {f"<{name.strip('<>')}>": spool for name, spool in told.items()}
        if len(sources) != len(told) or sources.keys() != {part.message_id for part in parts}:
            raise Mismatch(f"{SOURCES} does not have each Message-ID of the NZB once, and no other")
        untrue = [
            p.message_id for p in parts if sources[p.message_id] not in (p.intact_on or [None])
        ]
        if untrue:
            raise Mismatch(f"untrue entries in {SOURCES}: {len(untrue):,}", observed=some(untrue))
        return self.has([part for part in parts if part.intact_on])

    def has_recovery_files(self) -> str:
        """Each under the name that it was posted with."""
        for name, digest in self._posting.recovery_files.items():
            if _sha256(self._folder.read_bytes(name)) != digest:
                raise Mismatch(f"{name} is not as it was posted")
        return f"{len(self._posting.recovery_files)} files"

    def _wrong(self, parts: Iterable[Part]) -> list[Part]:
        data = self._read()
        return [part for part in parts if _sha256(data[part.start : part.end]) != part.sha256]

    def _read(self) -> bytes:
        if self._data is None:
            self._data = self._folder.read_bytes(TAR)
        return self._data


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
