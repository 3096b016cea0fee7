"""Tests that shuffle units, for data whose ties or lack of spread mislead a t test."""

import math
from collections.abc import Callable

import numpy as np

from pytest_humanbench.stats.arrays import ROUNDING, Floats, as_floats, is_constant

SHUFFLES = 9_999
# Stopping at a fixed count of hits leaves the p-value valid (Besag and Clifford's sequential test).
# Only a p-value above 0.02 stops early.
_ENOUGH_HITS = 200
_BATCH = 1_111
_MOST_LEVELS = 256
_MOST_ENUMERATED_SIGNS = 14
_MOST_SHUFFLED_PAIRS = 2_000


def sign_flip_p(values: Floats, seed: int) -> float:
    """How often random signs give a total at least as large as the observed one."""
    from scipy.special import bdtrc

    sizes = np.abs(values[values != 0])
    if sizes.size == 0:
        return 1.0
    if is_constant(sizes):
        return float(bdtrc(np.count_nonzero(values > 0) - 1, sizes.size, 0.5))
    observed = values.sum() - ROUNDING * sizes.sum()
    if sizes.size <= _MOST_ENUMERATED_SIGNS:
        totals = np.zeros(1)
        for size in sizes:
            totals = np.concatenate([totals - size, totals + size])
        return float(np.mean(totals >= observed))
    rng = np.random.default_rng(seed)
    return _simulated_p(lambda: rng.choice([-1.0, 1.0], (_BATCH, sizes.size)) @ sizes, observed)


def mean_difference_p(a: Floats, b: Floats, seed: int, *, two_sided: bool) -> float:
    """How often shuffling units between the arms puts `a` as far above `b`, or as far from it."""
    pooled = np.concatenate([a, b])
    if is_constant(pooled):
        return 1.0
    pooled = np.round((pooled - pooled.min()) / np.ptp(pooled), 12)
    if np.unique(pooled).size > _MOST_LEVELS:
        # Bounds the work. The rounding ignores the arms, so the test stays exact for the rounded values.
        pooled = np.round(pooled * (_MOST_LEVELS - 1)) / (_MOST_LEVELS - 1)
    levels, counts = np.unique(pooled, return_counts=True)

    def excess(totals: Floats) -> Floats:
        above = totals - a.size * pooled.mean()
        return as_floats(np.abs(above) if two_sided else above)

    observed = float(excess(pooled[: a.size].sum())) - ROUNDING * a.size
    if levels.size == 2:
        totals, chances = _hypergeometric(int(counts[1]), int(counts[0]), a.size)
        return min(1.0, float(chances[excess(totals) >= observed].sum()))

    rng = np.random.default_rng(seed)
    few_units_a_level = min(a.size, b.size) < 8 * levels.size

    def shuffle() -> Floats:
        drawn = rng.multivariate_hypergeometric(
            counts, a.size, _BATCH, method="count" if few_units_a_level else "marginals"
        )
        return excess(drawn @ levels)

    return _simulated_p(shuffle, observed)


def association_p(x: Floats, y: Floats, seed: int) -> float:
    """How often pairing `x` and `y` at random gives as large a covariance. Neither is constant."""
    from scipy.special import ndtr

    for group, outcome in ((x, y), (y, x)):
        if np.unique(group).size == 2:
            upper = group == group.max()
            return mean_difference_p(outcome[upper], outcome[~upper], seed, two_sided=False)
    x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
    if x.size > _MOST_SHUFFLED_PAIRS:
        return float(ndtr(-(x @ y) * math.sqrt(x.size - 1) / x.size))
    rng = np.random.default_rng(seed)
    rows = np.tile(y, (_BATCH, 1))
    return _simulated_p(lambda: rng.permuted(rows, axis=1, out=rows) @ x, x @ y - ROUNDING * x.size)


def _simulated_p(shuffle: Callable[[], Floats], observed: float) -> float:
    """The share of shuffled statistics that reach the observed one. `shuffle` gives a batch of them."""
    reached = np.zeros(0, dtype=bool)
    while reached.size < SHUFFLES:
        reached = np.concatenate([reached, shuffle() >= observed])
        hits = np.flatnonzero(reached)
        if hits.size >= _ENOUGH_HITS:
            return _ENOUGH_HITS / int(hits[_ENOUGH_HITS - 1] + 1)
    return (1 + int(reached.sum())) / (1 + reached.size)


def _hypergeometric(ones: int, zeros: int, drawn: int) -> tuple[Floats, Floats]:
    """Each possible number of ones in a draw without replacement, and its chance."""
    from scipy.special import gammaln

    k = np.arange(max(0, drawn - zeros), min(ones, drawn) + 1, dtype=np.float64)
    logs = -(gammaln(k + 1) + gammaln(ones - k + 1) + gammaln(drawn - k + 1) + gammaln(zeros - drawn + k + 1))
    chances = np.exp(logs - logs.max())
    return k, chances / chances.sum()
