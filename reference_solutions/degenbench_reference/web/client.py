"""Getting pages from one site, and decoding them as a browser does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urldefrag, urljoin

import urllib3
import webencodings
from selectolax.lexbor import LexborHTMLParser, LexborNode
from urllib3.exceptions import HTTPError, LocationParseError
from urllib3.util import parse_url

from degenbench import DegenbenchError, UsageError

MOST_PAGE_BYTES = 64 << 20

_MOST_REDIRECTS = 10
_PRESCAN_BYTES = 4096
_SECONDS_OF_SILENCE = 60
_DEFAULT_PORTS = {"http": 80, "https": 443}
_RETRY = urllib3.Retry(
    total=5, status_forcelist=(429, 502, 503, 504), backoff_factor=0.2, raise_on_status=False
)


class ScrapeError(DegenbenchError):
    """The site cannot be read completely. The message names the page and the cause."""

    exit_code = 2


@dataclass(frozen=True)
class Page:
    """A parsed page, with its URL after any redirects."""

    url: str
    tree: LexborHTMLParser

    def target(self, link: LexborNode) -> str | None:
        """Where a link leads, unless that is off the site or within this page."""
        href = (link.attributes.get("href") or "").strip()
        if not href or href.startswith("#"):
            return None
        base = self.tree.css_first("base[href]")
        base_href = (base.attributes["href"] or "").strip() if base else ""
        return _on_site(self.url, base_href, href)


class Client:
    """Waits as long as `Retry-After` says, and never leaves the site that it was made for."""

    def __init__(self, pool: urllib3.HTTPConnectionPool) -> None:
        self._pool = pool

    def get(self, url: str) -> Page:
        """The page at a URL of the site."""
        for _ in range(_MOST_REDIRECTS + 1):
            response, body = self.request(url)
            if location := response.get_redirect_location():
                if (target := _on_site(url, location)) is None:
                    raise ScrapeError(f"{url!r} redirects off the site, to {location!r}")
                url = target
            elif response.status == 200:
                text = _decode(body, response.headers.get("Content-Type", ""))
                return Page(url, LexborHTMLParser(text))
            else:
                raise ScrapeError(f"{url!r} answers {response.status}")
        raise ScrapeError(f"{url!r} lies behind more than {_MOST_REDIRECTS} redirects")

    def request(self, url: str) -> tuple[urllib3.BaseHTTPResponse, bytes]:
        """The response to one `GET`, whatever its status, and its body."""
        target = parse_url(url).request_uri
        try:
            response = self._pool.urlopen("GET", target, redirect=False, preload_content=False)
            body = bytearray()
            for chunk in response.stream(1 << 20):
                body += chunk
                if len(body) > MOST_PAGE_BYTES:
                    response.close()
                    raise ScrapeError(f"{url!r} has more than {MOST_PAGE_BYTES:,} bytes")
        except HTTPError as error:
            raise ScrapeError(f"cannot get {url!r}: {getattr(error, 'reason', error)}") from error
        return response, bytes(body)


@contextmanager
def client_for(url: str) -> Iterator[Client]:
    """A client for the site of `url`."""
    if _origin(url) is None:
        raise UsageError(f"{url!r} is not an http or https URL")
    with urllib3.PoolManager(retries=_RETRY, timeout=_SECONDS_OF_SILENCE) as pools:
        yield Client(pools.connection_from_url(url))


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = parse_url(url)
    except LocationParseError:
        return None
    if parts.scheme is None or parts.scheme not in _DEFAULT_PORTS or not parts.host:
        return None
    return parts.scheme, parts.host, parts.port or _DEFAULT_PORTS[parts.scheme]


def _on_site(url: str, *references: str) -> str | None:
    """Resolve each reference against the result of the one before."""
    target = url
    try:
        for reference in references:
            target = urldefrag(urljoin(target, reference)).url
    except ValueError:
        return None
    return target if _origin(target) == _origin(url) else None


def _decode(body: bytes, content_type: str) -> str:
    """A byte-order mark comes before the header's charset, and that before a `meta` element.

    selectolax can look for the element itself, but takes the label ISO-8859-1 literally.
    """
    encoding = webencodings.lookup(_charset_in(content_type)) or _declared_in(body)
    if encoding is None:
        is_utf8 = body.decode(errors="ignore").encode() == body
        encoding = "utf-8" if is_utf8 else "windows-1252"
    return str(webencodings.decode(body, encoding)[0])


def _declared_in(body: bytes) -> str | None:
    for meta in LexborHTMLParser(body[:_PRESCAN_BYTES].decode("latin-1")).css("meta"):
        label = meta.attributes.get("charset") or ""
        if not label and (meta.attributes.get("http-equiv") or "").lower() == "content-type":
            label = _charset_in(meta.attributes.get("content") or "")
        if encoding := webencodings.lookup(label):
            # A page whose markup could be read as ASCII is not UTF-16, whatever it says.
            return "utf-8" if encoding.name.startswith("utf-16") else str(encoding.name)
    return None


def _charset_in(content_type: str) -> str:
    header = Message()
    header["Content-Type"] = content_type
    return header.get_content_charset("")
