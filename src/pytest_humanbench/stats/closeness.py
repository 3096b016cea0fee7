"""How close one study's answers are to people's: its terms of likeness, and its Wasserstein-1 distance.

The terms are squared gaps, so the part that sampling and wordings add to them can be taken off.

On answers scaled to 0 to 1, with F and H the model's and people's cumulative distributions:

    Levels    e = the mean over conditions of ∫(F − H)², less the variance of F
    Effects   t = max(−4, (b − mean (m − h)² + v) / (b + 0.09)), where b = mean h²

h and m are people's and the model's `pattern`, and v is the variance of m. The variances are taken over wordings where
there are several, and else over units, so likeness does not rise with either number. They are taken within each half of
the wordings that shares an order of the options: otherwise a model that always prefers the first option would get
Levels of 41 on `quick`. Among options each one's share is a cell, and e is ½Σ(p − q)².
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from statistics import fmean
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pytest_humanbench.stats.arrays import ROUNDING, Floats, as_floats

Integers: TypeAlias = NDArray[np.int64]

# Added to a squared effect before dividing by it, so that one under d = 0.3 has little to earn.
SLIGHT_EFFECT = 0.09
LOWEST_CREDIT = -4.0
# What another site would get, where none is known: its error beyond the anchor's own, and its share of the credit.
BORROWED_ERROR = 0.013
BORROWED_SHARE = 0.9


class LevelTerms(Struct, frozen=True):
    """The mean over conditions of ∫(F − H)², for four players."""

    model: float
    uniform: float
    constant: float
    sites: float


class EffectTerms(Struct, frozen=True):
    """The credit for the pattern of condition means. No response and a doubled one both earn 0."""

    model: float
    sites: float
    error: float = 0.0  # the model's standard error over a family's problems


class Influences(NamedTuple):
    """What each independent source adds to a figure's error. Their squares sum to its variance."""

    sources: Integers  # a wording's number, or a negative one for units
    amounts: Floats  # a row for each

    @classmethod
    def summed(cls, parts: Sequence[Self]) -> Self:
        sources, places = np.unique(np.concatenate([part.sources for part in parts]), return_inverse=True)
        amounts = np.zeros((sources.size, *parts[0].amounts.shape[1:]))
        np.add.at(amounts, places, np.concatenate([part.amounts for part in parts]))
        return cls(sources, amounts)

    def times(self, factor: float) -> "Influences":
        return Influences(self.sources, self.amounts * factor)


@dataclass(frozen=True, eq=False)
class SourcedAnswers:
    """One cell's valid answers. Each comes from a wording if there are several, and else from a unit."""

    values: Floats
    weights: Floats
    sources: Integers
    share: float = 1.0  # of its condition
    # Whether each answer's wording reverses the options. Half of them do by design, so that adds no error.
    reversed: NDArray[np.bool_] | None = None


@dataclass(frozen=True, eq=False)
class AnswerScale:
    """The answers that uniform play gives: points on 0 to 1, or the places of nominal options."""

    points: Floats
    nominal: bool = False


@dataclass(frozen=True, eq=False)
class BothSides:
    """One condition: people's answers, and the model's in each of its cells that has any."""

    values: Floats
    shares: Floats
    people: float  # as many independent answers would be as informative
    cells: Sequence[SourcedAnswers]


class StudyDistance(NamedTuple):
    model: float | None  # None without a valid answer
    uniform: float
    influences: Influences


