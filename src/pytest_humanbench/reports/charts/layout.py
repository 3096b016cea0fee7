"""The frames that charts are drawn in: a title, a legend and labelled axes, stacked from the top.

Sizes are in points, which are pixels in an SVG. They are worked out here, since matplotlib's layout engines
draw a figure twice.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from pytest_humanbench.reports.charts.labels import cut, widest, wrap
from pytest_humanbench.reports.charts.theme import GREY, INK, Fill, Pen
from pytest_humanbench.reports.text import finite, printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

Keys: TypeAlias = Mapping[str, Pen | Fill]  # a legend's entries

_WIDTH = 420  # text stays readable when a phone shrinks the chart
_EDGE = 12
_GAP = 8
_LINE = 16  # of a legend or an axis's label
_TITLE_LINE, _TITLE_LETTER = 17, 7.8
_KEY = 38  # a legend's sample, and the space around it
_PLANE_HEIGHT, _ROW_HEIGHT = 160, 22


class _Scale(NamedTuple):
    low: float
    high: float
    ticks: dict[float, str]


class _Margins(NamedTuple):
    """The room around the axes. `top` starts under the legend."""

    left: float
    right: float
    top: float
    bottom: float


def plane(
    title: str, keys: Keys, xs: Iterable[float | None], ys: Iterable[float | None], x_label: str, y_label: str
) -> tuple["Figure", "Axes"]:
    """A frame whose two axes cover the values."""
    x, y = _scale(xs, pad=0.02), _scale(ys)
    left = _EDGE + _GAP + widest(y.ticks.values())
    margins = _Margins(left, _EDGE + _GAP, top=4 + _LINE * bool(y_label), bottom=_under_axis(x_label))
    figure, axes = _frame(title, keys, _WIDTH, _PLANE_HEIGHT, margins)
    _x_axis(figure, axes, x, x_label)
    axes.set_ylim(y.low, y.high)
    _set_ticks(axes.yaxis, y)
    axes.yaxis.grid(True)
    # Upright and above the axis, where it takes none of a phone's width.
    axes.set_ylabel(cut(y_label, 64), rotation=0, ha="left", va="baseline")
    axes.yaxis.set_label_coords((_EDGE - left) / (_WIDTH - left - margins.right), 1 + 10 / _PLANE_HEIGHT)
    return figure, axes


def labelled_rows(
    title: str, keys: Keys, labels: Sequence[str], xs: Iterable[float | None], x_label: str
) -> tuple["Figure", "Axes", list[float]]:
    """A frame with a row for each label, and each row's middle. Its y axis counts points downwards."""
    wrapped = [wrap(label, 28, most_lines=2) for label in labels]
    middles, bottom = [], 0.0
    for lines in wrapped:
        row = max(_ROW_HEIGHT, 13 * len(lines) + 6)
        middles.append(bottom + row / 2)
        bottom += row
    bottom = bottom or _ROW_HEIGHT

    left = _EDGE + 2 * _GAP + widest(line for lines in wrapped for line in lines)
    margins = _Margins(left, _EDGE + _GAP, top=0, bottom=_under_axis(x_label))
    figure, axes = _frame(title, keys, _WIDTH, bottom, margins)
    x = _scale(xs)
    _x_axis(figure, axes, x, x_label)
    axes.xaxis.grid(True)
    if x.low < 0 < x.high:
        axes.plot([0, 0], [0, bottom], color=GREY, linewidth=1, zorder=0.6)
    axes.set_ylim(bottom, 0)
    axes.yaxis.set_visible(False)

    # Plain text, which costs a third of what a tick does.
    start = (_EDGE - left) / (_WIDTH - left - margins.right)
    for lines, middle in zip(wrapped, middles, strict=True):
        axes.text(start, middle, "\n".join(lines), va="center", transform=axes.get_yaxis_transform())
    return figure, axes, middles


def _frame(title: str, keys: Keys, width: float, axes_height: float, margins: _Margins) -> tuple["Figure", "Axes"]:
    """A figure with its title and legend, and empty axes under them."""
    from matplotlib.figure import Figure

    room = width - 2 * _EDGE
    title_lines = wrap(title, int(room / _TITLE_LETTER), most_lines=3)
    names = [cut(name, 56) for name in keys]
    legend_columns = _legend_columns(names, room)
    legend_top = _EDGE + _TITLE_LINE * len(title_lines) + 4
    legend_height = _LINE * math.ceil(len(names) / legend_columns) + 6 * bool(names)
    width = math.ceil(width)
    height = math.ceil(legend_top + legend_height + margins.top + axes_height + margins.bottom)

    figure = Figure((width / 72, height / 72))
    figure.set_label(printable(title))
    left = _EDGE / width
    heading = "\n".join(title_lines)
    figure.suptitle(heading, x=left, y=1 - _EDGE / height, ha="left", size=13, weight="bold", color=INK)
    if names:
        figure.legend(
            [_sample(key) for key in keys.values()],
            names,
            loc="upper left",
            bbox_to_anchor=(left, 1 - legend_top / height),
            ncols=legend_columns,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            labelspacing=0.4,
            columnspacing=1.2,
            handlelength=1.5,
            handletextpad=0.5,
        )
    axes_width = width - margins.left - margins.right
    place = (margins.left / width, margins.bottom / height, axes_width / width, axes_height / height)
    return figure, figure.add_axes(place, frameon=False)


def _legend_columns(names: Sequence[str], room: float) -> int:
    """One line if the names fit on it, else as many columns of the widest name as do."""
    if sum(_KEY + widest([name]) for name in names) <= room:
        return max(len(names), 1)
    return max(int(room / (_KEY + widest(names))), 1)


def _sample(key: Pen | Fill) -> "Artist":
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    if isinstance(key, Pen):
        return Line2D([], [], color=key.colour, linestyle="--" if key.dashed else "-")
    return Patch(facecolor=key.colour, alpha=key.opacity)


def _under_axis(label: str) -> float:
    return _EDGE + _LINE + _LINE * bool(label)


def _x_axis(figure: "Figure", axes: "Axes", x: _Scale, label: str) -> None:
    axes.set_xlim(x.low, x.high)
    _set_ticks(axes.xaxis, x)
    axes.set_xlabel(cut(label, 64), ha="right", va="baseline")
    width, height = figure.get_size_inches() * 72
    axes.xaxis.set_label_coords(1 - _EDGE / width, _EDGE / height, transform=figure.transFigure)


def _set_ticks(axis: "Axis", scale: _Scale) -> None:
    from matplotlib.ticker import FixedLocator

    axis.set_major_locator(FixedLocator(list(scale.ticks)))
    axis.set_major_formatter(_tick_label)


def _scale(values: Iterable[float | None], pad: float = 0.03) -> _Scale:
    """An axis a little wider than the values, with round ticks. Whole values get whole ticks."""
    from matplotlib.ticker import MaxNLocator

    known = [float(value) for value in values if finite(value)] or [0.0, 1.0]
    low, high = min(known), max(known)
    if math.isclose(low, high, abs_tol=1e-12):
        reach = max(abs(low) / 2, 0.5)
        low, high = low - reach, high + reach
    whole = high - low >= 2 and all(value.is_integer() for value in known)
    room = pad * (high - low)
    low, high = low - room, high + room
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    return _Scale(low, high, {tick: _tick_label(tick) for tick in ticks if low <= tick <= high})


def _tick_label(value: float, _place: float | None = None) -> str:
    return f"{value:zg}".replace("-", "−")
