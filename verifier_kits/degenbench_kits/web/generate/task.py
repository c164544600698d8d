"""Making a `web` task: the records first, and the site from them."""

import tomllib
from collections.abc import Collection, Iterable
from pathlib import Path

from degenbench import Task
from degenbench.kit import Draft, Generated, write_json
from degenbench_kits.web.generate.catalogue import Catalogue, draw_catalogue
from degenbench_kits.web.generate.goods import choose_shop, template
from degenbench_kits.web.generate.links import Links, draw_links
from degenbench_kits.web.generate.pages import Page, Writer
from degenbench_kits.web.generate.search.site import generate_search
from degenbench_kits.web.generate.traps import find_traps
from degenbench_kits.web.shared import files
from degenbench_kits.web.shared.search import SEARCH, SearchSite
from degenbench_kits.web.variant import WebVariant

_FORGIVEN = 2


def generate(draft: Draft[WebVariant]) -> Generated:
    """Write the collection's definition, the pages and the truth."""
    variant, stream, root = draft.variant, draft.stream, draft.root
    shop = choose_shop(stream.fork("shop"))
    department = stream.fork("department").choice(shop.departments)
    if variant.result_cap[1]:
        return generate_search(draft, shop, department)
    catalogue = draw_catalogue(shop, variant, stream.fork("catalogue"))
    pages = len(catalogue.listings)
    links = draw_links(shop.root, department, pages, variant, stream.fork("links"))
    throttling = stream.fork("throttling")
    later = [*links.listings[1:], *(links.of_item(item["id"]) for item in catalogue.detailed)]
    throttled = set(throttling.shuffled(later)[: throttling.between(*variant.throttled_pages)])
    writer = Writer(shop, department, links, stream.fork("markup"))
    addresses = _write_site(root, writer.site(catalogue), throttled)
    truth = files.Truth(
        items=tuple(catalogue.items),
        sources=_sources(catalogue, links),
        routes=links.routes(addresses),
        traps=find_traps(catalogue, links, bool(throttled)),
        most_early_requests=_FORGIVEN if throttled else None,
    )
    start = links.listings[0]
    write_json(root / files.TRUTH, truth)
    write_json(root / files.COLLECTION, files.Collection(start=start, labels=files.LABELS))
    rules = {
        blank: "".join(text for trap, text in texts.items() if trap in truth.traps)
        for blank, texts in tomllib.loads(template("passages.toml")).items()
    }
    blanks = {"shop": shop.name, "department": department, "start": start, "search": False}
    return Generated(blanks={**blanks, **rules})


def mechanisms(task: Task) -> list[str]:
    """The traps of a list, or what a search hides and its pages do to the values."""
    if SEARCH not in task.files:
        return list(task.read_model(files.TRUTH, files.Truth).traps)
    site = task.read_model(SEARCH, SearchSite)
    of_site = [
        name for name in ("hides_sold_out", "index_lag", "most_references") if getattr(site, name)
    ]
    of_display = [
        it for it in ("rules", "summer_time", "deducts_reserved") if getattr(site.display, it)
    ]
    return [*of_site, *of_display, *(f"changed by {it.means}" for it in site.display.effects)]


def secrets(task: Task) -> dict[str, bytes]:
    """The items' names, and the cursors, which only the pages may give away."""
    truth = task.read_model(files.TRUTH, files.Truth)
    names = [str(item["name"]) for item in truth.items[:20]]
    cursors = [address.partition("?after=")[2] for address in truth.routes.pages]
    return {
        **{f"the name of item {n}": name.encode() for n, name in enumerate(names, start=1)},
        **{f"cursor {n}": c.encode() for n, c in enumerate(filter(None, cursors), start=1)},
    }


def _sources(catalogue: Catalogue, links: Links) -> dict[str, tuple[str, ...]]:
    found: dict[str, list[str]] = {str(item["id"]): [] for item in catalogue.items}
    for address, listing in zip(links.listings, catalogue.listings, strict=True):
        for entry in listing.entries:
            if entry.role == "item":
                found[str(entry.shown["id"])].append(address)
    for item in catalogue.detailed:
        found[str(item["id"])].append(links.of_item(item["id"]))
    return {reference: tuple(dict.fromkeys(pages)) for reference, pages in found.items()}


def _write_site(root: Path, pages: Iterable[Page], throttled: Collection[str]) -> list[str]:
    stored = {}
    with (root / files.BODIES).open("wb") as bodies:
        for address, content_type, body in pages:
            stored[address] = files.StoredPage(
                offset=bodies.tell(),
                size=bodies.write(body),
                content_type=content_type,
                throttled=address in throttled,
            )
    write_json(root / files.SITE, files.Pages(pages=stored))
    return list(stored)
