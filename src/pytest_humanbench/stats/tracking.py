"""Whether a model's rates follow people's from problem to problem. The unit is the problem.

The figure is a slope. A correlation would not do, since an exact model that barely moves can reach 1. Half of the
people pass against the other half, with slopes of 1.04 in `matrix_zhu2025`, 0.91 in `allocation_bruhin2019` and 0.99 in
`pd_dalbo2011`. So do two of the five framings of `itc_money` against the rest, with 1.21.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.stats.arrays import ROUNDING, Floats, as_floats
from pytest_humanbench.stats.sums import pooled_df

FEWEST_PROBLEMS = 4

Places = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class HumanRates:
    """By problem: people's share, and how many people it rests on."""

    shares: Floats
    sizes: Floats

    @cached_property
    def centred(self) -> Floats:
        return as_floats(self.shares - self.shares.mean())

    @cached_property
    def noise(self) -> Floats:
        """The part of each squared deviation that sampling people puts there."""
        variances = self.shares * (1 - self.shares) / np.maximum(self.sizes - 1, 1)
        return as_floats(variances * (1 - 1 / self.shares.size))

    @cached_property
    def true_squares(self) -> float:
        """The sum of squared deviations, less their noise."""
        return float(np.sum(self.centred**2 - self.noise))

    @property
    def differ(self) -> bool:
        """Whether there is something to follow: enough problems, whose differences are more signal than noise."""
        return self.shares.size >= FEWEST_PROBLEMS and self.true_squares > max(float(self.noise.sum()), ROUNDING)


@dataclass(frozen=True, eq=False)
class ProblemAnswers:
    """The model's answers, on 0 to 1. Every problem has some, and their weights sum to 1."""

    problems: Places
    values: Floats
    weights: Floats
    units: Places  # who gave each; -1 for an exact one
    wordings: Places

    @cached_property
    def rates(self) -> Floats:
        return np.bincount(self.problems, self.weights * self.values).astype(np.float64)

    @property
    def is_spread(self) -> bool:
        """Whether each problem was put in one wording only, as in a family of variants."""
        return len(set(zip(self.problems.tolist(), self.wordings.tolist(), strict=True))) == self.rates.size

    @cached_property
    def noise(self) -> Floats:
        """Each rate's sampling variance. One more answer of each kind keeps it from 0 where all answers are alike."""
        sampled = self.units >= 0
        counts = np.bincount(self.problems, sampled)
        padded = (np.bincount(self.problems, self.values * sampled) + 1) / (counts + 2)
        return as_floats(padded * (1 - padded) * np.bincount(self.problems, sampled * self.weights**2))


class TrackingSlope(NamedTuple):
    slope: float
    variance: float
    df: float
    wording_variance: float = math.nan  # the part of `variance` that wordings add
    sampling_variance: float = math.nan  # what drawing the model's units alone would give


def tracking_slope(answers: ProblemAnswers, people: HumanRates) -> TrackingSlope:
    """The slope of the model's rates on people's true ones, with its variance across problems and wordings.

    Noise in people's rates would flatten it, and is taken out. Noise in the model's only widens it.
    """
    count, centred, squares = people.shares.size, people.centred, people.true_squares
    rates = answers.rates - answers.rates.mean()
    slope = float(centred @ rates) / squares
    residuals = rates - slope * centred
    leverage = 1 / count + centred**2 / (centred @ centred)
    terms = (centred * residuals + slope * people.noise) / np.maximum(1 - leverage, ROUNDING)
    # A few problems may lie on a line by chance, so the variance is at least what sampling alone would give.
    variance = max(
        float(terms @ terms),
        float(residuals @ residuals) / (count - 2) * float(centred @ centred),
        float(centred**2 @ (answers.noise + slope**2 * people.noise)),
    )
    sampled = answers.units >= 0
    fitted = answers.rates.mean() + slope * centred[answers.problems]
    parts = answers.weights * centred[answers.problems] * (answers.values - fitted)
    by_unit = np.bincount(answers.units[sampled], parts[sampled])
    # One participant's answers may err together, and so may one wording's.
    variance += max(0.0, float(by_unit @ by_unit - parts[sampled] @ parts[sampled]))
    units = np.unique(answers.units[sampled]).size
    if units == 1:
        return TrackingSlope(slope, math.nan, math.nan)
    df = min(count - 2, units - 1 if units else math.inf)
    by_wording = np.bincount(np.unique(answers.wordings, return_inverse=True)[1], parts)
    sampling, between = float(by_unit @ by_unit), math.nan
    total = by_wording.size * float(by_wording.var(ddof=1)) if by_wording.size > 1 else math.nan
    if by_wording.size > 1 and answers.is_spread:
        # Each wording has problems of its own, so the variance between wordings holds that between problems too.
        between = max(0.0, total - variance)
        variance, df = variance + between, min(df, by_wording.size - 1)
    elif by_wording.size > 1:
        between = max(0.0, total - sampling)
        variance += between
        # What wordings add is known only as well as their whole variance is.
        df = min(df, pooled_df([(max(0.0, variance - total), df), (total, by_wording.size - 1)])) if total else df
    return TrackingSlope(slope, variance / squares**2, df, between / squares**2, sampling / squares**2)
