"""Measures of both runs side by side, summed by wording or, where there is one, by group of units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import inf, sqrt
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.errors import UsageError
from pytest_humanbench.games.generator import FIRST_LOOK
from pytest_humanbench.gate.baseline import Baseline
from pytest_humanbench.gate.held import UNUSABLE, HeldMeasure
from pytest_humanbench.gate.matching import Arm
from pytest_humanbench.stats.arrays import Floats, as_floats
from pytest_humanbench.stats.gate_losses import figure_rows

Places: TypeAlias = NDArray[np.int64]
Wordings: TypeAlias = tuple[int, ...]

_MOST_GROUPS = 48
_MOST_POINTS = 128  # of a cumulative distribution
# Without a range, the scale is this many times the units' typical size, as an SD is often a fifth of a range.
_SIZES_IN_SCALE = 5


@dataclass(frozen=True)
class Grouping:
    """What the rule's unit is. Losses that share a grouping can be averaged."""

    wordings: Wordings
    groups: int  # the wordings, or with one the groups into which its sampled units are dealt
    pooled: bool  # some answers are sampled


class Tally:
    """One run's measure. Each figure has a row for each group and one for all, as in `stats.gate_losses`."""

    def __init__(self, own: HeldMeasure, other: HeldMeasure, grouping: Grouping, options: Sequence[str]) -> None:
        arrays, self.measure, self.grouping = own.arrays, own, grouping
        kept = _kept(own, other, grouping.wordings)
        self.lengths, self.weights, self.masses = arrays.lengths[kept], arrays.weights[kept], arrays.masses[kept]
        if other.excludes and not own.excludes:
            # Format 1 stored a dropped unit as one without a value, and today's finding says how both are judged.
            self.lengths = np.where(self.lengths == 0, UNUSABLE, self.lengths)
        is_dealt = len(grouping.wordings) == 1
        # One exact wording beside groups of sampled units is the same for each of them.
        self._is_fixed = is_dealt and own.exact
        places = np.searchsorted(grouping.wordings, arrays.wordings[kept])
        self.groups = np.arange(places.size) % grouping.groups if is_dealt and not own.exact else places
        self.counts = np.maximum(self.lengths, 0)
        self.owners = np.repeat(np.arange(self.counts.size), self.counts)
        values_kept = np.repeat(kept, np.maximum(arrays.lengths, 0))
        self.values = arrays.values[values_kept]
        self.problems = arrays.problems[values_kept] if own.problems else arrays.problems
        if own.options:
            self.values = as_floats([options.index(str(each)) for each in own.options])[self.values.astype(np.int64)]

    @property
    def size(self) -> float:
        """Its sampled units."""
        return inf if self.measure.exact else self.lengths.size

    @cached_property
    def unit_means(self) -> Floats:
        """NaN for a unit without a value."""
        return np.bincount(self.owners, self.values, self.counts.size) / np.where(self.counts > 0, self.counts, np.nan)

    @cached_property
    def unusable(self) -> Floats:
        return as_floats(self.lengths == UNUSABLE)

    @cached_property
    def mean(self) -> Floats:
        return self.mean_of(self.unit_means, self._mean_weights)

    @property
    def own_means(self) -> Floats:
        """Each group's own, even if they are pooled."""
        return self.mean_of(self.unit_means, self._mean_weights, pooled=False)[:-1]

    def mean_of(self, by_unit: Floats, weights: Floats | None = None, pooled: bool | None = None) -> Floats:
        """Units whose figure is NaN are left out."""
        is_known = by_unit == by_unit
        weights = np.where(is_known, self.weights if weights is None else weights, 0)
        sums = self._summed(self.groups, np.where(is_known, by_unit, 0) * weights), self._summed(self.groups, weights)
        return self._rows(*sums, pooled)

    def error_of(self, by_unit: Floats) -> float:
        """The standard error that drawing units gives the mean of a figure."""
        known = by_unit[by_unit == by_unit]
        return 0.0 if self.measure.exact or known.size < 2 else sqrt(known.var(ddof=1) / known.size)

    def variance(self, of_values: bool) -> Floats:
        """Within a wording: of all values, or of the units' means."""
        units = self.owners if of_values else np.flatnonzero(self.counts)
        values = self.values if of_values else self.unit_means[units]
        groups, weights = self.groups[units], self.weights[units]
        count, total, square = (self._summed(groups, weights * values**power) for power in range(3))
        freedom = count if self.measure.exact else np.maximum(count - 1, 0)
        if self.measure.exact or (self.grouping.wordings[1:] and freedom.sum() >= self.grouping.groups):
            return np.maximum(self._rows(square - total**2 / np.maximum(count, 1e-12), freedom), 0)
        return np.maximum(self._rows(square, count) - self._rows(total, count) ** 2, 0)

    def shares(self, values: Floats, points: Floats, problem: str | None = None) -> Floats:
        """Of its `values`, or of one problem's, at each of `points`. A value between two is split to keep the mean."""
        below, upper = between(values, points)
        weights = self.weights[self.owners]
        if problem is not None:
            named = self.measure.problems
            weights = weights * (self.problems == named.index(problem) if problem in named else 0)
        sums = self._binned(below, weights * (1 - upper), points.size) + self._binned(
            below + 1, weights * upper, points.size
        )
        return self._rows(sums, sums.sum(axis=1, keepdims=True))

    def rates(self, bins: Places, size: int) -> Floats:
        """The mean of the values in each of `size` bins."""
        weights = self.weights[self.owners]
        return self._rows(self._binned(bins, weights * self.values, size), self._binned(bins, weights, size))

    @property
    def _mean_weights(self) -> Floats:
        return self.weights * self.counts if self.measure.pooled else self.weights

    def _summed(self, groups: Places, amounts: Floats) -> Floats:
        return as_floats(np.bincount(groups, amounts, self.grouping.groups))

    def _binned(self, bins: Places, amounts: Floats, size: int) -> Floats:
        cells = self.groups[self.owners] * size + bins
        return as_floats(np.bincount(cells, amounts, self.grouping.groups * size)).reshape(-1, size)

    def _rows(self, sums: Floats, weights: Floats, pooled: bool | None = None) -> Floats:
        rows = figure_rows(sums, weights, self.grouping.pooled if pooled is None else pooled)
        return np.broadcast_to(rows[-1], rows.shape) if self._is_fixed else rows


