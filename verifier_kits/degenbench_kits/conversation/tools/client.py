"""Talking to a counterpart over HTTP."""

import json
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

from degenbench import UsageError
from degenbench.kit import tidy
from degenbench_kits.conversation.shared.turns import Message, Reply, Turn

T = TypeVar("T")

_SECONDS = 300  # Of silence; long enough for a machine that is busy or was paused.
_MOST_BYTES = 4 << 20


class Refused(UsageError):
    """The counterpart did not take a message, and the conversation can go on."""


class Client:
    """Connects anew for each request, since a person may pause for longer than a server waits."""

    def __init__(self, url: str) -> None:
        from http.client import HTTPConnection, InvalidURL

        self._url = tidy(url)
        try:
            parts = urlsplit(url)
            if parts.scheme != "http" or not parts.hostname:
                raise ValueError("it must look like http://HOST:PORT")
            self._connection = HTTPConnection(parts.hostname, parts.port, timeout=_SECONDS)
        except (ValueError, InvalidURL) as error:
            raise UsageError(f"{self._url} is no counterpart's address: {error}") from error

    def send(self, message: Message) -> Reply:
        """Post a message, and return the reply."""
        return self._ask("POST", message.model_dump_json().encode(), Reply.model_validate)

    def turns(self) -> list[Turn]:
        """The conversation so far."""
        return self._ask("GET", None, lambda got: list(map(Turn.model_validate, got["turns"])))

    def _ask(self, method: str, body: bytes | None, read: Callable[[Any], T]) -> T:
        from http.client import HTTPException

        try:
            self._connection.request(method, "/messages", body)
            response = self._connection.getresponse()
            document = json.loads(response.read(_MOST_BYTES))
            if response.status == 200:
                return read(document)
            cause = str(document["error"])
        except OSError as error:
            raise UsageError(f"cannot reach {self._url}: {error}; is the task served?") from error
        except (HTTPException, ValueError, LookupError, TypeError) as error:
            raise UsageError(f"{self._url} does not answer as a counterpart does") from error
        finally:
            self._connection.close()
        raise Refused(tidy(cause))
