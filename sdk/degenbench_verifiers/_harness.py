"""The agent loop. Those of verifiers run commands in the runtime, where there is no world."""

import json
from typing import Any

import verifiers.v1 as vf
from openai import APIStatusError, AsyncOpenAI
from verifiers.v1.dialects.chat import message_to_wire
from verifiers.v1.harnesses.utils.compaction import is_context_overflow

from degenbench._base.errors import UsageError
from degenbench._harnesses.adapters import prompts
from degenbench._harnesses.adapters.chat import ChatEpisode, Over
from degenbench._model.record import Stop
from degenbench_verifiers._state import Rollout, Trace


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
            messages = [{"role": "system", "content": system}] if system else []
            if isinstance(prompt, str):
                messages.append({"role": "user", "content": prompt})
            else:
                messages += map(message_to_wire, prompt or [])
            async with AsyncOpenAI(base_url=endpoint, api_key=secret, timeout=None) as client:
                state._stop = await _chat(client, ctx.model, messages, state._episode)
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")

    async def cleanup(self, trace: Trace, runtime: vf.Runtime) -> None:
        """A rollout that failed or was cancelled still has its world up."""
        if isinstance(state := trace.state, Rollout) and state._episode:
            episode, state._episode = state._episode, None
            await episode.abandon()


async def _chat(client: AsyncOpenAI, model: str, messages: list[Any], episode: ChatEpisode) -> Stop:
    tools: dict[str, Any] = {} if episode.task.condition == "knowledge" else {"tools": [_tool()]}
    while True:
        try:
            answer = await client.chat.completions.create(model=model, messages=messages, **tools)
        except APIStatusError as error:
            if is_context_overflow(error):
                return "budget"
            raise
        choice = answer.choices[0]
        if not (tools and choice.message.tool_calls):
            refused = choice.message.refusal or choice.finish_reason == "content_filter"
            return "refused" if refused else "finished"
        messages.append(choice.message.model_dump(exclude_none=True))
        for call in choice.message.tool_calls:
            try:
                report = await _report_on(call.model_dump().get("function", {}), episode)
            except Over:
                # The world has failed, and the record says how.
                return "unknown"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": report})


async def _report_on(function: dict[str, str], episode: ChatEpisode) -> str:
    """A malformed call is the model's mistake, so the model is told and may try again."""
    try:
        arguments = json.loads(function["arguments"])
    except (KeyError, TypeError, ValueError, RecursionError):
        arguments = None
    match function.get("name"), arguments:
        case prompts.TOOL_NAME, {"command": str(command)}:
            return await episode.run_command(command)
    return f'[the only tool is {prompts.TOOL_NAME}, and it takes {{"command": "..."}}]'


def _tool() -> dict[str, object]:
    command = {"type": "string", "description": prompts.TOOL_ARGUMENT}
    parameters = {"type": "object", "properties": {"command": command}, "required": ["command"]}
    described = {"name": prompts.TOOL_NAME, "description": prompts.tool_description()}
    return {"type": "function", "function": {**described, "parameters": parameters}}
