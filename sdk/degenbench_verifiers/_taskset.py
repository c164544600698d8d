"""The taskset, and how each task is set up, proved and scored."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import verifiers.v1 as vf
from pydantic import Field
from verifiers.v1.utils.loaders import harness_class

import degenbench
from degenbench._base.folders import remove_tree
from degenbench._base.scratch import scratch_folder
from degenbench._generating.chain import ChainOptions
from degenbench._generating.recipe import TaskOptions
from degenbench._generating.seeds import DEFAULT_SEEDS
from degenbench._harnesses.adapters.chat import ChatEpisode
from degenbench._harnesses.adapters.prompts import prompt_of
from degenbench._harnesses.adapters.scores import described, summary_of
from degenbench._harnesses.adapters.store import DEFAULT_FOLDER, Store
from degenbench._model.cut import Cut
from degenbench._model.refusal import refusal_rule
from degenbench._results.readers.harness_logs import verifiers_setup
from degenbench._sandbox.settings import COMMAND_SECONDS
from degenbench_verifiers._harness import DegenbenchHarness
from degenbench_verifiers._state import Rollout, Trace, logged, trajectory_of

_INFO_KEY = "degenbench"


class DegenbenchData(vf.TaskData):
    """Every field is copied into traces, so there is neither seed nor truth among them."""

    family: str
    preset: str
    condition: str
    instance: str
    digest: str
    key_id: str | None = None
    chain: Cut | None = None


class DegenbenchTaskConfig(vf.TaskConfig):
    """The options under `taskset.task`, which an environment server gets as well."""

    out: Path = Path(DEFAULT_FOLDER)
    """The folder for tasks and runs. It is as private as the tasks."""
    keep_runs: bool = True
    """Whether runs stay in `out`, to be graded again."""
    sandbox: str = "auto"
    """auto, namespaces, landlock, or none for no isolation."""
    command_seconds: float = Field(COMMAND_SECONDS, gt=0, allow_inf_nan=False)
    """The time limit of one command."""
    step_seconds: float = Field(degenbench.Sandbox.seconds, gt=0, allow_inf_nan=False)
    """The time limit of each step of a sequential chain."""
    reward: Literal["passed", "progress"] = "passed"
    """1 or 0, or the partial credit."""
    refusal: str | None = None
    """A regular expression for a reply that declines, in place of the default rule."""


class DegenbenchConfig(vf.TasksetConfig):
    """Which tasks to make. The options are those of `degenbench generate`."""

    families: list[str] = Field(default_factory=lambda: ["all"])
    """Names of families, or `all`."""
    seeds: str = DEFAULT_SEEDS
    """A:B, with B excluded, or one seed."""
    preset: str | None = None
    set: dict[str, Any] = Field(default_factory=dict)
    variant: Path | None = None
    condition: str = "independent"
    key: Path | None = None
    mode: str | None = None
    max_step: int | None = None
    earlier_instructions: bool = False
    task: DegenbenchTaskConfig = DegenbenchTaskConfig()


class DegenbenchTask(vf.Task[DegenbenchData, Rollout, DegenbenchTaskConfig]):
    """It is only its data and its configuration, from which another process can rebuild it."""

    @property
    def key(self) -> str:
        """The same wherever the task stands in a taskset."""
        return str(self.data.id)

    async def setup(self, trace: Trace, runtime: vf.Runtime) -> None:
        """Start the world, or fail before a model is called."""
        if harness := trace.agent.config.harness:
            self._require_fitting(harness.id)
        episode = trace.state._episode = self._start(trace)
        trace.state._step_seconds = self.config.step_seconds
        if not await episode.start():
            await self.finalize(trace, runtime)
            _reward_of(trace.info[_INFO_KEY])
        elif not harness:
            # This is vf-validate, which has no hook for taking a world down later.
            trace.state._episode = None
            await episode.abandon()

    async def finalize(self, trace: Trace, runtime: vf.Runtime) -> None:
        """Capture, verify and record."""
        episode, trace.state._episode = trace.state._episode or self._start(trace), None
        stop, failure = trace.state._stop, trace.state._failure
        if trace.is_truncated or trace.is_timeout:
            # verifiers enforces its limits by failing the next call.
            stop, failure = "budget", ""
        ending = stop, trace.last_reply, trajectory_of(trace), failure
        # Without a harness this is the no-op check, which does nothing in each step.
        is_a_solvers = trace.agent.config.harness is not None
        while not is_a_solvers and await episode.start() and await episode.go_on(*ending):
            pass
        record, kept = await episode.end(*ending), self.config.keep_runs and is_a_solvers
        if not kept:
            await asyncio.to_thread(remove_tree, episode.out)
        run = episode.out.name if kept else None
        trace.info[_INFO_KEY] = {
            **summary_of(record.verdict),
            "mechanisms": list(record.mechanisms),
            "stop": record.stop,
            "run": run,
            "solver": record.solver,
        }

    async def validate(self, runtime: vf.Runtime) -> bool:
        """Whether the oracle passes."""

        def run_oracle() -> degenbench.Verdict:
            with scratch_folder() as out:
                return degenbench.run(self._stored(), out=out, sandbox=self._sandbox()).verdict

        return _reward_of(summary_of(await asyncio.to_thread(run_oracle))) == 1

    async def score(self, trace: Trace, runtime: vf.Runtime | None = None) -> None:
        """A replay, which has no runtime, checks the stored run again."""
        if runtime is None and (run := trace.info[_INFO_KEY]["run"]):
            check_again = Store(self.config.out).check_again
            verdict = await asyncio.to_thread(check_again, run, self._sandbox())
            trace.info[_INFO_KEY] |= summary_of(verdict)
        await super().score(trace, runtime)

    @vf.reward
    async def reward(self, trace: Trace) -> dict[str, float]:
        """The only reward, since verifiers adds them all up."""
        passed = _reward_of(summary := trace.info[_INFO_KEY])
        return {
            self.config.reward: summary["progress"] if self.config.reward == "progress" else passed
        }

    @vf.metric
    async def measures(self, trace: Trace) -> dict[str, float]:
        """Partial credit, and the family's measures and judgments."""
        summary = trace.info[_INFO_KEY]
        if summary["reward"] is None:
            return {}
        return {**summary["metrics"], "progress": summary["progress"]}

    def _start(self, trace: Trace) -> ChatEpisode:
        store, task = Store(self.config.out), self._stored()
        solver = {**verifiers_setup(logged(trace)), "trace": trace.id}
        out = store.run_folder(store.new_run_name(task))
        return ChatEpisode(
            task,
            out,
            solver,
            self._sandbox(),
            self.config.command_seconds,
            refusal_rule(self.config.refusal),
        )

    def _require_fitting(self, harness_id: str) -> None:
        harness = harness_class(harness_id)
        only_chats = self.data.condition == "knowledge" and not harness.EXECUTES_CODE
        if not (only_chats or issubclass(harness, DegenbenchHarness)):
            raise degenbench.UsageError(
                f"the harness {harness_id!r} would not run commands in the task's sandbox; "
                "leave the harness unset, or export the tasks to Harbor"
            )

    def _stored(self) -> degenbench.Task:
        return Store(self.config.out).task(str(self.data.id), self.data.digest)

    def _sandbox(self) -> degenbench.Sandbox:
        return degenbench.Sandbox(level=self.config.sandbox)


class DegenbenchTaskset(vf.Taskset[DegenbenchTask, DegenbenchConfig]):  # type: ignore[type-var]
    """One task for each family and seed."""

    def load(self) -> Iterator[DegenbenchTask]:
        """Generate each task when it is asked for."""
        config = self.config
        chain = ChainOptions(config.mode, config.max_step, config.earlier_instructions)
        options = TaskOptions(
            config.preset, config.set, config.variant, config.condition, config.key, chain
        )
        for task in Store(config.task.out).make_tasks(config.families, config.seeds, options):
            data = DegenbenchData(
                id=task.id,
                name=f"{task.family}-{task.id}",
                prompt=prompt_of(task),
                **described(task),
            )
            yield DegenbenchTask(data, config.task)


def _reward_of(summary: dict[str, Any]) -> float:
    """Trouble on our side is an error on the trace, and never a reward of 0."""
    if summary["reward"] is None:
        raise degenbench.DegenbenchError(f"{summary['outcome']}: {summary['reason']}")
    return float(summary["reward"])
