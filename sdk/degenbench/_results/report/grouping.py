"""Deciding which runs may be counted together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from degenbench._model.solver import SETUP, STAGES, UNKNOWN
from degenbench._results.readers.run_result import RunResult
from degenbench._results.report.result import Configuration, level_of

# The family, preset, mode, condition, checker, series, stage and step, and then the set-up.
_Signature = tuple[str, ...]
_Pool = tuple[str, _Signature]


@dataclass
class Group:
    """A cell's runs. A family of None is the sum of a configuration's other cells."""

    configuration: int
    family: str | None
    preset: str
    condition: str
    revision: str
    runs: list[RunResult] = field(default_factory=list)
    mode: str | None = None

    @property
    def level(self) -> str:
        """The preset, with a chain's mode."""
        return level_of(self.preset, self.mode)

    @property
    def setup(self) -> dict[str, str]:
        """That of its configuration, but for questions, which are put in a way of their own."""
        first = self.tried[0][0] if self.tried else self.runs[0]
        return dict(zip(SETUP, first.setup, strict=True))

    @cached_property
    def by_task(self) -> dict[tuple[str, str], list[RunResult]]:
        """Each task's runs, in the order of their attempts."""
        tasks: dict[tuple[str, str], list[RunResult]] = defaultdict(list)
        for run in sorted(self.runs, key=lambda each: (each.attempt or 0, each.started)):
            tasks[run.family, run.task].append(run)
        return dict(tasks)

    @cached_property
    def tried(self) -> list[list[RunResult]]:
        """The same, of the runs that were tried."""
        rows = ([each for each in row if each.was_tried] for row in self.by_task.values())
        return [row for row in rows if row]

    @cached_property
    def firsts(self) -> dict[tuple[str, str], RunResult]:
        """Each task's first attempt, under the name that it has in every condition."""
        return {(row[0].family, row[0].pairing): row[0] for row in self.tried}


def group(runs: Iterable[RunResult]) -> tuple[list[Configuration], list[Group]]:
    """Runs that differ in set-up or revision stay apart, and those without a task stay out."""
    pools: dict[_Pool, list[RunResult]] = defaultdict(list)
    untried = []
    for run in runs:
        if run.was_tried:
            pools[run.solver, _signature(run)].append(run)
        elif run.task != UNKNOWN:
            untried.append(run)
    kin: dict[_Pool, set[object]] = {
        key: {mark for each in pool for mark in (each.origin, each.task)}
        for key, pool in pools.items()
    }
    for run in sorted(untried, key=lambda each: _signature(each).count(UNKNOWN)):
        pools[home := _home_of(run, kin)].append(run)
        kin.setdefault(home, set())
    numbers: dict[tuple[str, ...], int] = {}
    groups, hosts = [], _hosts_of_knowledge(pools)
    for (solver, signature), pool in sorted(pools.items(), key=_in_order):
        family, preset, mode, condition, checker, *setup = signature
        own = solver, *setup
        number = numbers.setdefault(hosts.get(own, own), len(numbers))
        for edition, members in enumerate(_by_edition(pool), start=1):
            revision = f"checker {checker}" + (
                f", tasks revised ({edition})" if edition > 1 else ""
            )
            played = None if mode == UNKNOWN else mode
            groups.append(Group(number, family, preset, condition, revision, members, played))
    groups += _totals(groups)
    groups.sort(key=lambda each: (each.configuration, each.condition, each.family is None))
    return list(_configurations(numbers)), groups


def _in_order(item: tuple[_Pool, list[RunResult]]) -> tuple[object, ...]:
    """The checkpoints of a series come as they were trained."""
    (solver, signature), run = item[0], item[1][0]
    stage = STAGES.index(run.stage) if run.stage in STAGES else 0
    series = solver if run.series == UNKNOWN else run.series
    return series, stage, run.step or 0, solver, signature


