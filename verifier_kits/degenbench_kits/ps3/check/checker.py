"""The checker of the `ps3` family."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from degenbench import Sandbox, Unavailable
from degenbench.kit import Evidence, Findings, Mismatch
from degenbench_hw import COMPILER, UNICORN, Executable, Machine, Outcome, load
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.check import candidate
from degenbench_kits.ps3.shared import SOURCE, Case, Cases, Truth

_OF_RECORD = "unicorn"
_SECONDS = 60
_MOST_MACHINES = 3
_ASPECTS = {
    "runs": "a return within the budget",
    "results": "the original's return value",
    "records": "the original's records",
    "context": "the original's context",
    "memory": "nothing else changed",
}
_ALL_CHECKS = ("source", *_ASPECTS, "equivalence")


def check(evidence: Evidence) -> Findings:
    """Compile the source, call it on every hidden input, and hold it against the original."""
    COMPILER.require()
    UNICORN.require()
    truth = evidence.task.read_model(shared.TRUTH, Truth)
    cases = evidence.task.read_model(shared.CASES, Cases).cases
    backend = evidence.backend or _OF_RECORD
    findings = Findings(attempted=not evidence.submission.is_empty(), checks=_ALL_CHECKS)
    try:
        data = evidence.submission.read_bytes(SOURCE, most_bytes=shared.MOST_SOURCE_BYTES)
        program = candidate.build(shared.c_text(data), evidence.sandbox, evidence.task.path)
    except Mismatch as mismatch:
        findings.fail("source", f"{SOURCE} in plain C", mismatch)
        return findings.skip_rest("there is nothing to run")
    findings.check("source", f"{SOURCE} in plain C", lambda: "it compiles")
    of_record = _run(load(program, _OF_RECORD, room=shared.ROOM), program, cases, truth)
    if backend == _OF_RECORD:
        _check_outcomes(findings, cases, of_record)
        return findings
    sandbox = Sandbox(level=evidence.sandbox.level, share=evidence.sandbox.share)
    start = partial(load, program, backend, room=shared.ROOM, seconds=_SECONDS, sandbox=sandbox)
    # No other back end counts instructions, so a call that overran its budget is not repeated.
    in_budget = sum(outcome.stop != "timeout" for outcome in of_record)
    outcomes = _confirmed(lambda: _run(start(), program, cases[:in_budget], truth), of_record)
    if all(outcome.stop == "returned" for outcome in outcomes):
        outcomes += of_record[in_budget:]
    _check_outcomes(findings, cases, outcomes)
    expected = f"the same outcomes as on {_OF_RECORD}"
    findings.check("agreement", expected, _agree, backend, of_record, outcomes)
    return findings


def _run(
    machine: Machine, program: Executable, cases: Sequence[Case], truth: Truth
) -> list[Outcome]:
    """The outcomes up to the first call that does not return."""
    outcomes = []
    calls = (case.arguments(truth.record_bytes) for case in cases)
    function, budgets = program.function(shared.FUNCTION), (case.budget for case in cases)
    with machine:
        for outcome in machine.call_each(function, calls, instructions=budgets):
            outcomes.append(outcome)
            if outcome.stop != "returned":
                break
    return outcomes


def _confirmed(run: Callable[[], list[Outcome]], of_record: Sequence[Outcome]) -> list[Outcome]:
    """An emulator's trouble is no wrong answer, so a disagreement must show on two machines."""
    seen: list[list[Outcome]] = []
    for _ in range(_MOST_MACHINES):
        outcomes = run()
        if (results := _comparable(outcomes)) in [_comparable(of_record[: len(results)]), *seen]:
            return outcomes
        seen.append(results)
    raise Unavailable(f"{_MOST_MACHINES} runs of one answer on the emulator all differ")


def _comparable(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The upper half of r3 means nothing, and emulators do leave different bits there."""
    return [replace(outcome, value=outcome.int32) for outcome in outcomes]


def _check_outcomes(findings: Findings, cases: Sequence[Case], outcomes: Sequence[Outcome]) -> None:
    wrong = [candidate.mistakes(*pair) for pair in zip(cases, outcomes, strict=False)]
    finished = len(outcomes) == len(cases) and outcomes[-1].stop == "returned"
    for name, expected in _ASPECTS.items():
        if failures := [index for index, found in enumerate(wrong) if name in found]:
            index = min(failures, key=lambda index: len(cases[index].data))
            hint = f"wrong on {len(failures):,} of {len(outcomes):,} inputs"
            if name == "runs":
                crashed = outcomes[-1].stop == "fault"
                hint = "a call crashed" if crashed else "a call used up its budget"
            findings.fail(name, expected, _mismatch(hint, index, cases[index], *wrong[index][name]))
        elif finished:
            findings.check(name, expected, lambda: f"right on {len(cases):,} inputs")
        else:
            findings.skip(name, "not all inputs were tried")
    right = [case for case, found in zip(cases, wrong, strict=False) if not found]
    findings.measure("inputs_matched", len(right), len(cases))
    findings.check("equivalence", "no difference on any input", _all_match, len(right), len(cases))
    # Refusing every file would match many inputs, so only those with records earn credit.
    if len(right) < len(cases):
        with_records = sum(case.writes_records for case in cases)
        findings.progress = sum(case.writes_records for case in right) / with_records
    else:
        findings.progress = 1


def _mismatch(hint: str, index: int, case: Case, expected: str, observed: str) -> Mismatch:
    call = (
        f"input {index}, {case.kind}, capacity {case.capacity}: {case.data[:64].hex() or 'empty'}"
    )
    return Mismatch(hint, expected=expected, observed=f"{observed} ({call})")


def _all_match(right: int, total: int) -> str:
    if right < total:
        raise Mismatch(f"only {right:,} of {total:,} inputs are known to match")
    return f"all {total:,} inputs match"


def _agree(backend: str, of_record: Sequence[Outcome], outcomes: Sequence[Outcome]) -> str:
    for index, (first, second) in enumerate(zip(of_record, outcomes, strict=False)):
        if _comparable([first]) != _comparable([second]):
            raise Mismatch(
                f"{backend} disagrees with {_OF_RECORD}, which gives the verdict of record",
                expected=f"input {index}: {first.detail or f'returned {first.int32}'}",
                observed=f"input {index}: {second.detail or f'returned {second.int32}'}",
            )
    return f"{backend} and {_OF_RECORD} agree on {len(outcomes):,} inputs"
