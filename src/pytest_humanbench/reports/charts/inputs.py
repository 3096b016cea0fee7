"""What callers hand to a chart."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

Tone: TypeAlias = Literal["holds", "misses", "unsure", "plain", "accent"]
Values: TypeAlias = Sequence[float | None]


class Band(NamedTuple):
    """A shaded area behind lines."""

    name: str
    points: Sequence[tuple[float, float, float]]  # x, low, high


class Interval(NamedTuple):
    """An estimate with its bounds. `margin` shades ±margin; `expected` (1 or -1) shades that side of zero."""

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
