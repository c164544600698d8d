"""The training-stage profile as SVG: a panel for each family, and a line for each condition."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise

from degenbench._model.solver import STAGES
from degenbench._results.report.result import ProfilePoint, Report
from degenbench._results.report.tables import figure_of, spell_rate

_COLUMNS, _WIDTH, _HEIGHT = 4, 270, 190
_LEFT, _TOP, _INNER_WIDTH, _INNER_HEIGHT = 42, 26, 216, 116
_HEAD = 62
# Okabe and Ito's colours, which most colour-blind readers tell apart.
_COLOURS = {"knowledge": "#0072b2", "guided": "#d55e00", "independent": "#009e73"}
_GREY, _FAINT = "#666", "#ddd"
_SHORT = ("pre", "mid", "instruct", "post")


def as_svg(report: Report) -> str:
    """One block for each series."""
    series: dict[str, dict[str, list[ProfilePoint]]] = defaultdict(lambda: defaultdict(list))
    for point in report.profile:
        series[point.series][point.family].append(point)
    parts, top = list[str](), 0
    for name, families in series.items():
        parts += _head(f"{name}: training stages ({report.visibility})", top)
        for index, (family, points) in enumerate(families.items()):
            row, column = divmod(index, _COLUMNS)
            place = f"translate({column * _WIDTH + _LEFT} {top + _HEAD + row * _HEIGHT + _TOP})"
            parts += [f'<g transform="{place}">', *_axes(family), *_panel(report, points), "</g>"]
        top += _HEAD + -(-len(families) // _COLUMNS) * _HEIGHT
    width = _COLUMNS * _WIDTH
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {top}" role="img" '
            'font-family="sans-serif" font-size="11" aria-label="Training-stage profile">',
            f'<rect width="{width}" height="{top}" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _text(x: float, y: float, words: str, colour: str = _GREY, extra: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" fill="{colour}"{extra}>{escape(words)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, extra: str = "") -> str:
    return f'<path d="M{x1:g} {y1:.1f}L{x2:g} {y2:.1f}" stroke="{colour}"{extra}/>'


def _height(share: float) -> float:
    return _INNER_HEIGHT * (1 - share)


def _head(title: str, top: int) -> Iterator[str]:
    yield _text(10, top + 20, title, "#111", ' font-size="15" font-weight="bold"')
    for index, (condition, colour) in enumerate(_COLOURS.items()):
        figure = "accuracy" if condition == "knowledge" else "passed of tried"
        yield _text(10 + 175 * index, top + 40, f"● {condition}: {figure}", colour)
    yield _text(
        10,
        top + 56,
        "Bars are 95% intervals, the dashed line is chance, and × marks what is unavailable.",
    )


def _axes(family: str) -> Iterator[str]:
    yield _text(0, -10, family[:30], "#111", ' font-size="13" font-weight="bold"')
    for share in (0, 0.5, 1):
        yield _line(0, _height(share), _INNER_WIDTH, _height(share), _FAINT)
        yield _text(-5, _height(share) + 4, f"{share:.0%}", extra=' text-anchor="end"')
    for stage, word in zip(STAGES, _SHORT, strict=True):
        yield _text(_middle(stage), _INNER_HEIGHT + 30, word, extra=' text-anchor="middle"')


def _middle(stage: str) -> float:
    return _INNER_WIDTH * (STAGES.index(stage) + 0.5) / len(STAGES)


def _panel(report: Report, points: Sequence[ProfilePoint]) -> Iterator[str]:
    """What is unavailable is marked below the axis, where it cannot be taken for 0."""
    conditions = list(dict.fromkeys(point.condition for point in points))
    drawn: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for point in points:
        colour, title = _COLOURS.get(point.condition, _GREY), f"{point.condition}, {point.stage}"
        x = _middle(point.stage) + 10 * (conditions.index(point.condition) - 1)
        cell = None if point.cell is None else report.cells[point.cell]
        rate = cell and figure_of(cell)
        if not cell or not rate or rate.value is None or not rate.interval:
            cross = _text(x, _INNER_HEIGHT + 15, "×", colour, ' text-anchor="middle"')
            yield f"<g><title>{escape(f'{title}: {point.unavailable}')}</title>{cross}</g>"
            continue
        if cell.chance is not None and not drawn[point.condition]:
            level = _height(cell.chance)
            yield _line(0, level, _INNER_WIDTH, level, colour, ' stroke-dasharray="3 3"')
        drawn[point.condition].append((x, y := _height(rate.value)))
        yield f'<g data-cell="{point.cell}"><title>{escape(f"{title}: {spell_rate(rate)}")}</title>'
        yield _line(
            x, _height(rate.interval[0]), x, _height(rate.interval[1]), colour, ' stroke-width="2"'
        )
        yield f'<circle cx="{x:g}" cy="{y:.1f}" r="3.5" fill="{colour}"/></g>'
    for condition, places in drawn.items():
        for start, end in pairwise(places):
            yield _line(
                *start, *end, _COLOURS.get(condition, _GREY), ' opacity=".4" pointer-events="none"'
            )
