"""Which of a site's traps would spoil an answer, from the generator's own record.

A trap that was drawn may still be harmless: a legacy page, say, on which all text is ASCII.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from degenbench_kits.web.generate.catalogue import Catalogue
from degenbench_kits.web.generate.links import Links
from degenbench_kits.web.generate.style import UTF8, Style
from degenbench_kits.web.shared.files import TEXT_FIELDS, Item


def find_traps(catalogue: Catalogue, links: Links, is_throttled: bool) -> tuple[str, ...]:
    """The traps' names, and that of the pagination."""
    listings = catalogue.listings
    entries = [(entry, listing.style) for listing in listings for entry in listing.entries]
    real = [(entry, style) for entry, style in entries if entry.role == "item"]
    times = Counter(entry.shown["id"] for entry, _ in real)
    last_shown = {entry.shown["id"]: entry.shown for entry, _ in real}
    first_shown = {entry.shown["id"]: entry.shown for entry, _ in reversed(real)}
    # No other page makes up for a mistake in reading one of these.
    alone = [(e.shown, style) for e, style in real if times[e.shown["id"]] == 1 and not e.has_page]
    first_table = next((each.style for each in listings if each.style.layout == "table"), None)

    def spoils(test: Callable[[Item, Style], object]) -> bool:
        return any(test(item, style) for item, style in alone)

    def lacks_values(copies: Mapping[Any, Item]) -> bool:
        return any(times[item["id"]] > 1 and copies[item["id"]] != item for item in catalogue.items)

    traps = {
        links.pagination: True,
        "repeating_end": links.after_last,
        "base_href": links.has_base,
        "bare_ampersands": links.pagination != "next" and "&amp;" not in links.second_parameter,
        "throttling": is_throttled,
        "detail_pages": catalogue.detailed,
        "duplicates": len(real) > len(times),
        "partial_duplicates": lacks_values(first_shown),
        "uneven_duplicates": any(map(lacks_values, (first_shown, last_shown))),
        "partial_last_copies": lacks_values(last_shown),
        "near_duplicates": catalogue.has_twins,
        "uneven_rows": any(entry.row != "even" for entry, _ in real),
        "adverts": any(entry.role == "advert" for entry, _ in entries),
        "comments": any(entry.role == "comment" for entry, _ in entries),
        "asides": any(listing.aside for listing in listings),
        "layouts": spoils(lambda _, style: style.layout != listings[0].style.layout),
        "column_order": first_table and spoils(lambda i, s: _is_misplaced(i, s, first_table)),
        "unclosed_tags": spoils(lambda _, style: style.unclosed),
        "white_space": spoils(lambda _, style: style.wraps),
        "line_breaks": spoils(lambda item, style: style.wraps and " " in str(item["note"])),
        "entities": spoils(lambda item, style: style.entities and not _text(item).isascii()),
        "legacy_charset": spoils(_high_bytes),
        "charset_in_header": spoils(
            lambda item, style: "header" in style.charset.declared and _high_bytes(item, style)
        ),
        "latin1_label": spoils(
            lambda item, style: (
                style.charset.label == "ISO-8859-1"
                and any(byte < 0xA0 for byte in _high_bytes(item, style))
            )
        ),
        "decimal_commas": spoils(
            lambda item, style: style.price[2] == "," and int(item["price_cents"] or 0) % 100
        ),
    }
    return tuple(name for name, applies in traps.items() if applies)


def _text(item: Item) -> str:
    return "".join(str(item[field] or "") for field in TEXT_FIELDS)


def _high_bytes(item: Item, style: Style) -> bytes:
    """The bytes of an item's text that only its page's legacy charset explains."""
    encoded = b"" if style.charset == UTF8 else _text(item).encode(style.charset.codec, "ignore")
    return bytes(byte for byte in encoded if byte > 0x7F)


def _is_misplaced(item: Item, style: Style, first: Style) -> bool:
    """Whether reading a row under the first table's header puts one text in place of another."""
    return style.layout == "table" and any(
        assumed in TEXT_FIELDS and item[assumed] and item[real] and item[assumed] != str(item[real])
        for assumed, real in zip(first.columns, style.columns, strict=True)
    )
