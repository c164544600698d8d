"""Deciding which trials may be counted together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from degenbench._report.result import Configuration
from degenbench._report.trial import Trial
from degenbench._solver import SETUP, UNKNOWN

# The family, preset, condition, checker, series and stage, and then the set-up.
_Signature = tuple[str, ...]


@dataclass
class Group:
    """A cell's trials. A family of None is the sum of a configuration's other cells."""

    configuration: int
    family: str | None
    preset: str
    condition: str
    revision: str
    trials: list[Trial] = field(default_factory=list)

    @cached_property
    def by_task(self) -> dict[tuple[str, str], list[Trial]]:
        """Each task's trials, in the order of their attempts."""
        tasks: dict[tuple[str, str], list[Trial]] = defaultdict(list)
        for trial in sorted(self.trials, key=lambda each: (each.attempt or 0, each.started)):
            tasks[trial.family, trial.task].append(trial)
        return dict(tasks)

    @cached_property
    def tried(self) -> list[list[Trial]]:
        """The same, of the trials that were tried."""
        rows = ([each for each in row if each.was_tried] for row in self.by_task.values())
        return [row for row in rows if row]

    @cached_property
    def firsts(self) -> dict[tuple[str, str], Trial]:
        """Each task's first attempt, under the name that it has in every condition."""
        return {(row[0].family, row[0].pairing): row[0] for row in self.tried}


def group(trials: Iterable[Trial]) -> tuple[list[Configuration], list[Group]]:
    """Trials that differ in set-up or revision stay apart, and those without a task stay out."""
    pools: dict[tuple[str, _Signature], list[Trial]] = defaultdict(list)
    untried = []
    for trial in trials:
        if trial.was_tried:
            pools[trial.solver, _signature(trial)].append(trial)
        elif trial.task != UNKNOWN:
            untried.append(trial)
    for trial in untried:
        pools[_home_of(trial, pools)].append(trial)
    numbers: dict[tuple[str, ...], int] = {}
    groups = []
    for (solver, signature), pool in sorted(pools.items(), key=lambda item: item[0]):
        family, preset, condition, checker, *setup = signature
        number = numbers.setdefault((solver, *setup), len(numbers))
        for edition, members in enumerate(_by_edition(pool), start=1):
            revision = f"checker {checker}" + (
                f", tasks revised ({edition})" if edition > 1 else ""
            )
            groups.append(Group(number, family, preset, condition, revision, members))
    groups += _totals(groups)
    groups.sort(key=lambda each: (each.configuration, each.condition, each.family is None))
    return list(_configurations(numbers)), groups


def _signature(trial: Trial) -> _Signature:
    about = trial.family, trial.preset, trial.condition, trial.checker, trial.series, trial.stage
    return *about, *trial.setup


def _home_of(
    trial: Trial, pools: dict[tuple[str, _Signature], list[Trial]]
) -> tuple[str, _Signature]:
    """A trial that never ran lacks much, and must still weigh on its fellows' denominator."""
    own = trial.solver, _signature(trial)
    if own in pools:
        return own
    fitting = (
        (solver, signature)
        for solver, signature in pools
        if solver == trial.solver
        and all(mine in (UNKNOWN, other) for mine, other in zip(own[1], signature, strict=True))
    )
    return next(fitting, own)


def _by_edition(pool: list[Trial]) -> list[list[Trial]]:
    """A task that was changed under its old name is no repeat of the old one."""
    revisions: dict[str, list[str]] = defaultdict(list)
    editions: dict[int, list[Trial]] = defaultdict(list)
    for trial in sorted(pool, key=lambda each: each.started):
        known = revisions[trial.task]
        if trial.was_tried and trial.task_revision not in known:
            known.append(trial.task_revision)
        editions[known.index(trial.task_revision) if trial.task_revision in known else 0].append(
            trial
        )
    return [editions[number] for number in sorted(editions)]


def _totals(groups: list[Group]) -> Iterator[Group]:
    """Cells that repeat a family and preset differ in revision, and so have no sum."""
    rows: dict[tuple[int, str], list[Group]] = defaultdict(list)
    for each in groups:
        rows[each.configuration, each.condition].append(each)
    for (configuration, condition), parts in rows.items():
        if 1 < len(parts) == len({(part.family, part.preset) for part in parts}):
            presets = ", ".join(sorted({part.preset for part in parts}))
            trials = [trial for part in parts for trial in part.trials]
            yield Group(configuration, None, presets, condition, "", trials)


def _configurations(numbers: dict[tuple[str, ...], int]) -> Iterator[Configuration]:
    namesakes, seen = Counter(key[0] for key in numbers), Counter[str]()
    for name, series, stage, *setup in numbers:
        seen[name] += 1
        yield Configuration(
            label=f"{name} #{seen[name]}" if namesakes[name] > 1 else name,
            name=name,
            series=series,
            stage=stage,
            setup=dict(zip(SETUP, setup, strict=True)),
        )
