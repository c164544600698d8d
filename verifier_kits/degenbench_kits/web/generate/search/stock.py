"""The rows of a shop's stock, and the rules by which its pages depart from them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from degenbench.kit import Stream
from degenbench_kits.web.generate.goods import Shop, make_items
from degenbench_kits.web.generate.search.effects import draw_effects
from degenbench_kits.web.shared.search import Display, Row, Rule
from degenbench_kits.web.variant import WebVariant

_FIRST_DAY = datetime(2021, 1, 1)
_DEPOTS = ("Harbour Road", "Mill Lane", "North Yard", "Old Chapel", "Station Arch", "Tan House")
_PERCENTS = (70, 75, 80, 85, 88, 90, 92, 95, 97, 103, 104, 107, 110, 112, 119)
_PACKS = (2, 3, 4, 5, 6, 10, 12)
_OFFSETS = (-3, -2, -1, 1, 2, 3)
# Minutes after local midnight. Items at both ends refute every zone that would change a date.
_EARLIEST, _LATEST = 20, 24 * 60 - 20
_WITNESSES = 12
# The first rows settle the clock: two of January at the ends of a day, and the rest of July.
_CLOCK_WITNESSES = 5
TOWNS = {0: "Dublin", 1: "Vienna", 2: "Helsinki"}
"""Where a shop with summer time stands, by its hours ahead of UTC in winter."""


@dataclass(frozen=True)
class Stock:
    """The shop before any change."""

    rows: list[Row]
    arrivals: list[Row]
    """Items that a change may add."""
    depots: list[str]
    display: Display
    witnesses: set[str]
    """The items whose pages settle the rules. No change singles them out."""


def draw_stock(shop: Shop, department: str, cap: int, variant: WebVariant, stream: Stream) -> Stock:
    """Prices tie, and are missing, more often than a search can show; within a depot, never."""
    count = stream.between(*variant.items)
    offset = stream.choice(_OFFSETS) if stream.chance(variant.time_zone) else 0
    if summer_time := stream.chance(variant.summer_time):
        offset = stream.choice(list(TOWNS))
    depots = sorted(stream.sample(_DEPOTS, stream.between(3, 4)))
    codes = {key: _codes(stream) for key in ("tariff", "line")}
    others = [name for name in shop.departments if name != department]
    rows: list[Row] = []
    for index, item in enumerate(make_items(shop, count + count // 4 + 30, stream.fork("items"))):
        created = _standard_time(index, summer_time, stream) - timedelta(hours=offset)
        units = 0 if stream.chance(0.06) else stream.between(1, 60)
        rows.append(
            {
                **{field: item[field] for field in ("id", "name", "maker", "size", "note")},
                **{key: stream.choice(values) for key, values in codes.items()},
                "department": stream.choice(others)
                if count <= index < count * 5 // 4
                else department,
                "depot": depots[index % len(depots)],
                "created": f"{created.isoformat()}Z",
                "units": units,
                "reserved": stream.between(1, units - 1)
                if units > 1 and stream.chance(0.06)
                else 0,
            }
        )
    values = {"maker": shop.makers, "size": shop.sizes}
    values |= {key: tuple(dict.fromkeys(each))[1:] for key, each in codes.items()}
    rules, witnesses = _draw_rules(rows, count, values, variant, stream.fork("rules"))
    witnesses |= {row["id"] for row in rows[:_CLOCK_WITNESSES]}
    effects = draw_effects(rows[:count], variant, stream.fork("effects"))
    for effect in effects:
        witnesses |= {row["id"] for row in list(filter(effect.covers, rows[:count]))[:_WITNESSES]}
    witnesses |= {row["id"] for row in [row for row in rows[:count] if row["reserved"]][:3]}
    display = Display(
        rules=tuple(rules),
        utc_offset=offset,
        summer_time=summer_time,
        effects=tuple(effects),
        deducts_reserved=stream.chance(variant.reserved_stock),
    )
    for row in rows:
        row["amount"] = draw_amount(row, display, stream)
    for amount in (None, *(100 * euros for euros in stream.sample(range(30, 90), 2))):
        free = [row for row in rows[:count] if row["id"] not in witnesses and row["amount"]]
        for index, row in enumerate(stream.sample(free, cap + stream.between(4, 9))):
            row.update(amount=amount, depot=depots[index % len(depots)])
    return Stock(rows[:-30], rows[-30:], depots, display, witnesses)


def draw_amount(row: Row, display: Display, stream: Stream) -> int:
    """A list price that gives no half cent, which could be rounded either way."""
    amount = stream.between(2500, 9500)
    return amount + (amount * display.percent(row, "amount") % 100 == 50)


def _standard_time(index: int, summer_time: bool, stream: Stream) -> datetime:
    """When an item was listed. Summer time changes the date of its witnesses only."""
    day, minute = stream.between(0, 1500), stream.between(_EARLIEST, _LATEST)
    in_january = 365 * stream.between(1, 3) + stream.between(1, 28)
    if index < 2:
        day, minute = in_january, (_EARLIEST, _LATEST)[index]
    elif summer_time and index < _CLOCK_WITNESSES:
        day, minute = in_january + 181, 23 * 60 + stream.between(5, 20)
    elif summer_time and 3 <= (_FIRST_DAY + timedelta(days=day)).month <= 10:
        minute = stream.between(_EARLIEST, _LATEST - 60)
    return _FIRST_DAY + timedelta(days=day, minutes=minute)


def _codes(stream: Stream) -> tuple[str, ...]:
    """A common code, which comes first, and a few rare ones."""
    common, *rare = (f"{c}{stream.between(1, 9)}" for c in stream.sample("BDGKMPRTVX", 4))
    return (*[common] * 17, *rare)


def _draw_rules(
    rows: list[Row],
    count: int,
    values: dict[str, tuple[str, ...]],
    variant: WebVariant,
    stream: Stream,
) -> tuple[list[Rule], set[str]]:
    """Rules on different attributes, and their witnesses. The rows are altered to suit."""
    attributes = stream.sample([*values, "created"], stream.between(*variant.page_rules))
    percents, packs = stream.shuffled(_PERCENTS), stream.shuffled(_PACKS)
    rules: list[Rule] = []
    witnesses: set[str] = set()
    if "created" in attributes:
        rule, witnesses = _age_rule(rows, count, percents.pop(), stream)
        rules.append(rule)
    for attribute in (each for each in attributes if each != "created"):
        value, *rest = stream.shuffled(values[attribute])
        in_packs = attribute != "maker" and stream.chance(0.4)
        rule = Rule(
            figure="units" if in_packs else "amount",
            percent=100 * packs.pop() if in_packs else percents.pop(),
            attribute=attribute,
            test="is",
            value=value,
        )
        # How two rules, or packs and reserved stock, would combine is thus never in question.
        for row in rows:
            if rule.covers(row) and any(earlier.covers(row) for earlier in rules):
                row[attribute] = stream.choice(rest)
        free = [row for row in rows[:count] if not any(earlier.covers(row) for earlier in rules)]
        for row in stream.sample(free, _WITNESSES):
            row.update({attribute: value, "units": row["units"] or 1})
            witnesses.add(row["id"])
        for row in filter(rule.covers, rows if in_packs else ()):
            row["reserved"] = 0
        rules.append(rule)
    return rules, witnesses


def _age_rule(rows: list[Row], count: int, percent: int, stream: Stream) -> tuple[Rule, set[str]]:
    """A price for the oldest or the newest items. Those next to its limit are witnesses."""
    oldest = stream.chance(0.5)
    times = sorted((row["created"] for row in rows[:count]), reverse=not oldest)
    moments = [datetime.fromisoformat(time) for time in times]
    cut = max(range(_WITNESSES + 8, 50), key=lambda n: abs(moments[n] - moments[n - 1]))
    rule = Rule(
        figure="amount",
        percent=percent,
        attribute="created",
        test="below" if oldest else "above",
        value=times[cut],
    )
    low, high = sorted((times[cut - _WITNESSES], times[cut + 1]))
    return rule, {row["id"] for row in rows if low <= row["created"] <= high}
