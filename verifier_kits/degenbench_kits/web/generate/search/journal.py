"""The changes that a shop makes to its stock."""

from degenbench.kit import Stream
from degenbench_kits.web.generate.goods import Shop
from degenbench_kits.web.generate.search.stock import Stock, draw_amount
from degenbench_kits.web.shared.search import Change, Row, apply

_KINDS = (*["amount"] * 6, *["units"] * 4, "note", *["department", "remove"] * 2, "add")
_BUSY_ITEMS = 90
_FEWEST_BUSY = 20
# Bulk changes come early enough to meet a crawl, and all together leave every price above zero.
_BULK_WITHIN = 45
_MOST_BULK_CENTS = 400


def draw_changes(
    shop: Shop, stock: Stock, history: int, count: int, bulk: int, stream: Stream
) -> list[Change]:
    """`history` changes and `count` more. Few items are busy, so many change several times."""
    rows = {row["id"]: row for row in stock.rows}
    busy = stream.sample([each for each in rows if each not in stock.witnesses], _BUSY_ITEMS)
    arrivals = [row for row in stock.arrivals if row["id"] not in stock.witnesses]
    in_bulk = stream.sample(range(history + 3, history + min(count, _BULK_WITHIN)), bulk)
    changes, sign = [], stream.choice([-1, 1])
    for index in range(history + count):
        kind, row = stream.choice(_KINDS), rows[stream.choice(busy)]
        change: Change
        if index in in_bulk:
            sign = -sign  # So that a sweep in either direction can be overtaken.
            cents = sign * 10 * stream.between(12, _MOST_BULK_CENTS // 10)
            where = {"maker": stream.choice(shop.makers)}
            change = {"op": "adjust", "where": where, "field": "amount", "by": cents}
        elif kind == "add" and arrivals:
            change = {"op": "add", "item": arrivals.pop()}
            busy.append(change["item"]["id"])
        elif kind == "remove" and len(busy) > _FEWEST_BUSY:
            change = {"op": "remove", "item": row}
            busy.remove(row["id"])
        else:
            change = _edit(row, kind if kind in row else "amount", shop, stock, stream)
        apply(change, rows)
        changes.append(change)
    return changes


def _edit(row: Row, field: str, shop: Shop, stock: Stock, stream: Stream) -> Change:
    options: dict[str, list[object]] = {
        "amount": [draw_amount(row, stock.display, stream) for _ in range(3)],
        "units": [row["reserved"] + more for more in (0, *stream.sample(range(1, 60), 3))],
        "note": [None, "", *shop.notes],
        "department": [*shop.departments],
    }
    new = stream.choice([value for value in options[field] if value != row[field]] or [None])
    return {"op": "edit", "ref": row["id"], "field": field, "from": row[field], "to": new}
