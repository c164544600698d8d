"""The site's calls, as its form and its script reveal them."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode, urljoin

from selectolax.lexbor import LexborHTMLParser

from degenbench_reference.web.client import Client, ScrapeError
from degenbench_reference.web.entries import EntryReader
from degenbench_reference.web.search.browser import held_back, hide_rows, refresh_target
from degenbench_reference.web.search.rules import TEXT_FIELDS, Effect
from degenbench_reference.web.search.timeline import Row, Timeline

_IN_SCRIPT = {
    "search": r'fetch\("([^"]+)\?"',
    "journal": r'fetch\("([^"?]+)"\)',
    "hits": r"found\.(\w+)\.map",
    "as_of": r'revision " \+ found\.(\w+)',
    "more": r"found\.(\w+) \?",
    "amount": r"hit\.(\w+) / 100",
    "units": r'hit\.(\w+) \? "" : " \(sold out',
    "item": r'"(/[^"]*)" \+ hit\.',
    "id": r'"/[^"]*" \+ hit\.(\w+)',
}


class Shop:
    """Notes all that it sees in `timeline`, and reads the journal before an entry is lost."""

    def __init__(self, client: Client, url: str, labels: Mapping[str, Sequence[str]]) -> None:
        self._client, self._url, self._reader = client, url, EntryReader(labels, "name")
        self._keeps = self.revision = self.journal_read = 0
        self._refresh = ""
        page = LexborHTMLParser(self._get(url))
        self.opening = self.revision
        self._asset = cache(self._get_asset)
        limit = re.search(r"Up to (\d+) references", page.text())
        self.most_references = int(limit[1]) if limit else None
        script = self._get(page.css("script[src]")[0].attributes["src"] or "")
        self.names = {role: _find(pattern, script) for role, pattern in _IN_SCRIPT.items()}
        self.options: dict[str, list[str]] = {}
        """For each list of the form, the values that it offers."""
        for select in page.css("select"):
            chosen = select.css("[selected]") or select.css("option")
            values = (each.attributes.get("value", each.text()) for each in chosen)
            self.options[select.attributes["name"] or ""] = [each for each in values if each]
        self.department, _, self.depot, self.sort = self.options
        self.low, self.high, self.ids, self._sold_out = (
            field.attributes["name"] or "" for field in page.css("input")
        )
        self.timeline = Timeline(self.names["id"])
        self.read_journal()

    def read_journal(self) -> None:
        """Bring the timeline up to the present."""
        journal = json.loads(self._get(self.names["journal"]))
        self._keeps, self.journal_read = journal["keeps"], self.revision
        self.timeline.record(journal["changes"])

    def catch_up(self, revision: int) -> None:
        """Read the journal, unless the timeline reaches this revision."""
        if self.journal_read < revision:
            self.read_journal()

    def search(self, filters: Mapping[str, Any]) -> tuple[list[Row], bool, int]:
        """The hits, whether there are more, and the revision of the index."""
        self._keep_up()
        given = {name: value for name, value in filters.items() if value is not None}
        query = urlencode({**given, self._sold_out: 1})
        found = json.loads(self._get(f"{self.names['search']}?{query}"))
        hits, more, revision = (found[self.names[role]] for role in ("hits", "more", "as_of"))
        self.timeline.see(hits, revision)
        return hits, more, revision

    def item_page(self, reference: str) -> tuple[int, dict[str, str], set[Effect]]:
        """The revision, each field's text in the markup, and what a browser does to them.

        There are no texts if the item has been withdrawn.
        """
        self._keep_up()
        path = self.names["item"] + quote(reference)
        page = LexborHTMLParser(self._get(path, or_status=404))
        revision, texts = self.revision, self._texts(page)
        effects: set[Effect] = set()
        if target := refresh_target(self._refresh):
            self._keep_up()
            page = LexborHTMLParser(self._get(urljoin(path, target), or_status=404))
            if not (onward := self._texts(page)):
                return revision, {}, effects
            # Figures are left out, since the catalogue has moved on by a request.
            effects |= {(f, onward[f]) for f in TEXT_FIELDS if onward[f] != texts[f]}
        hide_rows(page, self._asset)
        effects |= {(field, None) for field in texts.keys() - self._texts(page).keys()}
        if count := held_back(page, self._asset):
            effects.add(("stock", count))
        return revision, texts, effects

    def _texts(self, page: LexborHTMLParser) -> dict[str, str]:
        return next(self._reader.read(page.css("main")), {})

    def _get_asset(self, path: str) -> str:
        self._keep_up()
        return self._get(path)

    def _keep_up(self) -> None:
        if self._keeps and self.revision - self.journal_read >= self._keeps - 2:
            self.read_journal()

    def _get(self, path: str, or_status: int = 200) -> str:
        response, body = self._client.request(urljoin(self._url, path))
        if response.status not in (200, or_status):
            raise ScrapeError(f"{path!r} answers {response.status}: {body[:200]!r}")
        self.revision = int(response.headers["X-Revision"])
        self._refresh = response.headers.get("Refresh", "")
        return body.decode()


def _find(pattern: str, script: str) -> str:
    if found := re.search(pattern, script):
        return found[1]
    raise ScrapeError(f"nothing in the page's script matches {pattern!r}")
