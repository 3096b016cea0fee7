"""The arithmetic of the gate's losses. Exact answers give one for each wording; sampled ones are pooled first.

A loss of a few sampled units is mostly their noise, which hides a model that narrows. So theirs is taken of all
wordings together, and the jackknife's pseudo-values stand in for the wordings' own. They are centred on the pooled
figure: the jackknife's correction for bias goes wild where a gap is near zero, and two runs of one size need none.

A figure has a row for each wording, and a last one for all together. If pooled, a wording's row leaves it out.
"""

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.stats.arrays import Floats, as_floats
from pytest_humanbench.stats.gate import known_mean


def figure_rows(sums: Floats, weights: Floats, pooled: bool, axis: int = 0) -> Floats:
    """Sums over weights, both by wording on `axis`, as a figure. NaN where there is no weight."""

    def rows(each: Floats) -> Floats:
        total = each.sum(axis=axis, keepdims=True)
        return np.concatenate([total - each if pooled else each, total], axis=axis)

    weights = rows(weights)
    return rows(sums) / np.where(weights > 1e-9, weights, np.nan)


def by_wording(changes: Floats, pooled: bool) -> Floats:
    """From a figure's rows, on the last axis, to one value for each wording."""
    own, whole = changes[..., :-1], changes[..., -1:]
    count = own.shape[-1]
    if not pooled:
        return own
    left_out = np.where(own == own, own, whole)
    return as_floats(whole + (count - 1) * (left_out.mean(axis=-1, keepdims=True) - left_out))


def overall(figures: Floats, pooled: bool) -> Floats:
    """From a figure's rows, on the last axis, to one value."""
    return figures[..., -1] if pooled else known_mean(figures[..., :-1])


def gaps(figures: Floats, people: Floats, steps: Floats) -> Floats:
    """The weighted sum of absolute gaps over the last axis, for each resample of people and each row.

    Between cumulative shares, with the steps between their answers, that is Wasserstein-1.
    """
    return as_floats(np.abs(figures[..., None, :, :] - people[..., :, None, :]) @ steps)


def distances_within(
    segments: NDArray[np.int64], values: Floats, surplus: Floats, size: int, is_nominal: bool
) -> Floats:
    """Between two distributions in each of `size` segments: Wasserstein-1, or total variation.

    `surplus` holds each value's probability, which is negative for one of the two.
    """
    if is_nominal:
        options = int(values.max(initial=0)) + 1
        summed = np.bincount(segments * options + values.astype(np.int64), surplus, size * options)
        return as_floats(np.abs(summed).reshape(size, options).sum(axis=1) / 2)
    order = np.lexsort((values, segments))
    # The running sum is back at zero where a segment ends.
    areas = np.abs(np.cumsum(surplus[order]))[:-1] * np.maximum(np.diff(values[order]), 0)
    return as_floats(np.bincount(segments[order][:-1], areas, size))
