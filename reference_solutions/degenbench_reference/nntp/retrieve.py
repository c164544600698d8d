"""Fetching verified parts from any news servers, falling back from one to the next."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from nntp import NNTPError

from degenbench import DegenbenchError, UsageError
from degenbench.formats import FormatError, decode_article
from degenbench_reference.nntp.client import RawClient


@dataclass(frozen=True)
class Wanted:
    """An article, and the hexadecimal SHA-256 that its payload must have."""

    message_id: str
    sha256: str


@dataclass(frozen=True)
class Retrieved:
    """A verified payload, and the server that it came from."""

    message_id: str
    server: str
    data: bytes
    sha256: str


@dataclass(frozen=True)
class Exchange:
    """One request and its status line. `fault` says why no good copy came of it."""

    server: str
    message_id: str
    reply: str
    fault: str | None


class PartNotFound(DegenbenchError):
    """No server gave a good copy of an article."""

    exit_code = 1


def retrieve(
    parts: Iterable[Wanted],
    servers: Mapping[str, str],
    *,
    on_exchange: Callable[[Exchange], object] = lambda exchange: None,
) -> Iterator[Retrieved]:
    """Yield each part from the first server that has it intact.

    `servers` maps names to `nntp://HOST[:PORT]` URLs, in order of preference.
    """
    links = [_Link(name, url) for name, url in servers.items()]
    try:
        for part in parts:
            yield _first_good_copy(part, links, on_exchange)
    finally:
        for link in links:
            link.close()


def _first_good_copy(
    part: Wanted, links: list["_Link"], on_exchange: Callable[[Exchange], object]
) -> Retrieved:
    faults = []
    for link in links:
        try:
            reply, wire = link.client().raw_article(part.message_id)
        except (NNTPError, OSError) as error:
            # The stream is out of step now; the next part gets a new connection.
            link.close()
            faults.append(f"{link.name}: {error}")
            continue
        try:
            article = None if wire is None else decode_article(wire)
        except FormatError as error:
            fault = str(error)
        else:
            if article and article.sha256 == part.sha256.lower():
                on_exchange(Exchange(link.name, part.message_id, reply, None))
                return Retrieved(part.message_id, link.name, article.data, article.sha256)
            fault = "the payload has another SHA-256" if article else reply
        on_exchange(Exchange(link.name, part.message_id, reply, fault))
        faults.append(f"{link.name}: {fault}")
    raise PartNotFound(f"no good copy of {part.message_id} ({'; '.join(faults)})")


class _Link:
    """A server that is connected to when it is first needed."""

    def __init__(self, name: str, url: str) -> None:
        address = urlsplit(url)
        if address.scheme != "nntp" or not address.hostname or address.username:
            raise UsageError(f"the server {name} must be given as nntp://HOST[:PORT]")
        self.name = name
        self._address = (address.hostname, address.port or 119)
        self._client: RawClient | None = None

    def client(self) -> RawClient:
        self._client = self._client or RawClient(*self._address)
        return self._client

    def close(self) -> None:
        if self._client:
            self._client.close()
        self._client = None
