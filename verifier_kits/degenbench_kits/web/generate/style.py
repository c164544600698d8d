"""How one page differs from the next: its labels, its formats, its markup and its bytes."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from html.entities import codepoint2name
from typing import Literal, NamedTuple

from degenbench.kit import Stream
from degenbench_kits.web.shared.files import FIELDS, LABELS, TEXT_FIELDS
from degenbench_kits.web.variant import Layout, WebVariant

_NBSP = "\N{NO-BREAK SPACE}"
# Not from `calendar`, whose names follow the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
# The pattern, the marks for thousands and decimals, and whether whole euros go without cents.
_PRICES = (
    ("€{}", ",", ".", False),
    ("€{}", ",", ".", True),
    ("{} €", ".", ",", False),
    ("{} €", ".", ",", True),
    (f"{{}}{_NBSP}€", _NBSP, ",", False),
    ("EUR {}", "", ".", False),
)
_DATES = (
    "{day} {month} {year}",
    "{month:.3} {day}, {year}",
    "{day:02}.{number:02}.{year}",
    "{year}-{number:02}-{day:02}",
)
_STOCKS = (("{}", "0"), ("{:,} in stock", "Sold out"), ("{:,} left", "0 left"))
_OPTIONAL_END_TAG = re.compile(r"</(?:td|th|tr|li|dt|dd)>")
_SIMPLE_CLASS = re.compile(r'class="(\w+)"')
_NOT_ASCII = re.compile(r"[^\0-\x7f]")

Declared = Literal["both", "header", "meta", "http-equiv", "header_over_meta"]


class Charset(NamedTuple):
    """What a page says that it is, what it is, and where it says so."""

    label: str
    codec: str
    declared: Declared


UTF8 = Charset("utf-8", "utf-8", "both")
_LEGACY = {
    "windows-1252": "cp1252",
    "ISO-8859-1": "cp1252",
    "ISO-8859-15": "iso8859_15",
    "ISO-8859-2": "iso8859_2",
}
_LEGACY_DECLARED: tuple[Declared, ...] = ("header", "meta", "http-equiv", "header_over_meta")


@dataclass(frozen=True, kw_only=True)
class Style:
    """The habits of whoever wrote one page."""

    layout: Layout
    columns: Sequence[str]
    labels: Mapping[str, str]
    price: tuple[str, str, str, bool]
    date: str
    stock: tuple[str, str]
    placeholder: str
    wraps: bool
    """Whether text has line breaks and no-break spaces in it."""
    unclosed: bool = False
    entities: bool = False
    charset: Charset = UTF8

    def markup(self, field: str, value: str | int | None, stream: Stream) -> str:
        """A value as this page shows it."""
        if value is None:
            others = {"price_cents": ["On request", ""], "stock": [""], "listed": [""]}
            return stream.choice([self.placeholder, *others.get(field, [])])
        if isinstance(value, int):
            if field == "stock":
                return self.stock[not value].format(value)
            return "Free" if not value and stream.chance(0.5) else self._price(value)
        if field == "listed":
            day = date.fromisoformat(value)
            month = _MONTHS[day.month - 1]
            return self.date.format(day=day.day, month=month, number=day.month, year=day.year)
        text = html.escape(value, quote=False)
        if self.wraps and field in TEXT_FIELDS:
            gap = {"note": "<br>", "size": _NBSP}.get(field, "\n    ")
            return text.replace(" ", gap, 1) or _NBSP
        return text

    def _price(self, cents: int) -> str:
        pattern, thousands, decimal, drops_zeros = self.price
        whole = f"{cents // 100:,}".replace(",", thousands)
        fraction = "" if drops_zeros and not cents % 100 else f"{decimal}{cents % 100:02}"
        return pattern.format(whole + fraction)

    def meta(self) -> str:
        """The element that declares the charset, if the page has one."""
        label, _, declared = self.charset
        return {
            "header": "",
            "header_over_meta": '<meta charset="utf-8">',
            "http-equiv": f'<meta http-equiv="Content-Type" content="text/html; charset={label}">',
        }.get(declared, f'<meta charset="{label}">')

    def content_type(self) -> str:
        """The value of the HTTP header."""
        label, _, declared = self.charset
        return "text/html" if declared in ("meta", "http-equiv") else f"text/html; charset={label}"

    def encode(self, page: str, stream: Stream) -> bytes:
        """The bytes to serve."""

        def entity(found: re.Match[str]) -> str:
            code = ord(found[0])
            named = [f"&{codepoint2name[code]};"] * 2 if code in codepoint2name else []
            return stream.choice([*named, f"&#{code};", f"&#x{code:X};"])

        if self.unclosed:
            page = _SIMPLE_CLASS.sub(r"class=\1", _OPTIONAL_END_TAG.sub("", page))
        if self.entities:
            page = _NOT_ASCII.sub(entity, page)
        return page.encode(self.charset.codec, "xmlcharrefreplace")


def draw_style(layout: Layout, stream: Stream) -> Style:
    """A style with tidy markup, in UTF-8."""
    return Style(
        layout=layout,
        columns=(*FIELDS[:2], *stream.shuffled(FIELDS[2:])),
        labels={field: stream.choice(labels) for field, labels in LABELS.items()},
        price=stream.choice(_PRICES),
        date=stream.choice(_DATES),
        stock=stream.choice(_STOCKS),
        placeholder=stream.choice(["\N{EM DASH}", "n/a"]),
        wraps=stream.chance(0.4),
    )


def draw_styles(variant: WebVariant, count: int, stream: Stream) -> list[Style]:
    """A style for each of `count` listing pages. A trap takes as many pages as there are for it."""
    deck = stream.shuffled(variant.layouts)
    layouts = stream.shuffled(deck[index % len(deck)] for index in range(count))
    if variant.mixed_styles:
        styles = [draw_style(layout, stream) for layout in layouts]
    else:
        house = draw_style("table", stream)
        styles = [replace(house, layout=layout) for layout in layouts]
    # The first page is always full, so the rule on white space always has a witness there.
    styles[0] = replace(styles[0], wraps=True)
    for index in stream.shuffled(range(count))[: stream.between(*variant.unclosed_pages)]:
        styles[index] = replace(styles[index], unclosed=True)
    # Entities leave a page pure ASCII, which would hide its charset.
    order, legacy = stream.shuffled(range(count)), stream.between(*variant.legacy_pages)
    for index in order[:legacy]:
        label = stream.choice(list(_LEGACY))
        charset = Charset(label, _LEGACY[label], stream.choice(_LEGACY_DECLARED))
        styles[index] = replace(styles[index], charset=charset)
    for index in order[legacy:][: stream.between(*variant.entity_pages)]:
        styles[index] = replace(styles[index], entities=True)
    return styles