Sides: TypeAlias = tuple[Tally, Tally]  # the baseline's and the candidate's


class SideBySide:
    def __init__(self, baseline: Baseline, candidate: Baseline) -> None:
        self.baseline, self.candidate = baseline, candidate
        # A run of more wordings than a first look has is looked at once.
        self.first_look = max(FIRST_LOOK, candidate.wordings)
        before, after = baseline.further_prompts, candidate.further_prompts
        # The cells whose further wordings cannot be paired.
        self.reworded = {cell for cell in before.keys() & after.keys() if after[cell].differs_from(before[cell])}
        # Those that are needed together follow one another.
        self.sides = lru_cache(maxsize=256)(self._sides)

    def measures(self, arm: Arm) -> tuple[HeldMeasure, HeldMeasure]:
        before, after = self.baseline.measures[arm.baseline], self.candidate.measures[arm.candidate]
        if before.exact != after.exact:
            raise UsageError(
                f"{after.label} in {after.cell} is exact in one run and sampled in the other, as after a change to "
                "its study. Make a new baseline with --humanbench-save-baseline or `humanbench accept`."
            )
        return before, after

    def grouping(self, arms: Sequence[Arm], under: float = inf) -> Grouping:
        """In the wordings under a number in which both runs played all the arms."""
        measures = [each for arm in arms for each in self.measures(arm)]
        if not self.reworded.isdisjoint(each.cell for each in measures):
            under = min(under, FIRST_LOOK)
        wordings = tuple(sorted(w for w in frozenset.intersection(*(each.wordings for each in measures)) if w < under))
        sampled = [each for each in measures if not each.exact]
        if len(wordings) != 1 or not sampled:
            return Grouping(wordings, len(wordings), bool(sampled))
        sizes = (int((each.arrays.wordings == wordings[0]).sum()) for each in sampled)
        return Grouping(wordings, min(_MOST_GROUPS, *sizes), True)

    def held(self, arm: Arm) -> int:
        """How many wordings the baseline holds of it, in the candidate's words."""
        before = self.measures(arm)[0]
        return min(len(before.wordings), FIRST_LOOK) if before.cell in self.reworded else len(before.wordings)

    def options(self, arms: Sequence[Arm]) -> list[str]:
        """Those of both runs."""
        measures = (each for arm in arms for each in self.measures(arm))
        return list(dict.fromkeys(str(option) for each in measures for option in each.options or ()))

    def width(self, arms: Sequence[Arm]) -> float | None:
        """Of the answers' range; for a range around zero, its larger bound. None if there is none."""
        if self.options(arms):
            return 1.0
        if width := self.measures(arms[0])[1].answer_width:
            return width
        bounds = [bound for arm in arms for each in self.measures(arm) for bound in each.bounds or ()]
        if not bounds:
            return None
        low, high = min(bounds), max(bounds)
        return (high - low if low >= 0 else max(high, -low)) or 1.0

    def scale(self, arms: Sequence[Arm], grouping: Grouping, null: float | None = None) -> float:
        """Without a range it comes from the size of both runs' units, about `null` or else their mean."""
        if width := self.width(arms):
            return width
        tallies = [tally for arm in arms for tally in self.sides(arm, grouping)]
        values = np.concatenate([tally.unit_means[tally.counts > 0] for tally in tallies])
        weights = np.concatenate([tally.weights[tally.counts > 0] for tally in tallies])
        if not weights.any():
            return 1.0
        centre = np.average(values, weights=weights) if null is None else null
        size = sqrt(np.average((values - centre) ** 2, weights=weights))
        return _SIZES_IN_SCALE * size if size > 1e-9 else 1.0

    def _sides(self, arm: Arm, grouping: Grouping, options: tuple[str, ...] = ()) -> Sides:
        before, after = self.measures(arm)
        named = options or self.options([arm])
        return Tally(before, after, grouping, named), Tally(after, before, grouping, named)


