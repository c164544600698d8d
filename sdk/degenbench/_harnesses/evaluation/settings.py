"""What a caller chooses for a job, beside its tasks."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from urllib.parse import urlsplit

from pydantic import JsonValue

from degenbench._base.errors import UsageError, unknown
from degenbench._harnesses.retrying import RETRIES
from degenbench._model.refusal import Refusal
from degenbench._running.episode import Episode
from degenbench._sandbox.settings import COMMAND_SECONDS, Sandbox

KEY_VARIABLE, URL_VARIABLE = "OPENAI_API_KEY", "OPENAI_BASE_URL"
PROTOCOLS = ("tools", "text", "completion")
KNOWLEDGE_METHODS = ("auto", "chat", "likelihood", "completion")

Agent = Callable[[Episode], object]
"""A solver as a function. It gets a running episode, and may be a coroutine function."""


@dataclass(frozen=True, kw_only=True)
class Budget:
    """What one attempt may spend. An attempt that meets a limit is graded as it stands."""

    turns: int = 100
    """Calls to the model."""
    tokens: int | None = None
    """Read and written, over all calls."""
    seconds: float = Sandbox.seconds
    """Without the time that is lost to a provider's failures."""
    usd: float | None = None
    command_seconds: float = COMMAND_SECONDS

    def __post_init__(self) -> None:
        for name, most in asdict(self).items():
            if most is not None and not 0 < most < 1 << 62:
                raise UsageError(f"the limit on {name} must be above 0 and finite")


@dataclass(frozen=True, kw_only=True)
class Model:
    """A model behind a server that speaks the OpenAI API, and how to talk to it."""

    name: str
    base_url: str = field(default_factory=lambda: os.environ.get(URL_VARIABLE, ""))
    protocol: str = "tools"
    knowledge: str = "auto"
    """`auto` is by chat; with the protocol `completion`, by likelihood if the server gives it."""
    sampling: Mapping[str, JsonValue] = field(default_factory=dict)
    """Further fields for each request, such as `temperature`."""
    prices: Sequence[float] | None = None
    """US dollars for a million tokens read, and for a million written."""
    retries: int = RETRIES
    request_seconds: float = 600

    def __post_init__(self) -> None:
        if not self.base_url:
            raise UsageError(f"name the model's server with --base-url, or in ${URL_VARIABLE}")
        if not _is_web_address(self.base_url):
            raise UsageError("the base URL must be one such as http://127.0.0.1:8000/v1")
        if self.protocol not in PROTOCOLS:
            raise unknown("protocol", self.protocol, PROTOCOLS)
        if self.knowledge not in KNOWLEDGE_METHODS:
            raise unknown("way to ask", self.knowledge, KNOWLEDGE_METHODS)
        if ours := self.sampling.keys() & {"model", "messages", "prompt", "tools", "stream"}:
            raise UsageError(f"{min(ours)} is no setting for sampling")
        if self.prices is not None and (
            len(self.prices) != 2 or not all(0 <= each < 1e9 for each in self.prices)
        ):
            raise UsageError("the prices are two numbers from 0 up: for input, and for output")
        if self.retries < 0 or not 0 < self.request_seconds < 1e9:
            raise UsageError("retries are from 0 up, and a request's time limit is above 0")


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a worker needs for an attempt. With no model, command or agent, the oracle solves."""

    solver: dict[str, JsonValue]
    model: Model | None
    command: Sequence[str] | None
    agent: Agent | None
    budget: Budget
    sandbox: Sandbox
    refusal: Refusal


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
