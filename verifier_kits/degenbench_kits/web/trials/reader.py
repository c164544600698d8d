"""How the second solver reads a page, with a switch for each mistake."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from degenbench_kits.web.shared.files import Item

_START = re.compile(r'<(tr|article|section) class="?item( promoted)?"?>')
_CHARSET = re.compile(r'charset="?([\w-]+)')
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_NO_VALUE = ("\N{EM DASH}", "n/a", "On request")


class Entry(NamedTuple):
    """The values of one entry, and the link in it."""

    values: Item
    href: str | None = None


@dataclass(frozen=True, kw_only=True)
class Reader:
    """With the defaults it is right."""

    charset: Literal["as_browsers", "utf-8", "meta_only", "literal"] = "as_browsers"
    keeps_adverts: bool = False
    keeps_asides: bool = False
    keeps_comments: bool = False
    keeps_entities: bool = False
    drops_uneven_rows: bool = False
    needs_end_tags: bool = False
    knows_one_layout: bool = False
    knows_one_header: bool = False
    joins_across_breaks: bool = False
    keeps_white_space: bool = False
    takes_commas_for_thousands: bool = False

    def decode(self, body: bytes, content_type: str) -> str:
        """A page's text."""
        header = "" if self.charset == "meta_only" else content_type
        declared = _CHARSET.search(header + " " + body[:1024].decode("latin-1"))
        label = declared[1] if declared and self.charset != "utf-8" else "utf-8"
        if label == "ISO-8859-1" and self.charset != "literal":
            label = "cp1252"
        return body.decode(label, "replace")

    def entries(
        self, page: str, fields: Mapping[str, str], first_page: str, first_table: str
    ) -> Iterator[Entry]:
        """The entries of a listing. `fields` gives the field for each label."""
        if not self.keeps_comments:
            page = re.sub(r"(?s)<!--.*?-->", "", page)
        if not self.keeps_asides:
            page = page.partition("</main>")[0]
        header = self._all("th", first_table if self.knows_one_header else page)
        known = {tag for tag, _ in _START.findall(first_page)[:1]}
        pieces = _START.split(page)[1:]
        for tag, is_advert, rest in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            text = re.split(r"</(?:table|article|section)>", rest)[0]
            cells = self._all("td", text)
            if not (
                (is_advert and not self.keeps_adverts)
                or (self.knows_one_layout and tag not in known)
                or (self.drops_uneven_rows and tag == "tr" and len(cells) != len(header))
            ):
                pairs = [
                    *zip(header, cells, strict=False),
                    *zip(self._all("dt", text), self._all("dd", text), strict=True),
                    *(line.partition(":</b>")[::2] for line in self._all("li", text)),
                ]
                link = re.search(r'<a href="([^"]*)"', text)
                values = self._values(pairs, self._all("h3", text), fields)
                yield Entry(values, link[1] if link else None)

    def detail(self, page: str, fields: Mapping[str, str]) -> Entry:
        """What an item's own page says."""
        pairs = zip(self._all("th", page), self._all("td", page), strict=True)
        return Entry(self._values(pairs, self._all("h1", page), fields))

    def _all(self, tag: str, text: str) -> list[str]:
        """The contents of each such element."""
        end = f"</{tag}>" if self.needs_end_tags else r"</?(?:t[dhra]|d[dtl]|li|ul|h\d)|<!|\Z"
        return re.findall(rf"(?s)<{tag}>(.*?)(?={end})", text)

    def _values(
        self, pairs: Iterable[tuple[str, str]], headings: list[str], fields: Mapping[str, str]
    ) -> Item:
        texts = {fields[self._text(label)]: self._text(markup) for label, markup in pairs}
        texts.update(("name", self._text(heading)) for heading in headings)
        return {field: self._convert(field, text) for field, text in texts.items()}

    def _text(self, markup: str) -> str:
        if not self.joins_across_breaks:
            markup = markup.replace("<br>", " ")
        text = re.sub(r"<[^>]*>", "", markup)
        text = text if self.keeps_entities else html.unescape(text)
        return text.strip() if self.keeps_white_space else " ".join(text.split())

    def _convert(self, field: str, text: str) -> str | int | None:
        digits = re.sub(r"[^0-9]", "", text)
        if text in _NO_VALUE:
            return None
        if field == "listed":
            return _date(text)
        if field not in ("price_cents", "stock"):
            return text
        if not digits:
            return 0 if text else None
        marks = "." if self.takes_commas_for_thousands else ".,"
        is_in_euros = field == "price_cents" and not re.search(rf"[{marks}]\d\d(?!\d)", text)
        return int(digits) * (100 if is_in_euros else 1)


def _date(text: str) -> str | None:
    numbers = re.findall(r"[0-9]+", text)
    if month := re.search(r"[A-Z][a-z]{2}", text):
        numbers.insert(1, str(_MONTHS.find(month[0].lower()) // 4 + 1))
    if len(numbers) != 3:
        return None
    year, month_number, day = numbers if len(numbers[0]) == 4 else reversed(numbers)
    return f"{year}-{month_number:0>2}-{day:0>2}"
