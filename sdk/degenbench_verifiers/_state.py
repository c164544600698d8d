"""What a rollout's task and its harness share."""

from typing import Any

import verifiers.v1 as vf
from pydantic import PrivateAttr

from degenbench._harnesses.adapters.chat import ChatEpisode
from degenbench._model.record import Stop


class Rollout(vf.State):
    """Private attributes, since fields are served to tools as JSON."""

    _episode: ChatEpisode | None = PrivateAttr(None)
    _stop: Stop = PrivateAttr("finished")
    _failure: str = PrivateAttr("")
    """The error of the call to the model that ended the rollout, if one did."""


Trace = vf.Trace[Any, Any, Any]


def logged(trace: Trace) -> dict[str, Any]:
    """The part of a trace that tells of its solver, as `traces.jsonl` will have it."""
    return trace.model_dump(mode="json", include={"verifiers", "agent", "nodes", "calls"})
