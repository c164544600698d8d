"""Fetching verified parts from any news servers, falling back from one to the next."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass

from degenbench import DegenbenchError
from degenbench.formats import Article
from degenbench_reference.nntp.download import Downloader
from degenbench_reference.nntp.exchange import Download, Exchange
from degenbench_reference.nntp.server import Server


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


class PartNotFound(DegenbenchError):
    """No server gave a good copy of an article."""

    exit_code = 1


def retrieve(
    parts: Iterable[Wanted],
    servers: Mapping[str, str | Server],
    *,
    on_exchange: Callable[[Exchange], object] = lambda exchange: None,
) -> Iterator[Retrieved]:
    """Yield each part from the first server that has it intact.

    `servers` maps names to URLs or to `Server`s, in order of preference.
    """
    with closing(Downloader(servers)) as downloader:
        for download in downloader.each(map(download_of, parts)):
            for exchange in download.exchanges:
                on_exchange(exchange)
            (message_id,), article = download.message_ids, download.article
            if article is None:
                raise PartNotFound(f"no good copy of {message_id} ({download.causes()})")
            yield Retrieved(message_id, download.exchanges[-1].server, article.data, article.sha256)


def download_of(part: Wanted) -> Download:
    """A download that only the wanted hash satisfies."""

    def objection(article: Article) -> str | None:
        return None if article.sha256 == part.sha256.lower() else "the payload has another SHA-256"

    return Download([part.message_id], objection, has_sha256=True)
