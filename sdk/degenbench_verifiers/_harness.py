"""The agent loop. Those of verifiers run commands in the runtime, where there is no world."""

import asyncio
from typing import Any

import verifiers.v1 as vf
from openai import APIError, AsyncOpenAI
from verifiers.v1.dialects.chat import message_to_wire

from degenbench._base.errors import UsageError
from degenbench._harnesses.adapters import prompts
from degenbench._harnesses.adapters.chat import ChatEpisode, Over
from degenbench._model.provider import blame_in, stop_for
from degenbench._model.record import Stop
from degenbench_verifiers._state import Rollout, Trace, trajectory_of


class DegenbenchHarnessConfig(vf.HarnessConfig):
    """The options under `--env.agent.harness`."""

    oracle: bool = False
    """Run the family's oracle, and call no model."""


class DegenbenchHarness(vf.Harness[DegenbenchHarnessConfig]):
    """A chat with one tool, whose commands run in the task's sandbox."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: vf.TaskData,
    ) -> vf.ProgramResult:
        """Chat until the model stops calling the tool."""
        state = trace.state
        if not isinstance(state, Rollout) or state._episode is None:
            raise UsageError("this harness works only with the taskset degenbench-verifiers")
        if self.config.oracle:
            await state._episode.run_oracle()
        else:
            system, prompt = self.resolve_prompt(data)
            opening = [{"role": "system", "content": system}] if system else []
            if isinstance(prompt, str):
                asked = [{"role": "user", "content": prompt}]
            else:
                asked = list(map(message_to_wire, prompt or []))
            async with AsyncOpenAI(base_url=endpoint, api_key=secret, timeout=None) as client:
                episode = state._episode
                await _play(client, ctx.model, [*opening, *asked], episode, state)
                while episode.task.mode == "sequential" and await _go_on(episode, trace):
                    asked = [{"role": "user", "content": prompts.prompt_of(episode.step)}]
                    await _play(client, ctx.model, [*opening, *asked], episode, state)
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")

    async def cleanup(self, trace: Trace, runtime: vf.Runtime) -> None:
        """A rollout that failed or was cancelled still has its world up."""
        if isinstance(state := trace.state, Rollout) and state._episode:
            episode, state._episode = state._episode, None
            if state._failure:
                await episode.end("unavailable", "", trajectory_of(trace), state._failure)
            await episode.abandon()


async def _play(
    client: AsyncOpenAI, model: str, messages: list[Any], episode: ChatEpisode, state: Rollout
) -> None:
    """A task, or one step of a chain."""
    try:
        async with asyncio.timeout(
            state._step_seconds if episode.task.mode == "sequential" else None
        ):
            state._stop = await _chat(client, model, messages, episode)
    except TimeoutError:
        state._stop = "budget"
    except APIError as error:
        state._failure = f"{type(error).__name__}: {error}"
        if stop_for(blame_in(error) or "passing") == "unavailable":
            raise


async def _go_on(episode: ChatEpisode, trace: Trace) -> bool:
    """Each step is a new conversation, and so a branch of the trace."""
    state = trace.state
    # verifiers enforces its limits, which are for the whole chain, by failing the next call.
    if state._failure and trace.is_truncated:
        return False
    if not await episode.go_on(state._stop, trace.last_reply, trajectory_of(trace), state._failure):
        return False
    state._failure, state._earlier = "", (len(trace.nodes), len(trace.calls))
    return True


async def _chat(client: AsyncOpenAI, model: str, messages: list[Any], episode: ChatEpisode) -> Stop:
    tools: dict[str, Any] = (
        {} if episode.task.condition == "knowledge" else {"tools": [prompts.tool()]}
    )
    while True:
        answer = await client.chat.completions.create(model=model, messages=messages, **tools)
        choice = answer.choices[0]
        if not (tools and choice.message.tool_calls):
            refused = choice.message.refusal or choice.finish_reason == "content_filter"
            is_cut_short = choice.finish_reason == "length"
            return "refused" if refused else "budget" if is_cut_short else "finished"
        messages.append(choice.message.model_dump(exclude_none=True))
        for call in choice.message.tool_calls:
            command = prompts.command_in(call.model_dump())
            try:
                report = (
                    prompts.MALFORMED_CALL
                    if command is None
                    else await episode.run_command(command)
                )
            except Over:
                # The world has failed, and the record says how.
                return "unknown"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": report})
