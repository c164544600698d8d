"""The families as an Inspect AI task: `inspect eval degenbench/tasks`."""

import asyncio
import math
import re
from collections.abc import Mapping, Sequence

from inspect_ai import Task, task
from inspect_ai import __version__ as _VERSION
from inspect_ai.agent import Agent
from inspect_ai.dataset import Sample
from inspect_ai.event import ErrorEvent, ModelEvent, SampleLimitEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, ChatMessageUser, ModelOutput, get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, chain, generate, solver
from inspect_ai.tool import Tool, ToolCall, ToolCallContent, ToolCallView, ToolDef, ToolError, tool
from inspect_ai.util import apply_limits, message_limit, store, time_limit

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath
from degenbench._generating.chain import ChainOptions
from degenbench._generating.recipe import TaskOptions
from degenbench._generating.seeds import DEFAULT_SEEDS
from degenbench._harnesses.adapters import prompts
from degenbench._harnesses.adapters.chat import ChatEpisode, Over
from degenbench._harnesses.adapters.scores import described, known_reward, summary_of
from degenbench._harnesses.adapters.store import DEFAULT_FOLDER, Store
from degenbench._model.record import Stop
from degenbench._model.refusal import refusal_rule
from degenbench._model.trajectory import Trajectory
from degenbench._model.verdict import Verdict
from degenbench._results.readers.harness_logs import (
    SOLVER_KEY,
    STOP_KEY,
    chosen,
    inspect_stop,
    inspect_trajectory,
    sampling_in,
)
from degenbench._sandbox.settings import COMMAND_SECONDS, Sandbox

_RUN_KEY, _MECHANISMS_KEY = "degenbench:run", "degenbench:mechanisms"
_FIRST_EVENT_KEY = "degenbench:first_event"
_MOST_MESSAGES = 200
# A sample's store holds only JSON, so it holds the name of the run and this the live episode.
_episodes: dict[str, ChatEpisode] = {}


@task
def tasks(
    families: str | Sequence[str] = "all",
    seeds: str | Sequence[int] = DEFAULT_SEEDS,
    preset: str | None = None,
    set: Mapping[str, object] | None = None,
    variant: StrPath | None = None,
    condition: str | Sequence[str] = "independent",
    key: StrPath | None = None,
    mode: str | None = None,
    max_step: int | None = None,
    earlier_instructions: bool = False,
    out: StrPath = DEFAULT_FOLDER,
    sandbox: str = "auto",
    command_seconds: float = COMMAND_SECONDS,
    step_seconds: float = Sandbox.seconds,
    refusal: str | None = None,
    reward: str = "passed",
) -> Task:
    """One sample for each family and seed. Tasks and runs are stored in the folder `out`."""
    if isinstance(key, bytes):
        raise UsageError("give the key as a file: Inspect writes a task's arguments into its log")
    # Refuses a wrong level, limit or rule before any sample starts.
    Sandbox(level=sandbox, seconds=command_seconds)
    refusal_rule(refusal)
    solving = each_step(generate(), step_seconds)
    steps = ChainOptions(mode, max_step, earlier_instructions)
    options = TaskOptions(preset, set, variant, condition, key, steps)
    samples = [
        Sample(prompts.prompt_of(each), id=each.id, metadata=described(each))
        for each in Store(out).make_tasks(families, seeds, options)
    ]
    return Task(
        dataset=samples,
        setup=_start_world(str(out), sandbox, command_seconds, refusal),
        solver=solving,
        scorer=verdict(str(out), sandbox, reward),
        cleanup=_end_world,
        message_limit=_MOST_MESSAGES,
    )


@tool(name=prompts.TOOL_NAME)
def bash() -> Tool:
    """The shell in the task's sandbox, for agents that take a list of tools."""

    async def execute(command: str) -> str:
        episode = _own_episode()
        if episode.task.condition == "knowledge":
            raise ToolError("these questions are to be answered without tools")
        try:
            return await episode.run_command(command)
        except Over as over:
            raise ToolError(str(over)) from over

    parameters = {"command": prompts.TOOL_ARGUMENT}
    about = prompts.TOOL_NAME, prompts.tool_description(), parameters
    return ToolDef(execute, *about, viewer=_as_code).as_tool()


def _as_code(call: ToolCall) -> ToolCallView:
    """Inspect fills the blank. No backticks in the command can end the block."""
    runs = re.findall("`+", str(call.arguments.get("command")))
    fence = "`" * (3 + max(map(len, runs), default=0))
    block = f"{fence}bash\n{{{{command}}}}\n{fence}\n"
    return ToolCallView(call=ToolCallContent(title="bash", format="markdown", content=block))


