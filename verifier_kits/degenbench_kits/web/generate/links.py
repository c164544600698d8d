"""The site's addresses, and the links that lead from one page of the collection to the next."""

from collections.abc import Sequence
from dataclasses import dataclass

from degenbench.kit import Stream
from degenbench_kits.web.shared.routes import Routes
from degenbench_kits.web.variant import Pagination, WebVariant

# Each name is also that of an entity which needs no semicolon in text.
_SECOND_PARAMETERS = ("reg=eu", "copy=1", "sect=all", "times=1")
_NUMBERS_EACH_SIDE = 2


@dataclass(frozen=True, kw_only=True)
class Links:
    """How one site spells its links."""

    root: str
    pagination: Pagination
    listings: Sequence[str]
    """The address of each page of the collection."""
    after_last: str | None
    """An address that gives the last page again."""
    has_base: bool
    second_parameter: str
    """It follows every query, with its ampersand, and the server ignores it."""

    def href(self, address: str) -> str:
        """The value of an attribute that leads to an address."""
        link = address.removeprefix(self.root) if self.has_base else address
        return link + self.second_parameter if "?" in link else link

    def of_item(self, reference: object) -> str:
        """The address of an item's own page."""
        return f"{self.root}item/{reference}.html"

    def pager(self, index: int) -> str:
        """The links below a page of the collection."""
        if self.pagination == "numbers":
            first = max(index - _NUMBERS_EACH_SIDE, 0)
            near = enumerate(self.listings[first : index + _NUMBERS_EACH_SIDE + 1], start=first)
            parts = [self._link(n + 1, None if n == index else address) for n, address in near]
            more = first + len(parts) < len(self.listings)
            return " ".join(["Page:", *parts, *["\N{HORIZONTAL ELLIPSIS}"] * more])
        following = self.listings[index + 1] if index + 1 < len(self.listings) else self.after_last
        if self.pagination == "next":
            back, onward = ("« Previous", self.listings[index - 1]), "Next »"
        else:
            back, onward = ("Back to the start", self.listings[0]), "Show more"
        parts = [self._link(*back)] if index else []
        parts.append(self._link(f"Page {index + 1}", None))
        return " ".join([*parts, self._link(onward, following)] if following else parts)

    def _link(self, text: object, address: str | None) -> str:
        if address is None:
            return f'<span class="here">{text}</span>'
        return f'<a href="{self.href(address)}">{text}</a>'

    def routes(self, addresses: Sequence[str]) -> Routes:
        """The routes to `addresses`, with the other names of the first and last pages."""
        pages, first, last = {a: a for a in addresses}, self.listings[0], self.listings[-1]
        if self.pagination != "cursor":
            pages[_numbered(first, self.pagination, 1)] = first
            return Routes(pages=pages, repeats_after=last if self.after_last else None)
        if self.after_last:
            pages[self.after_last] = last
        return Routes(pages=pages, repeats_after=None)


def department_address(root: str, department: str) -> str:
    """The address of a department's first page."""
    return f"{root}{department.lower().replace(' ', '-')}/"


def draw_links(
    root: str, department: str, pages: int, variant: WebVariant, stream: Stream
) -> Links:
    """The links of a site whose collection has so many pages."""
    start, pagination = department_address(root, department), stream.choice(variant.pagination)
    *later, after_last = (
        f"{start}?after={stream.token(16)}"
        if pagination == "cursor"
        else _numbered(start, pagination, number)
        for number in range(2, pages + 2)
    )
    ampersand = "&" if stream.chance(variant.bare_ampersands) else "&amp;"
    return Links(
        root=root,
        pagination=pagination,
        listings=[start, *later],
        after_last=after_last if stream.chance(variant.repeating_end) else None,
        has_base=stream.chance(variant.base_href),
        second_parameter=ampersand + stream.choice(_SECOND_PARAMETERS),
    )


def _numbered(start: str, pagination: Pagination, number: int) -> str:
    return f"{start}page/{number}/" if pagination == "next" else f"{start}?page={number}"
