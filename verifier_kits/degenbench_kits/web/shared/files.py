"""The names and shapes of the family's files."""

from typing import Literal

from degenbench.kit import Document, Value
from degenbench_kits.web.shared.routes import Routes

COLLECTION = "public/collection.json"
TRUTH = "private/truth.json"
SITE = "private/site.json"
BODIES = "private/bodies.bin"

DATASET = "dataset.json"

LABELS: dict[str, tuple[str, ...]] = {
    "id": ("Ref.", "Item no.", "Code"),
    "name": ("Item", "Title", "Description"),
    "maker": ("Maker", "Made by", "Supplier"),
    "size": ("Size", "Format", "Measure"),
    "price_cents": ("Price", "Cost", "Our price"),
    "stock": ("Stock", "Availability", "Quantity"),
    "listed": ("Listed", "Added", "On sale since"),
    "note": ("Note", "Remarks", "Comment"),
}
FIELDS = tuple(LABELS)
TEXT_FIELDS = ("name", "maker", "size", "note")

Item = dict[str, str | int | None]
"""A value for each of `FIELDS`."""


class Collection(Document):
    """Where the collection begins, and what the site calls each field."""

    start: str
    labels: dict[str, tuple[str, ...]]
    kind: Literal["list", "search"] = "list"


class Truth(Document):
    """What the generator built the site from.

    The solver never sees it. The checker holds a dataset against `items` and `sources`, the server
    finds pages by `routes`, and the trials are chosen by `traps`.
    """

    items: tuple[Item, ...]
    sources: dict[str, tuple[str, ...]]
    """For each item's id, the addresses of the pages that show it. Empty for a search."""
    routes: Routes
    traps: tuple[str, ...]
    """The traps of this site that would spoil the answer of a solver who fell into them."""
    most_early_requests: int | None = None
    """For each page, while a 429 tells the solver to wait. None if the task has no such rule."""


class StoredPage(Value):
    """Where a page lies in `bodies.bin`, and how it is served."""

    offset: int
    size: int
    content_type: str
    throttled: bool


class Pages(Document):
    """The site's pages by address."""

    pages: dict[str, StoredPage]
