"""The department as it was before the first request."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from degenbench_reference.web.capped import sweep
from degenbench_reference.web.client import ScrapeError
from degenbench_reference.web.search.rules import (
    TEXT_FIELDS,
    Effect,
    Reading,
    Rules,
    Sample,
    column_of,
)
from degenbench_reference.web.search.shop import Shop
from degenbench_reference.web.search.timeline import Row

Convert = Callable[[dict[str, str]], Mapping[str, Any]]


def read_department(shop: Shop, convert: Convert) -> list[dict[str, object]]:
    """The records. `convert` turns the texts of an item's page into values."""
    _see_every_row(shop)
    (department,) = shop.options[shop.department]
    opening = {r: shop.timeline.row_at(r, shop.opening) for r in sorted(shop.timeline.sightings)}
    rows = {r: row for r, row in opening.items() if row and row[shop.department] == department}
    rules = Rules(rows, shop.names["amount"], shop.names["units"])
    reading, samples = _sample_pages(shop, rows, rules, convert)
    keys = {field: column_of(field, samples.values()) for field in TEXT_FIELDS}
    return [
        rules.record(reference, {field: row[key] for field, key in keys.items()}, reading)
        for reference, row in rows.items()
    ]


def _see_every_row(shop: Shop) -> None:
    """Sweep each depot by price, and then look for what changed behind the sweep."""
    amount, timeline = shop.names["amount"], shop.timeline
    department = {shop.department: shop.options[shop.department][0]}
    up, down = shop.options[shop.sort]
    # A price filter drops the items without a price, so the sweep starts at their end.
    first, _, _ = shop.search({**department, shop.sort: up})
    order, bound, onward = (up, shop.low, 1) if first[0][amount] is None else (down, shop.high, -1)

    def swept(filters: dict[str, str]) -> tuple[int, int]:
        revisions = []

        def search(start: int | None) -> tuple[list[Row], bool]:
            hits, more, revision = shop.search({**filters, shop.sort: order, bound: start})
            revisions.append(revision)
            return hits, more

        list(sweep(search, order=amount, key=shop.names["id"]))
        return revisions[0], revisions[-1]

    pending = [{**department, shop.depot: depot} for depot in shop.options[shop.depot]]
    while pending:
        spans = [(filters, swept(filters)) for filters in pending]
        shop.catch_up(spans[-1][1][1])
        pending = [
            filters | change["where"]
            for filters, span in spans
            for change in timeline.between(*span)
            if change.get("by", 0) * onward < 0
            and all(filters.get(key, value) == value for key, value in change["where"].items())
        ]
    edited = {change["ref"] for change in timeline.changes.values() if "ref" in change}
    unseen = sorted(edited - timeline.sightings.keys())
    batch = min(len(first), shop.most_references or len(first))
    for start in range(0, len(unseen), batch):
        shop.search({shop.ids: ",".join(unseen[start : start + batch])})
    shop.catch_up(shop.revision)


def _sample_pages(
    shop: Shop, rows: Mapping[str, Row], rules: Rules, convert: Convert
) -> tuple[Reading, dict[str, Sample]]:
    """Fetch pages until no doubt is left.

    To save requests, the newest pages are held against the journal as far as it was read. It is
    read again only when they show something new or impossible, and at the end.
    """
    pages: dict[str, tuple[int, Mapping[str, Any]]] = {}
    effects: dict[str, set[Effect]] = {}
    fetched: set[str] = set()
    known: set[tuple[str, int | None]] = {("price_cents", 100), ("stock", 100)}
    while True:
        samples = {
            reference: (row, page)
            for reference, (revision, page) in pages.items()
            if (row := shop.timeline.row_at(reference, min(revision, shop.journal_read)))
        }
        is_certain = all(revision <= shop.journal_read for revision, _ in pages.values())
        shown = {
            (field, rules.percent(sample, field))
            for sample in samples.values()
            for field in ("price_cents", "stock")
            if rules.tells(sample[0], field)
        }
        try:
            reading = rules.read(samples, effects)
        except ScrapeError:
            if is_certain:
                raise
            shop.read_journal()
            continue
        reference = _most_telling(shop, rows, rules, reading, fetched)
        if not is_certain and (reference is None or not shown <= known):
            shop.read_journal()
        elif reference is None:
            return reading, samples
        else:
            known |= shown
            fetched.add(reference)
            revision, texts, found = shop.item_page(reference)
            if texts:
                pages[reference], effects[reference] = (revision, convert(texts)), found


def _most_telling(
    shop: Shop, rows: Mapping[str, Row], rules: Rules, reading: Reading, fetched: set[str]
) -> str | None:
    """The item whose page settles most. Those that have changed are left alone."""
    changes = shop.timeline.between(shop.opening, shop.journal_read)
    busy = {c["item"][shop.names["id"]] if "item" in c else c.get("ref") for c in changes}
    worth: defaultdict[str, float] = defaultdict(float)
    for field, doubt in reading.doubts:
        for reference in doubt.keys() - fetched - busy:
            if rules.tells(rows[reference], field):
                worth[reference] += doubt[reference]
    return max(sorted(worth), key=worth.__getitem__, default=None)
