"""A report's charts, in Vega-Lite. Each mark has a `title`, a `figure` and its runs' `address`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlencode

from degenbench._base.errors import Unavailable, extra_cure
from degenbench._model.solver import STAGES
from degenbench._results.report.profile import in_order
from degenbench._results.report.result import Cell, ProfilePoint, Rate, Report
from degenbench._results.report.tables import (
    FAILURE_NOTES,
    cell_names,
    failures,
    figure_of,
    spell_rate,
)

try:
    import vl_convert
except ImportError as error:
    raise Unavailable(f"charts need vl-convert; run: {extra_cure('report')}") from error

Spec = dict[str, Any]

# Okabe and Ito's colours, which most colour-blind readers tell apart.
_COLOURS = ("#2f8fd0", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999999")
_CONDITIONS = dict(zip(("knowledge", "guided", "independent"), _COLOURS, strict=False))
_SHORT = dict(zip(STAGES, ("pre", "mid", "instruct", "post"), strict=True))
_MOST_FAILURES = 12
_SHARE = {"type": "quantitative", "scale": {"domain": [0, 1]}, "title": None}
_PERCENT = {**_SHARE, "axis": {"format": "%", "tickCount": 4}}
_TOLD = {"tooltip": {"field": "told"}, "description": {"field": "told"}}
_COLOUR = {"color": {"field": "colour", "type": "nominal", "scale": None}}
_POINT = {"type": "point", "filled": True, "size": 60, "opacity": 1, "cursor": "pointer"}


@dataclass
class Figure:
    """One chart, or a small one for each family, with the colours of its kinds of mark."""

    title: str
    note: str
    legend: dict[str, str]
    specs: list[Spec]


@cache
def library() -> str:
    """The script that draws them in a page."""
    return vl_convert.javascript_bundle()  # type: ignore[call-arg]  # Its stub lacks the default.


def figures(report: Report) -> list[Figure]:
    """Those that have marks."""
    parts = (_attempts, _profiles, _progress, _chain_steps, _costs, _presets, _failures)
    found = (figure for part in parts for figure in part(report))
    return [each for each in found if any(spec["data"]["values"] for spec in each.specs)]


def as_svg(report: Report) -> str:
    """The profiles over training stages and steps."""
    blocks = [
        {
            "title": {"text": f"{it.title} ({report.visibility})", "subtitle": it.note},
            "columns": 4,
            "concat": [{**spec, "width": 200} for spec in it.specs],
        }
        for it in _profiles(report)
    ]
    scale = {"domain": list(_CONDITIONS), "range": list(_CONDITIONS.values())}
    key = {"color": {"field": "it", "scale": scale, "legend": {"orient": "top", "title": None}}}
    legend = {"data": {"values": []}, "mark": "circle", "encoding": key, "height": 1, "width": 1}
    config = {"view": {"stroke": None}, "title": {"anchor": "start"}}
    return vl_convert.vegalite_to_svg({"vconcat": [legend, *blocks], "config": config}) + "\n"


def _mark(title: str, figure: str, query: dict[str, object], **fields: object) -> Spec:
    address = f"#runs?{urlencode(query)}" if query else None
    told = f"{title}: {figure}"
    return {"title": title, "figure": figure, "told": told, "address": address, **fields}


def _bounds(rate: Rate) -> Spec:
    low, high = rate.interval or (None, None)
    return {"value": rate.value, "low": low, "high": high}


def _whole_cells(report: Report) -> Iterator[tuple[int, Cell, str]]:
    """For each solver and condition of work its sum over families, or else its cells."""
    summed = {(it.configuration, it.condition) for it in report.cells if it.family is None}
    for number, (cell, names) in enumerate(zip(report.cells, cell_names(report), strict=True)):
        is_part = cell.family and not cell.mode and (cell.configuration, cell.condition) in summed
        if cell.condition != "knowledge" and not is_part:
            yield number, cell, ", ".join(names if cell.family else names[::2])


def _rows(marks: list[Spec], *, as_bars: bool = False, is_rate: bool = True) -> Spec:
    """A row for each `row`, in which marks of each `colour` have a place of their own."""
    rows, kinds = ([*dict.fromkeys(mark[key] for mark in marks)] for key in ("row", "kind"))
    # A solver's name gets a line of its own.
    lines = "split(replace(datum.label, ', ', '\\n'), '\\n')"
    axis = {"labelExpr": lines, "labelLimit": 150, "labelPadding": 8, "ticks": False}
    axis["labelOffset"] = 0 if len(kinds) == 1 else -5
    y = {"field": "row", "scale": {"domain": rows}, "title": None, "axis": axis}
    offset = {"field": "kind", "scale": {"domain": kinds}}
    x = _PERCENT if is_rate else {**_SHARE, "axis": {"tickCount": 4}}
    shape = {"type": "bar", "cursor": "pointer"} if as_bars else _POINT
    layers: list[Spec] = [
        {"mark": "rule", "encoding": {"x": {"field": "low", **x}, "x2": {"field": "high"}}},
        {"mark": shape, "encoding": {"x": {"field": "value", **x}}},
        {
            "transform": [{"filter": "datum.value === null"}],
            "mark": {"type": "text", "align": "left", "x": 4, "cursor": "pointer"},
            "encoding": {"text": {"value": "× unavailable"}},
        },
    ]
    return {
        "data": {"values": marks},
        "height": len(rows) * (8 + 11 * len(kinds)),
        "encoding": {"y": y, "yOffset": offset, **_COLOUR, **_TOLD},
        "layer": layers[as_bars:],
    }


def _attempts(report: Report) -> Iterator[Figure]:
    legend = {"attempted, of the tried": _COLOURS[3], "passed, of the attempted": _COLOURS[0]}
    marks = [
        _mark(f"{title}: {kind}", spell_rate(rate), {"cell": number}, row=title, kind=kind)
        | {"colour": legend[kind], **_bounds(rate)}
        for number, cell, title in _whole_cells(report)
        for kind, rate in zip(legend, (cell.attempted, cell.completed), strict=True)
    ]
    note = "Lines are 95% intervals. A refusal is no attempt."
    yield Figure("Attempt rate and completion rate", note, legend, [_rows(marks)])


def _profiles(report: Report) -> Iterator[Figure]:
    note = "Lines are 95% intervals, the dashed one is chance, and × marks what is unavailable."
    for over, points in (("stages", report.profile), ("steps", report.steps)):
        series: dict[str, dict[str, list[Spec]]] = defaultdict(lambda: defaultdict(list))
        for point in points:
            series[point.series][point.panel].append(_point(report, point))
        for name, families in series.items():
            specs = [_panel(family, marks, over) for family, marks in families.items()]
            yield Figure(f"{name}: training {over}", note, _CONDITIONS, specs)


def _point(report: Report, point: ProfilePoint) -> Spec:
    place = point.stage if point.step is None else f"step {point.step:.15g}"
    title = f"{point.panel}, {point.condition}, {place}"
    fields = {"x": _SHORT.get(point.stage, point.step), "condition": point.condition}
    fields["colour"] = _CONDITIONS.get(point.condition, _COLOURS[-1])
    if point.cell is None:
        return _mark(title, f"unavailable: {point.unavailable}", {}, value=None, **fields)
    rate, chance = figure_of(cell := report.cells[point.cell]), cell.chance
    return _mark(title, spell_rate(rate), {"cell": point.cell}, chance=chance, **fields) | _bounds(
        rate
    )


def _panel(family: str, marks: list[Spec], over: str) -> Spec:
    """What is unavailable is marked below the axis, where it cannot be taken for 0."""
    across: Spec = {"x": {"field": "x", "title": None}}
    if over == "stages":
        across["x"] |= {"type": "ordinal", "scale": {"domain": [*_SHORT.values()]}}
        across["x"]["axis"] = {"labelAngle": 0, "ticks": False}
        conditions = [*dict.fromkeys(mark["condition"] for mark in marks)]
        across["xOffset"] = {"field": "condition", "scale": {"domain": conditions}}
    else:
        scale = {"domain": [marks[0]["x"], marks[-1]["x"]], "zero": False, "padding": 8}
        axis = {"tickCount": 3, "format": "~s", "grid": False}
        across["x"] |= {"type": "quantitative", "scale": scale, "axis": axis}
    up = {**_SHARE, "scale": {"domain": [-0.22, 1], "nice": False}}
    up["axis"] = {"format": "%", "values": [0, 0.5, 1], "domain": False, "ticks": False}
    # Over steps they would lie on top of each other.
    below = (
        "-0.13"
        if over == "stages"
        else f"-0.06 - 0.06 * indexof({[*_CONDITIONS]}, datum.condition)"
    )
    layers: Sequence[tuple[object, Spec]] = (
        ({"type": "line", "opacity": 0.5, "invalid": "filter"}, {"y": {"field": "value", **up}}),
        ("rule", {"y": {"field": "low", **up}, "y2": {"field": "high"}}),
        ({**_POINT, "size": 40}, {"y": {"field": "value", **up}}),
        ({"type": "text", "text": "×"}, {"y": {"field": "below", **up}}),
    )
    chance = {"y": {"field": "chance", "aggregate": "max", **up}}
    dashed = {
        "type": "rule",
        "strokeDash": [3, 3],
        "color": _CONDITIONS["knowledge"],
        "aria": False,
    }
    return {
        "title": {"text": family, "fontSize": 12, "anchor": "start", "limit": 180},
        "data": {"values": marks},
        "height": 110,
        "transform": [{"calculate": f"datum.value === null ? {below} : null", "as": "below"}],
        "layer": [
            {"mark": dashed, "encoding": chance},
            *(
                {"mark": mark, "encoding": {**across, **own, **_COLOUR, **(_TOLD if n else {})}}
                for n, (mark, own) in enumerate(layers)
            ),
        ],
    }


def _progress(report: Report) -> Iterator[Figure]:
    legend = {"mean progress": _COLOURS[4], "share that passed": _COLOURS[0]}
    marks = [
        _mark(f"{title}: {kind}", f"{value:.2f}", {"cell": number}, row=title, kind=kind)
        | {"colour": legend[kind], "value": value}
        for number, cell, title in _whole_cells(report)
        if cell.progress is not None
        for kind, value in zip(legend, (cell.progress, cell.of_tried.value or 0), strict=True)
    ]
    note = "Partial credit beside whole passes, over the tried runs."
    yield Figure("Progress", note, legend, [_rows(marks, as_bars=True, is_rate=False)])


def _chain_steps(report: Report) -> Iterator[Figure]:
    legend = dict(
        zip(("solved", "strict pass rate", "verbosity", "erosion"), _COLOURS, strict=False)
    )
    encoding = {
        "x": {"field": "step", "type": "ordinal", "axis": {"labelAngle": 0}},
        "y": {"field": "value", **_SHARE, "axis": {"tickCount": 4}},
        **_COLOUR,
    }
    layers = [{"mark": {"type": "line", "aria": False}}, {"mark": _POINT, "encoding": _TOLD}]
    for number, (cell, names) in enumerate(zip(report.cells, cell_names(report), strict=True)):
        marks = [
            _mark(f"step {it.number}: {kind}", f"{value:.2f}", {"cell": number}, step=it.number)
            | {"colour": legend[kind], "value": value}
            for it in cell.chain_steps
            for kind, value in zip(
                legend,
                (it.solved.value, it.strict_pass_rate, it.verbosity, it.erosion),
                strict=True,
            )
            if value is not None
        ]
        spec = {"data": {"values": marks}, "height": 140, "encoding": encoding, "layer": layers}
        note = "Means over the tried runs that have the step."
        yield Figure(f"Steps: {', '.join(names)}", note, legend, [spec])


def _costs(report: Report) -> Iterator[Figure]:
    cells = list(_whole_cells(report))
    in_usd = any(cell.spending.usd for _, cell, _ in cells)
    unit, marks, legend = "USD" if in_usd else "tokens", [], dict[str, str]()
    for number, cell, title in cells:
        if (spent := cell.spending.usd if in_usd else cell.spending.tokens) is not None:
            cost, solver = spent / cell.spending.attempts, report.configurations[cell.configuration]
            colour = legend.setdefault(solver.label, _COLOURS[len(legend) % len(_COLOURS)])
            figure = f"{spell_rate(cell.of_tried)} at {cost:,.4g} {unit} a run"
            fields = {"cost": cost, "colour": colour, "condition": cell.condition}
            marks.append(_mark(title, figure, {"cell": number}, **fields) | _bounds(cell.of_tried))
    shape = {"field": "condition", "legend": {"orient": "bottom", "title": None}}
    across = {
        "field": "cost",
        "type": "quantitative",
        "title": f"{unit} a run",
        "scale": {"padding": 10},
    }
    spec = {
        "data": {"values": marks},
        "height": 180,
        "encoding": {"x": across | {"axis": {"tickCount": 5}}, **_COLOUR, **_TOLD},
        "layer": [
            {
                "mark": "rule",
                "encoding": {"y": {"field": "low", **_PERCENT}, "y2": {"field": "high"}},
            },
            {"mark": _POINT, "encoding": {"y": {"field": "value", **_PERCENT}, "shape": shape}},
        ],
    }
    note = "Passes among the tried. A solver with a gap in its costs is left out."
    yield Figure("Cost against passes", note, legend, [spec])


def _presets(report: Report) -> Iterator[Figure]:
    cells = [
        (n, it) for n, it in enumerate(report.cells) if it.family and it.condition != "knowledge"
    ]
    order = in_order({cell.preset for _, cell in cells})
    legend = {preset: _COLOURS[n % len(_COLOURS)] for n, preset in enumerate(order)}
    rows: dict[str, dict[str, list[Spec]]] = defaultdict(lambda: defaultdict(list))
    for number, cell in sorted(cells, key=lambda it: order.index(it[1].preset)):
        row = f"{report.configurations[cell.configuration].label}, {cell.condition}"
        title, rate = f"{row}, {cell.family} {cell.level}", cell.of_tried
        mark = _mark(title, spell_rate(rate), {"cell": number}, row=row, kind=cell.preset)
        rows[str(cell.kind)][row].append(mark | {"colour": legend[cell.preset], **_bounds(rate)})
    for family, by_row in sorted(rows.items()):
        marks = [mark for row in by_row.values() if len(row) > 1 for mark in row]
        own = {
            kind: colour
            for kind, colour in legend.items()
            if any(it["kind"] == kind for it in marks)
        }
        note = "Passes among the tried, with 95% intervals."
        yield Figure(f"Presets of {family}", note, own, [_rows(marks)])


def _failures(report: Report) -> Iterator[Figure]:
    for kind, note in FAILURE_NOTES.items():
        marks = [
            _mark(
                row := f"{family}: {name}",
                f"{count} of {total} failed",
                {"family": family, kind: name},
            )
            | {"row": row, "kind": kind, "colour": _COLOURS[1], "value": count / total}
            for family, name, count, total in failures(report, kind)[:_MOST_FAILURES]
        ]
        yield Figure(f"The {kind}s that fail most", note, {}, [_rows(marks, as_bars=True)])
