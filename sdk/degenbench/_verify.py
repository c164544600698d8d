"""Checking one submission."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from degenbench import _knowledge
from degenbench._errors import TaskError, Unavailable, UsageError
from degenbench._findings import Findings, Mismatch, tidy
from degenbench._folders import StrPath
from degenbench._observation import read_observation
from degenbench._protocol import Evidence
from degenbench._registry import kit_of
from degenbench._sandbox.settings import Sandbox
from degenbench._submission import Submission
from degenbench._task import Task, as_task
from degenbench._variant import unknown
from degenbench._verdict import Verdict

RECORD_FILE = "record.json"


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
    if _is_run_of(task, folder):
        folder, watched = folder / "submission", watched or folder / "observed"
    return judge(task, folder, watched, outputs_only=outputs_only, sandbox=sandbox, backend=backend)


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
    check: Callable[[Evidence], Findings]
    version = None
    try:
        task.require_intact()
        if task.condition == "knowledge":
            check, version, observed = _knowledge.check, _knowledge.CHECKER_VERSION, None
        else:
            kit = kit_of(task.family)
            check, version = kit.check, kit.checker_version
            backend = backend or next(iter(kit.backends), None)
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
            findings = check(evidence)
        except Mismatch as mismatch:
            findings = Findings(attempted=not evidence.submission.is_empty())
            findings.fail("submission", "a readable submission", mismatch)
        verdict = findings.verdict(outputs_only=outputs_only)
    except Exception as error:
        return verdict_of_failure(task, error).model_copy(update={"checker_version": version})
    names = {"task_id": task.id, "family": task.family, "checker_version": version}
    return verdict.model_copy(update={**names, "backend": backend})


def verdict_of_failure(task: Task, error: Exception) -> Verdict:
    """Book a failure on our side, never against the solver."""
    logging.getLogger("degenbench").debug("no verdict for task %s", task.id, exc_info=error)
    expected = isinstance(error, Unavailable | TaskError)
    return Verdict(
        outcome="unavailable" if isinstance(error, Unavailable) else "error",
        reason=tidy(str(error) if expected else f"{type(error).__name__}: {error}"),
        task_id=task.id,
        family=task.family,
    )


def existing_folder(path: StrPath, role: str) -> Path:
    """Refuse a mistyped path, which must not be booked as a solver that did nothing."""
    if not os.path.isdir(path):
        problem = "is not a folder" if os.path.exists(path) else "does not exist"
        raise UsageError(f"the {role} folder {os.fspath(path)} {problem}")
    return Path(path)


def _is_run_of(task: Task, folder: Path) -> bool:
    """A solver cannot dress its submission as a run, because it never learns the instance."""
    if not os.path.isdir(folder / "submission"):
        return False
    try:
        match Submission(folder).read_json(RECORD_FILE, most_bytes=1 << 30):
            case {"task": {"instance": task.instance}}:
                return True
    except Mismatch:
        pass
    return False
