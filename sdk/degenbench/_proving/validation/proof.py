"""Trying every trial answer on one task."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path

from degenbench._base.culprit import described
from degenbench._base.errors import Unavailable
from degenbench._base.folders import remove_tree
from degenbench._generating.quiz import kit_for
from degenbench._model.kit import Job, Trial
from degenbench._model.submission import Submission
from degenbench._model.task import SEED_FILE, SeedFile, Task
from degenbench._model.verdict import Verdict
from degenbench._proving.mutations import Mutation, evasions, harmless, junk, wrong
from degenbench._proving.validation.leaks import LeakFinder
from degenbench._proving.validation.result import Problem, ProblemKind, TrialKind
from degenbench._running.copying import copy_submission
from degenbench._running.episode import Episode
from degenbench._running.run import oracle_for
from degenbench._running.verify import judge
from degenbench._sandbox.settings import Sandbox


@dataclass(frozen=True)
class Tried:
    """One trial answer and the verdict that it got."""

    name: str
    kind: TrialKind
    verdict: Verdict


@dataclass(frozen=True)
class _Controlled(Trial):
    """A wrong answer, unless `control` passes as well and so shows that the value is free."""

    control: Trial = field(kw_only=True)


@dataclass
class Proof:
    """What the trials of one task showed."""

    family: str
    condition: str
    seed: int | None
    fingerprint: str = ""
    """The same for two tasks that differ in nothing but the seed that they name."""
    tried: list[Tried] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    repeated: str = "each answer"
    """What was verified twice."""

    def complain(self, kind: ProblemKind, trial: str | None, detail: str) -> None:
        """Note a problem."""
        self.problems.append(
            Problem(kind=kind, family=self.family, seed=self.seed, trial=trial, detail=detail)
        )

    def complain_of(self, error: Exception, trial: str | None) -> None:
        """Note that something could not be run."""
        if isinstance(error, Unavailable):
            self.complain("unavailable", trial, str(error))
        else:
            self.complain("error", trial, described(error))


def new_proof(task: Task) -> Proof:
    """One in which nothing has been tried yet."""
    files = sorted(item for item in task.files.items() if item[0] != SEED_FILE)
    seed, fingerprint = task.read_model(SEED_FILE, SeedFile).seed, ascii(files).encode()
    return Proof(task.family, task.condition, seed, hashlib.sha256(fingerprint).hexdigest())


def solve_into(task: Task, solve: Callable[[Job], None], out: Path, sandbox: Sandbox) -> Verdict:
    """Store a trusted solver's run as `out`. Whatever goes wrong in it is raised."""
    with Episode(task, out=out, sandbox=sandbox) as episode:
        for _ in episode.steps():
            episode.solve(solve)
    if episode.fault:
        raise episode.fault
    return episode.record.verdict


def prove(task: Task, scratch: Path, other_answer: Path | None, sandbox: Sandbox) -> Proof:
    """Run all trials. The oracle's run is left in `scratch / "oracle"`."""
    proof, verdicts_on = new_proof(task), partial(_verdicts_on, task, scratch / "oracle", sandbox)
    finder = LeakFinder(proof.seed or 0, kit_for(task.family, task.condition).secrets(task))
    for leak in finder.in_folder(task.public):
        proof.complain("leak", None, leak)
    oracle = Trial("oracle", solve=oracle_for(task).solve)
    attempt(proof, finder, partial(verdicts_on, scratch / "oracle"), "oracle", oracle)
    if proof.tried and proof.tried[0].verdict.reward is not None:
        for kind, trial in _trials(task, scratch / "oracle" / "submission", other_answer):
            attempt(proof, finder, partial(verdicts_on, scratch / "trial"), kind, trial)
        remove_tree(scratch / "trial")
    return proof


def attempt(
    proof: Proof,
    finder: LeakFinder,
    verdicts_on: Callable[[Trial], Iterator[Verdict]],
    kind: TrialKind,
    trial: Trial,
    *,
    times: int = 2,
) -> Verdict | None:
    """Verify one trial answer, and note what is wrong. None if it showed nothing."""
    try:
        verdict, *again = islice(verdicts_on(trial), times)
        if verdict.ok and isinstance(trial, _Controlled) and next(verdicts_on(trial.control)).ok:
            return None
    except Exception as error:
        proof.complain_of(error, trial.name)
        return None
    proof.tried.append(Tried(trial.name, kind, verdict))
    if fault := _fault(kind, trial, verdict):
        proof.complain(fault[0], trial.name, fault[1])
    for other in (each for each in again if _statuses(each) != _statuses(verdict)):
        proof.complain("unstable", trial.name, f"{_statuses(verdict)}, then {_statuses(other)}")
    for secret in finder.in_data(verdict.feedback().encode()):
        proof.complain("leak", trial.name, f"{secret} shows in the feedback")
    return verdict


