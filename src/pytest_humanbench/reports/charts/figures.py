"""Each kind of chart as a matplotlib figure, which pyplot does not know of.

None and NaN are gaps. A series whose name starts with "people" or "human" is drawn in grey.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

from pytest_humanbench.reports.charts import layout
from pytest_humanbench.reports.charts.inputs import Interval, Tone, Values
from pytest_humanbench.reports.charts.library import our_settings
from pytest_humanbench.reports.charts.theme import (
    GREY,
    PEOPLE,
    SHADE,
    TINT,
    TONES,
    WASH,
    Fill,
    Pen,
    series_pens,
)
from pytest_humanbench.reports.text import finite

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Point = tuple[float, float]

_MOST_DOTS = 25  # on one line
_GAP = (math.nan, math.nan)


@our_settings()
def lines(
    title: str,
    series: Mapping[str, Sequence[tuple[float, float | None]]],
    *,
    x_label: str = "",
    y_label: str = "",
    y_range: Sequence[float] = (),
) -> "Figure":
    """A line for each series of (x, y). The y axis covers at least `y_range`."""
    pens = series_pens(series)
    points = [point for each in series.values() for point in each]
    xs, ys = [x for x, _ in points], [y for _, y in points]
    figure, axes = layout.plane(title, pens, xs, [*y_range, *ys], x_label, y_label)

    for name, each in series.items():
        line = [(x, y) if finite(x) and finite(y) else _GAP for x, y in each]
        _line(axes, line, pens[name])
        _dots(axes, line if len(line) <= _MOST_DOTS else _lone_points(line), pens[name].colour, size=5)
    return figure


@our_settings()
def histograms(
    title: str,
    centres: Sequence[float],
    series: Mapping[str, Values],
    *,
    marks: Mapping[str, float] | None = None,
    x_label: str = "",
    y_label: str = "share",
) -> "Figure":
    """Overlaid histograms over rising bin centres. `marks` are named upright lines, such as a mean."""
    marks = marks or {}
    pens = series_pens([*series, *marks])
    keys = {name: Fill(pen.colour, TINT) if name in series else pen for name, pen in pens.items()}
    half = min((after - before for before, after in pairwise(centres)), default=1) / 2
    edges = [edge for centre in centres for edge in (centre - half, centre + half)]
    heights = {name: [value if finite(value) else 0 for value in each] for name, each in series.items()}
    levels = [value for each in heights.values() for value in each]
    ys = [0, *levels] if any(levels) else [0, 1]
    figure, axes = layout.plane(title, keys, [*edges, *marks.values()], ys, x_label, y_label)

    for name, each in heights.items() if centres else ():
        at_both_edges = [height for height in each for _ in range(2)]
        outline = [(edges[0], 0), *zip(edges, at_both_edges, strict=True), (edges[-1], 0)]
        if pens[name] == PEOPLE:
            _area(axes, outline, Fill(GREY, TINT))
        else:
            _area(axes, outline, Fill(pens[name].colour, WASH))
            _line(axes, outline, pens[name])
    for name, value in marks.items():
        if finite(value):
            _line(axes, [(value, y) for y in axes.get_ylim()], pens[name])
    return figure


@our_settings()
def intervals(title: str, rows: Sequence[Interval], *, x_label: str = "") -> "Figure":
    """Estimates with their intervals, against their margins."""
    keys = {"margin": SHADE} if any(row.margin for row in rows) else {}
    values = [value for row in rows for value in (row.estimate, row.low, row.high, row.margin, -(row.margin or 0))]
    labels = [row.label for row in rows]
    figure, axes, middles = layout.labelled_rows(title, keys, labels, values, x_label)

    left, right = axes.get_xlim()
    # One line with gaps for each tone, since every artist takes time to make.
    spans: dict[Tone, list[Point]] = {}
    estimates: dict[Tone, list[Point]] = {}
    for row, middle in zip(rows, middles, strict=True):
        if finite(row.margin):
            _box(axes, (-row.margin, row.margin), (middle - 9, middle + 9), SHADE)
        if finite(row.low) or finite(row.high):
            # An open end runs to the edge.
            low = row.low if finite(row.low) else left
            high = row.high if finite(row.high) else right
            spans.setdefault(row.tone, []).extend([(low, middle), (high, middle), _GAP])
        if finite(row.estimate):
            estimates.setdefault(row.tone, []).append((row.estimate, middle))
    for tone, points in spans.items():
        _line(axes, points, Pen(TONES[tone]))
    for tone, points in estimates.items():
        _dots(axes, points, TONES[tone], size=7)
    return figure


def _lone_points(line: Iterable[Point]) -> list[Point]:
    """The points with a gap on both sides, which a line does not show."""
    stretches = [list(stretch) for is_gap, stretch in groupby(line, lambda point: point is _GAP) if not is_gap]
    return [stretch[0] for stretch in stretches if len(stretch) == 1]


def _line(axes: "Axes", points: Sequence[Point], pen: Pen) -> None:
    if points:
        xs, ys = zip(*points, strict=True)
        axes.plot(xs, ys, color=pen.colour, linestyle="--" if pen.dashed else "-", linewidth=2)


def _dots(axes: "Axes", points: Sequence[Point], colour: str, size: float) -> None:
    if points:
        xs, ys = zip(*points, strict=True)
        axes.plot(xs, ys, "o", color=colour, markersize=size, clip_on=False)


def _area(axes: "Axes", outline: Sequence[Point], fill: Fill) -> None:
    from matplotlib.patches import Polygon

    if outline:
        # `add_patch` would also work out the axes' limits, which are set already.
        axes.add_artist(Polygon(outline, facecolor=fill.colour, alpha=fill.opacity))


def _box(axes: "Axes", xs: tuple[float, float], ys: tuple[float, float], fill: Fill) -> None:
    (left, right), (top, bottom) = xs, ys
    _area(axes, [(left, top), (right, top), (right, bottom), (left, bottom)], fill)
