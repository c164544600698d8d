"""Holding two cells against each other, where that is fair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

from degenbench._results.readers.run_result import RunResult
from degenbench._results.report.grouping import Group
from degenbench._results.report.result import Cell, Comparison, Configuration
from degenbench._results.report.statistics import sign_test, standard_error, unpaired

MOST_RIVALS = 20
"""More cells than this on one family would give a table that nobody reads."""

_MUST_AGREE = ("budget", "stopping_rule", "tools", "source_access", "harness", "environment")


def comparisons(
    groups: Sequence[Group],
    cells: Sequence[Cell],
    configurations: Sequence[Configuration],
    notes: list[str],
) -> Iterator[Comparison]:
    """Configurations on one family and condition; and each with a plan against itself without."""
    rivals: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for number, each in enumerate(groups):
        rivals["cells", each.family, each.level, each.condition].append(number)
        if each.condition in ("guided", "independent"):
            name = configurations[each.configuration].name
            rivals["conditions", each.family, each.level, name].append(number)
    for (kind, *_), numbers in rivals.items():
        if len(numbers) > MOST_RIVALS:
            notes[:] = [
                f"Only up to {MOST_RIVALS} cells of one family are compared with each other."
            ]
            continue
        for first, second in combinations(numbers, 2):
            if kind == "cells" or groups[first].condition != groups[second].condition:
                if reason := obstacle(groups[first], groups[second]):
                    yield Comparison(first=first, second=second, unavailable=reason)
                else:
                    yield _compare(first, second, groups, cells)


def obstacle(first: Group, second: Group) -> str | None:
    """Why two cells cannot be compared, if they cannot."""
    if not (first.tried and second.tried):
        return "one side has no tried task"
    one, other = first.setup, second.setup
    reasons = [
        f"not the same {key} ({one[key]} against {other[key]})"
        for key in _MUST_AGREE
        if one[key] != other[key]
    ]
    checkers = [{(t.family, t.checker) for t in each.firsts.values()} for each in (first, second)]
    if {family for family, _ in checkers[0]} != {family for family, _ in checkers[1]}:
        reasons.append("the families differ")
    elif checkers[0] != checkers[1]:
        reasons.append("the checkers' revisions differ")
    shared = first.firsts.keys() & second.firsts.keys()
    revised = sum(
        first.firsts[key].task_revision != second.firsts[key].task_revision for key in shared
    )
    if revised and first.condition == second.condition:
        reasons.append(f"the revisions of {revised:,} of the tasks differ")
    return "; ".join(reasons) or None


def _compare(first: int, second: int, groups: Sequence[Group], cells: Sequence[Cell]) -> Comparison:
    ones, others = groups[first].firsts, groups[second].firsts
    pairs = [(run, others[key]) for key, run in ones.items() if key in others]
    if groups[first].condition == "knowledge":
        pairs = [pair for pair in pairs if "refused" not in (pair[0].ending, pair[1].ending)]
    if gains := [_score(one) - _score(other) for one, other in pairs]:
        better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
        return Comparison(
            first=first,
            second=second,
            method="paired",
            tasks=len(gains),
            first_better=better,
            second_better=worse,
            difference=fmean(gains),
            standard_error=standard_error(gains),
            p=sign_test(better, worse),
        )
    apart = unpaired(*(cells[n].accuracy or cells[n].single_attempt for n in (first, second)))
    if apart is None:
        return Comparison(first=first, second=second, unavailable="one side has no figure")
    tasks = len(ones) + len(others)
    return Comparison(
        first=first,
        second=second,
        method="unpaired",
        tasks=tasks,
        difference=apart[0],
        interval=apart[1],
    )


def _score(run: RunResult) -> float:
    right, asked = run.measures.get("accuracy", (0, 0))
    return right / asked if asked and run.condition == "knowledge" else run.ending == "passed"
