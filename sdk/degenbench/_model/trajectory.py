"""A solver's steps in ATIF, the Agent Trajectory Interchange Format.

ATIF is Harbor's JSON format for what an agent said, called and saw, turn by turn.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import ConfigDict, Field, JsonValue

from degenbench._base.stored import Value
from degenbench._model.solver import UNKNOWN, Cost

ATIF_VERSION = "ATIF-v1.8"
TRAJECTORY_FILE = "trajectory.json"
MOST_BYTES = 1 << 30
CHAIN_STEP = "chain_step"

Content = str | list[dict[str, JsonValue]] | None


class _Open(Value):
    """We read a part of the format, and keep the rest as it is."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)


class ToolCall(_Open):
    """One call by the solver."""

    tool_call_id: str
    function_name: str
    arguments: dict[str, JsonValue]


class Result(_Open):
    """What one call gave."""

    source_call_id: str | None = None
    content: Content = None


class Observation(_Open):
    """What a step's calls gave."""

    results: list[Result] = Field(fail_fast=True)


class Step(_Open):
    """One turn."""

    step_id: int
    source: Literal["system", "user", "agent"]
    message: Content
    reasoning_content: str | None = None
    tool_calls: list[ToolCall] | None = None
    observation: Observation | None = None

    def chain_step(self) -> int | None:
        """The number of the step of a chain that begins here, if one does."""
        extra = (self.model_extra or {}).get("extra")
        number = extra.get(CHAIN_STEP) if isinstance(extra, dict) else None
        return number if type(number) is int else None


class Totals(_Open):
    """The `final_metrics`."""

    total_prompt_tokens: int | None = Field(default=None, ge=0)
    total_completion_tokens: int | None = Field(default=None, ge=0)
    total_cost_usd: float | None = Field(default=None, ge=0)


class Trajectory(_Open):
    """The contents of `trajectory.json`."""

    schema_version: str = Field(pattern=r"^ATIF-v1\.")
    agent: dict[str, JsonValue]
    steps: list[Step] = Field(fail_fast=True)
    final_metrics: Totals | None = None

    def last_words(self) -> str:
        """The solver's last message."""
        return next((text_of(s.message) for s in reversed(self.steps) if s.source == "agent"), "")

    def last_words_of_steps(self) -> list[str]:
        """Its last message in each step of a chain, or else the only one."""
        said = [""]
        for place, step in enumerate(self.steps):
            said += [""] * bool(place and step.chain_step())
            said[-1] = text_of(step.message) if step.source == "agent" else said[-1]
        return said

    def shows_work(self) -> bool:
        """Whether the solver called a tool, or had its commands answered in turns."""
        own = [step for step in self.steps if step.source == "agent"]
        return len(own) > len(self.last_words_of_steps()) or any(step.tool_calls for step in own)

    def cost(self) -> Cost:
        """As far as the totals tell."""
        totals = self.final_metrics or Totals()
        known = {
            "usd": totals.total_cost_usd,
            "input_tokens": totals.total_prompt_tokens,
            "output_tokens": totals.total_completion_tokens,
        }
        return Cost.model_validate({k: UNKNOWN if v is None else v for k, v in known.items()})


def of_chain(parts: Sequence[tuple[str, str | None, Trajectory]], cost: Cost) -> Trajectory:
    """One for all steps of a chain, from each one's name, time of start and trajectory.

    A message of the system stands before each, with the step's number under `CHAIN_STEP`.
    """
    steps: list[dict[str, Any]] = []
    for number, (name, started_at, part) in enumerate(parts, start=1):
        heading = {"source": "system", "message": f"Step {number} of the chain: {name}"}
        steps.append({**heading, "timestamp": started_at, "extra": {CHAIN_STEP: number}})
        steps += (step.model_dump(exclude_unset=True) for step in part.steps)
    totals = zip(
        Totals.model_fields, (cost.input_tokens, cost.output_tokens, cost.usd), strict=True
    )
    return Trajectory.model_validate(
        {
            "schema_version": ATIF_VERSION,
            "agent": parts[0][2].agent,
            "steps": [step | {"step_id": number} for number, step in enumerate(steps, start=1)],
            "final_metrics": {name: value for name, value in totals if value != UNKNOWN},
        }
    )


def text_of(content: Any) -> str:
    """A message's text. Of a part that is no text, only the kind is told."""
    if not isinstance(content, list):
        return str(content or "")
    return "\n".join(str(part.get("text") or f"[{part.get('type')}]") for part in content)


def from_chat(
    harness: str, version: str, messages: Iterable[Mapping[str, Any]], **totals: float | None
) -> Trajectory:
    """Take chat messages as servers and harnesses spell them.

    The role `error` is a failed call. A message may have a Unix `timestamp` and ATIF's `metrics`.
    """
    steps: list[dict[str, Any]] = []
    callers: dict[object, dict[str, Any]] = {}
    for message in messages:
        (text, reasoning), role = _text_and_reasoning(message), message["role"]
        if failure := message.get("error"):
            text += f"[{failure['message']}]"
        if role == "tool" and (caller := callers.get(message.get("tool_call_id"))):
            results = caller.setdefault("observation", {"results": []})["results"]
            results.append({"source_call_id": message["tool_call_id"], "content": text})
            continue
        source = {"assistant": "agent", "user": "user"}.get(role, "system")
        steps.append(step := {"step_id": len(steps) + 1, "source": source, "message": text})
        if timestamp := message.get("timestamp"):
            moment = datetime.fromtimestamp(timestamp, UTC)
            step["timestamp"] = moment.isoformat(timespec="milliseconds")
        if source == "agent":
            known = {"reasoning_content": reasoning, "metrics": message.get("metrics")}
            step |= {name: value for name, value in known.items() if value}
        if calls := message.get("tool_calls"):
            step["tool_calls"] = [_tool_call(call) for call in calls]
            callers |= {call["id"]: step for call in calls}
    return Trajectory.model_validate(
        {
            "schema_version": ATIF_VERSION,
            "agent": {"name": harness, "version": version},
            "steps": steps,
            "final_metrics": totals,
        }
    )


def _text_and_reasoning(message: Mapping[str, Any]) -> tuple[str, str]:
    content = message.get("content") or message.get("refusal")
    thoughts = [message.get("reasoning_content") or message.get("reasoning")]
    if isinstance(content, list):
        thoughts += (p.get("summary") or p.get("reasoning") for p in content if "reasoning" in p)
        content = [part for part in content if "reasoning" not in part]
    return text_of(content), "\n".join(each for each in thoughts if isinstance(each, str))


def _tool_call(call: Mapping[str, Any]) -> dict[str, object]:
    if isinstance(call.get("function"), Mapping):
        call = {"id": call["id"], **call["function"]}
    arguments = call.get("arguments")
    if isinstance(text := arguments, str):
        try:
            # NaN and 1e999 cannot be stored as numbers, so they stay words.
            arguments = json.loads(text, parse_constant=str, parse_float=_number_or_word)
        except (ValueError, RecursionError):
            arguments = None
    return {
        "tool_call_id": call["id"],
        "function_name": call.get("name") or call.get("function") or "",
        "arguments": arguments if isinstance(arguments, dict) else {"unparsed": text},
    }


def _number_or_word(text: str) -> float | str:
    return text if math.isinf(number := float(text)) else number
