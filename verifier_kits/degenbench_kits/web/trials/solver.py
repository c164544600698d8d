"""A second solver, on the standard library alone, with a switch for each mistake and detour.

It shares no code with the oracle, and reads markup with regular expressions where the oracle
builds a tree, so that a pass by both is independent evidence.
"""

import html
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, urljoin, urlsplit

from degenbench.kit import HttpRequest, HttpResponse, Job, write_json
from degenbench_kits.web.shared.files import DATASET, FIELDS
from degenbench_kits.web.trials.reader import Entry, Reader

Fetch = Callable[[HttpRequest], HttpResponse]


@dataclass(frozen=True, kw_only=True)
class Solver:
    """With the defaults it is right."""

    reader: Reader = field(default_factory=Reader)
    paging: Literal["links", "counting", "none"] = "links"
    merging: Literal["id", "first_copy", "last_copy", "name", "none"] = "id"
    spots_repeat: bool = True
    follows_details: bool = True
    uses_base: bool = True
    unescapes_links_as_text: bool = False
    retries: bool = True
    early_requests: int = 0
    """How often it asks again at once after a 429."""
    further_lists: tuple[str, ...] = ()

    def __call__(self, job: Job) -> None:
        """Crawl over HTTP, and deliver the dataset."""
        from http.client import HTTPConnection

        with closing(HTTPConnection(urlsplit(job.endpoints["site"]).netloc)) as connection:

            def fetch(request: HttpRequest) -> HttpResponse:
                connection.request(request.method, request.target)
                reply = connection.getresponse()
                return HttpResponse(reply.status, reply.read(), dict(reply.getheaders()))

            self.deliver(fetch, job.input, job.output)

    def deliver(self, fetch: Fetch, public: Path, output: Path) -> None:
        """Write the dataset, with `fetch` as the way to the site."""
        collection = json.loads((public / "collection.json").read_bytes())
        fields = {label: f for f, labels in collection["labels"].items() for label in labels}
        records: dict[object, dict[str, Any]] = {}
        lists = (
            self._entries(fetch, s, fields) for s in (collection["start"], *self.further_lists)
        )
        for url, entry, is_repeat in chain.from_iterable(lists):
            if "id" not in entry.values:
                continue
            identity = entry.values["name" if self.merging == "name" else "id"]
            if self.merging == "none" or is_repeat:
                identity = len(records)
            record = records.setdefault(identity, {**dict.fromkeys(FIELDS), "sources": []})
            if self.merging == "last_copy":
                record.update(dict.fromkeys(FIELDS))
            if self.merging != "first_copy" or not record["sources"]:
                record.update({f: v for f, v in entry.values.items() if v is not None})
            record["sources"].append(url)
        write_json(output / DATASET, {"records": list(records.values())})

    def _entries(
        self, fetch: Fetch, start: str, fields: Mapping[str, str]
    ) -> Iterator[tuple[str, Entry, bool]]:
        """Each entry, and after it what its own page says; with whether its page is a repeat."""
        url: str | None = start
        lists: list[str] = []
        first_page = first_table = ""
        while url and (page := self._get(fetch, url)):
            results = page[page.index("<h1>") : page.rindex("<nav")]
            if (is_repeat := results in lists) and self.spots_repeat:
                return
            lists.append(results)
            first_page = first_page or page
            first_table = first_table or (page if "<table" in page else "")
            for entry in self.reader.entries(page, fields, first_page, first_table):
                yield url, entry, is_repeat
                own_url = entry.href and self.follows_details and self._join(url, page, entry.href)
                if own_url and (own_page := self._get(fetch, own_url)):
                    yield own_url, self.reader.detail(own_page, fields), False
            url = None if is_repeat else self._next(url, page, start, len(lists) + 1)

    def _next(self, url: str, page: str, start: str, number: int) -> str | None:
        if self.paging == "counting":
            return f"{start}?page={number}"
        link = re.search(r'class="?here\b[^/]*/span> <a href="([^"]*)"', page)
        return self._join(url, page, link[1]) if link and self.paging == "links" else None

    def _join(self, url: str, page: str, href: str) -> str:
        base = re.search(r'<base href="([^"]*)"', page)
        link = html.unescape(href) if self.unescapes_links_as_text else href.replace("&amp;", "&")
        return urljoin(base[1] if base and self.uses_base else url, quote(link, safe="/?=&"))

    def _get(self, fetch: Fetch, url: str) -> str | None:
        while (response := fetch(HttpRequest("GET", url))).status == 429 and self.retries:
            if all(
                fetch(HttpRequest("GET", url)).status == 429 for _ in range(self.early_requests)
            ):
                time.sleep(int(response.headers["Retry-After"]))
        if response.status != 200:
            return None
        return self.reader.decode(response.body, response.headers["Content-Type"])
