"""The invented shops, and the items that they sell."""

from datetime import date, timedelta
from functools import cache
from importlib import resources
from itertools import accumulate

from degenbench.kit import Document, Stream, Value
from degenbench_kits.web.shared.files import Item

_FIRST_DAY = date(2021, 1, 1)


class Shop(Value):
    """A shop's looks, and the words that its items are made of."""

    name: str
    motto: str
    root: str
    colour: str
    departments: tuple[str, ...]
    kinds: tuple[str, ...]
    things: tuple[str, ...]
    extras: tuple[str, ...]
    makers: tuple[str, ...]
    sizes: tuple[str, ...]
    notes: tuple[str, ...]
    most_euros: tuple[int, ...]
    """Each item draws one of these, and then its price up to that. Likewise for its stock."""
    most_in_stock: tuple[int, ...]


class _Shops(Document):
    shops: tuple[Shop, ...]


@cache
def template(name: str) -> str:
    """A file of the folder `templates`."""
    return resources.files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


def choose_shop(stream: Stream) -> Shop:
    """One of the shops."""
    return stream.choice(_Shops.model_validate_json(template("shops.json")).shops)


def make_items(shop: Shop, count: int, stream: Stream) -> list[Item]:
    """Items with different ids, each of which begins with a zero."""
    steps = (stream.between(1, 9) for _ in range(count - 1))
    numbers = list(accumulate(steps, initial=stream.between(100, 5000)))
    width = len(str(numbers[-1])) + 1
    return [_item(shop, f"{number:0{width}}", stream) for number in stream.shuffled(numbers)]


def make_twins(item: Item, stream: Stream) -> tuple[Item, Item]:
    """Two items that are alike in all but a detail of their ids."""
    base = str(item["id"])
    one, other = stream.choice(
        [(base, base.lstrip("0")), (base, f"{base}-B"), (f"{base}a", f"{base}A")]
    )
    return {**item, "id": one}, {**item, "id": other}


def _item(shop: Shop, reference: str, stream: Stream) -> Item:
    def mostly(value: str | int, *rare: str | int | None) -> str | int | None:
        return stream.choice(rare) if stream.chance(0.1 * len(rare)) else value

    name = " ".join(stream.choice(words) for words in (shop.kinds, shop.things, shop.extras))
    euros = stream.between(1, stream.choice(shop.most_euros))
    day = _FIRST_DAY + timedelta(days=stream.between(0, 1500))
    return {
        "id": reference,
        "name": name,
        "maker": mostly(stream.choice(shop.makers), None),
        "size": mostly(stream.choice(shop.sizes), None, ""),
        "price_cents": mostly(100 * euros + stream.choice([0, 0, 5, 29, 50, 95, 99]), None, 0),
        "stock": mostly(stream.between(1, stream.choice(shop.most_in_stock)), None, 0),
        "listed": mostly(day.isoformat(), None),
        "note": mostly(stream.choice(shop.notes), None, None, "", ""),
    }
