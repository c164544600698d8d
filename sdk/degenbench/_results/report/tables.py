"""A report as tables of words, for the terminal, Markdown and the page alike."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from degenbench._model.solver import HOSTED, STAGES, UNKNOWN
from degenbench._results.readers.run_result import TRIED
from degenbench._results.report.profile import CONDITIONS, in_order
from degenbench._results.report.result import Cell, Comparison, Rate, Report, Spending, level_of

UNDEFINED = "undefined"
FAILURE_NOTES = {
    "check": "Among a family's tried runs, of all solvers.",
    "mechanism": "Among the tried runs whose task had it, of all solvers. A task has several, so "
    "this does not show which one made a run fail.",
}

_INTERVALS = "95% Wilson intervals in brackets; c marks one with repeats clustered by task."
_WHO = ("solver", "family", "condition")


@dataclass
class Table:
    """Each row belongs to the cell of that number, if to any."""

    title: str
    note: str
    heading: tuple[str, ...]
    rows: list[tuple[int | None, tuple[str, ...]]] = field(default_factory=list)

    def add(self, cell: int | None, *words: object) -> None:
        """Append a row."""
        self.rows.append((cell, tuple(map(str, words))))


def preamble(report: Report) -> list[str]:
    """Who may see it, and what was read."""
    counts = (f"{n:,} {name.replace('_', ' ')}" for name, n in report.outcomes.items() if n)
    lines = [
        "Public: only ids, configurations, outcomes and counts."
        if report.visibility == "public"
        else "Private: this can give tasks away. Publish only what --public writes.",
        f"Runs: {len(report.runs):,} in all; {', '.join(counts)}.",
    ]
    if report.duplicates:
        lines.append(f"{report.duplicates:,} were found twice, or regraded, and count once.")
    return [*lines, *report.notes]


def tables(report: Report) -> list[Table]:
    """Those that have rows."""
    parts = (
        *(_by_condition, _results, _chain_steps, _untried, _attempts, _repeats, _comparisons),
        *(_profiles, _failures, _details),
    )
    return [table for part in parts for table in part(report) if table.rows]


def figure_of(cell: Cell) -> Rate:
    """What stands for a cell in a profile."""
    return cell.accuracy or cell.of_tried


def spell_rate(rate: Rate, interval: bool = True) -> str:
    """Such as `45/104 (43.3%) [34.2, 52.9]`."""
    if rate.value is None or rate.interval is None:
        return f"0/0 ({UNDEFINED})"
    bounds = " [{:.1f}, {:.1f}]".format(*(100 * bound for bound in rate.interval))
    bounds += "c" if rate.clustered else ""
    return f"{rate.count}/{rate.total} ({rate.value:.1%}){bounds if interval else ''}"


def cell_names(report: Report) -> list[tuple[str, str, str]]:
    """Each cell's solver, family and condition, with whatever else tells it from its neighbours."""
    keys = [(c.configuration, c.family, c.level, c.condition) for c in report.cells]
    twins, names = Counter(keys), []
    for key, cell in zip(keys, report.cells, strict=True):
        family = "all families" if cell.family is None else cell.family
        family += "" if cell.preset == UNKNOWN or cell.family is None else f" {cell.level}"
        family += f" ({cell.revision})" if twins[key] > 1 else ""
        names.append((report.configurations[cell.configuration].label, family, cell.condition))
    return names


def _cells(
    report: Report, *, knowledge: bool | None = None
) -> Iterator[tuple[int, Cell, tuple[str, ...]]]:
    for number, (cell, names) in enumerate(zip(report.cells, cell_names(report), strict=True)):
        if knowledge in (None, cell.condition == "knowledge"):
            yield number, cell, names


