"""The checker: one sandbox for all cases of a step and of those before it."""

import json
from collections.abc import Sequence
from importlib.resources import files

from pydantic import ValidationError

from degenbench import Sandbox, Unavailable
from degenbench.kit import (
    Evidence,
    Findings,
    Launch,
    Mismatch,
    Step,
    Value,
    package_folders,
    sandboxed,
    scratch_folder,
    system_python,
)
from degenbench_chains.importer.check.driver import CANNOT_WATCH
from degenbench_chains.importer.check.maildir import Way, compare
from degenbench_chains.importer.shared import CASES, PROGRAM, TRUTH, Case, Cases, Delivered, Truth

_MOST_BYTES = 1 << 20
_SECONDS = 240
# Not UTC, so that a program which reads dates as local time fails on every machine alike.
_ENVIRONMENT = {"TZ": "NPT-5:45", "LC_ALL": "C.UTF-8"}


class _Result(Value):
    """A line of the driver's. A failure has a hint, and perhaps what the program printed."""

    runs: tuple[tuple[Way, ...], ...] = ()
    failure: tuple[str, ...] = ()


def check(evidence: Evidence) -> Findings:
    """Earlier cases are held to the rules that are in force now."""
    step, findings = Step.of(evidence.task), Findings()
    try:
        program = evidence.submission.read_text(PROGRAM, most_bytes=_MOST_BYTES)
    except Mismatch as mismatch:
        findings.fail("program", f"a readable {PROGRAM}", mismatch)
        return findings
    # The step's own come first, in case the time runs out.
    steps = (step, *step.earlier)
    cases = [(each, case) for each in steps for case in each.read_model(CASES, Cases).cases]
    results = _results_of(program, [case for _, case in cases], evidence)
    truth = step.read_model(TRUTH, Truth).deliveries
    for (owner, case), result in zip(cases, results, strict=True):
        with findings.cases_of(owner, core=case.is_core):
            due = truth[f"{owner.name}/{case.name}"]
            findings.check(case.name, "the messages that are due", _is_right, case, due, result)
    return findings


def _results_of(program: str, cases: Sequence[Case], evidence: Evidence) -> list[_Result]:
    order = {"program": program, "cases": [case.model_dump()["runs"] for case in cases]}
    with scratch_folder() as work:
        (driver := work / "driver.py").write_bytes((files(__package__) / "driver.py").read_bytes())
        ended = sandboxed(
            Launch(
                argv=[system_python(), "-I", "-S", driver],
                work=work,
                sandbox=Sandbox(level=evidence.sandbox.level, seconds=_SECONDS, output=256 << 20),
                environment=_ENVIRONMENT,
                hide=[Step.of(evidence.task).chain.path, *package_folders()],
                stdin=json.dumps(order).encode(),
            )
        )
    said = ended.stderr[-300:].decode(errors="replace").strip()
    if ended.returncode == CANNOT_WATCH:
        raise Unavailable(f"this machine cannot watch a program's changes: {said}")
    cause = f"it meets the limit on {ended.exceeded}" if ended.exceeded else "it cannot be run"
    results = [_Result(failure=(cause, said))] * len(cases)
    for place, line in enumerate(ended.stdout.splitlines()[: len(cases)]):
        try:
            results[place] = _Result.model_validate(json.loads(line))
        except (ValueError, ValidationError):
            break
    return results


def _is_right(case: Case, due: Sequence[Sequence[Delivered]], result: _Result) -> str:
    if result.failure or len(result.runs) != len(case.runs):
        hint = f"{PROGRAM} fails: {(*result.failure, 'it cannot be run')[0]}"
        raise Mismatch(hint, observed=": ".join(filter(None, result.failure)))
    for number, (run, ways) in enumerate(zip(case.runs, result.runs, strict=True), start=1):
        try:
            compare(ways, run.folders, due[number - 1])
        except Mismatch as mismatch:
            mismatch.hint = f"run {number}: {mismatch.hint}"
            raise
    kills = sum(len(ways) - 1 for ways in result.runs)
    return f"{sum(map(len, due))} delivered" + f", also after each of {kills} kills" * bool(kills)