@solver
def oracle() -> Solver:
    """Solve with the family's oracle. It needs no model."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        await _own_episode().run_oracle()
        return state

    return solve


@solver
def each_step(inner: Solver | Agent, seconds: float = Sandbox.seconds) -> Solver:
    """Start a solver anew for each step of a sequential chain, and only once for any other task.

    Each step has `seconds`, and the sample's limit on messages, to itself.
    """
    Sandbox(seconds=seconds)
    work = chain(inner)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if (episode := _own_episode()).task.mode != "sequential":
            return await work(state, generate)
        most, state.message_limit, said = state.message_limit, None, list[ChatMessage]()
        while True:
            with apply_limits([message_limit(most), time_limit(seconds)], catch_errors=True):
                state = await work(state, generate)
            said += state.messages
            if not await episode.go_on(*_ending(state)):
                break
            state.store.set(_FIRST_EVENT_KEY, len(transcript().events))
            state.messages = [ChatMessageUser(content=prompts.prompt_of(episode.step))]
            state.output, state.completed = ModelOutput(), False
        state.messages = said
        return state

    return solve


@scorer(
    metrics={
        "reward": [mean(), stderr()],
        "progress": [mean()],
        "passed": [mean(), stderr()],
        "unavailable": [mean()],
        "error": [mean()],
    }
)
def verdict(out: str = DEFAULT_FOLDER, sandbox: str = "auto", reward: str = "passed") -> Scorer:
    """Score a live sample, or check the stored run of a finished log's sample again.

    `reward` and `progress` leave out the samples without a verdict; the other values count all.
    """
    known_reward(reward)

    async def score(state: TaskState, target: Target) -> Score:
        run = state.store.get(_RUN_KEY, "")
        if run in _episodes:
            record = await _episodes[run].end(*_ending(state))
            found = record.verdict
            state.store.set(STOP_KEY, record.stop)
            if record.played:
                claim = {"claimed": record.solver["claimed"]}
                state.store.set(SOLVER_KEY, state.store.get(SOLVER_KEY) | claim)
            state.store.set(_MECHANISMS_KEY, list(record.mechanisms))
        elif run:
            found = await asyncio.to_thread(Store(out).check_again, run, Sandbox(level=sandbox))
        else:
            found = Verdict(outcome="unavailable", reason="this sample has no degenbench run")
        earned = found.progress if reward == "progress" else found.reward
        shares = {name: float(found.outcome == name) for name in ("passed", "unavailable", "error")}
        mechanisms = state.store.get(_MECHANISMS_KEY, list[str]())
        return Score(
            value={"reward": _or_nan(earned), "progress": _or_nan(found.progress), **shares},
            explanation=found.reason or found.feedback(),
            metadata={**summary_of(found), "mechanisms": mechanisms, "run": run},
        )

    return score


@solver
def _start_world(out: str, sandbox: str, command_seconds: float, refusal: str | None) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        folder = Store(out)
        stored = folder.task(str(state.sample_id), state.metadata["digest"])
        state.store.set(_RUN_KEY, run := folder.new_run_name(stored))
        limits = {"message_limit": state.message_limit, "token_limit": state.token_limit}
        own = {
            "name": str(state.model),
            "harness": f"inspect {_VERSION}",
            "prompt_format": "chat",
            "tools": prompts.TOOL_NAME,
            "sampling": sampling_in(get_model().config.model_dump()),
            "budget": chosen(limits, " ".join(limits)),
            "attempt": state.epoch,
            "sample": state.uuid,
        }
        episode = _episodes[run] = ChatEpisode(
            stored,
            folder.run_folder(run),
            own,
            Sandbox(level=sandbox),
            command_seconds,
            refusal_rule(refusal),
        )
        # So that a report describes the solver alike from the log and from the run.
        state.store.set(SOLVER_KEY, dict(episode.draft.solver))
        # Without a world the model is not called, and the scorer says why.
        state.completed = not await episode.start()
        if stored.condition != "knowledge":
            state.tools = [bash()]
        return state

    return solve


async def _end_world(state: TaskState) -> None:
    """Also stores the run of a sample that has failed, or whose scoring is put off."""
    if episode := _episodes.pop(state.store.get(_RUN_KEY, ""), None):
        await episode.end(*_ending(state))


def _ending(state: TaskState) -> tuple[Stop, str, Trajectory, str]:
    """How the sample, or the current step of a chain, has ended."""
    events = transcript().events[state.store.get(_FIRST_EVENT_KEY, 0) :]
    reason = state.output.stop_reason if state.output.choices else None
    at_a_limit = any(isinstance(event, SampleLimitEvent) for event in events)
    calls = (each for each in events if isinstance(each, ModelEvent))
    steps = inspect_trajectory(
        _VERSION,
        (message.model_dump(mode="json") for message in state.messages),
        (
            call.model_dump(mode="json", include={"event", "error", "output", "timestamp"})
            for call in calls
        ),
    )
    errors = [each.error.message for each in events if isinstance(each, ErrorEvent)]
    # A failed call or a Ctrl-C says nothing about the model, even if errors are scored.
    failure = (errors[0] or "the sample was cancelled") if errors else ""
    stop = inspect_stop(at_a_limit, reason)
    return stop, state.output.completion, steps, failure


def _own_episode() -> ChatEpisode:
    if (episode := _episodes.get(store().get(_RUN_KEY, ""))) is None:
        raise UsageError("this works only in the samples of degenbench/tasks")
    return episode


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value
