"""Finding the labelled values in an entry, be it a table row, a definition list or a card."""

from collections.abc import Iterator, Mapping, Sequence

from selectolax.lexbor import LexborHTMLParser, LexborNode

_UNSEEN = "script, style, template, [hidden]"
_ON_ITS_OWN_LINE = "br, p, div, li, dt, dd, td, th"
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_WIDEST_SPAN = 1000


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
        headers: dict[int, list[str]] = {}
        for entry in entries:
            pairs = self._cells(entry, headers) if entry.tag == "tr" else _labelled(entry)
            values: dict[str, str] = {}
            for label, text in pairs:
                if field := self._fields.get(_plain(label)):
                    values.setdefault(field, text)
            if self._heading and (heading := entry.css_first(_HEADINGS)):
                values.setdefault(self._heading, _text(heading))
            yield values

    def _cells(self, row: LexborNode, headers: dict[int, list[str]]) -> Iterator[tuple[str, str]]:
        """A row that is short or long gives the cells for which there is a column."""
        table = row.parent.parent if row.parent else None
        if table is None or self._is_header(row):
            return
        if table.mem_id not in headers:
            header = next(filter(self._is_header, table.css("tr")), None)
            headers[table.mem_id] = [text or "" for text in _columns(header)] if header else []
        for label, text in zip(headers[table.mem_id], _columns(row), strict=False):
            if text is not None:
                yield label, text

    def _is_header(self, row: LexborNode) -> bool:
        cells = _children(row)
        known = [_plain(_text(cell)) in self._fields for cell in cells]
        return any(known) and (all(known) or all(cell.tag == "th" for cell in cells))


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


def _columns(row: LexborNode) -> Iterator[str | None]:
    """The text in each column. A cell that spans several stands in the first."""
    for cell in _children(row):
        yield _text(cell)
        span = (cell.attributes.get("colspan") or "").strip()
        if span.isdecimal():
            yield from [None] * (min(int(span[:9]), _WIDEST_SPAN) - 1)


def _children(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag in ("td", "th")]


def _text(node: LexborNode) -> str:
    return " ".join(node.text().split())


def _plain(label: str) -> str:
    return " ".join(label.split()).rstrip(": ").casefold()