def by_condition(report: Report) -> tuple[list[str], dict[tuple[str, str], dict[str, int]]]:
    """The conditions that have cells, and each cell's number by solver, family and condition."""
    rows: dict[tuple[str, str], dict[str, int]] = {}
    presets = in_order({cell.level for cell in report.cells})

    def place(cell: Cell) -> tuple[int, bool, str, int]:
        return cell.configuration, not cell.family, cell.family or "", presets.index(cell.level)

    named = sorted(_cells(report), key=lambda each: place(each[1]))
    for number, _, (solver, family, condition) in named:
        rows.setdefault((solver, family), {})[condition] = number
    present = {cell.condition for cell in report.cells}
    return [each for each in CONDITIONS if each in present] + sorted(present - {*CONDITIONS}), rows


def _by_condition(report: Report) -> Iterator[Table]:
    def spell(cell: Cell) -> str:
        missing = f", +{cell.not_tried.count:,} unavailable" * bool(cell.not_tried.count)
        return spell_rate(figure_of(cell)) + missing

    conditions, rows = by_condition(report)
    note = f"Right answers under knowledge, and otherwise passes of the tried runs. {_INTERVALS}"
    table = Table("Family by condition", note, (*_WHO[:2], *conditions))
    for names, cells in rows.items():
        figures = (spell(report.cells[cells[it]]) if it in cells else "-" for it in conditions)
        table.add(None, *names, *figures)
    yield table


def _results(report: Report) -> Iterator[Table]:
    heading: tuple[str, ...] = (
        "passed of all",
        "passed of tried",
        "unavailable of all",
        "progress",
    )
    table = Table("Results", _INTERVALS, (*_WHO, *heading))
    for number, cell, names in _cells(report, knowledge=False):
        rates = map(spell_rate, (cell.of_all, cell.of_tried, cell.not_tried))
        progress = UNDEFINED if cell.progress is None else f"{cell.progress:.2f}"
        table.add(number, *names, *rates, progress)
    yield table
    heading = (*_WHO[:2], "accuracy", "chance", "questions refused", "unavailable of all")
    table = Table("Knowledge", "Right answers among the questions that were not refused.", heading)
    for number, cell, names in _cells(report, knowledge=True):
        chance = UNDEFINED if cell.chance is None else f"{cell.chance:.1%}"
        table.add(
            number,
            *names[:2],
            spell_rate(figure_of(cell)),
            chance,
            f"{cell.refused_questions or 0:,}",
            spell_rate(cell.not_tried, False),
        )
    yield table


def _chain_steps(report: Report) -> Iterator[Table]:
    def trend(mean: float | None, rose: Rate) -> str:
        rises = f", rose in {rose.count}/{rose.total}" * bool(rose.total)
        return UNDEFINED if mean is None else f"{mean:.3f}{rises}"

    note = "Means over the tried runs that have the step. Verbosity and erosion decide no outcome."
    heading = ("step", "solved", "strict", "isolated", "core", "verbosity", "erosion")
    table = Table("Steps of chains", note, (*_WHO, *heading))
    for number, cell, names in _cells(report):
        for it in cell.chain_steps:
            rates = it.strict_pass_rate, it.isolated_pass_rate, it.core_pass_rate
            trends = trend(it.verbosity, it.verbosity_rose), trend(it.erosion, it.erosion_rose)
            passes = spell_rate(it.solved), *(f"{rate:.2f}" for rate in rates)
            table.add(number, *names, it.number, *passes, *trends)
    yield table


def _untried(report: Report) -> Iterator[Table]:
    note = "These count among all runs, and not among the tried."
    table = Table("Why runs were unavailable", note, (*_WHO, "runs", "outcome", "cause"))
    for number, cell, names in _cells(report):
        for each in cell.causes if cell.family else ():
            table.add(number, *names, each.count, each.outcome, each.cause or "not given")
    yield table
    note = "One whose task or solver is not known counts in no cell."
    table = Table("Unreadable and unfinished runs", note, ("run", "outcome", "cause"))
    for run in report.runs:
        if run.outcome in ("unreadable", "unfinished") or (
            run.cell is None and run.outcome not in TRIED
        ):
            table.add(run.cell, run.name, run.outcome, run.cause or "not given")
    yield table


