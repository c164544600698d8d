"""What `tests/test.sh` runs: from the sidecar's evidence to Harbor's reward."""

import sys
from pathlib import Path

from degenbench._base.errors import Unavailable
from degenbench._base.scratch import scratch_folder
from degenbench._base.stored import write_json
from degenbench._harnesses.harbor import evidence
from degenbench._model.record import RecordedTask
from degenbench._model.task import Task, load
from degenbench._model.verdict import EXIT_CODES, Verdict
from degenbench._running.observation import read_observation
from degenbench._running.verify import judge, verdict_of_failure

_LOGS = Path("/logs/verifier")


def grade(task: Task, folder: Path, logs: Path, reward: str = "passed") -> Verdict:
    """Write the verdict to `logs`, and the reward if there is one."""
    try:
        verdict, network = _verdict(task, folder)
    except Exception as error:
        verdict, network = verdict_of_failure(task, error), None
    write_json(logs / "verdict.json", verdict)
    graded = {"format": 1, **RecordedTask.of(task).model_dump(), "network": network}
    write_json(logs / "graded-task.json", graded)
    if verdict.reward is not None:
        earned = verdict.progress if reward == "progress" else int(verdict.reward)
        # A second key would switch off Harbor's pass@k.
        write_json(logs / "reward.json", {"reward": earned})
    return verdict


def _verdict(task: Task, folder: Path) -> tuple[Verdict, bool | None]:
    """Also whether the agent had the network. A regrade may use another export, so ask the run."""
    if (folder / evidence.FAILURE).exists():
        return Verdict.model_validate_json((folder / evidence.FAILURE).read_bytes()), None
    if not (folder / evidence.RUN).exists():
        raise Unavailable("the sidecar delivered no run; see the collect hook in trial.log")
    with scratch_folder() as run:
        evidence.unpack(folder, run)
        observation = read_observation(run / "observed", task)
        verdict = judge(task, run / "submission", run / "observed")
        return verdict, observation.network if observation else None


if __name__ == "__main__":
    graded = grade(load(evidence.TASK), evidence.FOLDER, _LOGS, sys.argv[1])
    print(graded.feedback(), graded.reason, sep="\n")
    sys.exit(EXIT_CODES[graded.outcome])
