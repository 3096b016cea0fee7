"""A model beside people, group by group: the differences between groups, the variety within them, and individuals.

Groups weigh by their share of the people. The model's error is taken across wordings, and is never under that of
sampling its units. The two sides count as independent, which errs wide where the model played those very people.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.stats.arrays import Floats, as_floats
from pytest_humanbench.stats.equivalence import MeanInterval


class GroupEstimates(NamedTuple):
    """A figure for each group."""

    values: Floats
    noise: Floats  # their covariance, without bias: what is subtracted from a sum of squares
    covariance: Floats  # the same with floors for small groups: what intervals rest on
    df: float

    def padded(self, alpha: float) -> Floats:
        """The covariance under which one standard error reaches a bound at `alpha`."""
        from scipy.special import stdtrit

        return self.covariance * float(stdtrit(self.df, alpha)) ** 2

    def mapped(self, matrix: Floats) -> "GroupEstimates":
        values, noise, covariance, df = self
        return GroupEstimates(matrix @ values, matrix @ noise @ matrix.T, matrix @ covariance @ matrix.T, df)


@dataclass(frozen=True, eq=False)
class GroupedAnswers:
    """One number for each unit. People are sampled units in one wording."""

    count: int  # of groups
    groups: NDArray[np.int64]
    values: Floats
    wordings: NDArray[np.int64]  # from 0, with no gaps
    width: float  # of the answers' range
    probabilities: Floats | None = None  # of exact units

    @cached_property
    def sizes(self) -> Floats:
        """By wording and group, the units' weight."""
        return self.totals(np.ones_like(self.values))

    def totals(self, of: Floats) -> Floats:
        """By wording and group, the weighted sum."""
        shape = (int(self.wordings.max(initial=0)) + 1, self.count)
        weighted = of if self.probabilities is None else of * self.probabilities
        return as_floats(np.bincount(self.wordings * self.count + self.groups, weighted, math.prod(shape))).reshape(
            shape
        )

    def means(self) -> GroupEstimates:
        return self._estimates(self.values, self.sizes, self.width)

    def variances(self) -> GroupEstimates:
        """Within a wording, since a change of wording is no variety among people. NaN where too few units tell."""
        cells = (self.wordings, self.groups)
        squares = (self.values - _ratio(self.totals(self.values), self.sizes)[cells]) ** 2
        if self.probabilities is not None:
            return self._estimates(squares, self.sizes, self.width**2)
        return self._estimates(squares, np.maximum(self.sizes - 1, 0), self.width**2)

    def sampling_variances(self, of: Floats, sizes: Floats) -> Floats:
        """Of each group's mean of `of`, on `sizes` independent units. 0 if they are exact, or only one."""
        if self.probabilities is not None:
            return np.zeros(self.count)
        units = self.sizes.sum(axis=0)
        squares = self.totals((of - _ratio(self.totals(of).sum(axis=0), units)[self.groups]) ** 2).sum(axis=0)
        return np.nan_to_num(_ratio(squares * _ratio(units, sizes) ** 2, (units - 1) * sizes))

    def _estimates(self, of: Floats, sizes: Floats, width: float) -> GroupEstimates:
        values, influences = jackknifed(self.totals(of), sizes)
        whole = np.maximum(sizes.sum(axis=0), 1)
        sampling = self.sampling_variances(of, whole)
        is_worded, is_exact = len(sizes) > 1, self.probabilities is not None
        noise = influences.T @ influences if is_worded else np.diag(sampling)
        # A small group may agree by chance, and may not yet have shown an extreme answer.
        pooled = (float(sampling @ whole**2) + width**2) / whole.sum()
        floor = np.maximum(sampling, np.minimum((width / whole) ** 2, pooled / whole) * (not is_exact))
        covariance = noise + np.diag(np.maximum(floor - noise.diagonal(), 0))
        df = len(sizes) - 1 if is_worded else math.inf if is_exact else max(1, self.values.size - self.count)
        return GroupEstimates(values, noise, covariance, df)


