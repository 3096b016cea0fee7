"""Each kind of chart as a matplotlib figure, which pyplot does not know of.

None and NaN are gaps. A series whose name starts with "people" or "human" is drawn in grey.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

from pytest_humanbench.reports.charts import layout
from pytest_humanbench.reports.charts.inputs import Band, Interval, Patch, Tone, Values
from pytest_humanbench.reports.charts.library import our_settings
from pytest_humanbench.reports.charts.svg import tooltip
from pytest_humanbench.reports.charts.theme import (
    GREY,
    INK,
    PEOPLE,
    SERIES,
    SHADE,
    TINT,
    TONES,
    WASH,
    Fill,
    Pen,
    series_pens,
)
from pytest_humanbench.reports.text import finite, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Point = tuple[float, float]

_MOST_DOTS = 25  # on one line
_AS_PEOPLE = "People"
_GAP = (math.nan, math.nan)


@our_settings()
def lines(
    title: str,
    series: Mapping[str, Sequence[tuple[float, float | None]]],
    *,
    band: Band | None = None,
    x_label: str = "",
    y_label: str = "",
    y_range: Sequence[float] = (),
) -> "Figure":
    """A line for each series of (x, y). The y axis covers at least `y_range`."""
    pens = series_pens(series)
    shaded = [point for point in band.points if all(map(finite, point))] if band else []
    outline = [(x, high) for x, _, high in shaded] + [(x, low) for x, low, _ in reversed(shaded)]
    points = [*outline, *(point for each in series.values() for point in each)]
    keys: layout.Keys = {**pens, band.name: SHADE} if band and shaded else pens
    xs, ys = [x for x, _ in points], [y for _, y in points]
    figure, axes = layout.plane(title, keys, xs, [*y_range, *ys], x_label, y_label)

    _area(axes, outline, SHADE)
    for name, each in series.items():
        line = [(x, y) if finite(x) and finite(y) else _GAP for x, y in each]
        _line(axes, line, pens[name])
        _dots(axes, line if len(line) <= _MOST_DOTS else _lone_points(line), pens[name].colour, size=5)
    return figure


@our_settings()
def against_people(title: str, series: Mapping[str, Sequence[Point]], *, x_label: str, y_label: str) -> "Figure":
    """A dot for each of the series' shares, over people's share. A model that is like people lies on the diagonal."""
    pens = series_pens([_AS_PEOPLE, *series])
    figure, axes = layout.plane(title, pens, [0, 1], [0, 1], x_label, y_label)
    _line(axes, [(0, 0), (1, 1)], pens[_AS_PEOPLE])
    for name, points in series.items():
        _dots(axes, points, pens[name].colour, size=5 if len(points) <= 4 * _MOST_DOTS else 2)
    return figure


@our_settings()
def bars(title: str, labels: Sequence[str], series: Mapping[str, Values], *, x_label: str = "") -> "Figure":
    """Horizontal bars. Each series has a value for each label."""
    fills = {name: Fill(pen.colour) for name, pen in series_pens(series).items()}
    several = len(series) > 1
    thickness = 8 if several else 14
    values = [0, *(value for each in series.values() for value in each)]
    row_height = thickness * len(series) + 8
    figure, axes, middles = layout.labelled_rows(title, fills if several else {}, labels, values, x_label, row_height)

    low, high = axes.get_xlim()
    sliver = (high - low) / 200  # so that a zero differs from a gap
    for place, (name, each) in enumerate(series.items()):
        for middle, value in zip(middles, each, strict=True):
            if finite(value):
                top = middle + thickness * (place - len(series) / 2)
                end = value if abs(value) > sliver else math.copysign(sliver, value)
                _box(axes, (0, end), (top, top + thickness - 1), fills[name], tip=f"{name}: {value:.4g}")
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
def intervals(
    title: str, rows: Sequence[Interval], *, x_label: str = "", shading: str = "margin", x_range: Sequence[float] = ()
) -> "Figure":
    """Estimates with their intervals, against margins or an expected sign. `shading` names the shaded part."""
    keys = {shading: SHADE} if any(row.margin or row.expected for row in rows) else {}
    values = [value for row in rows for value in (row.estimate, row.low, row.high, row.margin, -(row.margin or 0))]
    reach = max((abs(value) for value in values if finite(value)), default=0) or 1
    expected_sides = [row.expected * reach / 4 for row in rows]
    labels = [row.label for row in rows]
    figure, axes, middles = layout.labelled_rows(title, keys, labels, [*values, *x_range, *expected_sides], x_label)

    left, right = axes.get_xlim()
    # One line with gaps for each tone, since every artist takes time to make.
    spans: dict[Tone, list[Point]] = {}
    estimates: dict[Tone, list[Point]] = {}
    for row, middle in zip(rows, middles, strict=True):
        if finite(row.margin):
            _box(axes, (-row.margin, row.margin), (middle - 9, middle + 9), SHADE)
        elif row.expected:
            _box(axes, (0, right if row.expected > 0 else left), (middle - 9, middle + 9), SHADE)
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


def coefficients(title: str, rows: Sequence[Interval], *, x_label: str = "coefficient") -> "Figure":
    """A regression's coefficients, with people's side of zero shaded."""
    return intervals(title, rows, x_label=x_label, shading="people's direction")


@our_settings()
def heat_map(
    title: str,
    rows: Sequence[str],
    columns: Sequence[str],
    patches: Mapping[tuple[str, str], Patch],
    *,
    legend: Mapping[str, Tone] | None = None,
) -> "Figure":
    """A square for each of `patches`, which is keyed by (row, column). The chart is as wide as its columns need."""
    keys = {name: Fill(TONES[tone], TINT) for name, tone in (legend or {}).items()}
    figure, axes = layout.grid(title, keys, rows, columns)

    for y, row in enumerate(rows):
        for x, column in enumerate(columns):
            patch = patches.get((row, column))
            if patch:
                strength = min(max(patch.strength, 0), 1) if finite(patch.strength) else 0
                fill = Fill(TONES[patch.tone], 0.15 + 0.4 * strength)
                _box(axes, (x - 0.48, x + 0.48), (y - 0.46, y + 0.46), fill, tip=patch.tip)
            axes.text(x, y, printable(patch.text) if patch else "·", ha="center", va="center", color=INK)
    return figure


@our_settings()
def letter_values(title: str, quantiles: Mapping[str, Values], *, x_label: str = "") -> "Figure":
    """Nested boxes from each label's evenly spaced, rising quantiles. Each thinner box adds half of the tails."""
    values = [value for each in quantiles.values() for value in each]
    figure, axes, middles = layout.labelled_rows(title, {}, list(quantiles), values, x_label, height=28)

    ranges: list[Point] = []
    medians: list[Point] = []
    for middle, each in zip(middles, quantiles.values(), strict=True):
        known = [value for value in each if finite(value)]
        if not known:
            continue
        last = len(known) - 1
        median = known[last // 2]
        ranges += [(known[0], middle), (known[last], middle), _GAP]
        medians += [(median, middle - 11), (median, middle + 11), _GAP]
        tail, half = last // 4, 10
        while tail and half:
            _box(axes, (known[tail], known[last - tail]), (middle - half, middle + half), Fill(SERIES[0], TINT))
            tail, half = tail // 2, half - 2
    _line(axes, ranges, Pen(GREY), width=1)
    _line(axes, medians, Pen(SERIES[1]))
    return figure


def _lone_points(line: Iterable[Point]) -> list[Point]:
    """The points with a gap on both sides, which a line does not show."""
    stretches = [list(stretch) for is_gap, stretch in groupby(line, lambda point: point is _GAP) if not is_gap]
    return [stretch[0] for stretch in stretches if len(stretch) == 1]


def _line(axes: "Axes", points: Sequence[Point], pen: Pen, width: float = 2) -> None:
    if points:
        xs, ys = zip(*points, strict=True)
        axes.plot(xs, ys, color=pen.colour, linestyle="--" if pen.dashed else "-", linewidth=width)


def _dots(axes: "Axes", points: Sequence[Point], colour: str, size: float) -> None:
    if points:
        xs, ys = zip(*points, strict=True)
        axes.plot(xs, ys, "o", color=colour, markersize=size, clip_on=False)


def _area(axes: "Axes", outline: Sequence[Point], fill: Fill, tip: str = "") -> None:
    from matplotlib.patches import Polygon

    if outline:
        # `add_patch` would also work out the axes' limits, which are set already.
        axes.add_artist(Polygon(outline, facecolor=fill.colour, alpha=fill.opacity, gid=tooltip(tip)))


def _box(axes: "Axes", xs: tuple[float, float], ys: tuple[float, float], fill: Fill, tip: str = "") -> None:
    (left, right), (top, bottom) = xs, ys
    _area(axes, [(left, top), (right, top), (right, bottom), (left, bottom)], fill, tip)
