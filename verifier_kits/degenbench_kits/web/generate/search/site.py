"""Making a task whose site is a search: the stock first, then its changes, then the pages."""

import html
from collections.abc import Iterable

from degenbench.kit import Draft, Generated, Stream, write_json
from degenbench_kits.web.generate.goods import Shop
from degenbench_kits.web.generate.links import department_address
from degenbench_kits.web.generate.pages import fill
from degenbench_kits.web.generate.search.effects import stylesheet
from degenbench_kits.web.generate.search.journal import draw_changes
from degenbench_kits.web.generate.search.stock import TOWNS, draw_stock
from degenbench_kits.web.shared import files
from degenbench_kits.web.shared.routes import Routes
from degenbench_kits.web.shared.search import SEARCH, Effect, SearchSite
from degenbench_kits.web.variant import WebVariant

_NAMES = {
    "id": "sku ref code art_no",
    "name": "title name label descr",
    "maker": "brand vendor mfr origin",
    "size": "dim fmt spec measure",
    "note": "remark memo info extra",
    "department": "dept section cat aisle",
    "depot": "depot store site loc",
    "tariff": "tc tariff cls band",
    "line": "line grp series kind",
    "created": "created since ts entered",
    "amount": "price amount cents unit_price",
    "units": "qty stock on_hand units",
    "reserved": "held alloc res committed",
    "low": "min from lo gte",
    "high": "max upto hi lte",
    "sort": "sort order by",
    "up": "asc cheap p1",
    "down": "desc dear p2",
    "sold_out": "all oos any",
    "ids": "ids only refs",
    "hits": "hits results docs",
    "more": "more truncated partial",
    "as_of": "as_of built snapshot",
    "search": "/api/search /find.json /svc/v2/query",
    "journal": "/api/changes /journal.json /svc/v2/log",
    "script": "/app.js /static/shop.js /js/find.js",
    "item": "/item/ /p/ /article/",
    "item_script": "/js/d.js /s/item.js /shelf.js",
}
_PRICES = ("€{}.{:02}", "{},{:02} €", "EUR {}.{:02}")
_DATES = ("{2}.{1}.{0}", "{0}-{1}-{2}")


def generate_search(draft: Draft[WebVariant], shop: Shop, department: str) -> Generated:
    """Write the site and the truth, which is the department just before the first request."""
    variant, stream = draft.variant, draft.stream.fork("search")
    cap, journal = stream.between(*variant.result_cap), stream.between(*variant.journal)
    lag, bulk = stream.between(*variant.index_lag), stream.between(*variant.bulk_changes)
    stock = draw_stock(shop, department, cap, variant, stream.fork("stock"))
    count = sum(row["department"] == department for row in stock.rows)
    budget = _budget(variant, count, cap, journal, stream.between(*variant.spare_requests))
    history = lag // 3
    changes = (
        draw_changes(shop, stock, history, budget, bulk, stream.fork("changes")) if journal else []
    )
    names = {role: stream.choice(words.split()) for role, words in stream.shuffled(_NAMES.items())}
    start = department_address(shop.root, department)
    hides_sold_out = stream.chance(variant.sold_out_hidden)
    most_references, effects = stream.between(*variant.reference_limit), stock.display.effects
    if stock.display.summer_time:
        motto = f"{shop.motto}. Our counter is in {TOWNS[stock.display.utc_offset]}"
        shop = shop.model_copy(update={"motto": motto})
    form = fill(
        "search.html",
        **names,
        title=department,
        departments=_options(shop.departments, department),
        makers=_options(shop.makers),
        depots=_options(stock.depots),
        checked="" if hides_sold_out else " checked",
        cap=str(cap),
        kept=str(journal),
        references=f"Up to {most_references} references" if most_references else "References",
    )
    held_back = sum(effect.held_back for effect in effects)
    scripts = {names["item_script"]: fill("item.js", held_back=str(held_back))} if held_back else {}
    site = SearchSite(
        department=department,
        rows=tuple(stock.rows),
        changes=tuple(changes),
        first_revision=stream.between(2000, 90_000),
        history=history,
        display=stock.display,
        budget=budget,
        cap=cap,
        most_references=most_references,
        journal=journal,
        index_lag=lag,
        hides_sold_out=hides_sold_out,
        unpriced_first="up" if stream.chance(0.5) else "down",
        names=names,
        pages={
            **dict.fromkeys(("/", start), _page(shop, department, form)),
            names["script"]: fill("search.js", **names),
            "/style.css": stylesheet(shop.colour, effects),
            **scripts,
        },
        item_page=_page(shop, "Item $id", _item(start, effects, stream), "$script"),
        price_format=stream.choice(_PRICES),
        date_format=stream.choice(_DATES),
    )
    rows = site.rows_after(history).values()
    items = tuple(site.display.shown(row) for row in rows if row["department"] == department)
    no_routes = Routes(pages={}, repeats_after=None)
    truth = files.Truth(items=items, sources={}, routes=no_routes, traps=())
    write_json(draft.root / SEARCH, site)
    write_json(draft.root / files.TRUTH, truth)
    collection = files.Collection(start=start, labels=files.LABELS, kind="search")
    write_json(draft.root / files.COLLECTION, collection)
    blanks = {"shop": shop.name, "department": department, "start": start, "search": True}
    revision = site.first_revision + history
    return Generated(blanks={**blanks, "budget": budget, "revision": journal and revision})


def _budget(variant: WebVariant, count: int, cap: int, journal: int, spare: int) -> int:
    """What a frugal solver needs at most, and some to spare. It does not show what was drawn."""
    searches = count // (cap - 2) + 6 + variant.bulk_changes[1] * (1 + count // (20 * cap))
    searches += bool(variant.reference_limit[1])
    item_pages = 14 + 2 * (variant.page_rules[1] + variant.browser_effects[1])
    journals = 3 + (searches + item_pages) // (journal - 3) if journal else 1
    return searches + item_pages + journals + spare


def _options(values: Iterable[str], selected: str = "") -> str:
    return "".join(f"<option{' selected' * (v == selected)}>{html.escape(v)}" for v in values)


def _item(start: str, effects: Iterable[Effect], stream: Stream) -> str:
    fields = stream.shuffled(field for field in files.FIELDS if field != "name")
    hidden = {effect.field for effect in effects if effect.means == "attribute"}
    pairs = (
        f'<tr class="f-{f}"{"$hidden" * (f in hidden)}>'
        f"<th>{stream.choice(files.LABELS[f])}</th><td>${f}</td></tr>"
        for f in fields
    )
    detail = fill(
        "detail.html", name="$name", pairs="\n".join(pairs), back=start, department="the search"
    )
    return detail.replace('class="detail"', 'class="detail c-$line"')


def _page(shop: Shop, title: str, main: str, script: str = "") -> str:
    blanks = {"shop": shop.name, "motto": shop.motto, "menu": "", "aside": ""}
    head = f'<meta charset="utf-8">{script}'
    return fill("page.html", head=head, title=title, main=main, **blanks)