class Conditions:
    """A study's conditions on one scale. A condition that the model never met earns nothing."""

    def __init__(self, scale: AnswerScale, conditions: Sequence[BothSides]) -> None:
        given = [cell.values for each in conditions for cell in each.cells]
        self._grid = np.unique(np.concatenate([scale.points, *(each.values for each in conditions), *given]).round(9))
        self._nominal = scale.nominal
        self._steps = np.full(self._grid.size, 0.5) if scale.nominal else np.diff(self._grid, append=self._grid[-1])
        self._sizes = as_floats([each.people for each in conditions])
        self._people = np.stack([self._on_grid(each.values, each.shares) for each in conditions])
        self._uniform = self._on_grid(scale.points, np.ones(scale.points.size))
        self._model = {place: self._mixed(each.cells) for place, each in enumerate(conditions) if each.cells}

    def __len__(self) -> int:
        return self._sizes.size

    def levels(self) -> LevelTerms:
        """With the borrowed figure for other sites."""
        people = self._curve(self._people)
        uniform, constant = ((self._curve(each) - people) ** 2 @ self._steps for each in (self._uniform, self._median))
        own = uniform.copy()
        for place, (shares, influences) in self._model.items():
            noise = (self._curve(influences.amounts) ** 2).sum(axis=0)
            own[place] = ((self._curve(shares) - people[place]) ** 2 - noise) @ self._steps
        anchor_noise = people * (1 - people) @ self._steps / np.maximum(1, self._sizes - 1)
        return LevelTerms(fmean(own), fmean(uniform), fmean(constant), BORROWED_ERROR + fmean(anchor_noise))

    def effects(self) -> EffectTerms | None:
        """With the borrowed figure for other sites. None for a single condition, or if people all agree."""
        people = self._means(self._people)
        variances = people * (1 - people) if self._nominal else self._people @ self._grid[:, None] ** 2 - people**2
        if len(self) < 2 or variances.mean() < ROUNDING:
            return None
        sd = sqrt(variances.mean())
        borrowed = borrowed_credit(people, sd, float((variances / np.maximum(1, self._sizes - 1)[:, None]).mean()))
        if len(self._model) < 2:
            return EffectTerms(0.0, borrowed)
        met = np.stack([self._means(shares) for shares, _ in self._model.values()])
        model = np.tile(met.mean(axis=0), (len(self), 1))
        model[list(self._model)] = met
        return EffectTerms(credit(model, people, sd, self._pattern_noise()), borrowed)

    def distance(self) -> StudyDistance:
        """The mean over the conditions that the model met; among options, of the total variation."""
        places = list(self._model) or list(range(len(self)))
        people = self._curve(self._people)
        uniform = fmean(np.abs(self._curve(self._uniform) - people[places]) @ self._steps)
        distances, parts = [], [Influences(np.zeros(0, np.int64), np.zeros(0))]
        for place, (shares, (sources, amounts)) in self._model.items():
            gaps = self._curve(shares) - people[place]
            distances.append(np.abs(gaps) @ self._steps)
            parts.append(Influences(sources, self._curve(amounts) @ (np.sign(gaps) * self._steps) / len(places)))
        return StudyDistance(fmean(distances) if distances else None, uniform, Influences.summed(parts))

    @cached_property
    def _median(self) -> Floats:
        """Everyone gives the study's median answer, or its commonest option."""
        overall = self._people.mean(axis=0)
        place = overall.argmax() if self._nominal else np.searchsorted(overall.cumsum(), 0.5)
        return as_floats(np.arange(self._grid.size) == place)

    def _pattern_noise(self) -> float:
        """The variance of a condition's mean, without what a source does to all conditions alike."""
        parts = []
        for column, (_, (sources, amounts)) in enumerate(self._model.values()):
            means = self._means(amounts)
            by_condition = np.zeros((sources.size, len(self._model), means.shape[1]))
            by_condition[:, column] = means
            parts.append(Influences(sources, by_condition))
        within_source = Influences.summed(parts).amounts.var(axis=1, ddof=1)
        return float(within_source.sum(axis=0).mean()) * (len(self._model) - 1) / (len(self) - 1)

    def _mixed(self, cells: Sequence[SourcedAnswers]) -> tuple[Floats, Influences]:
        """The shares of the answers, and each source's influence on them."""
        whole, mixed, parts = sum(cell.share for cell in cells), np.zeros(self._grid.size), []
        for cell in cells:
            sources, rows = np.unique(cell.sources, return_inverse=True)
            totals = np.zeros((sources.size, self._grid.size))
            np.add.at(totals, (rows, self._places(cell.values)), cell.weights / cell.weights.sum())
            halves = np.zeros(sources.size, bool)
            halves[rows] = False if cell.reversed is None else cell.reversed
            mixed += totals.sum(axis=0) * cell.share / whole
            parts.append(Influences(sources, _deviations(totals, halves)).times(cell.share / whole))
        return mixed, Influences.summed(parts) if parts[1:] else parts[0]

    def _places(self, values: Floats) -> Integers:
        return np.searchsorted(self._grid, values.round(9))

    def _on_grid(self, values: Floats, weights: Floats) -> Floats:
        return as_floats(np.bincount(self._places(values), weights, self._grid.size) / weights.sum())

    def _curve(self, shares: Floats) -> Floats:
        """What is compared point by point: the cumulative shares, or those of the options."""
        return shares if self._nominal else shares.cumsum(axis=-1)

    def _means(self, shares: Floats) -> Floats:
        """A column for the mean answer, or one for each option's share."""
        return shares if self._nominal else shares @ self._grid[:, None]


def _deviations(totals: Floats, halves: NDArray[np.bool_]) -> Floats:
    """Each source's row less its part of its half's. The halves count as one unless each has two sources."""
    groups = [halves, ~halves] if 1 < halves.sum() < halves.size - 1 else [np.ones(halves.size, bool)]
    deviations = np.zeros(totals.shape)
    for group in groups:
        own, count = totals[group], int(group.sum())
        expected = np.outer(own.sum(axis=1), own.sum(axis=0)) / own.sum()
        deviations[group] = (own - expected) * sqrt(count / max(1, count - 1))
    return deviations


def pattern(means: Floats, sd: float) -> Floats:
    """Condition means less the study's, in people's SD, so scaled that two conditions give ±d."""
    count = len(means)
    return as_floats((means - means.mean(axis=0)) / sd * sqrt(2 * count / (count - 1)))


def credit(model: Floats, people: Floats, sd: float, noise: float = 0.0) -> float:
    """From condition means. `noise` is the variance of one of the model's."""
    own, wanted = pattern(model, sd), pattern(people, sd)
    size = float(np.mean(wanted**2))
    error = float(np.mean((own - wanted) ** 2)) - 2 * noise / sd**2
    return max(LOWEST_CREDIT, (size - error) / (size + SLIGHT_EFFECT))


def borrowed_credit(people: Floats, sd: float, noise: float) -> float:
    """Most of what the anchor's own population would earn. `noise` is the variance of one of people's means."""
    size = float(np.mean(pattern(people, sd) ** 2))
    return BORROWED_SHARE * (size - 2 * noise / sd**2) / (size + SLIGHT_EFFECT)
