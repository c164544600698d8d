"""What `tests/test.sh` runs: from the sidecar's evidence to Harbor's reward."""

import sys
import time
from pathlib import Path

from degenbench._base.errors import Unavailable
from degenbench._base.scratch import scratch_folder
from degenbench._base.stored import write_json
from degenbench._base.version import __version__
from degenbench._harnesses.harbor import evidence
from degenbench._model.record import RecordedTask
from degenbench._model.task import Task, load
from degenbench._model.verdict import EXIT_CODES, Verdict
from degenbench._running.chain_verdict import judge_step
from degenbench._running.observation import read_observation
from degenbench._running.recording import mechanisms_of
from degenbench._running.verify import judge, judge_state, verdict_of_failure

_LOGS = Path("/logs/verifier")


def grade(task: Task, folder: Path, logs: Path, reward: str = "passed") -> Verdict:
    """Write the verdict to `logs`, and the reward if there is one."""
    started = time.time()
    try:
        verdict, network = _verdict(task, folder)
    except Exception as error:
        verdict, network = verdict_of_failure(task, error), None
    if (folder / evidence.STEP).exists() and verdict.reward is not None:
        return _between_steps(verdict, logs, reward)
    write_json(logs / "verdict.json", verdict)
    graded = {"format": 1, **RecordedTask.of(task).model_dump(), "network": network}
    write_json(logs / "graded-task.json", graded | {"mechanisms": mechanisms_of(task, verdict)})
    write_json(logs / "ctrf.json", _as_ctrf(verdict, started))
    _write_reward(verdict, logs, reward)
    return verdict


def _between_steps(verdict: Verdict, logs: Path, reward: str) -> Verdict:
    """The agent's container may see `logs`, and the same cases come again. So it gets no check."""
    write_json(logs / "step.json", verdict.steps[0].model_dump(exclude={"checks"}))
    _write_reward(verdict, logs, reward)
    return verdict.model_copy(update={"checks": ()})


def _write_reward(verdict: Verdict, logs: Path, reward: str) -> None:
    if verdict.reward is not None:
        earned = verdict.progress if reward == "progress" else int(verdict.reward)
        # A second key would switch off Harbor's pass@k.
        write_json(logs / "reward.json", {"reward": earned})


def _as_ctrf(verdict: Verdict, started: float) -> dict[str, object]:
    """A test for each check, in the Common Test Report Format, which Harbor's viewer shows."""
    tests = [
        {
            "name": check.name,
            "status": check.status,
            "duration": 0,
            "message": check.hint or check.observed,
            "trace": f"expected: {check.expected}\nobserved: {check.observed}",
        }
        for check in verdict.checks
    ]
    if verdict.reward is None:
        tests.append(
            {"name": verdict.outcome, "status": "other", "duration": 0, "message": verdict.reason}
        )
    statuses = [test["status"] for test in tests]
    summary = {it: statuses.count(it) for it in ("passed", "failed", "skipped", "pending", "other")}
    summary |= {"tests": len(tests), "start": int(1000 * started), "stop": int(1000 * time.time())}
    tool = {"name": "degenbench", "version": __version__}
    results = {"tool": tool, "summary": summary, "tests": tests}
    return {"reportFormat": "CTRF", "specVersion": "0.0.0", "results": results}


def _verdict(task: Task, folder: Path) -> tuple[Verdict, bool | None]:
    """Also whether the agent had the network. A regrade may use another export, so ask the run."""
    if (folder / evidence.FAILURE).exists():
        return Verdict.model_validate_json((folder / evidence.FAILURE).read_bytes()), None
    if not (folder / evidence.RUN).exists():
        raise Unavailable("the sidecar delivered no run; see the collect hook in trial.log")
    with scratch_folder() as run:
        evidence.unpack(folder, run)
        observation = read_observation(run / "observed", task)
        work = run / "submission", run / "observed"
        if (folder / evidence.STEP).exists():
            step = task.steps[int((folder / evidence.STEP).read_text()) - 1]
            return judge_step(step, *work, judge_state), None
        verdict = judge(task, *work)
        return verdict, observation.network if observation else None


if __name__ == "__main__":
    graded = grade(load(evidence.TASK), evidence.FOLDER, _LOGS, sys.argv[1])
    print(graded.feedback(), graded.reason, sep="\n")
    sys.exit(EXIT_CODES[graded.outcome])
