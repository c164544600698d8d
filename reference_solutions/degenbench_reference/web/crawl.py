"""Walking a paginated list, and merging its entries into records."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from degenbench import UsageError
from degenbench_reference.web.client import Client, Page, ScrapeError, client_for
from degenbench_reference.web.entries import EntryReader, prepare

_Entries = list[tuple[LexborNode, dict[str, str]]]


@dataclass(frozen=True)
class Scraped:
    """One record: the text of each field that some entry gave, and the URLs of those entries."""

    values: dict[str, str]
    sources: list[str]


def scrape(
    url: str,
    *,
    entries: str,
    labels: Mapping[str, str | Sequence[str]],
    key: str,
    pager: str = "[rel~=next]",
    details: str | None = None,
    heading: str | None = None,
    missing: Collection[str] = (),
    most_pages: int = 100_000,
) -> list[Scraped]:
    """Read the list that begins at `url`, with one record for each value of the field `key`.

    `entries`, `pager` and `details` are CSS selectors: for the entries, for the links to further
    pages, and within an entry for the link to its own page. `labels` gives each field's labels,
    `heading` the field that an entry's heading holds, and `missing` the texts that are no value.
    The first text that is not empty wins, and an entry's own page comes before all others.
    """
    if key not in labels and key != heading:
        raise UsageError(f"the key {key!r} is neither a field of labels nor the heading")
    for selector in (entries, pager, details or "a"):
        _require_selector(selector)
    no_values = {missing} if isinstance(missing, str) else set(missing)
    reader = EntryReader(labels, heading)
    records: dict[str, Scraped] = {}

    def given(values: dict[str, str]) -> dict[str, str]:
        return {field: text for field, text in values.items() if text not in no_values}

    with client_for(url) as client:
        followed: set[str] = set()
        for page, found in _listings(client, url, reader, entries, pager, most_pages):
            for node, values in found:
                if not (identity := given(values).get(key)):
                    raise ScrapeError(f"an entry on {page.url!r} has no {key!r}: {values}")
                record = records.setdefault(identity, Scraped({}, []))
                record.values.update(_merged(record.values, given(values)))
                record.sources.append(page.url)
                link = node.css_first(details) if details else None
                if link and identity not in followed and (target := page.target(link)):
                    followed.add(identity)
                    own_page = _get(client, target)
                    (own,) = reader.read([_main_part(own_page)])
                    record.values.update(_merged(given(own), record.values))
                    record.sources.append(own_page.url)
    return [Scraped(each.values, list(dict.fromkeys(each.sources))) for each in records.values()]


def _listings(
    client: Client, start: str, reader: EntryReader, entries: str, pager: str, most_pages: int
) -> Iterator[tuple[Page, _Entries]]:
    """Each page once. One that is empty, or has an earlier one's entries, leads no further."""
    pending, known = deque([start]), {start}
    contents_seen: set[str] = set()
    while pending:
        page = _get(client, pending.popleft())
        nodes = list(dict.fromkeys(page.tree.css(entries)))
        read = list(reader.read(nodes))
        found = [(node, values) for node, values in zip(nodes, read, strict=True) if values]
        if not found and not contents_seen:
            raise ScrapeError(f"nothing on {page.url!r} matches {entries!r} and has a known label")
        if not found or (contents := repr(read)) in contents_seen:
            continue
        contents_seen.add(contents)
        if len(contents_seen) > most_pages:
            raise ScrapeError(f"the list has more than {most_pages:,} pages; raise most_pages")
        yield page, found
        for target in map(page.target, page.tree.css(pager)):
            if target and target not in known:
                known.add(target)
                pending.append(target)


def _merged(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    return {**first, **{field: text for field, text in second.items() if not first.get(field)}}


def _get(client: Client, url: str) -> Page:
    page = client.get(url)
    prepare(page.tree)
    return page


def _main_part(page: Page) -> LexborNode:
    if (part := page.tree.css_first("main") or page.tree.body) is None:
        raise ScrapeError(f"{page.url!r} has no body")
    return part


def _require_selector(selector: str) -> None:
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError as error:
        raise UsageError(f"{selector!r} is not a CSS selector") from error
