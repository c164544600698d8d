"""Checking one submission."""

import logging
import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from degenbench._base.culprit import described
from degenbench._base.disk import is_full, no_space
from degenbench._base.errors import TaskError, Unavailable, UsageError, unknown
from degenbench._base.folders import RECORD_FILE, StrPath, existing_folder
from degenbench._base.messages import tidy
from degenbench._base.scratch import scratch_folder
from degenbench._generating.quiz import kit_for
from degenbench._model.cut import Cut
from degenbench._model.findings import Findings, Mismatch
from degenbench._model.kit import Evidence
from degenbench._model.own_files import refuse_link_to
from degenbench._model.record import OWN_TASK
from degenbench._model.registry import kit_of
from degenbench._model.submission import Submission
from degenbench._model.task import Step, Task, as_task
from degenbench._model.verdict import Verdict
from degenbench._running.chain_verdict import judge_chain
from degenbench._running.observation import read_observation
from degenbench._sandbox.settings import Sandbox

NO_WORK = "the solver had no fair chance, so the run is not graded"
"""What it left must not be booked against a solver whose world or provider failed."""


def verify(
    task: Task | StrPath,
    submission: StrPath,
    *,
    observed: StrPath | None = None,
    outputs_only: bool = False,
    sandbox: Sandbox | None = None,
    backend: str | None = None,
) -> Verdict:
    """Check a submission folder, or a run folder, which brings its own `observed`.

    `outputs_only` waives the checks that need observations, and `backend` picks the engine in a
    family that has several. Only a wrong call raises: a damaged task or a fault in the checker is
    the outcome `error`.
    """
    folder = existing_folder(submission, "submission")
    watched = None if observed is None else existing_folder(observed, "observed")
    try:
        task = as_task(task)
        if backend is not None and backend not in (backends := kit_of(task.family).backends):
            raise unknown("back end", backend, backends)
    except TaskError as error:
        return Verdict(outcome="error", reason=tidy(str(error)))
    except Unavailable as error:
        return Verdict(outcome="unavailable", reason=tidy(str(error)))
    check: Callable[..., Verdict] = judge
    match _record_in(folder, watched, task):
        case {"timings": {"verify_seconds": None}, "verdict": {"reason": reason}}:
            return verdict_of_failure(task, Unavailable(f"{NO_WORK}: {reason}"))
        case {"digests": dict(digests)}:
            delivered = any(name.startswith("submission/") for name in digests)
            if delivered or os.path.lexists(folder / "submission"):
                existing_folder(folder / "submission", "submission")
            check = judge_run
    return check(task, folder, watched, outputs_only=outputs_only, sandbox=sandbox, backend=backend)


def judge_run(
    task: Task,
    run: Path,
    observed: Path | None = None,
    *,
    outputs_only: bool = False,
    sandbox: Sandbox | None = None,
    backend: str | None = None,
) -> Verdict:
    """Check the submission of a run. Git and object stores drop one that is empty."""
    submission, observed = run / "submission", observed or run / "observed"
    with nullcontext(submission) if os.path.isdir(submission) else scratch_folder() as folder:
        return judge(
            task, folder, observed, outputs_only=outputs_only, sandbox=sandbox, backend=backend
        )


def judge(
    task: Task,
    submission: Path,
    observed: Path | None,
    *,
    outputs_only: bool = False,
    sandbox: Sandbox | None = None,
    backend: str | None = None,
) -> Verdict:
    """Check a folder that is known to be a submission."""
    check = partial(judge_state, outputs_only=outputs_only, sandbox=sandbox, backend=backend)
    if not task.steps:
        return check(task, submission, observed)
    try:
        task.require_intact()
        return judge_chain(task, submission, observed, check)
    except Exception as error:
        return verdict_of_failure(task, error)


def judge_state(
    task: Task,
    submission: Path,
    observed: Path | None,
    *,
    outputs_only: bool = False,
    sandbox: Sandbox | None = None,
    backend: str | None = None,
) -> Verdict:
    """Call the checker once: on a task without steps, or on what one step has left."""
    version = None
    try:
        task.require_intact()
        kit = kit_for(task.family, task.condition)
        version, backend = kit.checker_version, backend or next(iter(kit.backends), None)
        observation = read_observation(observed, task) if observed else None
        evidence = Evidence(
            task=task,
            submission=Submission(submission),
            observed=observed if observation else None,
            changed_inputs=observation.changed_inputs if observation else None,
            sandbox=sandbox or Sandbox(),
            backend=backend,
        )
        try:
            evidence.submission.require_limits()
            refuse_link_to(submission, (task.chain if isinstance(task, Step) else task).private)
            findings = kit.check(evidence)
        except Mismatch as mismatch:
            findings = Findings(attempted=not evidence.submission.is_empty())
            findings.fail("submission", "a readable submission", mismatch)
        decide = (
            partial(findings.step_verdict, task) if isinstance(task, Step) else findings.verdict
        )
        verdict = decide(outputs_only=outputs_only)
    except Exception as error:
        return verdict_of_failure(task, error).model_copy(update={"checker_version": version})
    names = {"task_id": task.id, "family": task.family, "checker_version": version}
    return verdict.model_copy(update={**names, "backend": backend})


def verdict_of_failure(task: Task, error: Exception) -> Verdict:
    """Book a failure on our side, never against the solver."""
    logging.getLogger("degenbench").debug("no verdict for task %s", task.id, exc_info=error)
    error = no_space(error) if is_full(error) else error
    expected = isinstance(error, Unavailable | TaskError)
    return Verdict(
        outcome="unavailable" if isinstance(error, Unavailable) else "error",
        reason=tidy(str(error) if expected else described(error)),
        task_id=task.id,
        family=task.family,
    )


def _record_in(folder: Path, observed: Path | None, task: Task) -> object:
    """The record that makes a folder a run of this task. A solver can deliver such a file too."""
    if not os.path.isfile(folder / RECORD_FILE):
        return None
    place = folder.resolve()
    is_in_a_run = place.name == "submission" and os.path.isdir(place.with_name("observed"))
    # Whoever names the logs of a folder that has none is handing over a submission.
    if is_in_a_run or (observed and not os.path.isdir(folder / "submission")):
        return None
    with suppress(Mismatch):
        match Submission(folder).read_json(RECORD_FILE, most_bytes=1 << 30):
            # The digest covers the private side, so a solver cannot know it.
            case {"task": {"instance": task.instance, "digest": task.digest}} as record:
                return record
            case {"task": {"instance": str(instance), "chain": dict(cut)}} if _is_part(
                task, cut, instance
            ):
                raise UsageError(
                    f"{folder} is a run of a part of this chain; verify it with that task, "
                    f"which `run` keeps as {folder / OWN_TASK}"
                )
            # The same task in another condition. Only a graded run can stand for it.
            case {"task": {"instance": task.instance}, "timings": {"verify_seconds": float()}}:
                return {"digests": {}} if os.path.isdir(folder / "submission") else None
    return None


def _is_part(task: Task, cut: dict[str, object], instance: str) -> bool:
    with suppress(ValidationError):
        return task.instance != instance == Cut.model_validate(cut).name_from(task.instance)
    return False
