"""A chain's verdict, from the checker's verdict on what each step has left."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import cast

from degenbench._base.messages import some, tidy
from degenbench._base.scratch import scratch_folder
from degenbench._model.findings import Findings, Mismatch
from degenbench._model.kit import Chain
from degenbench._model.reference import START, unpack
from degenbench._model.registry import kit_of
from degenbench._model.submission import Submission
from degenbench._model.task import Step, Task
from degenbench._model.verdict import Check, StepVerdict, Verdict
from degenbench._running.observation import logs_of_step, read_observation
from degenbench._running.quality import quality_of

Judge = Callable[[Task, Path, Path | None], Verdict]


def judge_chain(task: Task, submission: Path, observed: Path | None, judge: Judge) -> Verdict:
    """A flat task's submission is the output. A sequential one has a folder for each step."""
    if task.mode == "flat":
        with scratch_folder() as start:
            if (step := task.steps[0]).earlier:
                unpack(task.public / START, start)
            return _compared(judge(step, submission, observed), submission, start)
    verdicts = []
    for step in task.steps:
        verdicts.append(verdict := judge_step(step, submission, observed, judge))
        if verdict.reward is None:
            reason = tidy(f"step {step.number}: {verdict.reason}")
            return verdict.model_copy(update={"reason": reason, "checks": (), "steps": ()})
    return _of_all(verdicts)


def judge_step(step: Step, submission: Path, observed: Path | None, judge: Judge) -> Verdict:
    """One step of a sequential chain's submission."""
    state, before = (submission / str(number) for number in (step.number, step.number - 1))
    # The checker trusts the folder that it is given, and Git drops an empty one.
    if _is_folder(state) and not Submission(state).is_empty():
        verdict = judge(step, state, observed and logs_at_end_of(step, observed))
        return _compared(verdict, state, before if _is_folder(before) else None)
    findings = Findings(attempted=False)
    hint = f"nothing is in {step.number}/, the folder for what this step has left"
    findings.fail("submission", "a folder for each step", Mismatch(hint))
    kit = kit_of(step.family)
    names = {"task_id": step.id, "family": step.family, "checker_version": kit.checker_version}
    return findings.step_verdict(step).model_copy(update=names)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def logs_at_end_of(step: Step, observed: Path) -> Path | None:
    """The world's logs as they were then, if they are there."""
    for folder in (logs_of_step(observed, step), observed):
        if (found := read_observation(folder, step)) and found.step == step.number:
            return folder
    return None


def _compared(verdict: Verdict, state: Path, before: Path | None) -> Verdict:
    """Add what shows only beside the state from which the step started."""
    if verdict.reward is None:
        return verdict
    changes: dict[str, object] = {}
    if verdict.outcome == "failed" and _is_unchanged(state, before):
        changes = {"outcome": "not_attempted", "progress": 0.0}
    kit, signals = kit_of(str(verdict.family)), dict(changes)
    if isinstance(kit, Chain) and (now := quality_of(state, kit.programs)):
        signals |= now._asdict()
        if before and (then := quality_of(before, kit.programs)):
            signals["verbosity_rose"] = now.verbosity > then.verbosity
            signals["erosion_rose"] = now.erosion > then.erosion
    steps = tuple(step.model_copy(update=signals) for step in verdict.steps)
    return verdict.model_copy(update={**changes, "steps": steps})


def _is_unchanged(state: Path, before: Path | None) -> bool:
    with suppress(Mismatch):
        return _contents(state) == (_contents(before) if before else {})
    return False


def _contents(folder: Path) -> dict[str, object]:
    submission, contents = Submission(folder), dict[str, object]()
    for entry in submission.walk():
        if entry.kind == "file":
            with submission.open(entry.path) as file:
                digest = hashlib.file_digest(cast(BufferedReader, file), "sha256")
            contents[entry.path] = digest.digest()
        elif entry.kind != "folder":
            contents[entry.path] = entry.target
    return contents


def _of_all(verdicts: list[Verdict]) -> Verdict:
    steps = tuple(verdict.steps[0] for verdict in verdicts)
    findings = Findings(attempted=any(step.outcome != "not_attempted" for step in steps))
    findings.progress = sum(step.progress for step in steps) / len(steps)
    for step in steps:
        findings.check(step.name, "that its cases and all earlier ones pass", _is_solved, step)
    findings.measure("steps_solved", sum(step.solved for step in steps), len(steps))
    names = verdicts[0].model_dump(include={"task_id", "family", "checker_version"})
    backend = next((verdict.backend for verdict in verdicts if verdict.backend), None)
    waived = tuple(dict.fromkeys(name for verdict in verdicts for name in verdict.waived))
    return findings.verdict().model_copy(
        update={**names, "backend": backend, "waived": waived, "steps": steps}
    )


def _is_solved(step: StepVerdict) -> str:
    if step.solved:
        return f"step {step.number} is solved"
    failed: list[Check] = [check for check in step.checks if check.status == "failed"]
    raise Mismatch(
        f"step {step.number} fails {some([check.name for check in failed])}",
        expected=f"{failed[0].name}: {failed[0].expected}",
        observed=f"{failed[0].name}: {failed[0].observed}",
    )