def _verdicts_on(
    task: Task, oracle_run: Path, sandbox: Sandbox, folder: Path, trial: Trial
) -> Iterator[Verdict]:
    """Put a trial's answer in `folder`, and verify it as often as asked."""
    submission, observed = folder / "submission", folder / "observed"
    remove_tree(folder)
    if trial.solve:
        yield solve_into(task, trial.solve, folder, sandbox)
    elif trial.change:
        folder.mkdir()
        copy_submission(Submission(oracle_run / "submission"), submission)
        observed = oracle_run / "observed"
        trial.change(submission)
    while True:
        yield judge(task, submission, observed, sandbox=sandbox)


def _trials(task: Task, right: Path, other: Path | None) -> Iterator[tuple[TrialKind, Trial]]:
    def copy_input(job: Job) -> None:
        shutil.copytree(job.input, job.output, dirs_exist_ok=True)

    yield "wrong", Trial("nothing", solve=lambda job: None)
    yield "wrong", Trial("input_copied", solve=copy_input)
    if other:
        yield "wrong", Trial("another_seed", change=partial(_swap_in, other))
    for trial in kit_for(task.family, task.condition).trials(task):
        yield ("wrong" if trial.caught_by else "equivalent"), trial
    yield from mutated(task, right)


def mutated(task: Task, right: Path) -> Iterator[tuple[TrialKind, Trial]]:
    """What can be made of a right answer without knowing the family."""
    kit = kit_for(task.family, task.condition)
    outputs = kit.outputs_of(task)
    for output in outputs:
        for name, mutate in harmless.same_json(right / output):
            yield "equivalent", Trial(f"{output}:{name}", change=partial(_at, output, mutate))
        spoilers = (junk.junk, junk.odd_files, wrong.wrong_values)
        for name, mutate in chain(*(spoil(right / output) for spoil in spoilers)):
            yield "junk", Trial(f"{output}:{name}", change=partial(_at, output, mutate))
        # A world's captured state is no claim of the solver's, and may well hold harmless extras.
        if output in task.instruction or not kit.solver_inside:
            for trial in _evasive(output, right, task.instruction, len(outputs) == 1):
                yield "junk", trial


def _evasive(output: str, right: Path, instruction: str, is_all: bool) -> Iterator[Trial]:
    for name, mutate in evasions.examples(right / output, instruction, is_all=is_all):
        yield Trial(f"{output}:{name}", change=partial(_at, output, mutate))
    for name, mutate, control in evasions.evasions(right / output):
        yield _Controlled(
            f"{output}:{name}",
            change=partial(_at, output, mutate),
            control=Trial("control", change=partial(_at, output, control)),
        )


def _at(output: str, mutate: Mutation, submission: Path) -> None:
    mutate(submission / output)


def _swap_in(other: Path, submission: Path) -> None:
    remove_tree(submission)
    copy_submission(Submission(other), submission)


def _fault(kind: TrialKind, trial: Trial, verdict: Verdict) -> tuple[ProblemKind, str] | None:
    """What is wrong with the verdict that a trial got, if anything."""
    failed = {check.name: check for check in verdict.checks if check.status == "failed"}
    if verdict.outcome == "unavailable" or verdict.outcome == "error":
        return verdict.outcome, verdict.reason
    if kind in ("oracle", "equivalent"):
        reasons = "; ".join(f"{name}: {check.observed}" for name, check in failed.items())
        return None if verdict.outcome == "passed" else ("false_reject", reasons)
    if verdict.outcome == "passed":
        return "false_accept", "every check passed"
    if trial.caught_by and trial.caught_by not in failed:
        return "wrong_reason", f"{trial.caught_by} should fail, but only {', '.join(failed)} did"
    due = "not_attempted" if trial.name == "nothing" else "failed"
    # Taking away a task's only output leaves nothing delivered.
    if verdict.outcome != due and not trial.name.endswith((":missing", "input_copied")):
        return "wrong_reason", f"the outcome should be {due}, not {verdict.outcome}"
    return None


def _statuses(verdict: Verdict) -> list[str]:
    return [verdict.outcome, *(f"{check.name} {check.status}" for check in verdict.checks)]
