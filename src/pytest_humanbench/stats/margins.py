"""The one rule for margins: 1.65 times the spread between human sites, plus twice the anchor's standard error.

The spread, tau, is the root mean square of the sites' gaps from the anchor, less its sampling part. An effect has its
own, since sites can differ much in level and little in an effect. At the borrowed tau, 87% of the sites of 37
multi-site studies pass against another single site.
"""

from collections.abc import Sequence
from itertools import combinations
from math import pi, sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pytest_humanbench.stats.arrays import Floats

# Shares of the range.
LEAST_TAU = 0.04
BORROWED_TAU = 0.08

PEOPLE_A_CELL = 20  # for a site to count


class SiteGaps(NamedTuple):
    """How far each site is from the anchor."""

    gaps: Floats
    noise: Floats  # what sampling adds to each squared gap

    @property
    def tau(self) -> float:
        """The root mean square gap, less its sampling part."""
        return sqrt(max(0.0, float(np.mean(self.gaps**2 - self.noise))))

    def only(self, kept: Sequence[bool]) -> "SiteGaps":
        return SiteGaps(self.gaps[list(kept)], self.noise[list(kept)])


def margin(tau: float, error: float, width: float = 1.0) -> float:
    """The margin, in the units of `tau` and of the anchor's standard `error`, on a range of this `width`."""
    return 1.65 * max(tau, LEAST_TAU * width) + 2 * error


def mean_gaps(means: Floats, sizes: Floats, variance: float) -> SiteGaps:
    """Each site's mean less that of the others together, since a site draws the pooled mean toward itself.

    `variance` is that of one unit's answer.
    """
    others = sizes.sum() - sizes
    gaps = means - (means @ sizes - means * sizes) / others
    return SiteGaps(gaps, variance * (1 / sizes + 1 / others))


def distribution_gaps(
    counts: Floats, values: Floats | None, sizes: Floats | None = None, anchor: Floats | None = None
) -> SiteGaps:
    """Each site's distance from the others together, or from the `anchor` counts of other people.

    `counts` has a row for each site, and a column for each of the sorted `values`, or without them each option.
    `sizes` is how many independent answers each site's are worth, if not all of them.
    """
    sizes = counts.sum(1) if sizes is None else sizes
    if anchor is None:
        pooled, against, others = counts.sum(0), counts.sum(0) - counts, sizes.sum() - sizes
    else:
        pooled, against, others = anchor, anchor, anchor.sum()
    gaps = distance(_shares(counts), _shares(against), values)
    return SiteGaps(gaps, _squared_noise(_shares(pooled), values) * (1 / sizes + 1 / others))


def distance(shares: Floats, other: Floats, values: Floats | None) -> Floats:
    """Wasserstein-1 between shares of the sorted `values`, or without them total variation, along the last axis."""
    if values is None:
        return np.asarray(np.abs(shares - other).sum(-1) / 2)
    return np.abs(np.cumsum(shares - other, -1))[..., :-1] @ np.diff(values)


def gap_between_sites(means: Sequence[float]) -> float:
    """The mean gap between two sites' means, as measured."""
    return fmean(abs(one - other) for one, other in combinations(means, 2))


def distance_between_sites(counts: Floats, values: Floats | None) -> float:
    """The mean distance between two sites, as measured."""
    shares = _shares(counts)
    from_each = [distance(shares[:site], shares[site], values) for site in range(1, len(shares))]
    return float(np.concatenate(from_each).mean())


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(-1, keepdims=True))


def _squared_noise(shares: Floats, values: Floats | None) -> float:
    """n times the expected squared distance of n answers from their population.

    The distance is a weighted sum of |errors|. These are taken as jointly normal, so that a margin needs no seed.
    """
    if values is None:
        weights, covariance = np.full(shares.size, 0.5), np.diag(shares) - np.outer(shares, shares)
    else:
        below = np.cumsum(shares)[:-1]
        weights, covariance = np.diff(values), np.minimum.outer(below, below) - np.outer(below, below)
    sds = np.sqrt(np.diag(covariance).clip(0))
    products = np.outer(sds, sds)
    correlations = np.divide(covariance, products, out=np.zeros_like(products), where=products > 0).clip(-1, 1)
    sizes_together = 2 / pi * products * (np.sqrt(1 - correlations**2) + correlations * np.arcsin(correlations))
    return float(weights @ sizes_together @ weights)
