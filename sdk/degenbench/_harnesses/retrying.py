"""Asking a model's provider again, while its trouble may pass."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from degenbench._model.provider import Blame, blame_for, blame_in

R = TypeVar("R")

RETRIES = 5

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 120


class CallFailed(Exception):
    """A call to a model has failed for good."""

    def __init__(self, blame: Blame, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.blame, self.status = blame, status


def retried(call: Callable[[], R], retries: int, note: Callable[[str], None]) -> R:
    """`note` gets the cause of each failure. An error that is no provider's is passed on."""
    tries = 0
    while True:
        try:
            return call()
        except Exception as error:
            if (failure := as_failure(error)) is None:
                raise
            note(str(failure))
            if failure.blame != "passing" or tries == retries:
                raise failure from error
            # At random, so that parallel attempts do not all come back at once.
            wait = _wait_asked_by(error) or _FIRST_WAIT * 2 ** min(tries, 20) * random.uniform(
                1, 1.3
            )
            time.sleep(min(wait, _LONGEST_WAIT))
            tries += 1


def as_failure(error: Exception) -> CallFailed | None:
    """For the errors of any HTTP client, since all that such a call reaches is the provider."""
    if isinstance(error, CallFailed):
        return error
    carriers, names = (error, getattr(error, "response", None)), ("status_code", "status", "code")
    found = (getattr(carrier, name, None) for carrier in carriers for name in names)
    status = next((each for each in found if type(each) is int and 400 <= each < 600), None)
    kinds = "".join(kind.__name__ for kind in type(error).__mro__)
    cause = f"{type(error).__name__}: {error}"
    if blame := blame_in(error) or (status and blame_for(status, cause)):
        return CallFailed(blame, cause, status)
    is_lost = any(word in kinds for word in ("Connect", "Timeout", "URLError", "ProtocolError"))
    return CallFailed("passing", cause) if is_lost else None


def _wait_asked_by(error: Exception) -> float:
    headers = getattr(getattr(error.__cause__ or error, "response", error), "headers", None) or {}
    asked = str(headers.get("retry-after", ""))
    return float(asked) if asked.replace(".", "", 1).isdecimal() else 0
