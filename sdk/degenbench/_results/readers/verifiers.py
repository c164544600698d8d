"""The `traces.jsonl` of verifiers, whoever wrote the taskset."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from degenbench._base.messages import tidy
from degenbench._model.solver import UNKNOWN
from degenbench._model.trajectory import Trajectory
from degenbench._results.readers import common
from degenbench._results.readers.harness_logs import Json, verifiers_setup, verifiers_trajectory
from degenbench._results.readers.run_result import MALFORMED, RunResult, spell, unreadable

_PLAN = re.compile(rb"running (\d{1,9})x(\d{1,9}) rollouts")
_MOST_PLANNED = 1 << 20


def read_traces(path: str) -> Iterator[RunResult]:
    """A run for each trace, and for each rollout that was planned and has none."""
    count, latest, seen = 0, None, Counter[str]()
    for run in _read_lines(path):
        count, latest = count + 1, run if run.task != UNKNOWN else latest
        seen[run.task] += 1
        yield run
    tasks, rollouts = _plan_beside(path)
    begun = [task for task in seen if task != UNKNOWN for _ in range(rollouts - seen[task])]
    for number in range(min(tasks * rollouts - count, _MOST_PLANNED)):
        run = RunResult(name=tidy(f"{path}: missing rollout {number + 1}"), ending="unfinished")
        run.cause, run.kind = "it has no trace", "no trace"
        if latest:
            # Of a task that was never begun, not even the name is known.
            run.task = (
                begun[number]
                if number < len(begun)
                else f"not begun {(number - len(begun)) // rollouts + 1}"
            )
            run.solver = latest.solver
        yield run


def _plan_beside(path: str) -> tuple[int, int]:
    """The tasks, and the rollouts of each. Only the first launch's log tells the former."""
    log = os.path.join(os.path.dirname(path), "logs/attempt_1/eval.log")
    if os.path.isfile(log):
        with suppress(OSError), open(log, "rb") as file:
            if found := _PLAN.search(file.read(1 << 20)):
                return int(found[1]), int(found[2])
    return 0, 0


def _read_lines(path: str) -> Iterator[RunResult]:
    """Messages are read again when they are wanted."""
    try:
        with open(path, "rb") as file:
            offset = 0
            for number, line in enumerate(file, start=1):
                if line.strip():
                    try:
                        yield from list(_episode(f"{path}:{number}", line, path, offset))
                    except MALFORMED as error:
                        yield unreadable(f"{path}:{number}", error)
                offset += len(line)
    except OSError as error:
        yield unreadable(path, error)


def _episode(name: str, line: bytes, path: str, offset: int) -> Iterator[RunResult]:
    episode = json.loads(line)
    for index, trace in enumerate(episode["traces"] or [None]):
        run = RunResult(name=tidy(name), ending="unfinished", cause="it has no trace")
        task = episode["task"]
        run.family = spell((episode.get("env") or {}).get("id"))
        run.task = spell(task.get("key") or task["data"].get("name") or task["data"]["idx"])
        run.task_revision = spell(task.get("hash"))
        if task.get("type") == "DegenbenchTask":
            common.take_task(run, task["data"])
        if errors := (trace or {}).get("errors") or episode.get("errors"):
            run.ending, run.kind = "unavailable", tidy(errors[-1]["type"])
            run.cause = tidy(f"{run.kind}: {errors[-1]['message']}")
        if trace:
            _take_trace(run, trace)
            run.trajectory = partial(_trajectory_at, path, offset, index)
        yield run


def _take_trace(run: RunResult, trace: Json) -> None:
    run.describe(verifiers_setup(trace))
    run.identity, run.started = str(trace["id"]), f"{trace['timing']['start']:020.6f}"
    at_a_limit = trace.get("is_timeout") or str(trace.get("stop_condition")).startswith("max_")
    run.stop = "budget" if at_a_limit else "finished"
    rewards = list(trace["rewards"].values())
    if summary := trace["info"].get("degenbench"):
        common.take_summary(run, summary)
        run.stop = spell(summary["stop"])
        run.describe({**summary.get("solver", {}), **verifiers_setup(trace)})
    elif trace["ok"] and rewards and all(rewards):
        earned = sum(reward["score"] * reward["weight"] for reward in rewards)
        possible = sum(max(reward["weight"], 0) for reward in rewards)
        run.ending, run.cause = "passed" if 0 < possible <= earned + 1e-9 else "failed", ""
        common.take_figures(run, {**trace["metrics"], "reward": earned})
    elif trace["is_completed"] and (trace["ok"] or None in rewards):
        run.ending, run.cause = "error", run.cause if run.kind else "no reward"
    elif run.kind and (failed := [call for call in trace.get("calls") or () if call.get("error")]):
        common.take_failure(run, f"{run.cause} {failed[-1]['error'].get('message', '')}".strip())
    common.take_trajectory(run, verifiers_trajectory(trace))


def _trajectory_at(path: str, offset: int, index: int) -> Trajectory:
    with open(path, "rb") as file:
        file.seek(offset)
        return verifiers_trajectory(json.loads(file.readline())["traces"][index])
