"""Small drawings as SVG, straight from numbers. The pages' style sheet colours each shape by its pen.

A site has thousands of these, and a matplotlib figure takes 40 ms.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from markupsafe import Markup

from pytest_humanbench.evidence.scales import number
from pytest_humanbench.reports.text import finite, shorten, xml

PEOPLES_PEN, MODELS_PEN = "people", "pen0"
_PENS = 6
_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 12, 8, 22
_MOST_DOTS = 25  # on one line
_LETTER = 6.5  # a letter's mean width


def pens(names: Iterable[str]) -> dict[str, str]:
    """By name. The first series that is called people or humans gets theirs."""
    found: dict[str, str] = {}
    for name in names:
        is_people = name.lower().startswith(("people", "human")) and PEOPLES_PEN not in found.values()
        coloured = sum(pen != PEOPLES_PEN for pen in found.values())
        found[name] = PEOPLES_PEN if is_people else f"pen{coloured % _PENS}" + " dashed" * (coloured // _PENS % 2)
    return found


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float | None], padding: float = 0) -> "Axis":
        known = [value for value in values if finite(value)] or [0]
        low, high = min(known), max(known)
        room = padding * (high - low) if high > low else max(1, abs(low)) / 2
        return cls(low - room, high + room)

    def share(self, value: float) -> float:
        """Where the value lies, from 0 to 1. One beyond an end lies on it."""
        return min(1, max(0, (value - self.low) / (self.high - self.low)))

    def ticks(self, most: int = 4) -> list[float]:
        """Round numbers."""
        rough = (self.high - self.low) / most
        if not (finite(rough) and rough > 1e-300):
            return []
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(each * power for each in (1, 2, 5, 10) if each * power >= rough * 0.999)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [place * step for place in range(first, last + 1)]


class Strip:
    """A drawing on one axis, as wide as the table's cell that holds it."""

    def __init__(self, axis: Axis, height: int = 14) -> None:
        self._axis, self._height = axis, height
        self._shapes: list[str] = []

    def box(self, start: float, end: float, pen: str, top: float = 0, height: float | None = None) -> "Strip":
        """At least a sliver, so that a zero differs from a gap."""
        left, right = sorted((self._at(start), self._at(end)))
        size = f'width="{max(right - left, 0.6):.3g}%" height="{height or self._height:g}"'
        self._shapes.append(f'<rect class="{pen}" x="{left:.3g}%" y="{top:g}" {size}/>')
        return self

    def rule(self, value: float, pen: str = "rule") -> "Strip":
        at = self._at(value)
        self._shapes.append(f'<line class="{pen}" x1="{at:.3g}%" x2="{at:.3g}%" y2="{self._height}"/>')
        return self

    def interval(self, estimate: float | None, low: float | None, high: float | None, pen: str) -> "Strip":
        """An open end runs to the edge."""
        if finite(low) or finite(high):
            start, end = low if finite(low) else self._axis.low, high if finite(high) else self._axis.high
            self.box(start, end, pen, self._height / 2 - 1, 2)
        if finite(estimate):
            self._shapes.append(f'<circle class="{pen}" cx="{self._at(estimate):.3g}%" cy="50%" r="3.5"/>')
        return self

    def svg(self) -> Markup:
        """The cell's text says the same, so a screen reader skips it."""
        return Markup(f'<svg class="strip" height="{self._height}" aria-hidden="true">{"".join(self._shapes)}</svg>')

    def _at(self, value: float) -> float:
        return 100 * self._axis.share(value)


