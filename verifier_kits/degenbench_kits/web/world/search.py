"""A site with a capped search, a journal and a page for each item. It has no clock."""

import html
import json
import re
from dataclasses import replace
from string import Template
from typing import Any
from urllib.parse import parse_qsl, unquote

from degenbench.kit import HttpRequest, HttpResponse
from degenbench_kits.web.shared.search import Change, Row, SearchSite, apply

_FACETS = ("department", "maker", "depot")
_PARAMETERS = (*_FACETS, "low", "high", "ids", "sort", "sold_out")
_ONWARD = "view=full"
_TYPES = {"js": "text/javascript", "css": "text/css"}


class SearchServer:
    """Each request within the budget is answered, and then the next change is made."""

    def __init__(self, site: SearchSite) -> None:
        self._site, self._names = site, site.names
        self._left = site.budget
        self._made, self._indexed = site.history, 0
        self._rows, self._index = site.rows_after(site.history), site.rows_after(0)

    def respond(self, request: HttpRequest) -> HttpResponse:
        """The response to one request."""
        site = self._site
        revision = site.first_revision + self._made
        if not self._left:
            response = _json(403, {"error": f"all {site.budget} requests are spent"})
        else:
            self._left -= 1
            response = self._answer(request)
            self._advance()
        state = {"X-Revision": str(revision), "X-Requests-Left": str(self._left)}
        return replace(response, headers={**response.headers, **state})

    def _advance(self) -> None:
        if self._made < len(self._site.changes):
            apply(self._site.changes[self._made], self._rows)
            self._made += 1
            if self._made - self._indexed > self._site.index_lag:
                self._index, self._indexed = dict(self._rows), self._made

    def _answer(self, request: HttpRequest) -> HttpResponse:
        site, (path, _, query) = self._site, request.target.partition("?")
        if request.method not in ("GET", "HEAD"):
            return HttpResponse(405, headers={"Allow": "GET, HEAD"})
        if path in site.pages:
            return _text(200, site.pages[path], _TYPES.get(path.rpartition(".")[2], "text/html"))
        if path == self._names["search"]:
            try:
                return _json(200, self._search(self._parameters(query)))
            except ValueError as error:
                return _json(400, {"error": str(error)})
        if path == self._names["journal"]:
            kept = range(max(self._made - site.journal, 0), self._made)
            return _json(200, {"keeps": site.journal, "changes": [self._entry(n) for n in kept]})
        if row := self._rows.get(unquote(path.removeprefix(self._names["item"]))):
            return self._item(row, query)
        return _json(404, {"error": "there is no such page"})

    def _parameters(self, query: str) -> dict[str, str]:
        """The values by role. Raises `ValueError` for what the form cannot send."""
        roles = {self._names[role]: role for role in _PARAMETERS}
        given = {}
        for name, value in parse_qsl(query):
            if (role := roles.get(name)) is None:
                raise ValueError(f"there is no parameter {name!r}")
            if role in ("low", "high") and not re.fullmatch(r"-?[0-9]{1,18}", value):
                raise ValueError(f"{name} must be a whole number of cents")
            if role == "sort" and value not in (self._names["up"], self._names["down"]):
                raise ValueError(f"there is no order {value!r}")
            given[role] = value
        return given

    def _search(self, given: dict[str, str]) -> dict[str, Any]:
        site, names = self._site, self._names
        rows = sorted(self._index.values(), key=lambda row: row["id"])
        for facet in given.keys() & _FACETS:
            rows = [row for row in rows if row[facet] == given[facet]]
        if "ids" in given:
            references = given["ids"].split(",")[: site.most_references or None]
            wanted = {reference.strip() for reference in references}
            rows = [row for row in rows if row["id"] in wanted]
        if site.hides_sold_out and given.get("sold_out") != "1":
            rows = [row for row in rows if row["units"]]
        priced = [row for row in rows if row["amount"] is not None]
        unpriced = [row for row in rows if row["amount"] is None]
        if "low" in given or "high" in given:
            low, high = float(given.get("low", "-inf")), float(given.get("high", "inf"))
            rows = priced = [row for row in priced if low <= row["amount"] <= high]
            unpriced = []
        if order := given.get("sort"):
            priced.sort(key=lambda row: row["amount"], reverse=order == names["down"])
            rows = unpriced + priced if order == names[site.unpriced_first] else priced + unpriced
        return {
            names["as_of"]: site.first_revision + self._indexed,
            names["more"]: len(rows) > site.cap,
            names["hits"]: [self._named(row) for row in rows[: site.cap]],
        }

    def _entry(self, index: int) -> Change:
        entry = {"rev": self._site.first_revision + index + 1, **self._site.changes[index]}
        entry |= {key: self._named(entry[key]) for key in ("item", "where") if key in entry}
        return {**entry, "field": self._names[entry["field"]]} if "field" in entry else entry

    def _named(self, row: Row) -> Row:
        return dict(sorted((self._names[key], value) for key, value in row.items()))

    def _item(self, row: Row, query: str) -> HttpResponse:
        headers = {}
        for effect in self._site.display.effects:
            if effect.means == "refresh" and effect.covers(row):
                if query == _ONWARD:
                    row = {**row, effect.field: effect.text}
                else:
                    headers["Refresh"] = f"0; url=?{_ONWARD}"
        page = _text(200, self._item_page(row), "text/html")
        return replace(page, headers={**page.headers, **headers})

    def _item_page(self, row: Row) -> str:
        site = self._site
        shown = site.display.served(row)
        texts = {f: "\N{EM DASH}" if v is None else html.escape(str(v)) for f, v in shown.items()}
        cents = int(shown["price_cents"] or 0)
        texts["price_cents"] = (
            site.price_format.format(*divmod(cents, 100)) if cents else "On request"
        )
        texts["listed"] = site.date_format.format(*texts["listed"].split("-"))
        means = {effect.means for effect in site.display.effects if effect.covers(row)}
        script = f'\n<script defer src="{self._names["item_script"]}"></script>'
        return Template(site.item_page).substitute(
            texts,
            line=row["line"],
            hidden=" hidden" * ("attribute" in means),
            script=script * ("script" in means),
        )


def _json(status: int, document: object) -> HttpResponse:
    return _text(status, json.dumps(document, ensure_ascii=False), "application/json")


def _text(status: int, text: str, kind: str) -> HttpResponse:
    return HttpResponse(status, f"{text}\n".encode(), {"Content-Type": f"{kind}; charset=utf-8"})
