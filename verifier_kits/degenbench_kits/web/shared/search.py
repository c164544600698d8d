"""A shop that has a search in place of a list: its stock, its changes, and what its pages show."""

from datetime import datetime, timedelta
from typing import Any, Literal

from degenbench.kit import Document, Value
from degenbench_kits.web.shared.files import Item

SEARCH = "private/search.json"

Row = dict[str, Any]
"""An item as the shop keeps it. The site gives each key a name of its own."""
Change = dict[str, Any]
"""An entry of the journal, whose `op` is `edit`, `add`, `remove` or `adjust`."""


class Rule(Value):
    """For some items, a page shows a percentage of the stored figure."""

    figure: Literal["amount", "units"]
    percent: int
    attribute: str
    test: Literal["is", "below", "above"]
    value: str

    def covers(self, row: Row) -> bool:
        """Whether the rule holds for an item."""
        own = row[self.attribute]
        if self.test == "is":
            return bool(own == self.value)
        return bool(own < self.value if self.test == "below" else own > self.value)


class Display(Value):
    """How an item's page follows from its row. No row is covered by two rules."""

    rules: tuple[Rule, ...]
    utc_offset: int
    deducts_reserved: bool

    def percent(self, row: Row, figure: str) -> int:
        """What share of a figure the page shows."""
        return next((r.percent for r in self.rules if r.figure == figure and r.covers(row)), 100)

    def shown(self, row: Row) -> Item:
        """The values on the page."""
        amount, units = row["amount"], row["units"] - row["reserved"] * self.deducts_reserved
        local = datetime.fromisoformat(row["created"]) + timedelta(hours=self.utc_offset)
        return {
            **{field: row[field] for field in ("id", "name", "maker", "size", "note")},
            "price_cents": amount and (amount * self.percent(row, "amount") + 50) // 100,
            "stock": units * self.percent(row, "units") // 100,
            "listed": local.date().isoformat(),
        }


class SearchSite(Document):
    """All that the server needs. One change follows each request, until there are no more."""

    department: str
    rows: tuple[Row, ...]
    """The stock before the first of `changes`."""
    changes: tuple[Change, ...]
    first_revision: int
    """The revision of `rows`. Each change adds one."""
    history: int
    """How many of the changes were made before the first request."""
    display: Display
    budget: int
    cap: int
    journal: int
    index_lag: int
    hides_sold_out: bool
    unpriced_first: Literal["up", "down"]
    names: dict[str, str]
    """The site's own word for each key, parameter and path."""
    pages: dict[str, str]
    """The text at each address that never changes."""
    item_page: str
    """A template with a blank for each field."""
    price_format: str
    date_format: str

    def rows_after(self, count: int) -> dict[str, Row]:
        """The stock by id, after so many of the changes."""
        rows = {row["id"]: row for row in self.rows}
        for change in self.changes[:count]:
            apply(change, rows)
        return rows


def apply(change: Change, rows: dict[str, Row]) -> None:
    """Make a change. A row is replaced and never altered, so a copy of `rows` keeps its state."""
    if change["op"] == "add":
        rows[change["item"]["id"]] = change["item"]
    elif change["op"] == "remove":
        del rows[change["item"]["id"]]
    elif change["op"] == "edit":
        rows[change["ref"]] = {**rows[change["ref"]], change["field"]: change["to"]}
    else:
        for reference, row in rows.items():
            if row["maker"] == change["where"]["maker"] and row["amount"] is not None:
                rows[reference] = {**row, "amount": row["amount"] + change["by"]}
