"""Likeness from the studies' terms: 0 for a mindless player, and 100 for people from another site.

It is the lower of the famous half, the mean of Levels and Effects, and the unfamiliar half, Variants.

With each study's terms e and t from `closeness`, weighted by 1 / max(3, the studies in its domain):

    L = (B − Σe) / (B − Σe of held-out sites), where B is the smaller Σe of uniform play and of the best constant
    E = Σt / Σt of held-out sites, and V is the same over the families
    likeness = 100 · min((L + E) / 2, V)

100 in Variants is a convention, since no family has a second site. On other data, countries got 104 against each other
on 17 gambles, and two laboratories 58 on 11 matrix games. Always taking the higher expected value gets −339 on all of
`choices13k`. Uniform play over the options is not uniform over every measure, so `classical:random` can land below 0:
in `ml1_response_scale` five bands of six count in one condition, and one in the other.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from pytest_humanbench.stats.arrays import ROUNDING, Floats, as_floats
from pytest_humanbench.stats.closeness import EffectTerms, LevelTerms

# A domain with fewer studies is weighted as if it had this many.
FULL_DOMAIN = 3
DRAWS = 2_000
# Where other sites gain less than this in a study, on average, a part would be a ratio of two noises.
LEAST_LEVEL_ROOM, LEAST_CREDIT = 0.01, 0.1


class StudyTerms(Struct, frozen=True, kw_only=True):
    """How close the model is in one study. Distances are shares of the range."""

    study: str
    domain: str
    family: bool = False  # whether it is a family of variants, which enters Variants alone
    extra: bool = False  # played beyond the profile's battery
    conditions: int = 1  # how many, or how many problems
    valid_share: float = 1.0
    # Its terms of Levels: the model's, uniform play's, the best constant's and other sites'.
    levels: LevelTerms | None = None
    effects: EffectTerms | None = None  # its terms of Effects: the model's and other sites'
    distance: float | None = None  # None without a valid answer
    uniform_distance: float | None = None  # that of uniform play
    site_distance: float | None = None  # between two human sites, where that is known


class LikenessParts(NamedTuple):
    """None where the studies give no yardstick."""

    levels: float | None
    effects: float | None
    variants: float | None

    @property
    def value(self) -> float | None:
        """Likeness, from the parts that there are."""
        famous = [part for part in (self.levels, self.effects) if part is not None]
        halves = [sum(famous) / len(famous)] if famous else []
        return min([*halves, *([] if self.variants is None else [self.variants])], default=None)


@dataclass(frozen=True, eq=False)
class WeighedStudies:
    """One model's studies. Two models that list the same ones get the same resamples."""

    studies: Sequence[StudyTerms]

    def parts(self) -> LikenessParts:
        earned, possible = (each[:, 0] for each in self._sums(self._weights[np.newaxis]))
        counted = np.array([[bool(each.levels), bool(each.effects), bool(each.effects)] for each in self.studies])
        counted &= self._is_family[:, np.newaxis] == [False, False, True]
        least = self._weights @ counted * [LEAST_LEVEL_ROOM, LEAST_CREDIT, LEAST_CREDIT]
        by_part = zip(earned.tolist(), possible.tolist(), least, strict=True)
        return LikenessParts(*(100 * own / whole if whole > floor > 0 else None for own, whole, floor in by_part))

    def interval(self) -> tuple[float, float]:
        """The 90% interval of likeness."""
        return _widest(self._likenesses)

    def variants_interval(self) -> tuple[float, float]:
        return _widest([variants for _, _, variants in self._draws()])

    def lead_over(self, other: "WeighedStudies") -> tuple[float, float]:
        """The 90% interval of this model's likeness less the other's."""
        both = zip(self._likenesses, other._likenesses_as_rival, strict=True)
        return _widest([own - others for own, others in both])

    @cached_property
    def _likenesses(self) -> list[Floats]:
        return list(map(_likeness, self._draws()))

    @cached_property
    def _likenesses_as_rival(self) -> list[Floats]:
        """The same resamples, with errors of the families that are not the other model's."""
        return list(map(_likeness, self._draws(noise_seed=2)))

    def _draws(self, noise_seed: int = 1) -> list[Floats]:
        """The three parts in each resample of the studies, and then in each draw of the families' own errors.

        Two families that happen to agree would otherwise hide how little their problems show.
        """
        rng, counts = np.random.default_rng(0), np.zeros((DRAWS, len(self.studies)))
        for kind in (self._is_family, ~self._is_family):
            if size := int(kind.sum()):
                counts[:, kind] = rng.multinomial(size, np.full(size, 1 / size), DRAWS)
        earned, possible = self._sums(counts * self._weights)
        own, whole = self._sums(self._weights[np.newaxis])
        errors = as_floats([each.effects.error if each.family and each.effects else 0 for each in self.studies])
        moved = np.tile(own, DRAWS)
        moved[2] += np.random.default_rng(noise_seed).normal(0, np.linalg.norm(errors * self._weights), DRAWS)
        return [100 * earned / np.maximum(possible, ROUNDING), 100 * moved / np.maximum(whole, ROUNDING)]

    def _sums(self, weights: Floats) -> tuple[Floats, Floats]:
        """What the model earns, and what other sites do: a row for each part, and a column for each row of weights."""
        error, uniform, constant, sites_error, credit, sites_credit = self._terms.T
        published, families = weights * ~self._is_family, weights * self._is_family
        mindless = np.minimum(published @ uniform, published @ constant)
        earned = [mindless - published @ error, published @ credit, families @ credit]
        possible = [mindless - published @ sites_error, published @ sites_credit, families @ sites_credit]
        return np.stack(earned), np.stack(possible)

    @cached_property
    def _terms(self) -> Floats:
        both = ((each.levels or LevelTerms(0, 0, 0, 0), each.effects or EffectTerms(0, 0)) for each in self.studies)
        return np.array([[e.model, e.uniform, e.constant, e.sites, t.model, t.sites] for e, t in both], np.float64)

    @cached_property
    def _is_family(self) -> np.ndarray:
        return np.array([each.family for each in self.studies], bool)

    @cached_property
    def _weights(self) -> Floats:
        sizes = Counter((each.domain, each.family) for each in self.studies)
        return as_floats([1 / max(FULL_DOMAIN, sizes[each.domain, each.family]) for each in self.studies])


def _likeness(parts: Floats) -> Floats:
    levels, effects, variants = parts
    return as_floats(np.minimum((levels + effects) / 2, variants))


def _widest(draws: Sequence[Floats]) -> tuple[float, float]:
    lows, highs = np.quantile(draws, [0.05, 0.95], axis=1)
    return float(lows.min()), float(highs.max())
