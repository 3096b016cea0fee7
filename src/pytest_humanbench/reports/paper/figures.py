"""Tables as matplotlib figures. They take the style that is in force, and change none."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from itertools import compress, pairwise
from math import ceil
from typing import TYPE_CHECKING, Any

import matplotlib
from anyascii import anyascii
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from pytest_humanbench.reports.paper.printed import Record, records_of
from pytest_humanbench.reports.paper.summaries import MODEL, PEOPLE
from pytest_humanbench.reports.paper.table import Plot
from pytest_humanbench.reports.text import finite, one_line

if TYPE_CHECKING:
    from pandas import DataFrame

WIDTH = 6.5  # inches
_MOST_PANELS = 8
_MOST_LABELS = 24
_NO_INTERVAL = "No finite interval"
# Shapes tell the series apart in grey, too.
_LOOKS: dict[str, dict[str, Any]] = {MODEL: {"color": "C0", "marker": "o"}, PEOPLE: {"color": "C1", "marker": "s"}}

Rows = Sequence[Record]


class ShownFigure(Figure):
    """A notebook shows it without pyplot, whose list of open figures it stays out of."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def draw(frame: "DataFrame", plot: Plot) -> Figure:
    rows = records_of(frame)
    whole = {title: own for title, own in _grouped(rows, plot.panel).items() if _series(own, plot)}
    panels = _fitting(whole or _grouped(rows, plot.panel), plot)
    if plot.kind == "intervals":
        columns, heights = 1, [1.6 + sum(map(_height, _grouped(each, plot.label))) for each in panels.values()]
        height = 0.7 + sum(0.3 * each for each in heights)
    else:
        columns = min(2, len(panels))
        heights = [1.0] * ceil(len(panels) / columns)
        height = 0.4 + (3.4 if plot.kind == "points" else 2.1) * len(heights)
    figure = ShownFigure(figsize=(WIDTH, height), layout="constrained")
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    for place, (title, own) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[divmod(place, columns)])
        _DRAWERS[plot.kind](axes, own, plot)
        _as_text([axes.set_title(_label(title, 36 if columns > 1 else 56), loc="left", fontsize="medium")])
    _as_text(each for axes in figure.axes for each in (axes.xaxis.label, axes.yaxis.label))
    if plot.kind == "intervals":
        _as_text([figure.axes[-1].set_xlabel(_label(plot.axis, 70))])
    if (count := sum(map(len, panels.values()))) < sum(map(len, whole.values())):
        figure.suptitle(f"Only {count:,} of the table's {len(rows):,} rows", fontsize="small")
    legend = {name: mark for axes in figure.axes for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    if legend:
        figure.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _grouped(rows: Rows, column: str | None) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for row in rows:
        groups.setdefault(str(row[column]) if column else "", []).append(row)
    return groups


def _fitting(panels: dict[str, list[Record]], plot: Plot) -> dict[str, list[Record]]:
    """As much as a page holds."""
    kept, room = {}, _MOST_LABELS
    for title, rows in list(panels.items())[:_MOST_PANELS]:
        labelled = list(_grouped(rows, plot.label).values())
        if plot.kind != "intervals":
            kept[title] = rows
        elif not kept or len(labelled) <= room:
            kept[title] = [row for group in labelled[:room] for row in group]
            room -= len(labelled) + 2
        else:
            break
    return kept


def _height(label: str) -> float:
    return max(1, 0.6 * len(_label(label).splitlines()))


def _intervals(axes: Axes, rows: Rows, plot: Plot) -> None:
    labels = list(_grouped(rows, plot.label))
    prefix = f"{plot.value}_" if f"{plot.value}_low" in rows[0] else ""
    series = _series(rows, plot)
    for place, (source, own) in enumerate(series.items()):
        heights = [labels.index(str(row[plot.label])) + 0.3 * (place - (len(series) - 1) / 2) for row in own]
        look = _LOOKS.get(source, _LOOKS[MODEL])
        bars = [(at, row[f"{prefix}low"], row[f"{prefix}high"]) for at, row in zip(heights, own, strict=True)]
        is_bounded = [all(map(finite, bar)) for bar in bars]
        if any(is_bounded):
            axes.hlines(*zip(*compress(bars, is_bounded), strict=True), color=look["color"])
        _marks(axes, [row[plot.value] for row in own], heights, source, linestyle="none", markersize=4.5)
        # A bare point would pass for a precise one.
        if bare := [(row[plot.value], at) for row, at, has in zip(own, heights, is_bounded, strict=True) if not has]:
            axes.plot(*zip(*bare, strict=True), "o", color="grey", fillstyle="none", markersize=9, label=_NO_INTERVAL)
    if plot.mark is not None:
        axes.axvline(plot.mark, color="grey", linewidth=0.8, zorder=0)
    axes.set_yticks(range(len(labels)), list(map(_label, labels)))
    axes.set_ylim(len(labels) - 0.5, -0.5)
    _as_text(axes.get_yticklabels())


def _bars(axes: Axes, rows: Rows, plot: Plot) -> None:
    answers = list(dict.fromkeys(row[plot.label] for row in rows))
    is_numeric = all(map(finite, answers))
    places = answers if is_numeric else list(range(len(answers)))
    step = min((after - before for before, after in pairwise(places)), default=1)
    width = 0.42 * max(step, (places[-1] - places[0]) / 50)
    for source, own in _series(rows, plot).items():
        side = 1 if source == PEOPLE else -1
        at = [places[answers.index(row[plot.label])] + side * width / 2 for row in own]
        look = {"color": _LOOKS[source]["color"], "hatch": "////" if source == PEOPLE else None}
        axes.bar(at, [row[plot.value] for row in own], width, label=source.capitalize(), **look)
    if is_numeric:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=step >= 1, steps=[1, 2, 5, 10]))
    else:
        axes.set_xticks(places, [_label(str(each), 16) for each in answers], rotation=45 * (len(answers) > 4))
        _as_text(axes.get_xticklabels())
    axes.set(xlabel=plot.label.capitalize(), ylabel=plot.axis)


