"""Which page a URL leads to. The server and the checker both ask here, so they cannot disagree."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from degenbench.kit import Value

_PAGING_PARAMETERS = ("page", "after")
_PAGE_NUMBER = re.compile(r"(.*\D)([1-9][0-9]{0,8})(/?)")


class Found(NamedTuple):
    """A page, by its own address."""

    page: str
    lacks_slash: bool = False
    """The server redirects such a URL."""
    beyond_end: int = 0
    """By how many pages the URL overshoots the last one."""


class Routes(Value):
    """An address is a path, and the one query parameter that selects a page."""

    pages: dict[str, str]
    """Each address, with the page's own address where it has several."""
    repeats_after: str | None
    """The address of the last page, if every higher page number leads there too."""

    def find(self, url: str) -> Found | None:
        """The page at a URL, of which the scheme, host, fragment and other parameters are free."""
        try:
            parts = urlsplit(url.strip())
        except ValueError:
            return None
        paging = [f"?{k}={v}" for k, v in parse_qsl(parts.query) if k in _PAGING_PARAMETERS]
        for slash in ("", "/"):
            address = unquote(parts.path) + slash + "".join(paging[-1:])
            if address in self.pages:
                return Found(self.pages[address], bool(slash))
            if self.repeats_after and (beyond := _pages_between(self.repeats_after, address)) > 0:
                return Found(self.repeats_after, bool(slash), beyond)
        return None


def renumbered(address: str, step: int) -> str:
    """The address of the page that lies `step` pages further on."""
    return _PAGE_NUMBER.sub(lambda parts: f"{parts[1]}{int(parts[2]) + step}{parts[3]}", address)


def _pages_between(first: str, second: str) -> int:
    one, other = _PAGE_NUMBER.fullmatch(first), _PAGE_NUMBER.fullmatch(second)
    if one and other and one.group(1, 3) == other.group(1, 3):
        return int(other[2]) - int(one[2])
    return 0
