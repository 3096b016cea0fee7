"""What callers hand to a chart."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

Tone: TypeAlias = Literal["holds", "misses", "unsure", "plain", "accent"]
Values: TypeAlias = Sequence[float | None]


class Interval(NamedTuple):
    """An estimate with its bounds. `margin` shades ±margin."""

    label: str
    estimate: float | None
    low: float | None = None
    high: float | None = None
    margin: float | None = None
    tone: Tone = "plain"
