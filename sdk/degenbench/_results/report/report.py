"""`report`: from stored results to figures and files."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from degenbench._base.errors import UsageError
from degenbench._base.folders import StrPath, require_free, write_files
from degenbench._model.refusal import Refusal, refusal_rule
from degenbench._results.readers.run_result import RunResult
from degenbench._results.readers.search import read_runs
from degenbench._results.report.result import Cell, Configuration, Report, Run

_ATTEMPT_RULE = (
    "A run is tried if its world started and its checker gave a verdict. It is an attempt if the "
    "solver called a tool, delivered, changed or requested anything, or ran out of budget. A "
    "provider's content block, or a last reply that declines, is a refusal and no attempt. On "
    "another benchmark's task, any other reply counts, and without a trajectory it is unknown."
)


def report(
    paths: StrPath | Iterable[StrPath],
    *,
    models: StrPath | None = None,
    refusal: str | Refusal | None = None,
    public: bool = False,
    csv: StrPath | None = None,
    markdown: StrPath | None = None,
    html: StrPath | None = None,
    svg: StrPath | None = None,
    force: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Add up the runs, Harbor jobs, verifiers traces and Inspect logs below `paths`.

    `models` is a file that gives each model's series and stage. `csv`, `markdown`, `html` and `svg`
    are files to write. With `public`, nothing in any of them tells of a task's contents.
    `refusal`, a regular expression or a function, replaces the rule for a reply that declines.
    """
    # These load scipy, which only a report needs.
    from degenbench._results.report import profile, text

    if html or svg:
        from degenbench._results.report import charts, page

    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    wanted = {"csv": csv, "markdown": markdown, "html": html, "svg": svg}
    files = {kind: Path(path) for kind, path in wanted.items() if path is not None}
    require_free(list(files.values()), force)
    known = {} if models is None else profile.read_models(models)
    runs, duplicates = read_runs(
        [os.fspath(path) for path in several], refusal_rule(refusal), progress
    )
    notes = profile.place_models(runs, known)
    if public:
        # By id, since the order of the folders may be that of the seeds.
        runs.sort(key=lambda each: (each.task, each.solver, each.attempt or 0, each.started))
        runs = [each.made_public(f"run {n}") for n, each in enumerate(runs, start=1)]
    summary = _add_up(runs, duplicates, notes, public)
    if svg is not None and not (summary.profile or summary.steps):
        raise UsageError("there is no profile to draw: give series and stages with --models FILE")
    makers: dict[str, Callable[[], str]] = {
        "csv": lambda: text.as_csv(summary),
        "markdown": lambda: text.as_markdown(summary),
        "html": lambda: page.as_page(summary, runs),
        "svg": lambda: charts.as_svg(summary),
    }
    write_files({path: makers[kind]() for kind, path in files.items()})
    return summary


def _add_up(runs: list[RunResult], duplicates: int, notes: list[str], public: bool) -> Report:
    from degenbench._results.report import cells, comparisons, grouping, profile

    configurations, groups = grouping.group(runs)
    figures = [cells.cell_of(each) for each in groups]
    limits: list[str] = []
    compared = tuple(comparisons.comparisons(groups, figures, configurations, limits))
    homes = {id(t): n for n, each in enumerate(groups) if each.family for t in each.runs}
    # Shared, since a set of its own would be most of each run.
    fields = set(Run.model_fields)
    return Report(
        visibility="public" if public else "private",
        attempt_rule=_ATTEMPT_RULE,
        outcomes=cells.count_outcomes(runs),
        duplicates=duplicates,
        notes=(*_rebuilding_notes(figures, configurations), *notes, *limits),
        configurations=tuple(configurations),
        cells=tuple(figures),
        solved_by_any=tuple(cells.solved_by_any(groups)),
        comparisons=compared,
        profile=tuple(profile.profile(groups, configurations)),
        steps=tuple(profile.profile(groups, configurations, by_step=True)),
        runs=tuple(
            Run.model_construct(
                fields,
                name=t.name,
                cell=homes.get(id(t)),
                task=t.task,
                outcome=t.ending,
                stop=t.stop,
                cause=t.cause,
            )
            for t in runs
        ),
    )


def _rebuilding_notes(cells: list[Cell], configurations: list[Configuration]) -> Iterator[str]:
    for number, configuration in enumerate(configurations):
        own = (cell for cell in cells if cell.configuration == number and cell.family)
        if flagged := [cell for cell in own if cell.could_rebuild]:
            count = sum(cell.could_rebuild for cell in flagged)
            families = ", ".join(sorted({str(cell.family) for cell in flagged}))
            yield (
                f"{configuration.label} had the network on rebuildable tasks in {count:,} of its "
                f"runs ({families}), and so could have fetched the truth. Use --key."
            )