def _lines(axes: Axes, rows: Rows, plot: Plot) -> None:
    for source, own in _series(rows, plot).items():
        _marks(axes, [row[plot.label] for row in own], [row[plot.value] for row in own], source, markersize=3)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.set(xlabel=plot.label.capitalize(), ylabel=plot.axis)


def _points(axes: Axes, rows: Rows, plot: Plot) -> None:
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8)
    axes.scatter([row[plot.label] for row in rows], [row[plot.value] for row in rows], s=9, color="C0", alpha=0.6)
    axes.set(xlabel="People's rate", ylabel=plot.axis, aspect="equal")


def _series(rows: Rows, plot: Plot) -> dict[str, list[Record]]:
    return _grouped([row for row in rows if finite(row[plot.value])], "source" if "source" in rows[0] else None)


def _marks(axes: Axes, xs: Sequence[float], ys: Sequence[float], source: str, **style: Any) -> None:
    name = source.capitalize() if source in _LOOKS else None
    axes.plot(xs, ys, label=name, **_LOOKS.get(source, _LOOKS[MODEL]), **style)


def _label(text: str, letters: int = 36) -> str:
    """On a few lines, and with Latin letters for any that no font of the style has."""
    families = matplotlib.rcParams["font.family"]
    fonts = [
        font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[each]))) for each in families
    ]
    shown = (
        each if any(font.get_char_index(ord(each)) for font in fonts) else anyascii(each) for each in one_line(text)
    )
    return textwrap.fill("".join(shown), letters, max_lines=4, placeholder="…")


def _as_text(texts: Iterable[Text]) -> None:
    """Neither mathtext nor TeX reads them."""
    for text in texts:
        text.set(parse_math=False, usetex=False)


_DRAWERS: dict[str, Callable[[Axes, Rows, Plot], None]] = {
    "intervals": _intervals,
    "bars": _bars,
    "lines": _lines,
    "points": _points,
}
