"""Harbor's jobs and trials, whoever wrote the tasks."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from degenbench._base.messages import tidy
from degenbench._model.solver import SETUP, UNKNOWN, Cost
from degenbench._model.trajectory import Trajectory, of_chain
from degenbench._model.verdict import Verdict
from degenbench._results.readers import common
from degenbench._results.readers.common import read_json
from degenbench._results.readers.harbor_errors import (
    OF_THE_CHECKER,
    STOPS,
    Failure,
    failure_in,
    is_misnamed,
)
from degenbench._results.readers.harness_logs import Json, chosen, sampling_in, total
from degenbench._results.readers.run_result import MALFORMED, RunResult, explain, number, spell
from degenbench._results.readers.runs import read_trajectory, take_verdict

_OUR_TASK = re.compile(r"(.+?)(?:-(guided|knowledge))?-([0-9a-f]{20})")
_LIMITS = (
    "timeout_multiplier agent_timeout_multiplier override_timeout_sec max_timeout_sec max_turns"
)
_SECRET = re.compile("key|token|secret|password|auth|header|base|url", re.IGNORECASE)
_MOST_REGRADES = 100


def read_job(folder: str, trials: list[str]) -> Iterator[RunResult]:
    """The trials in their folders, and those that the job planned and never began."""
    lock, summary = (_if_readable(folder, name) for name in ("lock.json", "result.json"))
    found = [read_trial(trial, lock) for trial in trials]
    yield from (run for run in found if run.task != UNKNOWN)
    begun, missing = Counter(map(_place_in_plan, found)), []
    with suppress(*MALFORMED):
        for planned in lock["trials"]:
            run = _never_begun(folder)
            _take_plan(run, planned, lock)
            begun[place := _place_in_plan(run)] -= 1
            if begun[place] < 0:
                run.name += f": {run.task}"
                missing.append(run)
    for blank in (run for run in found if run.task == UNKNOWN):
        # A full disk leaves empty files. Such a trial is one of those that seem to be missing.
        own = {key: getattr(blank, key) for key in ("name", "ending", "cause", "kind", "identity")}
        yield replace(missing.pop(0), **own) if missing else blank
    planned_count, job = len(found), _job_id(folder)
    with suppress(*MALFORMED):
        planned_count = len(lock["trials"]) if lock else min(summary["n_total_trials"], 1 << 20)
    for index in range(planned_count - len(found)):
        run = missing[index] if index < len(missing) else _never_begun(folder)
        run.identity = f"{job} {index}"
        yield run


def read_trial(folder: str, job_lock: Json) -> RunResult:
    """Its plan is read first, so that a trial without a result still counts where it belongs."""
    run = RunResult(name=tidy(folder), ending="unfinished", cause="it has no result.json")
    run.folder = folder
    plan = _if_readable(folder, "lock.json") or _if_readable(folder, "config.json")
    with suppress(*MALFORMED):
        _take_plan(run, plan, job_lock)
    if os.path.lexists(path := os.path.join(folder, "result.json")):
        try:
            result = read_json(path)
            _take_plan(run, plan or result.get("config") or {}, job_lock, result)
            _take_result(run, folder, result)
        except MALFORMED as error:
            run.ending, run.cause = "unreadable", f"result.json: {explain(error)}"
    run.identity = run.identity or f"{_job_id(os.path.join(folder, '..'))} {_name_of(folder)}"
    return run


def _job_id(folder: str) -> str:
    return str(_if_readable(folder, "result.json").get("id") or os.path.realpath(folder))


def _name_of(folder: str) -> str:
    return os.path.basename(os.path.realpath(folder))


def _place_in_plan(run: RunResult) -> tuple[str, ...]:
    """Without the prompt format, which is known only once the agent has run."""
    setup = (value for key, value in zip(SETUP, run.setup, strict=True) if key != "prompt_format")
    return run.task, run.solver, *setup


def _never_begun(folder: str) -> RunResult:
    return RunResult(
        name=tidy(folder), ending="unfinished", cause="it never began", kind="never began"
    )


def _if_readable(folder: str, name: str) -> Json:
    with suppress(*MALFORMED):
        return dict(read_json(os.path.join(folder, name)))
    return {}


def _take_plan(run: RunResult, plan: Json, job_lock: Json, result: Json | None = None) -> None:
    task, agent, result = plan.get("task") or {}, plan.get("agent") or {}, result or {}
    ran = result.get("agent_info") or {}
    name = task.get("name") or result.get("task_name") or task["path"]
    run.task = spell(name.rstrip("/").rpartition("/")[2])
    run.family, run.task_revision = (
        spell(task.get("source") or result.get("source")),
        spell(task.get("digest")),
    )
    if ours := _OUR_TASK.fullmatch(run.task):
        run.family, run.condition, run.task = ours[1], ours[2] or "independent", ours[3]
        # Our own digest comes with the verdict, and is the same in every harness.
        run.task_revision = UNKNOWN
    program = agent.get("name") or agent.get("import_path") or ran.get("name") or "oracle"
    options, version = agent.get("kwargs") or {}, ran.get("version") or UNKNOWN
    run.describe(
        {
            "name": agent.get("model_name") or (ran.get("model_info") or {}).get("name") or program,
            "harness": f"harbor {job_lock['harbor']['version']}"
            if "harbor" in job_lock
            else UNKNOWN,
            "tools": program + _additions(plan, agent, options),
            "sampling": sampling_in(options),
            "budget": chosen({"timeout_multiplier": 1, **plan, **agent, **options}, _LIMITS),
            # An agent's release decides its prompts.
            "prompt_format": UNKNOWN if version == UNKNOWN else f"{program} {version}",
        }
    )


def _additions(plan: Json, agent: Json, options: Json) -> str:
    """What else the agent was given. Only a digest is shown, since any of it may be private."""
    shown = sampling_in(options)
    given = {
        "MCP servers": agent.get("mcp_servers"),
        "skills": plan.get("skills") or agent.get("skills"),
        "instructions": plan.get("extra_instructions") or plan.get("extra_instruction_paths"),
        "options": {
            name: value
            for name, value in options.items()
            if not (name in _LIMITS.split() or _SECRET.search(name))
            and (shown == UNKNOWN or name not in shown)
        },
    }
    return "".join(
        f" + {kind} {hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]}"
        for kind, value in given.items()
        if value
    )


def _take_result(run: RunResult, folder: str, result: Json) -> None:
    first, folders = _first_attempt(folder, result)
    run.rank = (len(folders), str(result.get("started_at") or ""))
    # With the name, so that trials which were copied to make up a job stay apart.
    run.identity = f"{first['id']} {_name_of(folders[-1])}" if first.get("id") else None
    run.started = str(first.get("started_at") or "")
    steps = first.get("step_results") or ()
    usages = [part["agent_result"] for part in (first, *steps) if part.get("agent_result")]
    run.usd = total(number(usage.get("cost_usd")) for usage in usages)
    tokens = total(
        common.sum_of_tokens(usage.get("n_input_tokens"), usage.get("n_output_tokens"))
        for usage in usages
    )
    run.tokens = None if tokens is None else int(tokens)
    trajectory = _take_trajectory(run, folders, [step["step_name"] for step in steps])
    failure, at_first = failure_in(result, trajectory), failure_in(first, trajectory)
    run.stop = STOPS.get(at_first.kind, "finished")
    is_valid = None if is_misnamed(result, trajectory) else result.get("reward_valid")
    if "BadRequest" in (result.get("exception_info") or {}).get("exception_type", ""):
        is_valid = None if failure.kind in STOPS else is_valid
    if first is not result and not OF_THE_CHECKER.match(at_first.kind or "Verifier"):
        failure, is_valid = at_first, None
    _take_rewards(run, result)
    with suppress(*MALFORMED):
        # Of a chain, the last step's verifier judges the whole.
        last = [f"steps/{step['step_name']}" for step in result.get("step_results") or ()][-1:]
        logs = os.path.join(folder, *last, "verifier")
        task = read_json(os.path.join(logs, "graded-task.json"))
        verdict = Verdict.model_validate(read_json(os.path.join(logs, "verdict.json")))
        common.take_task(run, task)
        run.take_mechanisms(task.get("mechanisms", ()))
        # Exports that do not say were open by default.
        run.could_rebuild = bool(task.get("rebuildable")) and task.get("network") is not False
        take_verdict(run, verdict)
        failure = Failure() if OF_THE_CHECKER.match(failure.kind) else failure
    # Harbor says since 0.26 whether a reward counts, and a job can change its rule for that.
    counts = failure.kind in STOPS if is_valid is None else is_valid
    if failure.kind and not (counts and run.was_tried):
        _take_failure(run, failure, is_disowned=is_valid is False and run.was_tried)
    elif failure.kind and run.stop == "finished":
        run.stop = "crashed"
    if trajectory:
        common.take_trajectory(run, trajectory)


def _take_trajectory(run: RunResult, folders: list[str], steps: list[str]) -> Trajectory | None:
    for folder in folders:
        paths = {name: f"{folder}/steps/{name}/agent/trajectory.json" for name in steps}
        if any(map(os.path.isfile, paths.values())):
            run.trajectory = partial(_joined, paths)
        elif os.path.isfile(path := f"{folder}/agent/trajectory.json"):
            run.trajectory = partial(read_trajectory, path)
        else:
            continue
        with suppress(*MALFORMED):
            return run.trajectory()
    return None


def _joined(paths: dict[str, str]) -> Trajectory:
    """The trajectories of a trial's steps as one. Their costs are in the trial's result."""
    found = {name: read_trajectory(path) for name, path in paths.items() if os.path.isfile(path)}
    empty = next(iter(found.values())).model_copy(update={"steps": []})
    return of_chain([(name, None, found.get(name, empty)) for name in paths], Cost())


def _first_attempt(folder: str, result: Json) -> tuple[Json, list[str]]:
    """A regraded trial forgets how its agent ended, so follow it back as far as we can."""
    folders = [folder]
    while source := (result.get("config") or {}).get("source_trial"):
        path = source.get("path") or ""
        # Jobs get moved, mostly together.
        beside = os.path.join(folders[-1], "../..", *path.split("/")[-2:])
        found = ((each, _if_readable(each, "result.json")) for each in (beside, path))
        earlier = next((each for each in found if each[1].get("id") == source["trial_id"]), None)
        if earlier is None or len(folders) > _MOST_REGRADES:
            return {**result, "id": source["trial_id"]}, [*folders, beside]
        folders.append(earlier[0])
        result = earlier[1]
    return result, folders


def _take_rewards(run: RunResult, result: Json) -> None:
    rewards = (result["verifier_result"] or {}).get("rewards") or {}
    key = "reward" if len(rewards) != 1 else next(iter(rewards))
    if (reward := number(rewards.get(key))) is None:
        run.ending, run.kind = "error", "no reward"
        run.cause = tidy(f"no `reward` among {', '.join(rewards)}" if rewards else "no reward")
        return
    # Harbor's mean leaves out the steps that were not graded.
    if not all(step.get("verifier_result") for step in result.get("step_results") or ()):
        run.ending, run.kind, run.cause = "error", "no reward", "a step has no reward"
        return
    run.ending, run.cause = "passed" if reward >= 1 else "failed", ""
    common.take_figures(run, rewards)
    if rewards.get("attempted") in (0, 1):
        run.attempted = bool(rewards["attempted"])


def _take_failure(run: RunResult, failure: Failure, *, is_disowned: bool) -> None:
    """A reward beside trouble with the environment or the model's provider is no measurement."""
    kind, message = failure
    # The rest of a message mostly names the trial, and would keep equal causes apart.
    gist = re.split(r"\n| at | in /|: ", message)[0][:200]
    run.kind, run.cause = kind, tidy(f"{kind}: {gist}" if gist else kind)
    if STOPS.get(kind) in ("budget", "refused") and not is_disowned:
        run.ending = "failed"
    elif kind == "CancelledError":
        run.ending = "unfinished"
    else:
        run.ending = "error" if OF_THE_CHECKER.match(kind) else "unavailable"
