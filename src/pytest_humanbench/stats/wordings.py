"""The error of a figure across wordings, by leaving out each in turn.

For the plain mean of one value a wording, that is Student's s²/W.

With m and s² the mean and variance of the model's figure over W wordings, and h people's, with standard error e:

    level:   equivalent if |m − h| + t · sqrt(s²/W + e²) < margin
    effect:  replicated if m − h/2 > t · sqrt(s²/W + e²/4)

t is one-sided at 5%, with Welch's degrees of freedom. It grows on the side where the wordings have a tail.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pytest_humanbench.stats.arrays import Floats, as_floats, is_constant
from pytest_humanbench.stats.equivalence import MeanInterval

# Beyond this, more wordings are no advice.
MOST_WORDINGS = 1_000

# With fewer degrees of freedom Welch's rule errs by up to 8%, so each error keeps its own quantile.
_FEWEST_WELCH_DF = 3

NO_ERROR = MeanInterval(0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Jackknife:
    """A figure, and what it would be without each wording. NaN where only that wording had a value."""

    mean: float
    left_out: Floats
    other_error: float = 0.0  # of a part that no wording touches

    @property
    def df(self) -> int:
        return self.left_out.size - 1

    @cached_property
    def influences(self) -> Floats:
        """What each wording adds to the figure's error."""
        if self.df < 1 or is_constant(self.left_out) or np.ptp(self.left_out) < 1e-12:
            return np.zeros(self.left_out.size)
        return as_floats((self.left_out.mean() - self.left_out) * self.df / self.left_out.size)

    @cached_property
    def variance(self) -> float:
        return float(self.influences @ self.influences) * self.left_out.size / self.df if self.df > 0 else math.nan

    def minus(self, other: MeanInterval = NO_ERROR, alpha: float = 0.05) -> MeanInterval:
        """The figure less an independent one, whose interval has the same `alpha` on each side."""
        gap = self.mean - other.mean
        down, up = self.reach(-1, alpha, other.high - other.mean), self.reach(1, alpha, other.mean - other.low)
        return MeanInterval(gap, gap - down, gap + up)

    def reach(self, side: int, alpha: float, other_reach: float = 0.0) -> float:
        """How far the bound lies above (1) or below (-1): Welch's t, and more where the wordings have a tail there."""
        from scipy.special import ndtri, stdtrit

        z = float(ndtri(1 - alpha))
        variance = self.variance + self.other_error**2 + (other_reach / z) ** 2
        if not variance > 0:
            return variance
        t = float(stdtrit(self._welch_df(variance), 1 - alpha))
        if self.df < _FEWEST_WELCH_DF:
            own = self.variance / variance
            t = math.sqrt(own * float(stdtrit(self.df, 1 - alpha)) ** 2 + (1 - own) * z**2)
        return math.sqrt(variance) * (t + self._skew_allowance(side, z, variance))

    def p_beyond(self, side: int, null: float, alpha: float) -> float:
        """The p-value for a figure above (1) or below (-1) `null`. It is under `alpha` when that bound is."""
        from scipy.special import ndtri, stdtr

        gap, variance = side * (self.mean - null), self.variance + self.other_error**2
        if variance == 0:
            return 0.0 if gap > -1e-12 else 1.0
        allowance = self._skew_allowance(-side, float(ndtri(1 - alpha)), variance)
        return float(stdtr(self._welch_df(variance), allowance - gap / math.sqrt(variance)))

    def _welch_df(self, variance: float) -> float:
        """All of `variance` but the wordings' part is taken as known."""
        return self.df * (variance / self.variance) ** 2 if self.variance else math.inf

    def _skew_allowance(self, side: int, z: float, variance: float) -> float:
        """Cornish and Fisher's term. Wordings that miss a long tail have a small SD as well as a wrong mean."""
        skew = side * float(np.sum(self.influences**3)) / variance**1.5
        return max(0.0, skew) * (2 * z**2 + 1) / 6


def ratio_and_left_out(sums: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """All the sums over all the counts, and the same without each wording. `sums` has a row for each wording."""
    counts = counts.reshape(-1, *[1] * (sums.ndim - 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        rest = np.where(counts < counts.sum(), (sums.sum(axis=0) - sums) / (counts.sum() - counts), np.nan)
        return as_floats(sums.sum(axis=0) / counts.sum()), as_floats(rest)


def reaches(interval: MeanInterval) -> tuple[float, float]:
    """How far it goes below its mean, and above."""
    return interval.mean - interval.low, interval.high - interval.mean


def widest(interval: MeanInterval, floor: MeanInterval) -> MeanInterval:
    """The interval, reaching on each side at least as far from its mean as `floor` does from its own."""
    down, up = np.maximum(reaches(interval), reaches(floor)).tolist()
    return MeanInterval(interval.mean, interval.mean - down, interval.mean + up)


def wordings_needed(wordings: int, room: float, reach: float, fixed_reach: float, alpha: float = 0.05) -> int | None:
    """How many wordings, with as many units in each, would bring a bound at `alpha` within `room` of its estimate.

    `reach` is how far the bound at 5% is now, and `fixed_reach` people's part of it. None if no number would do.
    """
    from scipy.special import stdtrit

    if wordings < 2 or math.isnan(room + reach + fixed_reach):
        return None
    own_sd = math.sqrt(max(0, reach**2 - fixed_reach**2) * wordings) / float(stdtrit(wordings - 1, 0.95))

    def is_enough(count: int) -> bool:
        return math.hypot(float(stdtrit(count - 1, 1 - alpha)) * own_sd / math.sqrt(count), fixed_reach) < room

    needed = bisect_left(range(MOST_WORDINGS + 1), True, lo=wordings, key=is_enough)
    return needed if needed <= MOST_WORDINGS else None
