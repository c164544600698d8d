"""Filling in the page templates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import Template
from typing import NamedTuple

from degenbench.kit import Stream
from degenbench_kits.web.generate.catalogue import Catalogue, Entry, Listing
from degenbench_kits.web.generate.goods import Shop, template
from degenbench_kits.web.generate.links import Links, department_address
from degenbench_kits.web.generate.style import UTF8, Style
from degenbench_kits.web.shared.files import Item


class Page(NamedTuple):
    """What is served at one address."""

    address: str
    content_type: str
    body: bytes


def fill(name: str, /, **blanks: str) -> str:
    """A template with its blanks filled in, which must already be markup."""
    return Template(template(name)).substitute(blanks).rstrip()


@dataclass(frozen=True)
class Writer:
    """Writes the pages of one site, whose collection is `department`."""

    shop: Shop
    department: str
    links: Links
    stream: Stream

    def site(self, catalogue: Catalogue) -> Iterator[Page]:
        """Every page: those of the collection, and those around it."""
        styles = [listing.style for listing in catalogue.listings]
        for index, listing in enumerate(catalogue.listings):
            address, pager = self.links.listings[index], self.links.pager(index)
            yield self._listing(address, self.department, listing, pager)
        for item in catalogue.detailed:
            yield self._detail(item, self.stream.choice(styles))
        others = [name for name in self.shop.departments if name != self.department]
        for index, name in enumerate(others):
            entries = [Entry(item) for item in catalogue.elsewhere[index :: len(others)]]
            listing = Listing(self.stream.choice(styles), entries)
            yield self._listing(department_address(self.shop.root, name), name, listing, "")
        plain = replace(styles[0], charset=UTF8)
        yield self._page("/", "Welcome", plain, fill("home.html", menu=self._menu()))
        yield Page("/style.css", "text/css", fill("style.css", colour=self.shop.colour).encode())

    def _page(self, address: str, title: str, style: Style, main: str, aside: str = "") -> Page:
        base = f'<base href="{self.shop.root}">' if self.links.has_base else ""
        text = fill(
            "page.html",
            head=style.meta() + base,
            title=title,
            shop=self.shop.name,
            motto=self.shop.motto,
            menu=self._menu(),
            main=main,
            aside=aside,
        )
        return Page(address, style.content_type(), style.encode(text + "\n", self.stream))

    def _menu(self) -> str:
        return " ".join(
            f'<a href="{self.links.href(department_address(self.shop.root, name))}">{name}</a>'
            for name in self.shop.departments
        )

    def _listing(self, address: str, title: str, listing: Listing, pager: str) -> Page:
        style = listing.style
        entries = "\n".join(self._entry(entry, style) for entry in listing.entries)
        if style.layout == "table":
            cells = "".join(f"<th>{style.labels[field]}</th>" for field in style.columns)
            entries = fill("table.html", cells=cells, rows=entries)
        main = fill("listing.html", title=title, layout=style.layout, entries=entries, pager=pager)
        as_cards = replace(style, layout="cards")
        cards = "\n".join(self._entry(Entry(item), as_cards) for item in listing.aside)
        return self._page(address, title, style, main, cards and fill("aside.html", entries=cards))

    def _detail(self, item: Item, style: Style) -> Page:
        cells = self._cells(item, style, self._worth_showing(item, style))
        name = cells.pop("name")
        rows = (f"<tr><th>{style.labels[f]}</th><td>{cell}</td></tr>" for f, cell in cells.items())
        main = fill(
            "detail.html",
            name=name,
            pairs="\n".join(rows),
            back=self.links.href(self.links.listings[0]),
            department=self.department,
        )
        return self._page(self.links.of_item(item["id"]), f"Item {item['id']}", style, main)

    def _entry(self, entry: Entry, style: Style) -> str:
        fields = list(style.columns)
        if style.layout != "table":
            fields = self._worth_showing(entry.shown, style)
        while entry.row == "short" and entry.shown[fields[-1]] is None:
            fields.pop()
        cells = self._cells(entry.shown, style, fields)
        if entry.has_page:
            href = self.links.href(self.links.of_item(entry.shown["id"]))
            cells["name"] = f'<a href="{href}">{cells["name"]}</a>'
        kind = "item"
        if entry.role == "advert":
            kind = "item promoted"
            cells["name"] = f'<span class="flag">Advertisement</span> {cells["name"]}'
        if style.layout == "table":
            surplus = ['<span class="flag">New</span>'] * (entry.row == "long")
            row = "".join(f"<td>{cell}</td>" for cell in (*cells.values(), *surplus))
            text = fill("row.html", kind=kind, cells=row)
        elif style.layout == "cards":
            name = cells.pop("name")
            pairs = (f"<li><b>{style.labels[f]}:</b> {cell}</li>" for f, cell in cells.items())
            text = fill("card.html", kind=kind, name=name, pairs="\n".join(pairs))
        else:
            pairs = (f"<dt>{style.labels[f]}</dt><dd>{cell}</dd>" for f, cell in cells.items())
            text = fill("definitions.html", kind=kind, pairs="\n".join(pairs))
        return f"<!-- withdrawn\n{text}\n-->" if entry.role == "comment" else text

    def _worth_showing(self, item: Item, style: Style) -> list[str]:
        """Outside a table, a missing value mostly goes without its label."""
        return [f for f in style.columns if item[f] is not None or self.stream.chance(0.3)]

    def _cells(self, item: Item, style: Style, fields: Sequence[str]) -> dict[str, str]:
        return {field: style.markup(field, item[field], self.stream) for field in fields}
