"""What all charts share: an SVG canvas that grows downwards, its axes and its legend.

Charts are written as text because every run ends by drawing dozens, and CSS gives them a dark theme.
"""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from pytest_humanbench.reports.text import finite, shorten, xml

STYLE = files(__package__).joinpath("templates/charts.css").read_text(encoding="utf-8")
WIDTH = 420  # text stays readable when a phone shrinks the chart
EDGE = 12
LETTER = 6.2  # the mean width of a small letter
_COLOURS = 6


def without_style(svg: str) -> str:
    """A chart for a page that holds STYLE once."""
    return svg.replace(f"<style>{STYLE}</style>", "", 1)


def series_styles(names: Iterable[str]) -> dict[str, str]:
    """People are always grey. Colours come round again with dashes."""
    styles: dict[str, str] = {}
    count = 0
    for name in names:
        if name.lower().startswith(("people", "human")) and "people dashed" not in styles.values():
            styles[name] = "people dashed"
        else:
            styles[name] = f"s{count % _COLOURS}" + " dashed" * (count // _COLOURS % 2)
            count += 1
    return styles


@dataclass(frozen=True)
class Axis:
    """Maps values to pixels."""

    low: float
    high: float
    start: float
    end: float
    ticks: tuple[float, ...]

    @classmethod
    def over(cls, values: Iterable[float | None], start: float, end: float, *, pad: float = 0.03) -> "Axis":
        known = [value for value in values if finite(value)] or [0.0, 1.0]
        low, high = min(known), max(known)
        if math.isclose(low, high, abs_tol=1e-12):
            low, high = low - max(abs(low) / 2, 0.5), high + max(abs(high) / 2, 0.5)
        low, high = low - pad * (high - low), high + pad * (high - low)
        rough = (high - low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= rough)
        if step < 1 <= (high - low) / 2 and all(value == int(value) for value in known):
            step = 1
        counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        return cls(low, high, start, end, tuple(count * step for count in counts))

    def __call__(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


class Canvas:
    def __init__(self, title: str, width: float = WIDTH) -> None:
        self.title, self.width = title, width
        self.y = 6.0  # where the free space starts
        self._parts: list[str] = []
        for line in textwrap.wrap(title, int((width - 2 * EDGE) / 7.6), max_lines=3, placeholder="…"):
            self.y += 17
            self.text(EDGE, self.y, line, "heading")
        self.y += 8

    def text(self, x: float, y: float, text: object, style: str = "small", *, turn: int = 0) -> None:
        turned = f' transform="rotate({turn} {x:g} {y:g})"' if turn else ""
        self._parts.append(f'<text x="{x:g}" y="{y:g}" class="{style}"{turned}>{xml(text)}</text>')

    def box(self, x0: float, y0: float, x1: float, y1: float, style: str, tip: str = "", opacity: float = 1) -> None:
        shape = f'x="{min(x0, x1):g}" y="{min(y0, y1):g}" width="{abs(x1 - x0):g}" height="{abs(y1 - y0):g}"'
        faded = f' opacity="{opacity:.2f}"' if opacity < 1 else ""
        ending = f"><title>{xml(tip)}</title></rect>" if tip else "/>"
        self._parts.append(f'<rect {shape} class="{style}"{faded}{ending}')

    def path(self, points: Sequence[tuple[float, float]], style: str) -> None:
        self._parts.append(f'<path d="M{" ".join(f"{x:g},{y:g}" for x, y in points)}" class="{style}"/>')

    def dot(self, x: float, y: float, style: str, radius: float = 3.5) -> None:
        self._parts.append(f'<circle cx="{x:g}" cy="{y:g}" r="{radius}" class="solid {style}"/>')

    def legend(self, styles: Mapping[str, str]) -> None:
        """A style with `solid`, `tint` or `wash` is shown as a patch, any other as a line."""
        x: float = EDGE
        for name, style in styles.items():
            label = shorten(name, 56)
            width = 34 + LETTER * len(label)
            if x > EDGE and x + width > self.width:
                x, self.y = EDGE, self.y + 16
            if style.startswith(("solid", "tint")) or "wash" in style:
                self.box(x, self.y + 2, x + 16, self.y + 12, style)
            else:
                self.path([(x, self.y + 7), (x + 16, self.y + 7)], f"stroke {style}")
            self.text(x + 21, self.y + 11, label)
            x += width
        self.y += 22 if styles else 0

    def x_axis(self, axis: Axis, top: float, bottom: float, label: str, *, grid: bool) -> None:
        for tick in axis.ticks:
            style = "zero" if grid and tick == 0 else "rule"
            self.path([(axis(tick), top if grid else bottom), (axis(tick), bottom + 4)], style)
            self.text(axis(tick), bottom + 16, _tick(tick), "small middle")
        self.y = bottom + 20
        if label:
            self.y += 15
            self.text(self.width - EDGE, self.y - 2, shorten(label, 64), "small end")

    def plane(
        self, xs: Iterable[float | None], ys: Iterable[float | None], x_label: str, y_label: str
    ) -> tuple[Axis, Axis]:
        if y_label:
            self.text(EDGE, self.y + 8, shorten(y_label, 64))
            self.y += 14
        top, bottom = self.y + 4, self.y + 164
        y = Axis.over(ys, bottom, top)
        left = EDGE + 8 + LETTER * max(len(_tick(tick)) for tick in y.ticks)
        x = Axis.over(xs, left, self.width - EDGE - 6, pad=0.02)
        for tick in y.ticks:
            self.path([(left, y(tick)), (x.end, y(tick))], "rule")
            self.text(left - 5, y(tick) + 4, _tick(tick), "small end")
        self.x_axis(x, top, bottom, x_label, grid=False)
        return x, y

    def rows(
        self, labels: Sequence[str], values: Iterable[float | None], x_label: str, height: float = 22
    ) -> tuple[Axis, list[float]]:
        """A labelled row for each item: the value axis, and each row's middle."""
        wrapped = [_two_lines(label, 28) for label in labels]
        longest = max((len(line) for lines in wrapped for line in lines), default=0)
        left, top, middles = EDGE + 8 + LETTER * longest, self.y, []
        for lines in wrapped:
            row = max(height, 13 * len(lines) + 6)
            middles.append(self.y + row / 2)
            for index, line in enumerate(lines):
                self.text(left - 8, middles[-1] + 4 + 12 * index - 6 * (len(lines) - 1), line, "small end")
            self.y += row
        axis = Axis.over(values, left, self.width - EDGE - 6)
        self.x_axis(axis, top, self.y, x_label, grid=True)
        return axis, middles

    def svg(self) -> str:
        width, height = math.ceil(self.width), math.ceil(self.y + 8)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="chart" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" aria-label="{xml(self.title)}"><style>{STYLE}</style>'
            f'<rect width="100%" height="100%" rx="8" class="paper"/>{"".join(self._parts)}</svg>\n'
        )


def _two_lines(label: str, letters: int) -> list[str]:
    return [shorten(line, letters) for line in textwrap.wrap(label, letters, max_lines=2, placeholder="…")]


def _tick(value: float) -> str:
    return f"{value:g}".replace("-", "−")
