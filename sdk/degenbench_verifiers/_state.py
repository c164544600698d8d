"""What a rollout's task and its harness share."""

from typing import Any

import verifiers.v1 as vf
from pydantic import PrivateAttr

from degenbench._harnesses.adapters.chat import ChatEpisode
from degenbench._model.record import Stop
from degenbench._model.trajectory import Trajectory
from degenbench._results.readers.harness_logs import verifiers_trajectory


class Rollout(vf.State):
    """Private attributes, since fields are served to tools as JSON."""

    _episode: ChatEpisode | None = PrivateAttr(None)
    _stop: Stop = PrivateAttr("finished")
    _failure: str = PrivateAttr("")
    """The error of the call to the model that ended the rollout, if one did."""
    _step_seconds: float | None = PrivateAttr(None)
    _earlier: tuple[int, int] = PrivateAttr((0, 0))
    """How many of the trace's nodes and calls belong to a chain's earlier steps."""


Trace = vf.Trace[Any, Any, Any]


def logged(trace: Trace) -> dict[str, Any]:
    """The part of a trace that tells of its solver, as `traces.jsonl` will have it."""
    return trace.model_dump(mode="json", include={"verifiers", "agent", "nodes", "calls"})


def trajectory_of(trace: Trace) -> Trajectory:
    """That of the rollout, or of the current step of a chain."""
    whole, (nodes, calls) = logged(trace), trace.state._earlier
    own = {"nodes": whole["nodes"][nodes:], "calls": whole["calls"][calls:]}
    return verifiers_trajectory(whole | own)
