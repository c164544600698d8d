"""The shop's site, on a real socket."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from importlib import resources
from string import Template
from urllib.parse import urlsplit

from degenbench import Task
from degenbench.kit import HttpRequest, HttpResponse, LiveWorld, Site, serve_http
from degenbench_kits.web.shared import files
from degenbench_kits.web.shared.routes import renumbered
from degenbench_kits.web.shared.search import SEARCH, SearchSite
from degenbench_kits.web.world.search import SearchServer

_THROTTLED_SECONDS = 1


class Website:
    """Answers requests from a task's stored pages. Without a clock it throttles nothing."""

    def __init__(self, task: Task, clock: Callable[[], float] | None) -> None:
        self._routes = task.read_model(files.TRUTH, files.Truth).routes
        self._pages = task.read_model(files.SITE, files.Pages).pages
        self._bodies = (task.path / files.BODIES).read_bytes()
        self._clock = clock
        self._open_from: dict[str, float] = {}

    def respond(self, request: HttpRequest) -> HttpResponse:
        """The response to one request."""
        if request.method not in ("GET", "HEAD"):
            return _notice(405, "This catalogue can only be read.", {"Allow": "GET, HEAD"})
        if (found := self._routes.find(request.target)) is None:
            return _notice(404, "There is no such page in the catalogue.", {})
        if found.lacks_slash:
            parts = urlsplit(request.target)
            location = f"{parts.path}/?{parts.query}".removesuffix("?")
            return _notice(301, "The address ends in a slash.", {"Location": location})
        page = self._pages[found.page]
        if page.throttled and self._clock:
            now = self._clock()
            wait = self._open_from.setdefault(found.page, now + _THROTTLED_SECONDS) - now
            if wait > 0:
                seconds = str(min(math.ceil(wait), _THROTTLED_SECONDS))
                return _notice(429, "We are busy. Please try again.", {"Retry-After": seconds})
        body = self._bodies[page.offset : page.offset + page.size]
        if found.beyond_end:
            # The link onward always leads one page further, so a list of visited URLs is no help.
            stored, due = (_tail(renumbered(found.page, n)) for n in (1, found.beyond_end + 1))
            body = body.replace(stored, due)
        return HttpResponse(200, body, {"Content-Type": page.content_type})


@contextmanager
def website(site: Site) -> Iterator[LiveWorld]:
    """Serve the site on a port of its own."""
    if SEARCH in site.task.files:
        respond = SearchServer(site.task.read_model(SEARCH, SearchSite)).respond
    else:
        respond = Website(site.task, time.monotonic).respond
    with serve_http(site, respond) as url:
        yield LiveWorld(endpoints={"site": url})


def _tail(address: str) -> bytes:
    """The part of a page's address that every link to it has, with a base or without."""
    return address[address.rindex("page") :].encode()


def _notice(status: int, advice: str, headers: dict[str, str]) -> HttpResponse:
    page = Template(resources.files(__package__).joinpath("error.html").read_text("utf-8"))
    body = page.substitute(title=HTTPStatus(status).phrase, advice=advice).rstrip().encode()
    return HttpResponse(status, body, {"Content-Type": "text/html; charset=utf-8", **headers})
