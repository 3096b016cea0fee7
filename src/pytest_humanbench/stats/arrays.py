"""Array handling that the statistics share."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Values: TypeAlias = Sequence[float] | Floats
Units: TypeAlias = Sequence[Sequence[float]]
"""Decisions by independent unit."""

ROUNDING = 1e-9
"""Relative differences below this come from arithmetic, not from behaviour."""


def as_floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64)


def is_usable(values: Floats) -> bool:
    """Whether there is at least one value, and no NaN or infinity."""
    return values.size > 0 and bool(np.isfinite(values).all())


def is_constant(values: Floats) -> bool:
    return bool(np.ptp(values) <= ROUNDING * np.abs(values).max())


def scaled(values: Values) -> Floats:
    """The values, which must lie in [0, 1]: the padded methods are wrong for any others."""
    array = as_floats(values)
    outside = array[(array < -ROUNDING) | (array > 1 + ROUNDING)]
    if outside.size:
        raise ValueError(f"{outside[0]:g} is outside [0, 1]: scale the values by a range that holds them all")
    return np.clip(array, 0.0, 1.0)


def paired(x: Values, y: Values) -> tuple[Floats, Floats]:
    if len(x) != len(y):
        raise ValueError(f"paired values must be equally many, not {len(x)} and {len(y)}")
    return as_floats(x), as_floats(y)


def midranks(values: Floats) -> Floats:
    """Ranks from 1, tied values sharing the mean of theirs."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    mean_ranks = np.cumsum(counts) - (counts - 1) / 2
    return as_floats(mean_ranks[position])
