"""The training-stage profile: which model is which stage of which series, and the cells for it."""

import json
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

from degenbench._base.errors import UsageError, unknown
from degenbench._base.folders import StrPath
from degenbench._base.messages import some, tidy
from degenbench._model.findings import Mismatch
from degenbench._model.solver import HOSTED, STAGES, UNKNOWN
from degenbench._model.submission import Submission
from degenbench._results.readers.run_result import RunResult, number
from degenbench._results.report.comparisons import obstacle
from degenbench._results.report.grouping import Group
from degenbench._results.report.result import Configuration, ProfilePoint

CONDITIONS = ("knowledge", "guided", "independent")

Models = dict[str, tuple[str, str, float | None]]
"""The series, the stage and the step, by a model's name."""

_Place = str | float
_PRESETS = ("easy", "medium", "hard", "expert")

_EXAMPLE = '"org/model" = { series = "S", stage = "pretrained" }'


def read_models(path: StrPath) -> Models:
    """A TOML or JSON file."""
    file = Path(path).resolve()
    try:
        text = Submission(file.parent).read_text(file.name)
        entries = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except (Mismatch, ValueError, RecursionError) as error:
        raise UsageError(f"cannot use {path}: {error}; a line reads {_EXAMPLE}") from error
    return {tidy(name): _entry(f"{path}: {name!r}", entry) for name, entry in entries.items()}


def _entry(place: str, entry: object) -> tuple[str, str, float | None]:
    keys = entry.keys() if isinstance(entry, dict) else set()
    if not isinstance(entry, dict) or not keys - {"series"} or keys - {"series", "stage", "step"}:
        raise UsageError(
            f"{place} needs a stage or a step, and a series unless it is hosted, as in {_EXAMPLE}"
        )
    stage, step = str(entry.get("stage", UNKNOWN)).strip().lower(), number(entry.get("step"))
    if stage in (HOSTED, "hosted"):
        return UNKNOWN, HOSTED, None
    if "stage" in entry and stage not in STAGES:
        raise UsageError(f"{place}: {unknown('stage', stage, [*STAGES, HOSTED])}")
    if "step" in entry and step is None:
        raise UsageError(f"{place}: a step is a number, not {entry['step']!r}")
    if not isinstance(series := entry.get("series"), str) or not series.strip():
        raise UsageError(f"{place} needs the name of its series, as in {_EXAMPLE}")
    return tidy(series.strip()), stage, step


def place_models(runs: Iterable[RunResult], models: Models) -> list[str]:
    """The file has the last word, and may leave out a provider's prefix. Returns notes."""
    unused = dict.fromkeys(models)
    for run in runs:
        name = run.solver if run.solver in models else run.solver.partition("/")[2]
        if name in models:
            run.series, run.stage, step = models[name]
            run.step = run.step if step is None else step
            unused.pop(name, None)
    return [f"No run was made by these models of the file: {some(unused)}."] if unused else []


def profile(
    groups: Sequence[Group], configurations: Sequence[Configuration], *, by_step: bool = False
) -> Iterator[ProfilePoint]:
    """A point for every family, condition and stage, or step, of each series."""
    found: dict[str, dict[tuple[str, str, _Place], list[int]]] = defaultdict(dict)
    for index, each in enumerate(groups):
        solver = configurations[each.configuration]
        place = solver.step if by_step else solver.stage if solver.stage in STAGES else None
        if each.family and solver.series != UNKNOWN and place is not None:
            found[solver.series].setdefault((each.family, each.condition, place), []).append(index)
    for series, own in sorted(found.items()):
        conditions = dict.fromkeys([*CONDITIONS, *(key[1] for key in own)])
        places: Sequence[_Place] = sorted({key[2] for key in own}) if by_step else STAGES
        for (family, preset), condition in product(_panels(own, groups), conditions):
            earliest: Group | None = None
            for place in places:
                cells = own.get((family, condition, place), [])
                cells = [n for n in cells if preset in (None, groups[n].level)]
                cells = _latest(cells, groups, configurations)
                reason = _why_not([groups[n] for n in cells], earliest, configurations)
                if reason is None:
                    earliest = earliest or groups[cells[0]]
                yield ProfilePoint(
                    series=series,
                    family=family,
                    preset=preset,
                    condition=condition,
                    stage=place if isinstance(place, str) else UNKNOWN,
                    step=None if isinstance(place, str) else place,
                    cell=None if reason else cells[0],
                    unavailable=reason,
                )


def _panels(
    cells: dict[tuple[str, str, _Place], list[int]], groups: Sequence[Group]
) -> Iterator[tuple[str, str | None]]:
    """A family that one checkpoint met at several presets has a profile for each."""
    for family in sorted({key[0] for key in cells}):
        met = [{groups[n].level for n in each} for key, each in cells.items() if key[0] == family]
        if any(len(presets) > 1 for presets in met):
            yield from ((family, preset) for preset in in_order(set().union(*met)))
        else:
            yield family, None


def in_order(presets: set[str]) -> list[str]:
    """The usual ones from easy to expert, and then the others."""
    ranks = {name: rank for rank, name in enumerate(_PRESETS)}
    return sorted(presets, key=lambda it: (ranks.get(it.partition(" (")[0], len(ranks)), it))


def _latest(
    cells: list[int], groups: Sequence[Group], configurations: Sequence[Configuration]
) -> list[int]:
    """A stage with checkpoints at several steps is what its last one is."""
    steps = [configurations[groups[n].configuration].step for n in cells]
    if None in steps:
        return cells
    last = max((step for step in steps if step is not None), default=None)
    return [n for n, step in zip(cells, steps, strict=True) if step == last]


def _why_not(
    cells: list[Group], earliest: Group | None, configurations: Sequence[Configuration]
) -> str | None:
    if not cells:
        return "no runs"
    if len(cells) > 1:
        return f"{len(cells)} cells differ in model, set-up, preset or revision, and are not pooled"
    if not cells[0].tried:
        return "no task was tried"
    if earliest is None:
        return None
    reason = obstacle(earliest, cells[0])
    if earliest.level != cells[0].level:
        reason = f"the preset differs ({earliest.level} against {cells[0].level})"
    first = configurations[earliest.configuration]
    return reason and f"beside {first.stage if first.step is None else first.label}, {reason}"
