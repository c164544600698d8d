"""One attempt's calls to its model: retried, counted against the budget, and written down."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from degenbench._base.errors import Unavailable, UsageError, extra_cure
from degenbench._base.version import __version__
from degenbench._harnesses.evaluation.settings import KEY_VARIABLE, Budget, Model
from degenbench._harnesses.retrying import CallFailed, retried
from degenbench._model.provider import blame_for, blame_in
from degenbench._model.trajectory import Trajectory, from_chat
from degenbench._results.readers.harness_logs import total
from degenbench._results.readers.run_result import number

try:
    import openai
except ImportError as error:
    raise Unavailable(f"a model needs the package openai; run: {extra_cure('eval')}") from error

R = TypeVar("R")
Json = dict[str, Any]

CHAT, COMPLETIONS = "/chat/completions", "/completions"


class Client:
    """Calls may come from several threads, as an agent program's do."""

    def __init__(self, model: Model, budget: Budget) -> None:
        self.model, self.budget = model, budget
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        self._server = _server(model.base_url, self._key, model.request_seconds, os.getpid())
        self._failing_since: dict[int, float] = {}
        self.calls = 0
        self.begin()

    def begin(self) -> None:
        """Give the model its whole budget: once the world is up, and at each step of a chain."""
        self.messages: list[Json] = []
        """All that was said and done since, with each failed call, for `from_chat`."""
        self._spent: list[dict[str, float | None]] = []
        self._started = time.monotonic()

    def note(self, role: str, content: object = None, **others: object) -> None:
        """Add a message to the trajectory."""
        self.messages.append({"role": role, "content": content, "timestamp": time.time(), **others})

    def note_reply(self, message: Json, usage: object) -> None:
        """Add the model's message to the trajectory, and book its call."""
        kept = ("content", "refusal", "reasoning", "reasoning_content", "tool_calls")
        self.note(
            "assistant", **{name: message.get(name) for name in kept}, metrics=self.count(usage)
        )

    def call(self, path: str, request: Mapping[str, Any]) -> Json:
        """The server's reply, which has a choice. Raises `CallFailed`."""

        def send() -> Json:
            with self._failures():
                return _checked(
                    self._server.post(path, body=self._body(request), cast_to=object), path
                )

        return self._retried(send)

    def stream(self, path: str, request: Mapping[str, Any]) -> Iterator[Json]:
        """The events of a reply. Once the first is passed on, a failure cannot be retried here."""
        body = self._body(request) | {"stream": True, "stream_options": {"include_usage": True}}

        def events() -> Iterator[Json]:
            has_ended = False
            kind = openai.Stream[object]
            with (
                self._failures(),
                self._server.post(
                    path, body=body, cast_to=object, stream=True, stream_cls=kind
                ) as it,
            ):
                for event in (each for each in it if isinstance(each, dict)):
                    has_ended |= any(
                        each.get("finish_reason") for each in event.get("choices") or ()
                    )
                    yield event
            if not has_ended:
                raise CallFailed("passing", "the stream was dropped before its end")

        first, rest = self._retried(lambda: (next(opened := events()), opened))
        yield first
        try:
            yield from rest
        except CallFailed as failure:
            self._note_failure(str(failure))
            raise

    def count(self, usage: object) -> dict[str, float]:
        """Book one call, and return its figures as ATIF names them."""
        said = usage if isinstance(usage, dict) else {}
        read, written, usd = (
            _amount(said.get(name)) for name in ("prompt_tokens", "completion_tokens", "cost")
        )
        if (prices := self.model.prices) and read is not None and written is not None:
            usd = (read * prices[0] + written * prices[1]) / 1e6
        if self.budget.usd and usd is None:
            raise UsageError("the server tells no cost, so a limit on money needs --prices")
        if self.budget.tokens and None in (read, written):
            raise UsageError("the server counts no tokens, so they cannot be limited")
        read, written = (None if each is None else int(each) for each in (read, written))
        self._spent.append(
            one := {"prompt_tokens": read, "completion_tokens": written, "cost_usd": usd}
        )
        return {name: value for name, value in one.items() if value is not None}

    def seconds_left(self) -> float:
        """Of the attempt's time."""
        now = min([time.monotonic(), *self._failing_since.copy().values()])
        return self.budget.seconds - (now - self._started)

    def limit_met(self) -> str | None:
        """What there is no more of, if anything."""
        totals, budget = self._totals(), self.budget
        tokens = (totals["prompt_tokens"] or 0) + (totals["completion_tokens"] or 0)
        met = {
            "turns": len(self._spent) >= budget.turns,
            "tokens": budget.tokens and tokens >= budget.tokens,
            "money": budget.usd and (totals["cost_usd"] or 0) >= budget.usd,
            "seconds": self.seconds_left() <= 0,
        }
        return next((name for name, is_met in met.items() if is_met), None)

    def trajectory(self, harness: str = "degenbench") -> Trajectory:
        """With the totals from which the record has its cost."""
        totals = {f"total_{name}": value for name, value in self._totals().items()}
        return from_chat(harness, __version__, list(self.messages), **totals)

    def _totals(self) -> dict[str, float | None]:
        names = ("prompt_tokens", "completion_tokens", "cost_usd")
        return {name: total(call[name] for call in list(self._spent)) for name in names}

    def _body(self, request: Mapping[str, Any]) -> Json:
        return {**request, **self.model.sampling, "model": self.model.name}

    def _retried(self, send: Callable[[], R]) -> R:
        """Failed calls and the waits between them are not the model's time."""
        thread, last_try = threading.get_ident(), time.monotonic()

        def timed() -> R:
            nonlocal last_try
            last_try = time.monotonic()
            self._started += last_try - self._failing_since.pop(thread, last_try)
            return send()

        def note(cause: str) -> None:
            self._failing_since[thread] = last_try
            self._note_failure(cause)

        try:
            result = retried(timed, self.model.retries, note)
        finally:
            self._failing_since.pop(thread, None)
        self.calls += 1
        return result

    def _note_failure(self, cause: str) -> None:
        self.note("error", error={"message": cause})

    @contextmanager
    def _failures(self) -> Iterator[None]:
        """Whatever the client raises comes of the server, down to a reply that is no JSON."""
        try:
            yield
        except CallFailed as failure:
            raise CallFailed(failure.blame, self._without_key(failure), failure.status) from None
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            if isinstance(error, openai.APIConnectionError):
                cause += f" ({error.__cause__})"
            blame, status = blame_in(error), getattr(error, "status_code", None)
            raise CallFailed(
                blame or blame_for(None, cause), self._without_key(cause), status
            ) from error

    def _without_key(self, cause: object) -> str:
        """A server that refuses a key may quote it."""
        return str(cause).replace(self._key, "[the key]") if len(self._key) > 3 else str(cause)


@lru_cache(maxsize=8)
def _server(url: str, key: str, seconds: float, process: int) -> openai.OpenAI:
    """One for each process, since making one loads all of the system's certificates."""
    # A local server wants no key, but the client does.
    return openai.OpenAI(base_url=url, api_key=key or "none", timeout=seconds, max_retries=0)


def _checked(reply: object, path: str) -> Json:
    """Some gateways report a failure with the status 200."""
    match reply:
        case {"choices": [{"finish_reason": "error"} as choice, *_]}:
            raise CallFailed("passing", f"the reply broke off: {choice.get('error')}")
        case {"choices": [{"message": dict()}, *_]} if isinstance(reply, dict):
            return reply
        case {"choices": [{"text": str()}, *_]} if isinstance(reply, dict) and path != CHAT:
            return reply
        case {"error": {"code": int(status)} as said}:
            raise CallFailed(blame_for(status, str(said)), f"the server says: {said}", status)
    cause = f"the server's reply has no choice: {str(reply)[:300]}"
    raise CallFailed(blame_for(None, cause), cause)


def _amount(value: object) -> float | None:
    return amount if (amount := number(value)) is not None and amount >= 0 else None