def _attempts(report: Report) -> Iterator[Table]:
    heading = (*_WHO, "attempted", "passed of attempted", "refused", "out of budget", "unknown")
    attempts = Table("Attempts", report.attempt_rule, heading)
    note = "A claim is a last line `RESULT: success` or `RESULT: failure`, or what the record says."
    columns = (*_WHO, "claimed success", "verified of those", "said nothing")
    claims = Table("Claimed and verified success", note, columns)
    for number, cell, names in _cells(report, knowledge=False):
        tried, refused = cell.of_tried.total, cell.outcomes["refused"]
        rates = map(spell_rate, (cell.attempted, cell.completed))
        attempts.add(
            number, *names, *rates, refused, cell.out_of_budget, tried - cell.attempted.total
        )
        if cell.claimed.total:
            rates = map(spell_rate, (cell.claimed, cell.verified))
            claims.add(number, *names, *rates, tried - cell.claimed.total)
    yield from (attempts, claims)


def _spent(spending: Spending) -> tuple[str, ...]:
    usd = (
        UNKNOWN
        if spending.usd is None
        else f"{spending.usd:,.4g}"
        if spending.usd < 1
        else f"{spending.usd:,.2f}"
    )
    return (
        f"{spending.attempts:,}",
        usd,
        UNKNOWN if spending.tokens is None else f"{spending.tokens:,}",
    )


def _repeats(report: Report) -> Iterator[Table]:
    note = (
        "pass@k: any of k attempts passes. pass^k: all do. Both leave out tasks with fewer than k."
    )
    heading = (*_WHO, "figure", "value", "attempts", "USD", "tokens")
    table = Table("One attempt and many", note, heading)
    unsteady = Table("Tasks whose repeats disagree", "", (*_WHO, "task", "passed"))
    for number, cell, names in _cells(report, knowledge=False):
        table.add(
            number,
            *names,
            "single attempt",
            spell_rate(cell.single_attempt),
            *_spent(cell.single_spending),
        )
        for each in cell.at_k:
            chances = {f"pass@{each.k}": each.any_passes, f"pass^{each.k}": each.all_pass}
            for name, chance in list(chances.items())[: each.k]:
                table.add(
                    number,
                    *names,
                    name,
                    f"{chance:.1%} of {each.tasks:,} tasks",
                    *_spent(each.spending),
                )
        for task, (passes, attempts) in cell.disagreeing.items() if cell.family else ():
            unsteady.add(number, *names, task, f"{passes}/{attempts}")
    for pool in report.solved_by_any:
        family = pool.family if pool.preset == UNKNOWN else f"{pool.family} {pool.preset}"
        family = level_of(family, pool.mode)
        if any(
            other.revision != pool.revision
            for other in report.solved_by_any
            if other.family == pool.family
        ):
            family += f" ({pool.revision})"
        names = f"{pool.configurations} configurations", family, pool.condition
        table.add(None, *names, "solved by any", spell_rate(pool.solved), *_spent(pool.spending))
    yield from (table, unsteady)


def _comparisons(report: Report) -> Iterator[Table]:
    note = (
        "The first less the second, in points, on each task's first attempt. p is from the exact "
        "two-sided McNemar or sign test, and is not corrected for the number of comparisons."
    )
    table = Table("Comparisons", note, ("family", "first", "second", "difference"))
    names = cell_names(report)
    for each in report.comparisons:
        one, other = names[each.first], names[each.second]
        table.add(
            None, one[1], f"{one[0]}, {one[2]}", f"{other[0]}, {other[2]}", _spell_comparison(each)
        )
    yield table


def _spell_comparison(each: Comparison) -> str:
    if each.difference is None:
        return f"unavailable: {each.unavailable}"
    text = f"{100 * each.difference:+.1f}"
    if each.interval:
        return text + " [{:+.1f}, {:+.1f}], on different tasks".format(
            *(100 * n for n in each.interval)
        )
    error = UNDEFINED if each.standard_error is None else f"{100 * each.standard_error:.1f}"
    return (
        f"{text} (standard error {error}) on {each.tasks:,} paired tasks; "
        f"better on {each.first_better:,}, worse on {each.second_better:,}; p = {each.p:.3g}"
    )


