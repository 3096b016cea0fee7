"""Drift: how far a measure's answers moved between two runs, whichever way.

It is Wasserstein-1 as a share of the range, or total variation among options. Exact answers are compared wording by
wording, and problem by problem if they have any. Sampled ones are pooled.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import nan, sqrt
from typing import NamedTuple

import numpy as np

from pytest_humanbench.gate.matching import Arm
from pytest_humanbench.gate.tallies import Grouping, SideBySide, Sides, grid
from pytest_humanbench.stats.arrays import Floats, as_floats
from pytest_humanbench.stats.gate import known_mean, student
from pytest_humanbench.stats.gate_losses import by_wording, distances_within

# The same weights in bfloat16 stay under it. A cache hit alone moves one prompt by 0.013 in total variation, and at
# most 0.04, which no drift exceeds (SmolLM2-135M, 20 prompts).
SAME_WEIGHTS_DRIFT = 0.04
_TAIL = 0.005  # for all studies together
_MEAN_OF_ERROR = sqrt(2 / np.pi)  # of a normal error's size, in its SDs


class Drift(NamedTuple):
    """In the answer's own units."""

    by_group: Floats  # for sampled answers, the pooled figure in each
    error: float = 0.0  # of sampled answers: the standard errors of the two distributions' gaps, summed

    @property
    def size(self) -> float:
        return float(known_mean(self.by_group))


class Drifts:
    def __init__(self, runs: SideBySide) -> None:
        self._runs = runs
        self.of = cache(self._of)

    def _of(self, arm: Arm, grouping: Grouping) -> Drift:
        sides, is_nominal = self._runs.sides(arm, grouping), bool(self._runs.options([arm]))
        scale = self._runs.scale([arm], grouping)
        return _sampled(sides, is_nominal, scale) if grouping.pooled else _exact(sides, is_nominal, scale)


def drift_noise(errors: Sequence[tuple[str, float]], groups: int, studies: int) -> float:
    """The most that sampling plausibly adds to the mean of several drifts, from each one's cell and error."""
    by_cell: defaultdict[str, float] = defaultdict(float)
    for cell, error in errors:
        by_cell[cell] += error
    summed = as_floats(list(by_cell.values()))
    reach = student(_TAIL / studies, groups - 1) * np.sqrt(summed @ summed)
    return float(_MEAN_OF_ERROR * summed.sum() + reach) / len(errors)


def _exact(sides: Sides, is_nominal: bool, scale: float) -> Drift:
    """Where only one run has an answer, they are the whole scale apart."""
    names = {name: None for tally in sides for name in tally.measure.problems}
    places = {name: place for place, name in enumerate(names)}
    width = max(len(places), 1)
    size = sides[0].grouping.groups * width
    segments, weights, totals = [], [], []
    for tally in sides:
        own = np.array([places[name] for name in tally.measure.problems], np.int64)
        segments.append(tally.groups[tally.owners] * width + (own[tally.problems] if own.size else 0))
        weights.append(tally.weights[tally.owners])
        totals.append(np.bincount(segments[-1], weights[-1], size))
    both, either = (totals[0] > 0) & (totals[1] > 0), (totals[0] > 0) | (totals[1] > 0)
    surplus = [
        sign * weight * both[segment] / np.maximum(total[segment], 1e-300)
        for sign, weight, segment, total in zip((1, -1), weights, segments, totals, strict=True)
    ]
    values = np.concatenate([tally.values for tally in sides])
    distances = distances_within(np.concatenate(segments), values, np.concatenate(surplus), size, is_nominal)
    return Drift(known_mean(np.where(both, distances, np.where(either, scale, nan)).reshape(-1, width)))


def _sampled(sides: Sides, is_nominal: bool, scale: float) -> Drift:
    groups = sides[0].grouping.groups
    answered = [bool(tally.values.size) for tally in sides]
    if not all(answered):
        return Drift(np.full(groups, scale if any(answered) else nan))
    values = [tally.values / scale for tally in sides]
    points = grid(*values)
    before, after = (tally.shares(own, points) for tally, own in zip(sides, values, strict=True))
    if is_nominal:
        gaps, steps = after - before, np.full(points.size, 0.5)
    else:
        gaps, steps = np.cumsum(after - before, axis=1)[:, :-1], np.diff(points) * scale
    error = by_wording(gaps.T, pooled=True).std(axis=1, ddof=1) @ steps / sqrt(groups) if groups > 1 else scale
    return Drift(np.full(groups, np.abs(gaps[-1]) @ steps), float(error))
