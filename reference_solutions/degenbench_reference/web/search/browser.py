"""What a browser would do to a page, as far as this family's styles and scripts go."""

import re
from collections.abc import Callable

from selectolax.lexbor import LexborHTMLParser

from degenbench_reference.web.client import ScrapeError

_FOR_PRINT = re.compile(r"@media print\s*\{(?:[^{}]*\{[^{}]*\})*\s*\}")
_HIDING = re.compile(r"([^{}]+)\{[^{}]*display:\s*none")
_REFRESH = re.compile(r"\d+\s*[;,]\s*url=(.+)", re.IGNORECASE)
_HOLDING_BACK = re.compile(r"Math\.max\(0, Number\(cell\.textContent\) - (\d+)\)")


def refresh_target(header: str) -> str | None:
    """Where a `Refresh` header sends a browser, if anywhere."""
    found = _REFRESH.fullmatch(header)
    return found[1] if found else None


def hide_rows(page: LexborHTMLParser, get: Callable[[str], str]) -> None:
    """Remove what is not on the screen. `get` gives the text at an address."""
    selectors = ["[hidden]"]
    for link in page.css("link[rel=stylesheet]"):
        selectors += _HIDING.findall(_FOR_PRINT.sub("", get(link.attributes["href"] or "")))
    for selector in selectors:
        while node := page.css_first(selector.strip()):
            node.decompose()


def held_back(page: LexborHTMLParser, get: Callable[[str], str]) -> int:
    """How many pieces the page's scripts take off its stock."""
    count = 0
    for address in (script.attributes["src"] or "" for script in page.css("script[src]")):
        if not (found := _HOLDING_BACK.search(get(address))):
            raise ScrapeError(f"cannot tell what the script {address!r} does")
        count += int(found[1])
    return count
