"""Charts, each a standalone SVG string with a light and a dark theme.

None and NaN are gaps. A series whose name starts with "people" or "human" is drawn in grey.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise
from typing import Literal, NamedTuple, TypeAlias

from pytest_humanbench.reports.charts.canvas import EDGE, LETTER, WIDTH, Canvas, series_styles
from pytest_humanbench.reports.text import finite, shorten

Tone: TypeAlias = Literal["holds", "misses", "unsure", "plain", "accent"]
Values: TypeAlias = Sequence[float | None]
_MOST_DOTS = 25


class Band(NamedTuple):
    name: str
    points: Sequence[tuple[float, float, float]]  # x, low, high


class Interval(NamedTuple):
    """`margin` shades ±margin; `expected` (1 or -1) shades that side of zero."""

    label: str
    estimate: float | None
    low: float | None = None
    high: float | None = None
    margin: float | None = None
    expected: int = 0
    tone: Tone = "plain"


class Patch(NamedTuple):
    """A square of a heat map. `strength` is on 0 to 1."""

    text: str
    tone: Tone
    strength: float
    tip: str = ""


def lines(
    title: str,
    series: Mapping[str, Sequence[tuple[float, float | None]]],
    *,
    band: Band | None = None,
    x_label: str = "",
    y_label: str = "",
    y_range: Sequence[float] = (),
) -> str:
    """Each series is a list of (x, y). The y axis covers at least `y_range`."""
    canvas, styles = Canvas(title), series_styles(series)
    shaded = [point for point in band.points if all(map(finite, point))] if band else []
    canvas.legend(styles | ({band.name: "people wash"} if band and shaded else {}))
    points = [point for each in series.values() for point in each]
    points += [(at, edge) for at, *edges in shaded for edge in edges]
    x, y = canvas.plane((at for at, _ in points), [*y_range, *(value for _, value in points)], x_label, y_label)
    if shaded:
        upper = [(x(at), y(high)) for at, _, high in shaded]
        canvas.path(upper + [(x(at), y(low)) for at, low, _ in reversed(shaded)], "people wash")
    for name, each in series.items():
        for _, stretch in groupby(each, key=lambda point: all(map(finite, point))):
            known = [(x(at), y(value)) for at, value in stretch if finite(at) and finite(value)]
            if len(known) > 1:
                canvas.path(known, f"stroke {styles[name]}")
            if len(known) == 1 or len(each) <= _MOST_DOTS:
                for point in known:
                    canvas.dot(*point, styles[name], radius=2.5)
    return canvas.svg()


def bars(title: str, labels: Sequence[str], series: Mapping[str, Values], *, x_label: str = "") -> str:
    """Horizontal bars. Each series has a value for each label."""
    canvas, styles = Canvas(title), series_styles(series)
    canvas.legend({name: f"solid {style}" for name, style in styles.items() if len(series) > 1})
    thickness = 14 if len(series) == 1 else 8
    values = [0, *(value for each in series.values() for value in each)]
    x, middles = canvas.rows(labels, values, x_label, thickness * len(series) + 8)
    for index, (name, each) in enumerate(series.items()):
        for middle, value in zip(middles, each, strict=True):
            if finite(value):
                top = middle + thickness * (index - len(series) / 2)
                end = x(value) if abs(x(value) - x(0)) > 1 else x(0) + 1  # a zero differs from a gap
                canvas.box(x(0), top, end, top + thickness - 1, f"solid {styles[name]}", f"{name}: {value:.4g}")
    return canvas.svg()


def histograms(
    title: str,
    centres: Sequence[float],
    series: Mapping[str, Values],
    *,
    marks: Mapping[str, float] | None = None,
    x_label: str = "",
    y_label: str = "share",
) -> str:
    """Overlaid histograms over rising bin centres. `marks` are named upright lines, such as a mean."""
    marks = marks or {}
    canvas, styles = Canvas(title), series_styles([*series, *marks])
    canvas.legend({name: f"tint {style}" if name in series else style for name, style in styles.items()})
    half = min((after - before for before, after in pairwise(centres)), default=1) / 2
    edges = [edge for centre in centres for edge in (centre - half, centre + half)]
    heights = {name: [value if finite(value) else 0 for value in each] for name, each in series.items()}
    tallest = max((value for each in heights.values() for value in each), default=0)
    x, y = canvas.plane([*edges, *marks.values()], [0, tallest or 1], x_label, y_label)
    for name, each in heights.items() if centres else ():
        steps = (
            (x(edge), y(height))
            for centre, value in zip(centres, each, strict=True)
            for edge, height in ((centre - half, value), (centre + half, value))
        )
        outline = [(x(edges[0]), y(0)), *steps, (x(edges[-1]), y(0))]
        colour = styles[name].removesuffix(" dashed")
        canvas.path(outline, f"{'tint' if colour == 'people' else 'wash'} {colour}")
        if colour != "people":
            canvas.path(outline, f"stroke {styles[name]}")
    for name, value in marks.items():
        if finite(value):
            canvas.path([(x(value), y.start), (x(value), y.end)], f"stroke {styles[name]}")
    return canvas.svg()


def intervals(
    title: str, rows: Sequence[Interval], *, x_label: str = "", shading: str = "margin", x_range: Sequence[float] = ()
) -> str:
    """Estimates with their intervals, against margins or an expected sign. `shading` names the shaded part."""
    canvas = Canvas(title)
    canvas.legend({shading: "people wash"} if any(row.margin or row.expected for row in rows) else {})
    values = [value for row in rows for value in (row.estimate, row.low, row.high, row.margin, -(row.margin or 0))]
    reach = max((abs(value) for value in values if finite(value)), default=0) or 1
    values += [*x_range, *(row.expected * reach / 4 for row in rows)]
    x, middles = canvas.rows([row.label for row in rows], values, x_label)
    for row, middle in zip(rows, middles, strict=True):
        if finite(row.margin):
            canvas.box(x(-row.margin), middle - 9, x(row.margin), middle + 9, "people wash")
        elif row.expected:
            canvas.box(x(0), middle - 9, x.end if row.expected > 0 else x.start, middle + 9, "people wash")
        if finite(row.low) or finite(row.high):  # an open end runs to the edge
            low, high = x(row.low) if finite(row.low) else x.start, x(row.high) if finite(row.high) else x.end
            canvas.path([(low, middle), (high, middle)], f"stroke {row.tone}")
        if finite(row.estimate):
            canvas.dot(x(row.estimate), middle, row.tone)
    return canvas.svg()


def coefficients(title: str, rows: Sequence[Interval], *, x_label: str = "coefficient") -> str:
    return intervals(title, rows, x_label=x_label, shading="people's direction")


def heat_map(
    title: str,
    rows: Sequence[str],
    columns: Sequence[str],
    patches: Mapping[tuple[str, str], Patch],
    *,
    legend: Mapping[str, Tone] | None = None,
) -> str:
    """`patches` is keyed by (row, column). The chart is as wide as its columns need."""
    across, down, letters = 46, 24, 40
    left = EDGE + 6 + LETTER * min(max(map(len, rows), default=0), letters)
    slant = 0.7 * LETTER * min(max(map(len, columns), default=0), letters)
    canvas = Canvas(title, max(WIDTH, left + across * len(columns) + slant))
    canvas.legend({name: f"tint {tone}" for name, tone in (legend or {}).items()})
    canvas.y += slant + 8
    for index, column in enumerate(columns):
        canvas.text(left + across * (index + 0.5), canvas.y - 5, shorten(column, letters), turn=-45)
    for row in rows:
        canvas.text(left - 6, canvas.y + 16, shorten(row, letters), "small end")
        for index, column in enumerate(columns):
            x = left + across * index
            if patch := patches.get((row, column)):
                opacity = 0.15 + 0.4 * min(max(patch.strength, 0), 1)
                canvas.box(x, canvas.y, x + across - 2, canvas.y + down - 2, f"solid {patch.tone}", patch.tip, opacity)
            canvas.text(x + across / 2 - 1, canvas.y + 15, patch.text if patch else "·", "middle value")
        canvas.y += down
    return canvas.svg()


def letter_values(title: str, quantiles: Mapping[str, Values], *, x_label: str = "") -> str:
    """Each label has evenly spaced quantiles from lowest to highest. Each thinner box adds half of the tails."""
    canvas = Canvas(title)
    x, middles = canvas.rows(list(quantiles), (value for each in quantiles.values() for value in each), x_label, 28)
    for middle, each in zip(middles, quantiles.values(), strict=True):
        if not (known := [value for value in each if finite(value)]):
            continue
        last = len(known) - 1
        canvas.path([(x(known[0]), middle), (x(known[last]), middle)], "zero")
        tail, half = last // 4, 10
        while tail and half:
            canvas.box(x(known[tail]), middle - half, x(known[last - tail]), middle + half, "tint s0")
            tail, half = tail // 2, half - 2
        median = x(known[last // 2])
        canvas.path([(median, middle - 11), (median, middle + 11)], "stroke s1")
    return canvas.svg()
