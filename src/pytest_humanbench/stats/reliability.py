"""Cronbach's alpha, with an interval over participants or over wordings."""

import math
from collections.abc import Sequence

import numpy as np

from pytest_humanbench.stats.arrays import Floats, as_floats
from pytest_humanbench.stats.equivalence import MeanInterval
from pytest_humanbench.stats.wordings import Jackknife


def cronbach_alpha(covariances: Floats) -> float:
    """From the items' covariances. NaN if their sum never varies."""
    items, total = len(covariances), float(covariances.sum())
    return items / (items - 1) * (1 - float(np.trace(covariances)) / total) if total > 1e-12 else math.nan


def alpha_of_participants(points: Floats, tail: float) -> MeanInterval:
    """With Feldt's (1965) interval. `points` has a row for each participant, and a column for each item."""
    from scipy.special import fdtri

    count, items = points.shape
    alpha = cronbach_alpha(np.cov(points.T)) if count > 1 else math.nan
    quantiles = fdtri(count - 1, (count - 1) * (items - 1), [1 - tail, tail])
    return MeanInterval(alpha, *(1 - (1 - alpha) * float(each) for each in quantiles))


def alpha_of_wordings(covariances: Sequence[Floats], weights: Sequence[float], tail: float) -> MeanInterval:
    """From the mean of the covariances within wordings, so that what a wording does to all items is no consistency."""
    weighted = [weight * each for weight, each in zip(weights, covariances, strict=True)]
    whole = np.sum(weighted, axis=0)
    alpha = cronbach_alpha(whole)
    figure = Jackknife(alpha, as_floats([cronbach_alpha(whole - each) for each in weighted]))
    if len(weighted) < 2 or not np.isfinite(figure.left_out).all():
        return MeanInterval(alpha, math.nan, math.nan)
    interval = figure.minus(alpha=tail)
    return MeanInterval(alpha, interval.low, min(1.0, interval.high))