class Plane:
    """A drawing on two axes."""

    def __init__(self, xs: Axis, ys: Axis, width: int = 280, height: int = 150) -> None:
        self._xs, self._ys, self._width, self._height = xs, ys, width, height
        self._shapes: list[str] = []

    def line(self, points: Sequence[tuple[float, float | None]], pen: str) -> None:
        """A missing value is a gap."""
        for is_known, own in groupby(points, lambda point: finite(point[1])):
            stretch = [(x, y or 0) for x, y in own] if is_known else []
            self._path(stretch, f"line {pen}")
            if pen != PEOPLES_PEN and (len(points) <= _MOST_DOTS or len(stretch) == 1):
                self.dots(stretch, pen)

    def dots(self, points: Sequence[tuple[float, float]], pen: str) -> None:
        if points:
            moves = "".join(f"M{self._x(x):.0f} {self._y(y):.0f}h0" for x, y in points)
            self._shapes.append(f'<path class="dots {pen}{" many" * (len(points) > 2 * _MOST_DOTS)}" d="{moves}"/>')

    def band(self, xs: Sequence[float], edges: Sequence[tuple[float, float]]) -> None:
        pairs = list(zip(xs, edges, strict=False))
        self._path([(x, high) for x, (_, high) in pairs] + [(x, low) for x, (low, _) in reversed(pairs)], "shade")

    def whisker(self, x: float, low: float, high: float, pen: str) -> None:
        self._path([(x, low), (x, high)], f"line whisker {pen}")

    def histogram(self, centres: Sequence[float], shares: Sequence[float | None], pen: str) -> None:
        half = bin_width(centres) / 2
        bins = zip(centres, shares, strict=True)
        steps = "".join(f"H{self._x(x - half):.0f}V{self._y(y or 0):.0f}H{self._x(x + half):.0f}" for x, y in bins)
        floor = f"{self._y(0):.0f}"
        self._shapes.append(f'<path class="area {pen}" d="M{self._x(centres[0] - half):.0f} {floor}{steps}V{floor}"/>')

    def svg(self, title: str, x_names: Sequence[str] = (), shares: str = "", whole_xs: bool = False) -> Markup:
        """`x_names` stand at 0, 1, 2 and so on. `shares` names the axes, of "xy", that show percentages."""
        rules, texts = "", []
        for tick in self._ys.ticks(self._height // 36):
            rules += f"M{_LEFT} {self._y(tick):.0f}H{self._width - _RIGHT}"
            text = _tick_text(tick, "y" in shares)
            texts.append(f'<text class="y" x="{_LEFT - 5}" y="{self._y(tick) + 4:.0f}">{text}</text>')
        ticks = [tick for tick in self._xs.ticks(5) if not whole_xs or abs(tick - round(tick)) < 1e-9]
        named = self._fitting(x_names) if x_names else [(tick, _tick_text(tick, "x" in shares)) for tick in ticks]
        texts += [f'<text x="{self._x(x):.0f}" y="{self._height - 6}">{xml(text)}</text>' for x, text in named]
        return Markup(
            f'<svg class="plane" viewBox="0 0 {self._width} {self._height}" role="img" aria-label="{xml(title)}">'
            f'<path class="rule" d="{rules}"/>{"".join(texts)}{"".join(self._shapes)}</svg>'
        )

    def _fitting(self, names: Sequence[str]) -> list[tuple[float, str]]:
        """As many as have room, counted back from the last."""
        room = (self._width - _LEFT - _RIGHT) / len(names)
        short = [shorten(name, max(12, int(room / _LETTER) - 1)) for name in names]
        every = math.ceil(_LETTER * (max(map(len, short)) + 1) / room)
        return [(place, short[place]) for place in range(len(names) - 1, -1, -every)]

    def _path(self, points: Sequence[tuple[float, float]], pen: str) -> None:
        if points:
            outline = " ".join(f"{self._x(x):.0f} {self._y(y):.0f}" for x, y in points)
            self._shapes.append(f'<path class="{pen}" d="M{outline}"/>')

    def _x(self, value: float) -> float:
        return _LEFT + (self._width - _LEFT - _RIGHT) * self._xs.share(value)

    def _y(self, value: float) -> float:
        return self._height - _BOTTOM - (self._height - _TOP - _BOTTOM) * self._ys.share(value)


def bin_width(centres: Sequence[float]) -> float:
    return min((after - before for before, after in pairwise(centres) if after > before), default=1)


def around_bins(centres: Sequence[float]) -> Axis:
    half = bin_width(centres) / 2
    return Axis.over([centres[0] - half, centres[-1] + half])


def _tick_text(value: float, is_share: bool) -> str:
    if is_share:
        return f"{number(100 * value)}%"
    for size, letter in ((1e6, "M"), (1e4, "k")):
        if abs(value) >= size:
            return f"{value / (1e6 if letter == 'M' else 1e3):.3g}{letter}"
    return f"{value:.2g}" if 0 < abs(value) < 0.001 else number(value)
