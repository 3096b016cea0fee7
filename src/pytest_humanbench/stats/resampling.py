"""Bootstrap resamples of a distribution, as rows of cumulative shares on a common grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.stats.arrays import Floats, Units, as_floats, scaled

Counts = NDArray[np.int64]

_MOST_GRID_POINTS = 201
_MOST_RESAMPLED_UNITS = 2_000


@dataclass(frozen=True, eq=False)
class Decisions:
    """Every decision in one array, and how many of them each unit made."""

    values: Floats
    lengths: Counts

    @classmethod
    def of(cls, units: Units) -> Self:
        lengths = np.fromiter(map(len, units), dtype=np.int64, count=len(units))
        return cls(scaled(np.fromiter(chain.from_iterable(units), dtype=np.float64)), lengths[lengths > 0])

    @property
    def units(self) -> int:
        return self.lengths.size

    @property
    def one_per_unit(self) -> bool:
        return self.values.size == self.units

    def owners(self) -> Counts:
        """The unit of each decision."""
        return np.repeat(np.arange(self.units, dtype=np.int64), self.lengths)


class ShareGrid:
    """Points from 0 to 1: the values themselves where they are few, so that distances are exact.

    Otherwise a value is split between its two neighbours on an even grid. That keeps every mean and
    moves a distance by at most half a step.
    """

    def __init__(self, samples: Sequence[Floats]) -> None:
        points = np.unique(np.concatenate([*samples, [0.0, 1.0]]))
        self.points = points if points.size <= _MOST_GRID_POINTS else np.linspace(0, 1, _MOST_GRID_POINTS)
        self.steps = np.diff(self.points)

    def distances(self, a: Floats, b: Floats) -> Floats:
        """Wasserstein-1 between rows of cumulative shares."""
        return as_floats(np.abs(a - b) @ self.steps)

    def cumulative(self, values: Floats, weights: Floats | None = None) -> Floats:
        """The share of the values at or below each point but the last."""
        return as_floats(_cumulative(self._histograms(values, weights))[0])

    def resample_values(
        self, values: Floats, weights: Floats | None, sizes: Counts, rng: np.random.Generator
    ) -> Floats:
        """One row for each of `sizes`, from that many independent decisions."""
        shares = self._histograms(values, weights)[0]
        return _cumulative(rng.multinomial(sizes, shares / shares.sum()).astype(np.float64))

    def resample_units(self, decisions: Decisions, sizes: Counts, rng: np.random.Generator) -> Floats:
        """One row for each of `sizes`, from that many whole units."""
        if decisions.one_per_unit:
            return self.resample_values(decisions.values, None, sizes, rng)
        # To bound the work, large samples borrow the deviations of a smaller one and shrink them by √n.
        kept = min(decisions.units, _MOST_RESAMPLED_UNITS)
        drawn = np.minimum(sizes, _MOST_RESAMPLED_UNITS)
        owners = rng.permutation(decisions.units)[decisions.owners()]
        histograms = self._histograms(decisions.values[owners < kept], None, owners[owners < kept], kept)

        row_starts = np.repeat(np.arange(sizes.size) * kept, drawn)
        picks = row_starts + rng.integers(kept, size=row_starts.size)
        times_picked = np.bincount(picks, minlength=sizes.size * kept).reshape(sizes.size, kept)
        resampled = _cumulative(times_picked.astype(np.float64) @ histograms)
        deviations = resampled - _cumulative(histograms.sum(axis=0, keepdims=True))
        shrinkage = np.sqrt(drawn / sizes)[:, np.newaxis]
        return as_floats(self.cumulative(decisions.values) + deviations * shrinkage)

    def _histograms(self, values: Floats, weights: Floats | None, owners: Counts | int = 0, rows: int = 1) -> Floats:
        """The mass at each point, with a row for each owner."""
        width = self.points.size
        below = np.minimum(np.searchsorted(self.points, values, side="right") - 1, width - 2)
        upper_share = (values - self.points[below]) / self.steps[below]
        mass = 1.0 if weights is None else weights
        cells = owners * width + below
        lower = np.bincount(cells, mass * (1 - upper_share), rows * width)
        upper = np.bincount(cells + 1, mass * upper_share, rows * width)
        return np.asarray(lower + upper, dtype=np.float64).reshape(rows, width)


def _cumulative(histograms: Floats) -> Floats:
    """The share at or below each point but the last, where it is always 1."""
    totals = np.cumsum(histograms, axis=1)
    return totals[:, :-1] / totals[:, -1:]
