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


Trace = vf.Trace[Any, Any, Any]
