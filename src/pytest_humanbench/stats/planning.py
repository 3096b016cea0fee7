"""The chance of a verdict at given sizes, by the rules of the findings, and the sizes that reach a chance.

Means are taken as normal, and the model as truly like people. `benchmarks/participants.py` holds these chances
against the findings themselves.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pytest_humanbench.stats.arrays import Floats, as_floats

WORDINGS = range(12, 97, 12)
UNITS_A_PERSON = 4  # for a margin: a model's units are the cheap ones
FEWEST_PEOPLE, MOST_PEOPLE = 10, 1_000_000  # in a condition
_QUANTILES = (np.arange(60) + 0.5) / 60


class NeededSizes(NamedTuple):
    """People and units are those of one condition."""

    people: int
    units: int
    wordings: int
    power: float


@dataclass(frozen=True)
class Assumed:
    """What is expected of a weighted sum of conditions' means, in the answer's own units."""

    weights: Sequence[float]
    width: float  # of the answers' range
    sd: float  # between people
    unit_sd: float  # between the model's units
    wording_sd: float  # of the model's sum
    step: float = 0.0  # between the values that a person can have

    @property
    def is_share(self) -> bool:
        return self.step == self.width

    def equivalence(self, margin: float, people: int, units: int, wordings: int) -> float:
        """The chance of `equivalent`, over both people's sample and the model's."""
        from scipy.special import ndtr

        room = margin - self._reach(people, units, wordings, 1)
        error = math.sqrt(self._variance(self.sd, people) + self._of_model(units, wordings))
        return float(np.mean(np.maximum(2 * ndtr(room / error) - 1, 0)))

    def effect_in_people(self, effect: float, least: float, people: int, alphas: tuple[float, float]) -> float:
        """The chance that they show it: above 0 at the first of `alphas`, and above `least` at the second."""
        from scipy.special import ndtr, stdtrit

        error = math.sqrt(self._variance(self.sd, people))
        strict, lenient = -stdtrit(len(self.weights) * (people - 1), alphas) * error
        # Tied answers get a permutation test, which loses half a step of its statistic.
        needed = max(strict, least + lenient) + self.step * max(self.weights) / people
        return float(ndtr((effect - needed) / error))

    def effect_in_model(self, effect: float, least: float, sizes: tuple[int, int, int], alpha: float) -> float:
        """The chance of `replicated`: above half of what those people show, and above `least` at `alpha`."""
        from scipy.special import ndtr, ndtri, stdtrit

        people, units, wordings = sizes
        seen = effect + math.sqrt(self._of_model(units, wordings)) * ndtri(_QUANTILES)[:, None]
        beyond = seen - least > -stdtrit(wordings - 1, alpha) * np.sqrt(self._seen_variances(units, wordings))
        room = seen - effect / 2 - self._reach(people, units, wordings, 0.5, is_padded=False)
        return float(np.mean(beyond * ndtr(2 * room / math.sqrt(self._variance(self.sd, people)))))

    def _variance(self, sd: float, size: int) -> float:
        return sd**2 * sum(weight**2 for weight in self.weights) / size

    def _of_model(self, units: int, wordings: int) -> float:
        return self._variance(self.unit_sd, units) + self.wording_sd**2 / wordings + (1e-9 * self.width) ** 2

    def _padding(self, size: int) -> float:
        """What an interval adds for an extreme answer that it has not seen."""
        return math.hypot(*self.weights) * self.width / size / 2

    def _seen_variances(self, units: int, wordings: int) -> Floats:
        """Equally likely estimates of the model's variance, from its wordings."""
        from scipy.special import chdtri

        return as_floats(self._of_model(units, wordings) * chdtri(wordings - 1, _QUANTILES) / (wordings - 1))

    def _reach(self, people: int, units: int, wordings: int, of_people: float, is_padded: bool = True) -> Floats:
        """For each of those, how far the bound lies from the model's figure less `of_people` times people's."""
        from scipy.special import ndtri, stdtrit

        z, own = float(ndtri(0.95)), self._seen_variances(units, wordings)
        theirs = float(stdtrit(people - 1, 0.95)) * math.sqrt(self._variance(self.sd, people))
        theirs = of_people * (theirs + self.is_share * self._padding(people))
        whole = own + (theirs / z) ** 2
        # The allowance for skew is on average this, where wordings have none.
        skew = (own / whole) ** 1.5 / wordings
        across = np.sqrt(whole) * (stdtrit((wordings - 1) * (whole / own) ** 2, 0.95) + skew)
        sampling = z * math.sqrt(self._variance(self.unit_sd, units)) + is_padded * self._padding(units)
        return as_floats(np.maximum(across, math.hypot(sampling, theirs)))


def sizes_for_margin(assumed: Assumed, margin: float, power: float, choices: Sequence[int]) -> NeededSizes | None:
    """With the fewest wordings that cost under a quarter more people than if wording did not matter."""

    def sizes(assumed: Assumed, wordings: int) -> NeededSizes | None:
        def at(people: int) -> NeededSizes:
            units = wordings * max(2, math.ceil(UNITS_A_PERSON * people / wordings))
            return NeededSizes(people, units, wordings, assumed.equivalence(margin, people, units, wordings))

        return _smallest(at, range(FEWEST_PEOPLE, MOST_PEOPLE), power)

    return _with_few_wordings(sizes, assumed, choices, lambda found, ideal: found.people <= 1.25 * ideal.people)


def people_for_effect(
    assumed: Assumed, effect: float, least: float, alphas: tuple[float, float], power: float
) -> NeededSizes | None:
    def at(people: int) -> NeededSizes:
        return NeededSizes(people, 0, 0, assumed.effect_in_people(effect, least, people, alphas))

    return _smallest(at, range(FEWEST_PEOPLE, MOST_PEOPLE), power)


def model_for_effect(
    assumed: Assumed, effect: float, least: float, alpha: float, people: int, power: float, choices: Sequence[int]
) -> NeededSizes | None:
    """With the fewest wordings that cost under three times the units."""

    def sizes(assumed: Assumed, wordings: int) -> NeededSizes | None:
        def at(units: int) -> NeededSizes:
            chance = assumed.effect_in_model(effect, least, (people, units, wordings), alpha)
            return NeededSizes(people, units, wordings, chance)

        return _smallest(at, range(2 * wordings, MOST_PEOPLE, wordings), power)

    return _with_few_wordings(sizes, assumed, choices, lambda found, ideal: found.units <= 3 * ideal.units)


def _smallest(at: Callable[[int], NeededSizes], sizes: range, power: float) -> NeededSizes | None:
    place = bisect_left(sizes, True, key=lambda size: at(size).power >= power)
    return at(sizes[place]) if place < len(sizes) else None


def _with_few_wordings(
    sizes: Callable[[Assumed, int], NeededSizes | None],
    assumed: Assumed,
    choices: Sequence[int],
    is_near: Callable[[NeededSizes, NeededSizes], bool],
) -> NeededSizes | None:
    ideal, found = sizes(replace(assumed, wording_sd=0), choices[0]), None
    for wordings in choices:
        if (found := sizes(assumed, wordings)) and ideal and is_near(found, ideal):
            break
    return found
