"""A shop that has a search in place of a list: its stock, its changes, and what its pages show."""

from datetime import UTC, datetime, timedelta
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


class Effect(Value):
    """What a browser does to one field, on the pages of items with one value of an attribute.

    A `script` takes `held_back` off the stock, and a `refresh` header leads on to a page with
    another `text`. The other means hide a row, `print` only on paper.
    """

    means: Literal["stylesheet", "print", "attribute", "script", "refresh"]
    field: str
    attribute: str
    value: str
    held_back: int = 0
    text: str = ""

    def covers(self, row: Row) -> bool:
        """Whether an item's page has the effect."""
        return bool(row[self.attribute] == self.value)


class Display(Value):
    """How an item's page follows from its row. No row is covered by two rules."""

    rules: tuple[Rule, ...]
    utc_offset: int
    summer_time: bool
    deducts_reserved: bool
    effects: tuple[Effect, ...]

    def percent(self, row: Row, figure: str) -> int:
        """What share of a figure the page shows."""
        return next((r.percent for r in self.rules if r.figure == figure and r.covers(row)), 100)

    def shown(self, row: Row) -> Item:
        """The values that a visitor sees on the screen."""
        item = self.served(row)
        for effect in (each for each in self.effects if each.covers(row)):
            if effect.means == "script":
                item["stock"] = max(0, int(item["stock"] or 0) - effect.held_back)
            elif effect.means == "refresh":
                item[effect.field] = effect.text
            elif effect.means != "print":
                item[effect.field] = None
        return item

    def served(self, row: Row) -> Item:
        """The values in the page's markup."""
        amount, units = row["amount"], row["units"] - row["reserved"] * self.deducts_reserved
        created = datetime.fromisoformat(row["created"])
        hours = self.utc_offset + (self.summer_time and _is_summer(created))
        local = created + timedelta(hours=hours)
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
    most_references: int
    """How many references one search looks up. 0 for any number."""
    journal: int
    index_lag: int
    hides_sold_out: bool
    unpriced_first: Literal["up", "down"]
    names: dict[str, str]
    """The site's own word for each key, parameter and path."""
    pages: dict[str, str]
    """The text at each address that never changes."""
    item_page: str
    """A template with a blank for each field and code, and for the markup of effects."""
    price_format: str
    date_format: str

    def rows_after(self, count: int) -> dict[str, Row]:
        """The stock by id, after so many of the changes."""
        rows = {row["id"]: row for row in self.rows}
        for change in self.changes[:count]:
            apply(change, rows)
        return rows


def _is_summer(moment: datetime) -> bool:
    """By Directive 2000/84/EC: from 01:00 UTC on March's last Sunday to that on October's."""
    ends = (datetime(moment.year, month, 31, 1, tzinfo=UTC) for month in (3, 10))
    first, last = (end - timedelta(days=end.isoweekday() % 7) for end in ends)
    return first <= moment < last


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
