"""Intervals and tests, all at 95%."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import hypot, sqrt

from degenbench._base.errors import Unavailable, extra_cure
from degenbench._results.report.result import Rate

try:
    from scipy import stats
except ImportError as error:
    raise Unavailable(f"a report needs scipy; run: {extra_cure('report')}") from error

Interval = tuple[float, float]
Cluster = tuple[int, int, int]
"""A task's successes, its items (attempts, or questions asked), and how many of those differ."""


@lru_cache(maxsize=1 << 14)
def proportion(count: int, total: int) -> Rate:
    """Of independent items."""
    if not total:
        return Rate(count=0, total=0)
    value, wilson = count / total, stats.binomtest(count, total).proportion_ci(method="wilson")
    return Rate(
        count=count,
        total=total,
        value=value,
        interval=(float(wilson.low), float(wilson.high)),
        standard_error=sqrt(value * (1 - value) / (total - 1)) if 0 < count < total else None,
    )


def clustered(clusters: Iterable[Cluster]) -> Rate:
    """Repeats of a task are not new tasks.

    The variance is cluster-robust, with the factor C/(C-1) (Miller, arXiv 2411.00640). The interval
    is the exact one for as many independent items as would give that variance (Korn and Graubard,
    1998), but for no fewer than if repeats always agreed.
    """
    tasks = [cluster for cluster in clusters if cluster[1]]
    count, total = (sum(task[index] for task in tasks) for index in (0, 1))
    if all(items == distinct for _, items, distinct in tasks):
        return proportion(count, total)
    value, error = count / total, None
    effective = total**2 / sum(items**2 / distinct for _, items, distinct in tasks)
    if len(tasks) > 1:
        spread = sum((successes - value * items) ** 2 for successes, items, _ in tasks)
        error = sqrt(spread * len(tasks) / (len(tasks) - 1)) / total
    if error and error > 1e-12:
        effective = min(max(value * (1 - value) / error**2, effective), total)
    hits, misses = value * effective, (1 - value) * effective
    low = float(stats.beta.ppf(0.025, hits, misses + 1)) if count else 0.0
    high = float(stats.beta.ppf(0.975, hits + 1, misses)) if count < total else 1.0
    return Rate(
        count=count,
        total=total,
        value=value,
        interval=(low, high),
        standard_error=error if error and error > 1e-12 else None,
        clustered=True,
    )


@lru_cache(maxsize=1 << 14)
def among_k(passes: int, attempts: int, k: int) -> tuple[float, float]:
    """The chances that any and that all of k attempts pass, drawn without replacement."""
    none, every = stats.hypergeom.pmf([0, k], attempts, passes, k)
    return 1 - float(none), float(every)


@lru_cache(maxsize=1 << 14)
def sign_test(first_better: int, second_better: int) -> float:
    """Exact and two-sided. On passes and failures it is McNemar's test."""
    differing = first_better + second_better
    return float(stats.binomtest(first_better, differing).pvalue) if differing else 1.0


def standard_error(values: Sequence[float]) -> float | None:
    """Of their mean. Values that all agree tell nothing of their spread, and least that it is 0."""
    return float(stats.sem(values)) if values and max(values) - min(values) > 1e-12 else None


def unpaired(first: Rate, second: Rate) -> tuple[float, Interval] | None:
    """The difference of two rates, with Newcombe's interval (1998, method 10)."""
    if first.value is None or second.value is None or not (first.interval and second.interval):
        return None
    difference = first.value - second.value
    below = hypot(first.value - first.interval[0], second.interval[1] - second.value)
    above = hypot(first.interval[1] - first.value, second.value - second.interval[0])
    return difference, (difference - below, difference + above)