def grid(*samples: Floats) -> Floats:
    """The samples' distinct values, so that distances are exact, or an even grid if they are too many."""
    points = np.unique(np.concatenate(samples).round(6))
    if points.size < 2:
        return as_floats([0, 1]) + float(points.sum())
    return points if points.size <= _MOST_POINTS else np.linspace(points[0], points[-1], _MOST_POINTS)


def between(values: Floats, points: Floats) -> tuple[Places, Floats]:
    """The place of the point below each value, and the share of the value that goes to the next one."""
    below = np.clip(np.searchsorted(points, values, side="right") - 1, 0, points.size - 2)
    return below, np.clip((values - points[below]) / (points[below + 1] - points[below]), 0, 1)


def _kept(own: HeldMeasure, other: HeldMeasure, wordings: Wordings) -> NDArray[np.bool_]:
    """Its units in these wordings. Sampled ones are cut to the other run's number: fewer look less like people."""
    played = own.arrays.wordings
    size = max(own.wordings | other.wordings, default=0) + 1
    room = np.zeros(size, np.int64)
    room[list(wordings)] = np.bincount(other.arrays.wordings, minlength=size)[list(wordings)]
    if own.exact:
        return np.asarray(room[played] > 0)
    order = np.argsort(played, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(order.size) - np.searchsorted(played[order], played[order])
    return np.asarray(ranks < room[played])
