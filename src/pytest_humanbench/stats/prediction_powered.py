"""Prediction-powered inference with a tuned weight (Angelopoulos et al. 2023; Angelopoulos, Duchi and Zrnic 2023).

A mean is people's, less the weight times how far the predictions for them lie from those for the whole population.
Their package, ppi-python, gives the same estimate at the same weight. It is not used, since it needs numba,
scikit-learn and gdown, and its normal interval is too narrow for few people. This one differs in four ways:

- The error is a jackknife that tunes the weight afresh without each person, with Student's t and a term for skew.
- The weight is a slope, with no cap at 1, so that a model which flattens differences is still of use. It is divided by
  the larger of the sample's and the population's variance of predictions, so wild ones outside the sample shrink it.
- No bound is nearer than errors could move it that are too rare to have been seen.
- The population counts as a sample too, which holds whether or not the people are among it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_humanbench.stats.arrays import Floats
from pytest_humanbench.stats.equivalence import MeanInterval
from pytest_humanbench.stats.sums import pooled_df

# With fewer people in a group, tuning the weight of a useless model widens the interval by 2% or more.
FEWEST_TO_TUNE = 25


@dataclass(frozen=True, eq=False)
class PairedArm:
    """One group of people, whose mean enters a sum with `coefficient`."""

    coefficient: float
    answers: Floats
    predictions: Floats  # for those people
    population: Floats  # the prediction for each kind of person
    counts: Floats  # how many there are of each kind
    width: float  # of the answers' range

    @cached_property
    def model_mean(self) -> float:
        return float(np.average(self.population, weights=self.counts))

    @cached_property
    def model_variance(self) -> float:
        return float(np.average((self.population - self.model_mean) ** 2, weights=self.counts))

    @property
    def can_tune(self) -> bool:
        """A population that is no larger than the sample, or that all gets one prediction, has nothing to add."""
        varies = self.model_variance > (1e-7 * self.width) ** 2
        return bool(varies and FEWEST_TO_TUNE <= self.answers.size < self.counts.sum())

    @cached_property
    def tuned(self) -> tuple[float, float, Floats]:
        """The weight, the mean that it gives, and that mean without each person."""
        size, answers = self.answers.size, self.answers
        plain_left_out = (answers.sum() - answers) / (size - 1)
        if not self.can_tune:
            return 0.0, float(answers.mean()), plain_left_out
        offsets = self.predictions - self.model_mean
        x, y = offsets - offsets.mean(), answers - answers.mean()
        weight = max(0.0, float(x @ y) / max(float(x @ x), (size - 1) * self.model_variance))
        stretch = size / (size - 1)
        squares = np.maximum(x @ x - stretch * x**2, (size - 2) * self.model_variance)
        weights = np.maximum(x @ y - stretch * x * y, 0) / squares
        left_out = plain_left_out - weights * (offsets.sum() - offsets) / (size - 1)
        return weight, float(answers.mean() - weight * offsets.mean()), left_out


class PoweredSum(NamedTuple):
    people: MeanInterval  # from their answers alone
    combined: MeanInterval
    model: float  # from its predictions alone
    weights: list[float]  # by arm
    worth: float  # how many more people would narrow theirs as much; 0 unless the predictions are shown to follow them


def powered_sum(arms: Sequence[PairedArm], alpha: float = 0.05) -> PoweredSum:
    """The sum of the arms' means, with `alpha` on each side. Each needs two people, and all share one population."""
    plain = [(arm.answers.mean(), (arm.answers.sum() - arm.answers) / (arm.answers.size - 1)) for arm in arms]
    people = _interval(arms, plain, 0, alpha)
    weights = [arm.tuned[0] for arm in arms]
    counts = arms[0].counts
    of_kinds = sum(arm.coefficient * arm.tuned[0] * (arm.population - arm.model_mean) for arm in arms)
    of_population = float(counts @ np.square(of_kinds) / counts.sum() ** 2)
    combined = _interval(arms, [arm.tuned[1:] for arm in arms], of_population, alpha)
    gain = ((people.high - people.low) / (combined.high - combined.low)) ** 2 - 1
    worth = max(0.0, gain) * sum(arm.answers.size for arm in arms) if _follows(arms) else 0.0
    return PoweredSum(people, combined, sum(arm.coefficient * arm.model_mean for arm in arms), weights, worth)


def _interval(
    arms: Sequence[PairedArm], figures: Sequence[tuple[float, Floats]], other_variance: float, alpha: float
) -> MeanInterval:
    from scipy.special import ndtri, stdtrit

    mean, third, parts = 0.0, 0.0, [(other_variance, math.inf)]
    for arm, (own, left_out) in zip(arms, figures, strict=True):
        size = left_out.size
        influences = arm.coefficient * (left_out.mean() - left_out) * (size - 1) / size
        mean, third = mean + arm.coefficient * float(own), third + float(np.sum(influences**3))
        parts.append((float(influences @ influences) * size / (size - 1), size - 1))
    variance = sum(part for part, _ in parts)
    # A kind of answer with this share is missed by 2·alpha of all samples.
    unseen = math.hypot(*(arm.coefficient * arm.width * math.log(2 * alpha) / arm.answers.size for arm in arms))
    if variance < (1e-9 * unseen) ** 2:
        return MeanInterval(mean, mean - unseen, mean + unseen)
    reach = float(stdtrit(pooled_df(parts), 1 - alpha)) * math.sqrt(variance)
    # Cornish and Fisher's term moves the interval toward a long tail.
    shift = third / variance * (2 * float(ndtri(alpha)) ** 2 + 1) / 6
    return MeanInterval(mean, mean - max(reach - shift, unseen), mean + max(reach + shift, unseen))


def _follows(arms: Sequence[PairedArm]) -> bool:
    """Whether predictions rise with answers, at one-sided 1%. A useless model narrows some intervals by chance."""
    from scipy.special import ndtri

    total = variance = 0.0
    for arm in (arm for arm in arms if arm.can_tune):
        x, y = arm.predictions - arm.predictions.mean(), arm.answers - arm.answers.mean()
        total, variance = total + float(x @ y), variance + float(x @ x) * float(y @ y) / (x.size - 1)
    return total > float(ndtri(0.99)) * math.sqrt(variance) > 0


def misfit(sample: Floats, counts: Floats) -> float:
    """The p-value of a sample's counts of some ordered values, if it was drawn from a population with `counts`.

    Neighbours are joined into at most six bins, which each expect ten people or more.
    """
    from scipy.special import chdtrc

    size = sample.sum()
    bins = min(6, int(size // 10))
    places = ((np.cumsum(counts) - counts / 2) / counts.sum() * bins).astype(np.int64)
    seen, expected = np.bincount(places, sample), np.bincount(places, counts) * size / counts.sum()
    seen, expected = seen[expected > 0], expected[expected > 0]
    return float(chdtrc(seen.size - 1, np.sum((seen - expected) ** 2 / expected))) if seen.size > 1 else 1.0
