"""Working out what every item's page shows, from as few pages as will settle it.

All readings that fit the pages so far are kept, and the next page is the one on which they
disagree most evenly.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from degenbench_reference.web.client import ScrapeError
from degenbench_reference.web.search.timeline import Row

Sample = tuple[Row, Mapping[str, Any]]
"""A row as it was when its page was fetched, and the values on that page."""
Group = frozenset[str]
Effect = tuple[str, int | str | None]
"""A field, and what a browser takes off its figure or shows in its place. None hides it."""
Zone = tuple[int, bool]
"""Hours ahead of UTC in winter, and whether there is European summer time."""

TEXT_FIELDS = ("id", "name", "maker", "size", "note")

_TIME = re.compile(r"\d{4}-\d\d-\d\dT")
_ZONES = [(hours, False) for hours in range(-12, 15)] + [(hours, True) for hours in range(-1, 3)]
_MOST_VALUES = 12
_MOST_IN_AGE_GROUP = 150


@dataclass(frozen=True)
class Reading:
    """The rules that fit some pages, and the open questions."""

    percents: dict[str, dict[str, int]]
    """For `price_cents` and `stock`, each item's share of the stored figure if it is not 100."""
    effects: dict[Effect, Group]
    zone: Zone
    deducts_reserved: bool
    doubts: list[tuple[str, dict[str, float]]]
    """A field, and how much each item's page would tell about it."""


class Rules:
    """Knows the department's rows, and the groups of them that a rule could pick out."""

    def __init__(self, rows: Mapping[str, Row], amount: str, units: str) -> None:
        self._rows, self._amount, self._units = rows, amount, units
        first = next(iter(rows.values()))
        columns = {key: {row[key] for row in rows.values()} for key in first}
        numbers = {key for key, values in columns.items() if any(type(v) is int for v in values)}
        (self._reserved,) = numbers - {amount, units}
        (self._time,) = (key for key, value in first.items() if _TIME.match(str(value)))
        by_age = sorted(rows, key=lambda reference: rows[reference][self._time])
        self._by_value = [
            frozenset(reference for reference, row in rows.items() if row[key] == value)
            for key, values in columns.items()
            if len(values) <= _MOST_VALUES and key not in numbers
            for value in sorted(values, key=repr)
        ]
        sizes = range(1, _MOST_IN_AGE_GROUP)
        self._by_age = [frozenset(end[:n]) for end in (by_age, by_age[::-1]) for n in sizes]
        self._ends = [frozenset(by_age[:10]), frozenset(by_age[-10:])]

    def tells(self, row: Row, field: str) -> bool:
        """Whether a row's page can show a rule on this field, and no other with it."""
        if field == "stock":
            return bool(row[self._units] and not row[self._reserved])
        return field != "price_cents" or row[self._amount] is not None

    def percent(self, sample: Sample, field: str) -> int | None:
        """The whole percentage that turns the stored figure into the page's, if there is one."""
        row, page = sample
        stored = row[self._units if field == "stock" else self._amount]
        if not stored or page[field] is None:
            return None
        percent: int = round(100 * page[field] / stored)
        return percent if _share(stored, percent) == page[field] else None

    def read(self, samples: Mapping[str, Sample], effects: Mapping[str, set[Effect]]) -> Reading:
        """What these pages say of all."""
        percents, doubts = {}, []
        for field in ("price_cents", "stock"):
            seen = {
                r: self.percent(s, field) for r, s in samples.items() if self.tells(s[0], field)
            }
            unseen = [group for group in self._by_value + self._ends if group.isdisjoint(seen)]
            doubts.append((field, {r: float(n) for r, n in _votes(unseen).items()}))
            percents[field] = dict[str, int]()
            for percent in sorted({each for each in seen.values() if each} - {100}):
                inside = {reference for reference, each in seen.items() if each == percent}
                outside = seen.keys() - inside
                groups = self._by_value + self._by_age
                fitting = [g for g in groups if g >= inside and g.isdisjoint(outside)]
                if not fitting:
                    raise ScrapeError(f"no rule explains the {field} of {sorted(inside)}")
                percents[field] |= dict.fromkeys(fitting[0], percent)
                doubts.append((field, _evenness(fitting)))
        affected = {}
        met = {each for found in effects.values() for each in found}
        # Hiding comes last, since it overrules the others.
        for effect in sorted(met, key=lambda each: (each[1] is None, repr(each))):
            inside = {reference for reference, found in effects.items() if effect in found}
            if not (fitting := [g for g in self._by_value if g.intersection(effects) == inside]):
                raise ScrapeError(f"no rule explains the {effect[0]} of {sorted(inside)}")
            affected[effect] = fitting[0]
            doubts.append(("markup", _evenness(fitting)))
        zones = [
            zone
            for zone in _ZONES
            if all(self._day(row, zone) == page["listed"] for row, page in samples.values())
        ]
        if not zones:
            raise ScrapeError("no time zone explains the dates")
        if len(zones) > 1:
            doubts.append(("listed", _evenness([self._differing(zones[0], z) for z in zones])))
        held = [
            p["stock"] != row[self._units] for row, p in samples.values() if row[self._reserved]
        ]
        if not held:
            doubts.append(
                ("reserved", {r: 1 for r, row in self._rows.items() if row[self._reserved]})
            )
        return Reading(percents, affected, zones[0], any(held), doubts)

    def record(self, reference: str, texts: Row, reading: Reading) -> dict[str, object]:
        """What a visitor sees on an item's page, given its text fields."""
        row = self._rows[reference]
        price, stock = (reading.percents[f].get(reference, 100) for f in ("price_cents", "stock"))
        units = row[self._units] - row[self._reserved] * reading.deducts_reserved
        record = {
            **texts,
            "price_cents": row[self._amount] and _share(row[self._amount], price),
            "stock": _share(units, stock),
            "listed": self._day(row, reading.zone),
        }
        for (field, by), group in reading.effects.items():
            if reference in group:
                record[field] = max(0, record[field] - by) if isinstance(by, int) else by
        return record

    def _day(self, row: Row, zone: Zone) -> str:
        moment = datetime.fromisoformat(row[self._time])
        hours = zone[0] + (zone[1] and _has_switched(moment, 3) and not _has_switched(moment, 10))
        return (moment + timedelta(hours=hours)).date().isoformat()

    def _differing(self, first: Zone, second: Zone) -> Group:
        """The items whose date differs between two zones."""
        rows = self._rows.items()
        return frozenset(r for r, row in rows if self._day(row, first) != self._day(row, second))


def column_of(field: str, samples: Collection[Sample]) -> str:
    """The one key under which the rows have the text that their pages show for a field."""
    keys = [k for k in next(iter(samples))[0] if all(r[k] == page[field] for r, page in samples)]
    if len(keys) != 1:
        raise ScrapeError(f"{len(keys)} keys of the search's results fit the field {field!r}")
    return keys[0]


def _has_switched(moment: datetime, month: int) -> bool:
    """Whether 01:00 UTC on the last Sunday of March or October has come in that year."""
    sunday = 31 - datetime(moment.year, month, 31).isoweekday() % 7
    return (moment.month, moment.day, moment.hour) >= (month, sunday, 1)


def _share(figure: int, percent: int) -> int:
    return (figure * percent + 50) // 100


def _votes(groups: Iterable[Group]) -> Counter[str]:
    return Counter(reference for group in groups for reference in group)


def _evenness(groups: Sequence[Group]) -> dict[str, float]:
    count = len(groups)
    return {r: 2 * min(n, count - n) / count for r, n in _votes(groups).items() if n < count}
