"""The checker of the `ps3` family."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from statistics import fmean

from degenbench import Sandbox, Unavailable, UsageError
from degenbench.kit import Evidence, Findings, Mismatch
from degenbench_hw import COMPILER, UNICORN, Argument, Executable, Function, Machine, Outcome, load
from degenbench_kits.ps3 import shared
from degenbench_kits.ps3.check import candidate, encoding
from degenbench_kits.ps3.shared import SOURCE, Assets, Case, Cases, Truth

Calls = Sequence[tuple[Sequence[Argument], int]]
"""The arguments of each, and its budget."""

_OF_RECORD = "unicorn"
_SECONDS = 60
_MOST_MACHINES = 3
_MOST_STOPS = 20
_ALL_KINDS = 0.4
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
    task = evidence.task
    truth, cases = task.read_model(shared.TRUTH, Truth), task.read_model(shared.CASES, Cases).cases
    packs = bool(task.variant.get("compression"))
    checks = (*_ALL_CHECKS, *(encoding.CHECKS if packs else ()))
    findings = Findings(attempted=not evidence.submission.is_empty(), checks=checks)
    try:
        program = candidate.submitted_program(evidence, task.path)
    except Mismatch as mismatch:
        findings.fail("source", f"{SOURCE} in plain C", mismatch)
        return findings.skip_rest("there is nothing to run")
    findings.check("source", f"{SOURCE} in plain C", lambda: "it compiles")
    calls = [(case.arguments(truth.record_bytes), case.budget) for case in cases]
    of_record, outcomes = _call(evidence, program, shared.FUNCTION, calls)
    wrong = [candidate.mistakes(*pair) for pair in zip(cases, outcomes, strict=False)]
    _check_outcomes(findings, cases, outcomes, wrong)
    right = [not found for found in wrong] + [False] * (len(cases) - len(wrong))
    # Refusing every file would match many inputs, so only those with records earn credit.
    credits = [(c.kind, ok) for c, ok in zip(cases, right, strict=True) if c.writes_records]
    findings.progress = fmean(credit for _, credit in credits)
    pairs = [*zip(of_record, outcomes, strict=False)]
    if packs:
        assets = task.read_model(shared.ASSETS, Assets)
        calls = [(asset.arguments(), asset.budget) for asset in assets.assets]
        of_record, outcomes = _call(evidence, program, shared.ENCODER, calls)
        pairs += zip(of_record, outcomes, strict=False)
        packed = encoding.check_files(findings, task, assets, truth.address, outcomes)
        refusals = fmean(ok for case, ok in zip(cases, right, strict=True) if case.result < 0)
        findings.progress = (_over_kinds(credits) * (1 + refusals) / 2 + _over_kinds(packed)) / 2
    if (backend := evidence.backend or _OF_RECORD) != _OF_RECORD:
        findings.check("agreement", f"the same outcomes as on {_OF_RECORD}", _agree, backend, pairs)
    return findings


def _over_kinds(credits: Iterable[tuple[str, float]]) -> float:
    """With their product, so that each part of the format that is left out costs a real share."""
    kinds = defaultdict[str, list[float]](list)
    for kind, credit in credits:
        kinds[kind].append(credit)
    shares = [fmean(each) for each in kinds.values()]
    return (1 - _ALL_KINDS) * fmean(shares) + _ALL_KINDS * prod(shares)


def _call(
    evidence: Evidence, program: Executable, name: str, calls: Calls
) -> tuple[list[Outcome], list[Outcome]]:
    """The outcomes on the back end of record, and on the chosen one."""
    try:
        function = program.function(name)
    except UsageError:
        return [], []
    of_record = _run(load(program, _OF_RECORD, room=shared.ROOM), function, calls, _MOST_STOPS)
    if (backend := evidence.backend or _OF_RECORD) == _OF_RECORD:
        return of_record, of_record
    sandbox = Sandbox(level=evidence.sandbox.level, share=evidence.sandbox.share)
    start = partial(load, program, backend, room=shared.ROOM, seconds=_SECONDS, sandbox=sandbox)
    # No other back end counts instructions, so a call that overran its budget is not repeated.
    stops = [outcome.stop for outcome in of_record]
    in_budget = calls[: stops.index("timeout") if "timeout" in stops else len(stops)]
    outcomes = _confirmed(lambda: _run(start(), function, in_budget, 1), of_record)
    # They also restart slowly, so after a crash that both have, the record speaks for the rest.
    if not outcomes or outcomes[-1].stop == of_record[len(outcomes) - 1].stop:
        outcomes += of_record[len(outcomes) :]
    return of_record, outcomes


def _run(machine: Machine, function: Function, calls: Calls, most_stops: int) -> list[Outcome]:
    """The outcomes, until so many calls have not returned."""
    outcomes = []
    arguments, budgets = (each for each, _ in calls), (budget for _, budget in calls)
    with machine:
        for outcome in machine.call_each(function, arguments, instructions=budgets):
            outcomes.append(outcome)
            most_stops -= outcome.stop != "returned"
            if not most_stops:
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


def _check_outcomes(
    findings: Findings,
    cases: Sequence[Case],
    outcomes: Sequence[Outcome],
    wrong: Sequence[Mapping[str, tuple[str, str]]],
) -> None:
    finished = len(outcomes) == len(cases) and all(each.stop == "returned" for each in outcomes)
    for name, expected in _ASPECTS.items():
        if failures := [index for index, found in enumerate(wrong) if name in found]:
            index = min(failures, key=lambda index: len(cases[index].data))
            hint = f"wrong on {len(failures):,} of {len(outcomes):,} inputs"
            if name == "runs":
                crashed = outcomes[index].stop == "fault"
                hint = "a call crashed" if crashed else "a call used up its budget"
            findings.fail(name, expected, _mismatch(hint, index, cases[index], *wrong[index][name]))
        elif finished:
            findings.check(name, expected, lambda: f"right on {len(cases):,} inputs")
        else:
            findings.skip(name, "not all inputs were tried")
    right = [case for case, found in zip(cases, wrong, strict=False) if not found]
    findings.measure("inputs_matched", len(right), len(cases))
    findings.check("equivalence", "no difference on any input", _all_match, len(right), len(cases))


def _mismatch(hint: str, index: int, case: Case, expected: str, observed: str) -> Mismatch:
    call = (
        f"input {index}, {case.kind}, capacity {case.capacity}: {case.data[:64].hex() or 'empty'}"
    )
    return Mismatch(hint, expected=expected, observed=f"{observed} ({call})")


def _all_match(right: int, total: int) -> str:
    if right < total:
        raise Mismatch(f"only {right:,} of {total:,} inputs are known to match")
    return f"all {total:,} inputs match"


def _agree(backend: str, pairs: Sequence[tuple[Outcome, Outcome]]) -> str:
    for index, (first, second) in enumerate(pairs):
        if _comparable([first]) != _comparable([second]):
            raise Mismatch(
                f"{backend} disagrees with {_OF_RECORD}, which gives the verdict of record",
                expected=f"input {index}: {first.detail or f'returned {first.int32}'}",
                observed=f"input {index}: {second.detail or f'returned {second.int32}'}",
            )
    return f"{backend} and {_OF_RECORD} agree on {len(pairs):,} inputs"
