"""Two-sided comparisons of a perturbed cell with its baseline, on unit values of any scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pytest_humanbench.stats.arrays import Floats, Values, as_floats, is_usable, midranks
from pytest_humanbench.stats.shuffles import mean_difference_p

MOST_EXACT_PAIRS = 3_600
"""Mann-Whitney is exact up to this product of the arms' sizes, and at any size for two distinct values."""


@dataclass(frozen=True)
class MannWhitney:
    p_value: float
    exact: bool


def permutation_p(a: Values, b: Values, seed: int = 0) -> float:
    """How often shuffling units between the arms gives as large a difference in means, either way."""
    first, second = as_floats(a), as_floats(b)
    if not (is_usable(first) and is_usable(second)):
        return math.nan
    return mean_difference_p(first, second, seed, two_sided=True)


def holm(p_values: Sequence[float], family_size: int | None = None) -> list[float]:
    """Holm's adjusted p-values, in the order given. NaN, and members of the family not given, count as 1."""
    given = len(p_values)
    size = given if family_size is None else family_size
    if size < given:
        raise ValueError(f"a family of {size} cannot hold {given} p-values")
    if not given:
        return []
    family = np.ones(size)
    family[:given] = np.nan_to_num(as_floats(p_values), nan=1.0)
    return list(_adjusted(tuple(family))[:given])


@lru_cache(maxsize=256)
def _adjusted(family: tuple[float, ...]) -> tuple[float, ...]:
    """statsmodels' adjustment. Each member of a family asks for it, and each call runs the garbage collector."""
    from statsmodels.stats.multitest import multipletests

    return tuple(multipletests(family, method="holm")[1].tolist())


def cliffs_delta(a: Values, b: Values) -> float:
    """The chance that a unit of `a` exceeds one of `b`, minus the chance of the reverse."""
    first, second = as_floats(a), as_floats(b)
    if not (is_usable(first) and is_usable(second)):
        return math.nan
    return 2 * _excess_rank(_pooled_ranks(first, second), first.size) / (first.size * second.size)


def exact_mann_whitney_p(a: Values, b: Values) -> MannWhitney:
    """Twice the smaller tail of the rank sum, given the ties.

    Past `MOST_EXACT_PAIRS` it is the normal approximation, corrected for ties and continuity.
    """
    from scipy.special import ndtr

    smaller, larger = sorted((as_floats(a), as_floats(b)), key=len)
    if not (is_usable(smaller) and is_usable(larger)):
        return MannWhitney(math.nan, exact=False)
    ranks, size = _pooled_ranks(smaller, larger), smaller.size
    if np.unique(ranks).size <= 2:
        # The rank sum then only counts the higher value, and shuffling has a closed form.
        arms = ranks[:size], ranks[size:]
        tail = min(mean_difference_p(x, y, seed=0, two_sided=False) for x, y in (arms, arms[::-1]))
        return MannWhitney(min(1.0, 2 * tail), exact=True)
    if size * larger.size <= MOST_EXACT_PAIRS:
        return MannWhitney(min(1.0, 2 * _smaller_tail(ranks, size)), exact=True)
    sd = math.sqrt(size * larger.size / ranks.size * ranks.var(ddof=1))
    tail = float(ndtr((0.5 - abs(_excess_rank(ranks, size))) / sd))
    return MannWhitney(min(1.0, 2 * tail), exact=False)


def _pooled_ranks(a: Floats, b: Floats) -> Floats:
    pooled = np.concatenate([a, b])
    # Unit means that are equal can differ in their last digit, and must still tie.
    return midranks(as_floats(pooled / (np.abs(pooled).max() or 1)).round(12))


def _excess_rank(ranks: Floats, size: int) -> float:
    """How far the first `size` ranks sum above what chance expects."""
    return float(ranks[:size].sum() - size * (ranks.size + 1) / 2)


def _smaller_tail(ranks: Floats, size: int) -> float:
    """The chance of a rank sum as far out as that of the first `size` ranks, on its own side.

    It counts the subsets of that size by their sum, adding one rank at a time.
    """
    doubled = np.rint(2 * ranks).astype(np.int64)  # Tied ranks can end in a half.
    observed, ordered = int(doubled[:size].sum()), np.sort(doubled)
    ways = np.zeros((size + 1, ordered[-size:].sum() + 1))
    ways[0, 0] = 1
    for seen, rank in enumerate(ordered):
        rows = min(seen + 1, size)
        reach = int(ordered[seen - rows + 1 : seen].sum()) + 1
        ways[1 : rows + 1, rank : rank + reach] += ways[:rows, :reach]
    sums = ways[size]
    return float(min(sums[: observed + 1].sum(), sums[observed:].sum()) / sums.sum())
