"""Multiple-choice questions on HTTP and HTML, each with an answer that is computed."""

from collections.abc import Callable
from urllib.parse import urljoin

from degenbench.kit import Question, Stream
from degenbench_kits.web.variant import WebVariant

_EACH_KIND = 4
_STATUSES = {
    "204": "the request succeeded, and there is no content to send",
    "206": "only the requested range follows",
    "301": "the resource has moved for good, and a POST may be repeated as a GET",
    "304": "the client's stored copy is still good",
    "307": "the resource is elsewhere for now, and the method must not change",
    "403": "the server understood the request, and refuses it",
    "405": "the resource does not support this method",
    "410": "the resource is gone, probably for good",
    "429": "the client has sent too many requests",
    "502": "a gateway got an invalid response from upstream",
    "503": "the server is overloaded, or down for maintenance",
}
_FOLDERS = ("shop", "maps", "sale", "list", "item", "page", "news", "help")
# Bytes that Windows-1252 prints and ISO-8859-1 does not, and some on which the two agree.
_LEGACY_BYTES = b"\x80\x85\x86\x89\x8a\x8c\x95\x99\x9a\x9c\x9e\xa3\xa7\xe4\xe9\xf1"


def questions(variant: WebVariant, stream: Stream) -> list[Question]:
    """The same number of each kind that the variant calls for."""
    kinds: list[Callable[[Stream], Question]] = [_relative_link, _page_count]
    for is_called_for, kind in (
        (variant.base_href, _based_link),
        (variant.unclosed_pages[1], _unclosed_cells),
        (variant.entity_pages[1], _character_reference),
        (variant.legacy_pages[1], _legacy_byte),
    ):
        kinds += [kind] if is_called_for else []
    statuses = [_status(code, stream) for code in stream.sample(_STATUSES, _EACH_KIND)]
    return stream.shuffled([*statuses, *(k(stream) for k in kinds for _ in range(_EACH_KIND))])


def _status(code: str, stream: Stream) -> Question:
    others = stream.sample([other for other in _STATUSES if other != code], 3)
    return Question(f"Which HTTP status code says that {_STATUSES[code]}?", code, others)


def _relative_link(stream: Stream) -> Question:
    *folders, name = stream.sample(_FOLDERS, 5)
    options = ["/".join(["", *folders[:depth], name]) for depth in range(1, 5)]
    climbs = stream.between(0, 3)
    # Without its slash, the last folder counts as a file, which saves one step up.
    slash = "" if climbs and stream.chance(0.5) else "/"
    page, link = "/".join(["", *folders]) + slash, "../" * (climbs - (not slash)) + name
    prompt = f'The page at {page} has no base element. Where does its link href="{link}" lead?'
    return Question.of(prompt, urljoin(page, link), options)


def _based_link(stream: Stream) -> Question:
    a, b, c, d, name = stream.sample(_FOLDERS, 5)
    page, climbs = f"/{a}/{b}/", stream.chance(0.5)
    base = stream.choice([f"/{c}/{d}/", f"/{c}/{b}/", f"/{a}/{d}/"])
    link = f"../{stream.choice([b, d])}/{name}" if climbs else name
    options = [f"/{first}/{second}/{name}" for first in (a, c) for second in (b, d)]
    prompt = f'The page at {page} has <base href="{base}">. Where does its link href="{link}" lead?'
    return Question.of(prompt, urljoin(base, link), options)


def _page_count(stream: Stream) -> Question:
    fewest, size = stream.between(11, 60), stream.between(8, 25)
    pages = fewest + stream.between(0, 3)
    # The first page has `size` new items, and each later one has one fewer.
    items = 1 + pages * (size - 1) - stream.between(0, size - 2)
    prompt = (
        f"A list shows up to {size} entries on a page, and each page after the first begins by "
        f"repeating the last entry of the one before. How many pages do {items} items take?"
    )
    return Question.of(prompt, str(pages), [str(fewest + more) for more in range(4)])


def _unclosed_cells(stream: Stream) -> Question:
    fewest = stream.between(2, 6)
    count = fewest + stream.between(0, 3)

    def row(cells: int) -> str:
        ends = ("", "", "</td>", "<br>", "<!-- <td> -->")
        return "<tr>" + "".join(f"<td>{stream.token(2)}{stream.choice(ends)}" for _ in range(cells))

    prompt = (
        f"An HTML5 parser reads `<table>{row(count)}{row(stream.between(1, 3))}</table>`. "
        "How many cells does the first row have?"
    )
    return Question.of(prompt, str(count), [str(fewest + more) for more in range(4)])


def _character_reference(stream: Stream) -> Question:
    options = [chr(code) for code in stream.sample(range(0xE0, 0xF7), 4)]
    right = stream.choice(options)
    reference = stream.choice([f"&#{ord(right)};", f"&#x{ord(right):X};"])
    return Question.of(f"Which letter does {reference} stand for in HTML?", right, options)


def _legacy_byte(stream: Stream) -> Question:
    options = list(bytes(stream.sample(_LEGACY_BYTES, 4)).decode("cp1252"))
    right = stream.choice(options)
    prompt = (
        "A page is served with charset=ISO-8859-1. What does a browser show for the byte "
        f"0x{right.encode('cp1252').hex().upper()}?"
    )
    return Question.of(prompt, right, options)
