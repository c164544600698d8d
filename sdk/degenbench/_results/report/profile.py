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
from degenbench._results.readers.run_result import RunResult
from degenbench._results.report.comparisons import obstacle
from degenbench._results.report.grouping import Group
from degenbench._results.report.result import Configuration, ProfilePoint

CONDITIONS = ("knowledge", "guided", "independent")

Models = dict[str, tuple[str, str]]
"""The series and the stage, by a model's name."""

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


def _entry(place: str, entry: object) -> tuple[str, str]:
    if not isinstance(entry, dict) or "stage" not in entry or entry.keys() - {"series", "stage"}:
        raise UsageError(
            f"{place} needs a stage, and a series unless it is hosted, as in {_EXAMPLE}"
        )
    stage = str(entry["stage"]).strip().lower()
    if stage in (HOSTED, "hosted"):
        return UNKNOWN, HOSTED
    if stage not in STAGES:
        raise UsageError(f"{place}: {unknown('stage', stage, [*STAGES, HOSTED])}")
    if not isinstance(series := entry.get("series"), str) or not series.strip():
        raise UsageError(f"{place} needs the name of its series, as in {_EXAMPLE}")
    return tidy(series.strip()), stage


def place_models(runs: Iterable[RunResult], models: Models) -> list[str]:
    """The file has the last word, and may leave out a provider's prefix. Returns notes."""
    unused = dict.fromkeys(models)
    for run in runs:
        name = run.solver if run.solver in models else run.solver.partition("/")[2]
        if name in models:
            run.series, run.stage = models[name]
            unused.pop(name, None)
    return [f"No run was made by these models of the file: {some(unused)}."] if unused else []


def profile(
    groups: Sequence[Group], configurations: Sequence[Configuration]
) -> Iterator[ProfilePoint]:
    """A point for every family, condition and stage of each series."""
    found: dict[tuple[str, str, str, str], list[int]] = defaultdict(list)
    for number, each in enumerate(groups):
        solver = configurations[each.configuration]
        if each.family and solver.series != UNKNOWN and solver.stage in STAGES:
            found[solver.series, each.family, each.condition, solver.stage].append(number)
    for series in sorted({key[0] for key in found}):
        own = [key for key in found if key[0] == series]
        conditions = dict.fromkeys([*CONDITIONS, *(key[2] for key in own)])
        for family, condition in product(sorted({key[1] for key in own}), conditions):
            earliest: Group | None = None
            for stage in STAGES:
                numbers = found.get((series, family, condition, stage), [])
                reason = _why_not([groups[n] for n in numbers], earliest, configurations)
                if reason is None:
                    earliest = earliest or groups[numbers[0]]
                yield ProfilePoint(
                    series=series,
                    family=family,
                    condition=condition,
                    stage=stage,
                    cell=None if reason else numbers[0],
                    unavailable=reason,
                )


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
    if earliest.preset != cells[0].preset:
        reason = f"the preset differs ({earliest.preset} against {cells[0].preset})"
    return reason and f"beside {configurations[earliest.configuration].stage}, {reason}"
