"""Deciding what each page of the collection shows, before any of it is markup."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from degenbench.kit import Stream
from degenbench_kits.web.generate.goods import Shop, make_items, make_twins
from degenbench_kits.web.generate.style import Style, draw_styles
from degenbench_kits.web.shared.files import Item
from degenbench_kits.web.variant import WebVariant

_LEFT_TO_OTHER_PAGES = ("maker", "size", "listed", "note")
_IN_OTHER_DEPARTMENT = 6
# One item has these, so that every site shows missing, empty and zero.
_GAPS: Item = {"maker": None, "price_cents": None, "note": "", "stock": 0}

Role = Literal["item", "advert", "comment"]


@dataclass(frozen=True)
class Entry:
    """One appearance of an item. A value that it does not show is None."""

    shown: Item
    role: Role = "item"
    has_page: bool = False
    row: Literal["even", "short", "long"] = "even"


@dataclass
class Listing:
    """One page of a department."""

    style: Style
    entries: list[Entry]
    aside: list[Item] = field(default_factory=list)


@dataclass(frozen=True)
class Catalogue:
    """The collection, and the pages that it is spread over."""

    items: list[Item]
    listings: list[Listing]
    detailed: list[Item]
    """The items that have a page of their own."""
    elsewhere: list[Item]
    """What the other departments sell."""
    has_twins: bool


def draw_catalogue(shop: Shop, variant: WebVariant, stream: Stream) -> Catalogue:
    """No item has two parts to play, so that no trap hides another."""
    count, size = stream.between(*variant.items), stream.between(*variant.page_size)
    decoys = stream.between(*variant.decoys)
    spare = decoys + _IN_OTHER_DEPARTMENT * (len(shop.departments) - 1)
    goods = make_items(shop, count + spare, stream.fork("items"))
    items, elsewhere = goods[:count], goods[count + decoys :]
    styles = draw_styles(variant, -(-count // size), stream.fork("styles"))
    unassigned = iter(stream.shuffled(range(count)))

    def assign(span: tuple[int, int], among: Iterator[int] = unassigned) -> list[int]:
        return list(islice(among, min(stream.between(*span), count)))

    twins = assign(variant.near_duplicates)
    for index, other in zip(twins, islice(unassigned, len(twins)), strict=True):
        items[index], items[other] = make_twins(items[index], stream)
    entries = [Entry(item) for item in items]
    detailed = assign(variant.detail_pages)
    for index in detailed:
        entries[index] = _teaser(items[index], stream)
    copies = []
    for index in assign(variant.duplicates):
        pair = [entries[index], Entry(_without(items[index], stream.between(0, 2), stream))]
        entries[index], copy = stream.shuffled(pair)
        copies.append((index // size, copy))
    for index in assign((1, 1)):
        items[index] = {**items[index], **_GAPS}
        entries[index] = Entry(items[index])
    in_tables = (index for index in unassigned if styles[index // size].layout == "table")
    short = assign(variant.short_rows, in_tables)
    for index in short:
        cut = styles[index // size].columns[-stream.between(1, 3) :]
        items[index] = {**items[index], **dict.fromkeys(cut)}
        entries[index] = Entry(items[index], row="short")
    for index in islice(in_tables, len(short)):
        entries[index] = replace(entries[index], row="long")

    listings = [Listing(s, entries[n * size : (n + 1) * size]) for n, s in enumerate(styles)]
    for page, copy in copies:
        # Mostly a list that shifted between two pages; otherwise a second posting. It never goes
        # to an earlier page, so that each page shows something new.
        if page + 1 < len(listings) and stream.chance(0.6):
            listings[page + 1].entries.insert(0, copy)
        else:
            _insert(listings[stream.between(page, len(listings) - 1)], copy, stream)
    _add_decoys(listings, goods[count : count + decoys], stream.fork("decoys"))
    elsewhere += [item for listing in listings for item in listing.aside]
    return Catalogue(items, listings, [items[i] for i in detailed], elsewhere, bool(twins))


def _without(item: Item, count: int, stream: Stream) -> Item:
    return {**item, **dict.fromkeys(stream.sample(_LEFT_TO_OTHER_PAGES, count))}


def _teaser(item: Item, stream: Stream) -> Entry:
    shortened = " ".join(str(item["name"]).split()[:2]) + "\N{HORIZONTAL ELLIPSIS}"
    shown = {**_without(item, stream.between(2, 4), stream), "name": shortened}
    return Entry(shown, has_page=True)


def _insert(listing: Listing, entry: Entry, stream: Stream) -> None:
    listing.entries.insert(stream.between(0, len(listing.entries)), entry)


def _add_decoys(listings: list[Listing], decoys: list[Item], stream: Stream) -> None:
    roles: list[Role | None] = stream.shuffled(["advert", "comment", None])
    for number, decoy in enumerate(decoys):
        listing = stream.choice(listings)
        if role := roles[number % len(roles)]:
            _insert(listing, Entry(decoy, role), stream)
        else:
            listing.aside.append(decoy)
