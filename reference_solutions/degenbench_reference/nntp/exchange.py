"""One request for an article, and whether its reply is a good copy."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from nntp import NNTPError

from degenbench.formats import Article, FormatError
from degenbench_reference.nntp.client import RawClient
from degenbench_reference.nntp.payload import read_payload

ANOTHER_ARTICLE = "the reply carries another Message-ID"

_NAMED = re.compile(r"<[^<>\s]+@[^<>\s]+>")


@dataclass(frozen=True)
class Exchange:
    """One request and its status line. `fault` says why no good copy came of it."""

    server: str
    message_id: str
    reply: str
    fault: str | None


@dataclass(eq=False)
class Download:
    """One part, which any of `message_ids` may hold, and what became of it."""

    message_ids: Sequence[str]
    objection: Callable[[Article], str | None]
    """Says what is wrong with a copy that decodes, if anything."""
    has_sha256: bool = False
    """True if `objection` compares that hash, which then outweighs any Message-ID."""
    article: Article | None = None
    exchanges: list[Exchange] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    """The last thing that went wrong on each server."""
    turns: deque[int] = field(default_factory=deque)
    """Still to take. They count through the servers for the first Message-ID, then for the next."""
    failures: int = 0
    delays: int = 0
    first_delay: float = 0
    """When a server first put it off, by the monotonic clock."""
    lacks_an_answer: bool = False
    """True if a server was passed over that never said whether it has the part."""
    is_done: bool = False

    def causes(self) -> str:
        """Why there is no good copy."""
        return "; ".join(f"{server}: {fault}" for server, fault in self.faults.items())


def receive(client: RawClient, download: Download, server: str, message_id: str) -> str | None:
    """Read the next reply into `download`, and return what is wrong with it, if anything."""
    fault: str | None
    fault = reply = client.read_status()
    if reply.startswith(("220", "222")):
        try:
            block = client.read_block()
        except (NNTPError, OSError) as error:
            download.exchanges.append(Exchange(server, message_id, reply, cause_of(error)))
            raise
        fault = _keep_if_good(download, message_id, reply, block)
    download.exchanges.append(Exchange(server, message_id, reply, fault))
    return fault


def cause_of(error: Exception) -> str:
    """What broke a connection, in words."""
    if isinstance(error, TimeoutError):
        return "the server did not answer in time"
    return getattr(error, "strerror", None) or str(error)


def _keep_if_good(download: Download, message_id: str, reply: str, block: memoryview) -> str | None:
    article = None
    try:
        wire = b"222\r\n" + block if reply.startswith("222") else block
        article = read_payload(wire, sha256=download.has_sha256)
        fault = download.objection(article)
    except FormatError as error:
        fault = str(error)
    named = _NAMED.search((article and article.message_id) or reply)
    # Servers differ in where they ignore case.
    if named and named[0].lower() != message_id.lower() and (fault or not download.has_sha256):
        return f"{ANOTHER_ARTICLE}, {named[0]}"
    if fault is None:
        download.article = article
    return fault