def _profiles(report: Report) -> Iterator[Table]:
    note = "Accuracy under knowledge, and otherwise the passes among the tried."
    table = Table("Training stages", note, ("series", *_WHO[1:], *STAGES))
    for first in range(0, len(report.profile), len(STAGES)):
        points = report.profile[first : first + len(STAGES)]
        figures = (
            f"unavailable: {p.unavailable}"
            if p.cell is None
            else spell_rate(figure_of(report.cells[p.cell]))
            for p in points
        )
        table.add(None, points[0].series, points[0].panel, points[0].condition, *figures)
    yield table
    table = Table("Training steps", note, ("series", *_WHO[1:], "step", "figure"))
    for p in report.steps:
        figure = p.unavailable if p.cell is None else spell_rate(figure_of(report.cells[p.cell]))
        if p.unavailable != "no runs":
            table.add(p.cell, p.series, p.panel, p.condition, f"{p.step:.15g}", figure)
    yield table
    table = Table(
        "Hosted endpoints",
        "Their lineage is unknown, so they stand in no series.",
        (*_WHO, "figure"),
    )
    for number, cell, names in _cells(report):
        if report.configurations[cell.configuration].stage == HOSTED:
            table.add(number, *names, spell_rate(figure_of(cell)))
    yield table


def failures(report: Report, kind: str) -> list[tuple[str, str, int, int]]:
    """The family, name, failed runs and tried runs of each `check` or `mechanism`, worst first."""
    failed, tried = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    cells = [(cell.kind, cell) for _, cell, _ in _cells(report, knowledge=False) if cell.kind]
    of_family = Counter[str]()
    for family, cell in cells:
        of_family[family] += cell.of_tried.total
        checks = {name: (count, 0) for name, count in cell.failed_checks.items()}
        for name, (count, total) in (checks if kind == "check" else cell.mechanisms).items():
            failed[family, name] += count
            tried[family, name] += total
    rows = [
        (*key, count, tried[key] or of_family[key[0]]) for key, count in failed.items() if count
    ]
    return sorted(rows, key=lambda row: (-row[2] / row[3], -row[2], row))


def _failures(report: Report) -> Iterator[Table]:
    for kind, note in FAILURE_NOTES.items():
        table = Table(f"Failures by {kind}", note, ("family", kind, "failed of tried"))
        for family, name, count, total in failures(report, kind):
            table.add(None, family, name, f"{count}/{total} ({count / total:.1%})")
        yield table


def _details(report: Report) -> Iterator[Table]:
    note = "Sums over the tried runs that have the measure. They do not affect any outcome."
    measures = Table("Measures", note, (*_WHO, "measure", "count", "of", "ratio", "runs"))
    judgments = Table("Judgments", "", (*_WHO, "judgment", "rater", "mean", "rated"))
    for number, cell, names in _cells(report):
        for m in cell.measures:
            ratio = f"{m.count / m.total:.3f}" if m.total else UNDEFINED
            measures.add(
                number, *names, m.name, f"{m.count:,.12g}", f"{m.total:,.12g}", ratio, m.runs
            )
        for j in cell.judgments:
            mean = "not rated" if j.mean is None else f"{j.mean:.3f}"
            judgments.add(number, *names, j.name, j.rater, mean, f"{j.rated}/{j.runs}")
    setups = Table("Configurations", "Whatever is not listed is unknown.", ("solver", "set-up"))
    for each in report.configurations:
        facts = {"series": each.series, "stage": each.stage, **each.setup}
        known = (f"{key}: {value}" for key, value in facts.items() if value != UNKNOWN)
        setups.add(None, each.label, "; ".join(known) or UNKNOWN)
    yield from (measures, judgments, setups)
