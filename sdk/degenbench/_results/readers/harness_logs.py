"""What a harness's own log tells of an attempt, for its adapter and for reports alike."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from degenbench._model.record import Stop
from degenbench._model.solver import UNKNOWN
from degenbench._model.trajectory import Trajectory, from_chat

Json = Mapping[str, Any]

SOLVER_KEY, STOP_KEY = "degenbench:solver", "degenbench:stop"
"""In the store of an Inspect sample."""

# Only these are taken from a harness's settings, among which there may be keys and headers.
_SAMPLING = (
    "temperature top_p top_k min_p seed frequency_penalty presence_penalty max_tokens "
    "reasoning_effort reasoning_tokens max_thinking_tokens"
)


def chosen(settings: Json, names: str) -> Any:
    """Those of some settings that were set."""
    found = {name: settings.get(name) for name in names.split()}
    return {name: value for name, value in found.items() if value not in (None, {})} or UNKNOWN


def sampling_in(settings: Json) -> Any:
    """The sampling settings among others."""
    return chosen(settings, _SAMPLING)


def total(values: Iterable[float | None]) -> float | None:
    """None unless there are values, and all of them are known."""
    given = list(values)
    known = [value for value in given if value is not None]
    return sum(known) if known and len(known) == len(given) else None


def verifiers_setup(trace: Json) -> dict[str, Any]:
    """A trace's solver, in the words of our records."""
    agent = trace["agent"]["config"]
    harness = agent.get("harness") or {}
    limits = "max_turns max_input_tokens max_output_tokens max_total_tokens timeout"
    return {
        "name": "oracle" if harness.get("oracle") else agent.get("model") or UNKNOWN,
        "harness": f"verifiers {trace['verifiers']['version']}",
        "prompt_format": "chat",
        "tools": harness.get("id", UNKNOWN),
        "sampling": sampling_in(agent.get("sampling") or {}),
        "budget": chosen(agent, limits),
    }


def verifiers_trajectory(trace: Json) -> Trajectory:
    """Every message of a trace, with each failed model call where it happened."""
    calls = trace.get("calls") or []
    usages = [call.get("usage") or {} for call in calls if not call.get("error")]

    def events() -> Iterator[tuple[float, Json]]:
        yield from ((node.get("timestamp", 0), node["message"]) for node in trace.get("nodes", []))
        for call in calls:
            if call.get("error"):
                yield call["time"]["end"], {"role": "error", "error": call["error"]}

    return from_chat(
        "verifiers",
        trace["verifiers"]["version"],
        (
            {**message, "timestamp": at}
            for at, message in sorted(events(), key=lambda event: event[0])
        ),
        total_prompt_tokens=total(_with_cached(usage) for usage in usages),
        total_completion_tokens=total(usage.get("completion_tokens") for usage in usages),
        total_cost_usd=total(usage.get("cost") for usage in usages),
    )


def inspect_stop(at_a_limit: bool, stop_reason: str | None) -> Stop:
    """Why a sample ended, given why the model's last reply did."""
    if at_a_limit or stop_reason in ("max_tokens", "model_length"):
        return "budget"
    return "refused" if stop_reason == "content_filter" else "finished"


def inspect_trajectory(
    version: str, messages: Iterable[Json], events: Iterable[Json]
) -> Trajectory:
    """A sample's messages, with each failed model call before the reply that followed it."""
    calls = [event for event in events if event["event"] == "model"]
    usages = [call["output"].get("usage") or {} for call in calls if not call.get("error")]

    def with_failures() -> Iterator[Json]:
        waiting = iter(calls)
        for message in (*messages, None):
            call = None
            if message is None or message.get("source") == "generate":
                while (call := next(waiting, None)) and call.get("error"):
                    yield {"role": "error", "error": {"message": call["error"]}, **_time_of(call)}
            if message:
                yield {**message, **_time_of(call or {})}

    return from_chat(
        "inspect",
        version,
        with_failures(),
        total_prompt_tokens=total(_with_cached(usage) for usage in usages),
        total_completion_tokens=total(usage.get("output_tokens") for usage in usages),
        total_cost_usd=total(usage.get("total_cost") for usage in usages),
    )


def _time_of(event: Json) -> Json:
    said = event.get("timestamp")
    return {"timestamp": datetime.fromisoformat(said).timestamp()} if said else {}


def _with_cached(usage: Json) -> float | None:
    """Both harnesses count cached input apart."""
    names = "prompt_tokens cached_input_tokens input_tokens input_tokens_cache_read"
    counts = (usage.get(name) for name in (*names.split(), "input_tokens_cache_write"))
    return total(count for count in counts if count is not None)