def jackknifed(sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Each column's ratio over the wordings, which are rows; and influences, whose products sum to the covariance."""
    values, count = _ratio(sums.sum(axis=0), sizes.sum(axis=0)), len(sums)
    moves = np.nan_to_num(_ratio(sums.sum(axis=0) - sums, sizes.sum(axis=0) - sizes) - values)
    return values, (moves - moves.mean(axis=0)) * math.sqrt((count - 1) / count)


@dataclass(frozen=True, eq=False)
class GroupDifferences:
    """Each group's mean less that of all, so that a model's overall level plays no part."""

    model: GroupEstimates
    people: GroupEstimates
    sizes: Floats  # of people's groups

    @classmethod
    def of(cls, model: GroupedAnswers, people: GroupedAnswers) -> "GroupDifferences":
        sizes = people.sizes[0]
        centring = np.eye(sizes.size) - sizes / sizes.sum()
        return cls(model.means().mapped(centring), people.means().mapped(centring), sizes)

    @cached_property
    def shares(self) -> Floats:
        return as_floats(self.sizes / self.sizes.sum())

    @cached_property
    def between(self) -> float:
        """The variance between people's groups, less what sampling explains."""
        return float(self.shares @ (self.people.values**2 - self.people.noise.diagonal()))

    def people_differ(self, alpha: float) -> bool:
        """Whether their groups are further apart than chance puts them, by Satterthwaite's chi-square."""
        from scipy.special import chdtrc

        weighted = self._weighted(self.people.covariance)
        trace, squares = float(np.trace(weighted)), float(np.sum(weighted**2))
        return bool(chdtrc(trace**2 / squares, self.shares @ self.people.values**2 * trace / squares) < alpha)

    def slope(self, alpha: float) -> MeanInterval:
        """How far the model's groups move for each step of people's, corrected for the noise in theirs."""
        own, theirs = self.shares * self.model.values, self.shares * self.people.values
        of_model, of_people = self.model.padded(alpha), self.people.padded(alpha)
        return fieller(
            float(own @ self.people.values),
            self.between,
            float(theirs @ of_model @ theirs + own @ of_people @ own),
            float(4 * theirs @ of_people @ theirs),
            float(2 * own @ of_people @ theirs),
        )

    def gaps(self, alpha: float) -> list[MeanInterval]:
        """The model's less people's, for each group."""
        from scipy.special import stdtrit

        of_people = self.people.covariance.diagonal() * stdtrit(self.sizes - 1, alpha) ** 2
        reaches = np.sqrt(np.maximum(self.model.padded(alpha).diagonal() + of_people, 0))
        gaps = self.model.values - self.people.values
        return list(map(MeanInterval, gaps.tolist(), (gaps - reaches).tolist(), (gaps + reaches).tolist()))

    def typical_gap(self, alpha: float) -> MeanInterval:
        """The root of the gaps' mean square, less what noise explains."""
        gaps = self.model.values - self.people.values
        square = float(self.shares @ (gaps**2 - (self.model.noise + self.people.noise).diagonal()))
        padded = self._weighted(self.model.padded(alpha) + self.people.padded(alpha))
        fixed = 2 * float(np.sum(padded * self._weighted(self.model.covariance + self.people.covariance)))
        # The error along the gaps that were seen, or along one group's if that is larger.
        along = gaps * np.sqrt(self.shares)
        worst = max(float(along @ padded @ along) / (float(along @ along) or 1), float(padded.diagonal().max()))
        # The ends are the true squares s for which (square − s)² = fixed + 4·worst·s.
        seen = max(square, 0)
        middle, reach = seen + 2 * worst, math.sqrt(4 * worst * (seen + worst) + fixed)
        return MeanInterval(math.sqrt(seen), math.sqrt(max(middle - reach, 0)), math.sqrt(middle + reach))

    def _weighted(self, covariance: Floats) -> Floats:
        return as_floats(covariance * np.sqrt(np.outer(self.shares, self.shares)))


def sd_ratio(model: GroupEstimates, people: GroupEstimates, weights: Floats, alpha: float) -> MeanInterval:
    """The model's SD over people's, from these weights on the groups' variances."""
    own, theirs = (float(weights @ np.nan_to_num(each.values)) for each in (model, people))
    own_error, their_error = (float(weights @ each.padded(alpha) @ weights) for each in (model, people))
    return MeanInterval(*np.sqrt(np.maximum(fieller(own, theirs, own_error, their_error, 0), 0)).tolist())


class PredictionGain(NamedTuple):
    """Mean squared errors, and the error of their difference."""

    of_groups: float
    of_model: float
    error: float
    df: float


def prediction_gain(model: GroupedAnswers, people: GroupedAnswers, personas: NDArray[np.int64]) -> PredictionGain:
    """The model's mean answer for each person's persona, against the mean of the others in that person's group.

    The model's groups are the personas. Where one was drawn several times, the noise of its mean is subtracted.
    """
    answers, count = people.values, people.values.size
    sums, sizes = people.totals(answers)[0][people.groups], people.sizes[0][people.groups]
    others = np.where(sizes > 1, _ratio(sums - answers, sizes - 1), (answers.sum() - answers) / (count - 1))
    predictions, influences = jackknifed(model.totals(model.values), model.sizes)
    noise = model.sampling_variances(model.values, model.sizes.sum(axis=0))
    misses = answers - predictions[personas]
    of_groups, of_model = (answers - others) ** 2, misses**2 - noise[personas]
    pulls = 2 * np.bincount(personas, misses, model.count) / count
    from_model = max(float(np.sum((influences @ pulls) ** 2)), float(pulls**2 @ noise))
    # People share their group's mean, so its error does not average out over them.
    from_groups = 4 * people.count * (float(of_groups.mean()) / count) ** 2
    from_people = float(np.var(of_groups - of_model, ddof=1)) / count + from_groups
    variance = from_people + from_model
    df = variance**2 / (from_people**2 / (count - 1) + from_model**2 / (len(influences) - 1 or count) or math.nan)
    return PredictionGain(float(of_groups.mean()), float(of_model.mean()), math.sqrt(variance), df)


def fieller(top: float, bottom: float, top_error: float, bottom_error: float, shared: float) -> MeanInterval:
    """A ratio, from (co)variances that are padded to reach its bounds. It has none if the bottom may be 0."""
    ratio, room = top / bottom if bottom > 0 else math.nan, bottom**2 - bottom_error
    if bottom <= 0 or room <= 0:
        return MeanInterval(ratio, -math.inf, math.inf)
    middle = top * bottom - shared
    reach = math.sqrt(max(middle**2 - room * (top**2 - top_error), 0))
    return MeanInterval(ratio, (middle - reach) / room, (middle + reach) / room)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where the bottom is nothing."""
    return as_floats(top / np.where(bottom > 1e-12, bottom, np.nan))