def _signature(run: RunResult) -> _Signature:
    about = run.family, run.preset, run.mode, run.condition, run.checker, run.series, run.stage
    return *about, UNKNOWN if run.step is None else repr(run.step), *run.setup


def _home_of(run: RunResult, kin: dict[_Pool, set[object]]) -> _Pool:
    """A run that never ran lacks much, and must still weigh on its fellows' denominator.

    `kin` has the origins and tasks of each pool.
    """
    own = run.solver, _signature(run)
    fitting = (
        (solver, signature)
        for solver, signature in kin
        if solver == run.solver
        and all(mine in (UNKNOWN, other) for mine, other in zip(own[1], signature, strict=True))
    )
    return max(
        fitting,
        key=lambda pool: (run.origin in kin[pool], run.task in kin[pool], pool == own),
        default=own,
    )


def _hosts_of_knowledge(pools: Iterable[_Pool]) -> dict[_Signature, _Signature]:
    """Questions need no tools and no budget, which does not make their model another one.

    So a model's one set-up for questions goes with its one set-up for work.
    """
    models: dict[_Signature, dict[_Signature, set[bool]]] = defaultdict(dict)
    for solver, (_, _, _, condition, _, series, stage, step, *setup) in pools:
        model = solver, series, stage, step
        uses = models[model].setdefault((*model, *setup), set())
        uses.add(condition == "knowledge")
    hosts = {}
    for setups in models.values():
        guests = [each for each, uses in setups.items() if uses == {True}]
        workers = [each for each, uses in setups.items() if uses == {False}]
        if len(guests) == len(workers) == 1 and len(setups) == 2:
            one, other = (each[4 + SETUP.index("checkpoint")] for each in (*guests, *workers))
            if one == other or UNKNOWN in (one, other):
                hosts[guests[0]] = workers[0]
    return hosts


def _by_edition(pool: list[RunResult]) -> list[list[RunResult]]:
    """A task that was changed under its old name is no repeat of the old one."""
    revisions: dict[str, list[str]] = defaultdict(list)
    editions: dict[int, list[RunResult]] = defaultdict(list)
    of_origin: dict[int, int] = {}
    for run in sorted(pool, key=lambda each: (not each.was_tried, each.started)):
        if run.was_tried or run.task_revision != UNKNOWN:
            if run.task_revision not in (known := revisions[run.task]):
                known.append(run.task_revision)
            of_origin.setdefault(run.origin, number := known.index(run.task_revision))
        else:
            number = of_origin.get(run.origin, 0)
        editions[number].append(run)
    return [editions[number] for number in sorted(editions)]


def _totals(groups: list[Group]) -> Iterator[Group]:
    """No sum has chains, or cells that repeat a family and preset and so differ in revision."""
    rows: dict[tuple[int, str], list[Group]] = defaultdict(list)
    for each in (group for group in groups if group.mode is None):
        rows[each.configuration, each.condition].append(each)
    for (configuration, condition), parts in rows.items():
        if 1 < len(parts) == len({(part.family, part.preset) for part in parts}):
            presets = ", ".join(sorted({part.preset for part in parts}))
            runs = [run for part in parts for run in part.runs]
            yield Group(configuration, None, presets, condition, "", runs)


def _configurations(numbers: dict[tuple[str, ...], int]) -> Iterator[Configuration]:
    titles = [
        key[0] + ("" if key[3] == UNKNOWN else f" at {float(key[3]):.15g}") for key in numbers
    ]
    namesakes, seen = Counter(titles), Counter[str]()
    for title, (name, series, stage, step, *setup) in zip(titles, numbers, strict=True):
        seen[title] += 1
        yield Configuration(
            label=f"{title} #{seen[title]}" if namesakes[title] > 1 else title,
            step=None if step == UNKNOWN else float(step),
            name=name,
            series=series,
            stage=stage,
            setup=dict(zip(SETUP, setup, strict=True)),
        )
