"""The checker: one compilation, then each revision's hidden inputs, and at last the encoder's."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

from degenbench import UsageError
from degenbench.kit import Evidence, Findings, Mismatch, Step
from degenbench_chains.codec import shared
from degenbench_chains.codec.shared import SOURCE, RecordList, RecordLists, Truth
from degenbench_hw import COMPILER, UNICORN, Machine, load, read_executable
from degenbench_kits import ps3

_DECODING = {
    "intact": "intact files read as by their release",
    "capacity": "the same with too little room for the records, or just enough",
    "truncated": "the same on files that end early",
    "damaged": "the same on files that break a rule, or only just keep it",
}
_HINTS = {
    "runs": "a call crashed or used up its budget",
    "results": "a return value differs",
    "records": "the records differ",
    "context": "the context differs",
    "memory": "a call changed something else",
}
_NO_ROOM = -1


def check(evidence: Evidence) -> Findings:
    """Judge the source on the cases of this step and of all before it."""
    COMPILER.require()
    UNICORN.require()
    step, findings = Step.of(evidence.task), Findings()
    truth = step.chain.read_model(shared.TRUTH, Truth)
    try:
        program = ps3.submitted_program(evidence, step.chain.path)
    except Mismatch as mismatch:
        findings.fail("source", f"{SOURCE} in plain C", mismatch)
        return findings
    findings.check("source", f"{SOURCE} in plain C", lambda: "it compiles")
    releases = [each for each in (*step.earlier, step) if each.name != shared.LAST_STEP]
    with ExitStack() as stack:
        answer = stack.enter_context(load(program))
        for release in releases:
            _check_decoder(findings, release, release is releases[-1], answer, truth)

        @cache
        def game(revision: int) -> Machine:
            path = releases[revision - 1].path / shared.GAME
            return stack.enter_context(load(read_executable(path)))

        if step.name == shared.LAST_STEP:
            _check_encoder(findings, step, _Encoder(answer, game, truth.addresses))
    return findings


def _check_decoder(
    findings: Findings, release: Step, is_newest: bool, answer: Machine, truth: Truth
) -> None:
    cases = release.read_model(shared.CASES, ps3.Cases).cases
    for kind, expected in _DECODING.items():
        kinds = (kind, shared.FOREIGN) if is_newest and kind == "damaged" else (kind,)
        own = [case for case in cases if case.kind in kinds]
        with findings.cases_of(release, core=kind == "intact"):
            findings.check(kind, expected, _decodes, answer, own, truth.record_bytes)


def _decodes(answer: Machine, cases: Sequence[ps3.Case], record_bytes: int) -> str:
    calls = (case.arguments(record_bytes) for case in cases)
    decode, budgets = answer.executable.function("decode"), (case.budget for case in cases)
    for case, outcome in zip(
        cases, answer.call_each(decode, calls, instructions=budgets), strict=True
    ):
        for aspect, (expected, observed) in ps3.mistakes(case, outcome).items():
            call = f"capacity {case.capacity}: {case.data[:64].hex() or 'empty'}"
            raise Mismatch(_HINTS[aspect], expected=expected, observed=f"{observed} ({call})")
    return f"right on {len(cases)} inputs"


@dataclass(frozen=True)
class _Encoder:
    """The answer's `encode`, with the releases that must read what it writes."""

    answer: Machine
    game: Callable[[int], Machine]
    addresses: Sequence[int]

    def file(self, each: RecordList, capacity: int) -> bytes | None:
        """The file, once its release has given the records back. None if it does not fit."""
        try:
            encode = self.answer.executable.function("encode")
        except UsageError:
            raise Mismatch("encode is not defined") from None
        calls = [each.arguments(capacity)]
        (outcome,) = self.answer.call_each(encode, calls, instructions=[each.budget])
        if outcome.stop != "returned":
            raise _wrong(_HINTS["runs"], each, outcome.detail)
        records, room = outcome.buffers
        if outcome.strays or outcome.clobbered or records != each.records:
            raise _wrong("a call changed more than its file", each, f"capacity {capacity}")
        if (size := outcome.int32) == _NO_ROOM and capacity < each.bound:
            return None
        if not 0 < size <= capacity:
            raise _wrong("a result is not the size of a file", each, f"the result {size}")
        # A release may read older revisions too.
        if room[:size][3:4] != bytes([each.revision]):
            raise _wrong("a file is of another revision", each, room[:8].hex(" "))
        game, context = self.game(each.revision), bytes(shared.CONTEXT_BYTES)
        decode = game.executable.function(self.addresses[each.revision - 1])
        back = game.call(decode, context, room[:size], size, bytes(len(records)), each.count)
        if back.stop != "returned" or (back.int32, back.buffers[2]) != (each.count, records):
            seen = back.detail or f"it returns {back.int32}"
            raise _wrong("the release does not give the records back", each, seen)
        return room[:size]


def _check_encoder(findings: Findings, step: Step, encoder: _Encoder) -> None:
    lists = step.read_model(shared.LISTS, RecordLists).lists
    newest = [each for each in lists if each.revision == len(step.earlier)]
    older = [each for each in lists if each not in newest]

    @cache
    def size(each: RecordList) -> int:
        return len(encoder.file(each, shared.FILE_ROOM) or b"")

    def round_trips(own: Sequence[RecordList]) -> str:
        return f"{len(own)} files of {sum(map(size, own)):,} bytes in all"

    def are_short(own: Sequence[RecordList]) -> str:
        for each in own:
            if size(each) > each.bound:
                raise _wrong("a file is too large", each, f"{size(each)} bytes for {each.bound}")
        return f"{sum(map(size, own)):,} bytes for {sum(each.bound for each in own):,}"

    def keeps_to_capacity() -> str:
        few = [each for each in lists if each.count < 10]
        for each in few:
            for capacity in (0, each.bound // 2, size(each) - 1, each.bound):
                encoder.file(each, capacity)
        return f"right on {len(few)} lists"

    for name, own in (("newest", newest), ("older", older)):
        with findings.cases_of(step, core=name == "newest"):
            findings.check(name, "files that their release reads back", round_trips, own)
            findings.check(f"{name}_size", "files within their bounds", are_short, own)
    with findings.cases_of(step):
        findings.check("capacity", "a file that fits, or -1", keeps_to_capacity)


def _wrong(hint: str, each: RecordList, seen: str) -> Mismatch:
    return Mismatch(hint, observed=f"{seen} (revision {each.revision}, {each.count} records)")
