"""The figures of one cell."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from statistics import fmean
from typing import get_args

from degenbench._model.verdict import SIGNALS, StepVerdict
from degenbench._results.readers.harness_logs import total
from degenbench._results.readers.run_result import Ending, RunResult
from degenbench._results.report import result
from degenbench._results.report.grouping import Group
from degenbench._results.report.statistics import among_k, clustered, proportion

Rows = Iterable[Sequence[RunResult]]
"""Runs, task by task."""

_USUAL_K = (1, 2, 5, 10, 20, 50, 100)


def cell_of(group: Group) -> result.Cell:
    """Whatever is said of the solver rests on the runs that were tried."""
    everything, tried = group.by_task.values(), group.tried
    flat = [run for row in tried for run in row]
    causes = Counter((t.ending, t.cause) for t in group.runs if not t.was_tried)
    accuracy, chance = _knowledge(tried) if group.condition == "knowledge" else (None, None)
    passes = {row[0].task: (sum(map(_passed, row)), len(row)) for row in tried}
    is_sum = group.family is None
    shares = [run.progress for run in flat if run.progress is not None]
    own = [] if is_sum else flat
    failed = Counter(name for run in own if not _passed(run) for name in run.mechanisms)
    met = Counter(name for run in own for name in run.mechanisms)
    return result.Cell(
        configuration=group.configuration,
        family=group.family,
        preset=group.preset,
        mode=group.mode,
        condition=group.condition,
        revision=group.revision,
        tasks=len(everything),
        outcomes=count_outcomes(group.runs),
        causes=tuple(
            result.Cause(outcome=o, cause=c, count=n) for (o, c), n in causes.most_common()
        ),
        out_of_budget=sum(run.stop == "budget" for run in flat),
        could_rebuild=sum(run.could_rebuild for run in flat),
        of_all=_rate(everything, _passed),
        of_tried=_rate(tried, _passed),
        not_tried=_rate(everything, lambda run: not run.was_tried),
        attempted=_rate(tried, lambda run: run.attempted),
        completed=_rate(tried, lambda run: _passed(run) if run.attempted else None),
        claimed=_rate(tried, lambda run: run.claimed),
        verified=_rate(tried, lambda run: _passed(run) if run.claimed else None),
        progress=fmean(shares) if shares else None,
        failed_checks=dict(Counter(name for run in own for name in run.failed_checks)),
        mechanisms={name: (failed[name], count) for name, count in met.items()},
        single_attempt=proportion(sum(_passed(row[0]) for row in tried), len(tried)),
        single_spending=spending([row[0] for row in tried]),
        spending=spending(flat),
        at_k=tuple(_at_k(tried)),
        disagreeing={task: each for task, each in sorted(passes.items()) if 0 < each[0] < each[1]},
        accuracy=accuracy,
        chance=chance,
        refused_questions=sum(map(_refused_questions, flat)) if accuracy else None,
        measures=() if is_sum or accuracy else tuple(_measures(flat)),
        judgments=() if is_sum else tuple(_judgments(flat)),
        chain_steps=tuple(_chain_steps(tried)),
    )


def solved_by_any(groups: Iterable[Group]) -> Iterator[result.SolvedByAny]:
    """For each kind of cell that more than one configuration has tried."""
    pools: dict[tuple[str, ...], list[Group]] = defaultdict(list)
    for group in groups:
        if group.family is not None and group.condition != "knowledge" and group.tried:
            pools[group.family, group.level, group.condition, group.revision].append(group)
    for (family, _, condition, revision), parts in sorted(pools.items()):
        runs = [run for part in parts for row in part.tried for run in row]
        if (configurations := len({part.configuration for part in parts})) > 1:
            tried = {(t.task, t.task_revision) for t in runs}
            solved = {(t.task, t.task_revision) for t in runs if _passed(t)}
            yield result.SolvedByAny(
                family=family,
                preset=parts[0].preset,
                mode=parts[0].mode,
                condition=condition,
                revision=revision,
                configurations=configurations,
                solved=proportion(len(solved), len(tried)),
                spending=spending(runs),
            )


def count_outcomes(runs: Iterable[RunResult]) -> dict[Ending, int]:
    """With every outcome, in one order."""
    counts = Counter(run.ending for run in runs)
    return {ending: counts[ending] for ending in get_args(Ending)}


def spending(runs: Sequence[RunResult]) -> result.Spending:
    """A sum with a gap in it is unknown."""
    tokens = total(run.tokens for run in runs)
    return result.Spending(
        attempts=len(runs),
        usd=total(run.usd for run in runs),
        tokens=None if tokens is None else int(tokens),
    )


def _passed(run: RunResult) -> bool:
    return run.ending == "passed"


def _rate(rows: Rows, holds: Callable[[RunResult], bool | None]) -> result.Rate:
    """A run for which `holds` gives None does not count."""
    answers = ([each for each in map(holds, row) if each is not None] for row in rows)
    return clustered((sum(row), len(row), 1) for row in answers)


def _at_k(tried: Sequence[Sequence[RunResult]]) -> Iterator[result.AtK]:
    most = max(map(len, tried), default=0)
    tasks = [(sum(map(_passed, row)), spending(row)) for row in tried] if most > 1 else []
    for k in sorted({*_USUAL_K, most}):
        if enough := [(passes, spent) for passes, spent in tasks if spent.attempts >= k]:
            chances = [among_k(passes, spent.attempts, k) for passes, spent in enough]
            usd, tokens = (
                total(
                    None if (n := getattr(s, name)) is None else k * n / s.attempts
                    for _, s in enough
                )
                for name in ("usd", "tokens")
            )
            yield result.AtK(
                k=k,
                tasks=len(enough),
                any_passes=fmean(chance for chance, _ in chances),
                all_pass=fmean(chance for _, chance in chances),
                spending=result.Spending(
                    attempts=k * len(enough),
                    usd=usd,
                    tokens=None if tokens is None else round(tokens),
                ),
            )


def _chain_steps(tried: Rows) -> Iterator[result.StepFigures]:
    tasks: dict[int, dict[int, list[StepVerdict]]] = defaultdict(lambda: defaultdict(list))
    for task, row in enumerate(tried):
        for step in (step for run in row for step in run.steps):
            tasks[step.number][task].append(step)
    for number, by_task in sorted(tasks.items()):
        figures: dict[str, object] = {"number": number}
        for name in (*SIGNALS, "solved", "verbosity_rose", "erosion_rose"):
            rows = [
                [value for step in row if (value := getattr(step, name)) is not None]
                for row in by_task.values()
            ]
            if name in SIGNALS:
                figures[name] = fmean(chain(*rows)) if any(rows) else None
            else:
                figures[name] = clustered((sum(row), len(row), 1) for row in rows)
        yield result.StepFigures.model_validate(figures)


def _knowledge(tried: Rows) -> tuple[result.Rate, float | None]:
    sheets = [
        [
            run
            for run in row
            if {"accuracy", "chance"} <= run.measures.keys() and run.ending != "refused"
        ]
        for row in tried
    ]
    scores = [[tuple(map(int, each.measures["accuracy"])) for each in row] for row in sheets if row]
    rate = clustered(
        (sum(s[0] for s in row), sum(s[1] for s in row), max(s[1] for s in row)) for row in scores
    )
    guessed = sum(
        each.measures["accuracy"][1]
        * each.measures["chance"][0]
        / max(each.measures["chance"][1], 1)
        for row in sheets
        for each in row
    )
    return rate, guessed / rate.total if rate.total else None


def _refused_questions(run: RunResult) -> int:
    one_by_one, answered = (run.measures.get(name, (0, 0)) for name in ("refused", "accuracy"))
    return int(one_by_one[0] + (answered[1] if run.ending == "refused" else 0))


def _measures(runs: Iterable[RunResult]) -> Iterator[result.MeasureSum]:
    found: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for run in runs:
        for name, pair in run.measures.items():
            found[name].append(pair)
    for name, pairs in found.items():
        count, whole = map(sum, zip(*pairs, strict=True))
        yield result.MeasureSum(name=name, count=count, total=whole, runs=len(pairs))


def _judgments(runs: Iterable[RunResult]) -> Iterator[result.JudgmentMean]:
    found: dict[tuple[str, str], list[float | None]] = defaultdict(list)
    for run in runs:
        for key, value in run.judgments.items():
            found[key].append(value)
    for (name, rater), values in found.items():
        rated = [value for value in values if value is not None]
        mean = fmean(rated) if rated else None
        yield result.JudgmentMean(
            name=name, rater=rater, mean=mean, rated=len(rated), runs=len(values)
        )
