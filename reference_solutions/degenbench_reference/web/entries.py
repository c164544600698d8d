"""Finding the labelled values in an entry, be it a table row, a definition list or a card."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from selectolax.lexbor import LexborHTMLParser, LexborNode

_UNSEEN = "body :is(script, style, template, [hidden])"
_ON_ITS_OWN_LINE = "br, p, div, li, dt, dd, td, th"
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_WIDEST_SPAN = 1000

_Pairs = list[tuple[str, str]]


class EntryReader:
    """Knows each field's labels. An entry's heading gives the field `heading`, if there is one."""

    def __init__(self, labels: Mapping[str, str | Sequence[str]], heading: str | None) -> None:
        self._fields = {
            _plain(label): field
            for field, names in labels.items()
            for label in ([names] if isinstance(names, str) else names)
        }
        self._heading = heading

    def read(self, entries: Sequence[LexborNode]) -> Iterator[dict[str, str]]:
        """For each entry of one page, the text of each field that it shows."""
        rows: dict[int, _Pairs] = {}
        for entry in entries:
            if entry.tag == "tr" and entry.mem_id not in rows:
                rows.update(self._rows_beside(entry))
            pairs = rows.get(entry.mem_id, []) if entry.tag == "tr" else _labelled(entry)
            values: dict[str, str] = {}
            for label, text in pairs:
                if field := self._fields.get(_plain(label)):
                    values.setdefault(field, text)
            if self._heading and (heading := entry.css_first(_HEADINGS)):
                values.setdefault(self._heading, _text(heading))
            yield values

    def _rows_beside(self, row: LexborNode) -> Iterator[tuple[int, _Pairs]]:
        """All rows of a table. One that is short or long gives the cells that have a column."""
        table = row.parent.parent if row.parent else None
        header: list[str | None] = []
        for section in table.iter() if table else ():
            rows = [each for each in section.iter() if each.tag == "tr"]
            for each, texts in zip(rows, _grid(rows), strict=True):
                if is_header := self._is_header(each):
                    header = texts
                cells = () if is_header else zip(header, texts, strict=False)
                yield each.mem_id, [(a, b) for a, b in cells if a and b is not None]

    def _is_header(self, row: LexborNode) -> bool:
        cells = _children(row)
        known = [_plain(_text(cell)) in self._fields for cell in cells]
        if all(cell.tag == "th" for cell in cells):
            return any(known)
        return len(known) > 1 and all(known)


def prepare(tree: LexborHTMLParser) -> None:
    """Make the tree's text what a visitor sees: nothing hidden, and no words run together."""
    for node in reversed(tree.css(_UNSEEN)):
        node.decompose()
    for node in tree.css(_ON_ITS_OWN_LINE):
        node.insert_before(" ")
        node.insert_after(" ")


def _labelled(entry: LexborNode) -> Iterator[tuple[str, str]]:
    for term in entry.css("dt, th"):
        following = term.next
        while following is not None and not following.is_element_node:
            following = following.next
        if following is not None and following.tag in ("dd", "td"):
            yield _text(term), _text(following)
    for line in entry.css("li, p, div"):
        # A node is among its own matches, so one alone means that no line lies inside it.
        if len(line.css("li, p, div")) == 1:
            label, colon, text = _text(line).partition(":")
            if colon:
                yield label, text.strip()


def _grid(rows: Sequence[LexborNode]) -> Iterator[list[str | None]]:
    """Each row's text by column. A cell stands in all rows that it spans, but in one column."""
    taken: defaultdict[int, dict[int, str | None]] = defaultdict(dict)
    for number, row in enumerate(rows):
        column = 0
        for cell in _children(row):
            while column in taken[number]:
                column += 1
            texts = [_text(cell), *[None] * (_span(cell, "colspan") - 1)]
            for below in range(number, min(number + _span(cell, "rowspan"), len(rows))):
                taken[below].update(enumerate(texts, start=column))
        filled = taken.pop(number, {})
        yield [filled.get(index) for index in range(max(filled, default=-1) + 1)]


def _span(cell: LexborNode, name: str) -> int:
    text = (cell.attributes.get(name) or "").strip()
    return min(max(int(text[:9]), 1), _WIDEST_SPAN) if text.isdecimal() else 1


def _children(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag in ("td", "th")]


def _text(node: LexborNode) -> str:
    return " ".join(node.text().split())


def _plain(label: str) -> str:
    return " ".join(label.split()).rstrip(": ").casefold()
