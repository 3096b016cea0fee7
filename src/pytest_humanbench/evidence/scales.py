"""Numbers in the answer's own units for people to read, and as shares of the range for files."""

from dataclasses import dataclass
from math import isfinite


def number(value: float | None, signed: bool = False) -> str:
    """Three or four significant digits, and never an exponent."""
    if value is None or not isfinite(value):
        return "undefined"
    size = abs(value)
    text = f"{value:{'+' if signed else ''},.{1 if size >= 10 else 2 if size >= 1 else 3 if size >= 0.01 else 4}f}"
    text = text.rstrip("0").rstrip(".")
    return "0" if text in ("-0", "+0") else text


def span(low: float, high: float, signed: bool = False) -> str:
    return f"[{number(low, signed)}, {number(high, signed)}]" if isfinite(low + high) else "[no interval]"


def p_text(p_value: float) -> str:
    return "p undefined" if not isfinite(p_value) else "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


@dataclass(frozen=True)
class Shares:
    """Maps the range to 0 to 1. A range that goes below zero keeps its sign, and none changes nothing."""

    range: tuple[float, float] | None

    def level(self, value: float) -> float | None:
        return self.step(value - max(self.range[0], 0) if self.range else value)

    def step(self, difference: float) -> float | None:
        share = difference / self._whole
        return float(share) if isfinite(share) else None

    def own_level(self, share: float) -> float:
        """The inverse of `level`."""
        return self.own_step(share) + (max(self.range[0], 0) if self.range else 0)

    def own_step(self, share: float) -> float:
        return share * self._whole

    @property
    def _whole(self) -> float:
        low, high = self.range or (0, 1)
        return (high - low if low >= 0 else max(high, -low)) or 1
