"""Proving each step of a chain. One check runs all earlier cases too, so few answers are tried."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from degenbench._base.folders import remove_tree
from degenbench._generating.chain import write_cut
from degenbench._model.cut import Cut
from degenbench._model.kit import Trial
from degenbench._model.reference import REFERENCE
from degenbench._model.registry import kit_of
from degenbench._model.stream import Stream
from degenbench._model.submission import Submission
from degenbench._model.task import Step, Task, load
from degenbench._model.verdict import Verdict
from degenbench._proving.validation.leaks import LeakFinder
from degenbench._proving.validation.proof import Proof, attempt, mutated, new_proof, solve_into
from degenbench._proving.validation.result import TrialKind
from degenbench._running.chain_verdict import logs_at_end_of
from degenbench._running.copying import copy_submission
from degenbench._running.run import oracle_for
from degenbench._running.verify import judge, judge_state
from degenbench._sandbox.settings import Sandbox

_MUTATIONS_A_STEP = 2
_EARLIER_REFERENCE = "earlier_reference"


def prove_steps(task: Task, scratch: Path, sandbox: Sandbox) -> Proof:
    """Let the oracle play the task, and try each step's answers in place of what it left there."""
    proof, run = replace(new_proof(task), repeated="the oracle's answer"), scratch / "oracle"
    secrets = [
        {
            f"{name} of step {step.number}": it
            for name, it in kit_of(task.family).secrets(step).items()
        }
        for step in task.steps
    ]
    # At each step, all that belongs to it or to a later one is secret.
    finders = [
        LeakFinder(proof.seed or 0, {name: it for each in secrets[n:] for name, it in each.items()})
        for n in range(len(secrets))
    ]
    for step, finder in zip(task.steps, finders, strict=True):
        for leak in _leaks_at(step, finder):
            proof.complain("leak", None, leak)
    played = partial(_played, task, sandbox)
    oracle = Trial("oracle", solve=oracle_for(task).solve)
    verdict = attempt(proof, finders[0], partial(played, run), "oracle", oracle)
    if verdict is None or verdict.reward is None:
        return proof
    if task.mode == "sequential":
        nothing = Trial("nothing", solve=lambda job: None)
        attempt(proof, finders[0], partial(played, scratch / "idle"), "wrong", nothing, times=1)
    for step, finder in zip(task.steps, finders, strict=True):
        first = len(proof.problems)
        _prove_step(proof, finder, step, scratch, sandbox)
        proof.problems[first:] = (
            it.model_copy(update={"detail": f"step {step.number} ({step.name}): {it.detail}"})
            for it in proof.problems[first:]
        )
    return proof


def _leaks_at(step: Step, finder: LeakFinder) -> Iterator[str]:
    yield from (f"{leak} at step {step.number}" for leak in finder.in_folder(step.public))
    for before in step.earlier[-1:]:
        for secret in sorted(finder.in_file(before.path / REFERENCE)):
            yield f"{secret} shows in the reference of step {before.number}"


def _played(task: Task, sandbox: Sandbox, out: Path, trial: Trial) -> Iterator[Verdict]:
    """Verdicts whose checks are the cases of all steps, and not one for each step."""
    assert trial.solve
    verdict = solve_into(task, trial.solve, out, sandbox)
    while True:
        cases = (check for step in verdict.steps for check in step.checks)
        is_telling = trial.name == "oracle"
        yield verdict.model_copy(update={"checks": tuple(cases) if is_telling else ()})
        verdict = judge(task, out / "submission", out / "observed", sandbox=sandbox)


def _prove_step(
    proof: Proof, finder: LeakFinder, step: Step, scratch: Path, sandbox: Sandbox
) -> None:
    right = scratch / "oracle/submission" / ("" if step.mode == "flat" else str(step.number))
    observed, folder = logs_at_end_of(step, scratch / "oracle/observed"), scratch / "trial"

    def verdicts_on(trial: Trial) -> Iterator[Verdict]:
        remove_tree(folder)
        folder.mkdir()
        if trial.solve:
            yield solve_into(_flat(step, folder / "task"), trial.solve, folder / "run", sandbox)
        elif trial.change:
            copy_submission(Submission(right), folder / "submission")
            trial.change(folder / "submission")
            yield judge_state(step, folder / "submission", observed, sandbox=sandbox)

    trials = list(_trials(step, right, proof.fingerprint))
    if step.earlier and not any(trial.breaks_earlier for _, trial in trials):
        proof.complain("untripped", None, "no trial has `breaks_earlier`; add one")
    for kind, trial in trials:
        verdict = attempt(proof, finder, verdicts_on, kind, trial, times=1)
        if verdict is None or verdict.outcome != "failed":
            continue
        passes_own_cases = verdict.steps[0].isolated_pass_rate == 1
        if trial.breaks_earlier and not passes_own_cases:
            proof.complain("wrong_reason", trial.name, "it should pass the step's own cases")
        elif trial.name == _EARLIER_REFERENCE and passes_own_cases:
            proof.complain("wrong_reason", trial.name, "it passes the step's own cases")


def _trials(step: Step, right: Path, fingerprint: str) -> Iterator[tuple[TrialKind, Trial]]:
    if REFERENCE in step.files:
        yield "equivalent", Trial("reference", change=partial(_swap_in, step))
    for before in step.earlier[-1:]:
        yield "wrong", Trial(_EARLIER_REFERENCE, change=partial(_swap_in, before))
    for trial in kit_of(step.family).trials(step):
        yield ("wrong" if trial.caught_by or trial.breaks_earlier else "equivalent"), trial
    turns = Stream(fingerprint.encode()).fork(step.name)
    yield from turns.shuffled(mutated(step, right))[:_MUTATIONS_A_STEP]


def _swap_in(step: Step, submission: Path) -> None:
    remove_tree(submission)
    step.copy_reference(submission)


def _flat(step: Step, folder: Path) -> Task:
    """The task in which a trial solver meets this step alone."""
    if step.mode == "flat":
        return step.chain
    folder.mkdir()
    write_cut(step.chain, Cut(mode="flat", step=step.number), folder)
    return load(folder)
