"""The task adapter: from the shop's pages to the dataset."""

import json
import re
from collections.abc import Callable
from datetime import date
from urllib.parse import urlsplit

from degenbench.kit import Job, write_json
from degenbench_reference.web.client import ScrapeError, client_for
from degenbench_reference.web.crawl import Scraped, scrape
from degenbench_reference.web.search.dataset import read_department
from degenbench_reference.web.search.shop import Shop

# Not through `strptime`, whose month names follow the locale.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DATES = (
    r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
    r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
    r"(?P<day>\d\d?) (?P<month>[A-Z]\w\w)\w* (?P<year>\d{4})",
    r"(?P<month>[A-Z]\w\w)\w* (?P<day>\d\d?), (?P<year>\d{4})",
)
_MISSING = ("\N{EM DASH}", "n/a", "On request")
_PRICE = re.compile(r"(?:€|EUR )?(\d+(?:[., ]\d{3})*)(?:[.,](\d\d))?(?: €)?")
_STOCK = re.compile(r"(\d+(?:,\d{3})*)(?: in stock| left)?")


def solve(job: Job) -> None:
    """Scrape the department, and convert the three fields that are not text."""
    collection = json.loads((job.input / "collection.json").read_bytes())
    url, labels = job.endpoints["site"] + collection["start"], collection["labels"]
    read = _searched if collection.get("kind") == "search" else _listed
    job.tell(f"Read the department, from {collection['start']} on")
    records = read(url, labels)
    job.tell(f"Deliver {len(records):,} records")
    write_json(job.output / "dataset.json", {"format": 1, "records": records})


def _searched(url: str, labels: dict[str, list[str]]) -> list[dict[str, object]]:
    def convert(texts: dict[str, str]) -> dict[str, object]:
        given = {field: text for field, text in texts.items() if text not in _MISSING}
        return _record(Scraped(given, []), list(labels))

    with client_for(url) as client:
        return read_department(Shop(client, url, labels), convert)


def _listed(url: str, labels: dict[str, list[str]]) -> list[dict[str, object]]:
    found = scrape(
        url,
        entries="#results .item:not(.promoted)",
        labels=labels,
        key="id",
        pager=".pager a",
        details="a",
        heading="name",
        missing=_MISSING,
    )
    return [_record(each, list(labels)) for each in found]


def _record(found: Scraped, fields: list[str]) -> dict[str, object]:
    record: dict[str, object] = {field: found.values.get(field) for field in fields}
    converters: dict[str, Callable[[str], object]] = {
        "price_cents": _cents,
        "stock": _stock,
        "listed": _day,
    }
    for field, convert in converters.items():
        text = found.values.get(field)
        record[field] = convert(text) if text else None
        if text and record[field] is None:
            raise ScrapeError(f"cannot read {text!r} as the {field} of {found.values['id']!r}")
    paths = [urlsplit(url)._replace(scheme="", netloc="").geturl() for url in found.sources]
    return {**record, "sources": paths}


def _cents(text: str) -> int | None:
    if price := _PRICE.fullmatch(text):
        return int(re.sub(r"\D", "", price[1]) + (price[2] or "00"))
    return 0 if text == "Free" else None


def _stock(text: str) -> int | None:
    if stock := _STOCK.fullmatch(text):
        return int(stock[1].replace(",", ""))
    return 0 if text == "Sold out" else None


def _day(text: str) -> str | None:
    for pattern in _DATES:
        if parts := re.fullmatch(pattern, text):
            month = parts["month"]
            number = int(month) if month.isdecimal() else _MONTHS.index(month) + 1
            return date(int(parts["year"]), number, int(parts["day"])).isoformat()
    return None
