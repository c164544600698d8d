"""Krippendorff's alpha, from the coincidence matrix."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate, permutations
from typing import Literal, get_args

from degenbench import UsageError

Level = Literal["nominal", "ordinal", "interval", "ratio"]


def krippendorff_alpha(
    units: Iterable[Iterable[float | None]], level: Level = "nominal"
) -> float | None:
    """How far raters agree: 1 is always, and 0 as often as by chance.

    Each unit is the ratings of one item, with None or NaN for a missing one. The result is None
    where alpha is undefined: no item has two ratings, or all those ratings are the same.
    """
    if level not in get_args(Level):
        raise UsageError(f"unknown level {level!r} (known: {', '.join(get_args(Level))})")
    totals: Counter[float] = Counter()
    coincidences: dict[tuple[float, float], float] = defaultdict(float)
    for unit in units:
        counts = Counter(value for value in unit if value is not None and not math.isnan(value))
        if counts.total() > 1:
            totals += counts
            for one, other in permutations(counts, 2):
                coincidences[one, other] += counts[one] * counts[other] / (counts.total() - 1)
    if level == "ratio" and any(value < 0 for value in totals):
        raise UsageError("ratings on a ratio scale cannot be negative")
    if len(totals) < 2:
        return None
    distance = _distance(level, totals)
    observed = sum(count * distance(*pair) for pair, count in coincidences.items())
    expected = sum(totals[a] * totals[b] * distance(a, b) for a, b in permutations(totals, 2))
    return 1 - (totals.total() - 1) * observed / expected


def _distance(level: Level, totals: Mapping[float, int]) -> Callable[[float, float], float]:
    """The squared distance between two different values."""
    values = sorted(totals)
    below = accumulate(totals[value] for value in values)
    ranks = {value: upto - totals[value] / 2 for value, upto in zip(values, below, strict=True)}
    distances: dict[Level, Callable[[float, float], float]] = {
        "nominal": lambda a, b: 1,
        "ordinal": lambda a, b: (ranks[a] - ranks[b]) ** 2,
        "interval": lambda a, b: (a - b) ** 2,
        "ratio": lambda a, b: ((a - b) / (a + b)) ** 2,
    }
    return distances[level]
