"""A block: the values that a measure takes from the units of one wording."""

from collections.abc import Mapping, Sequence
from itertools import compress
from math import fsum
from statistics import fmean
from typing import NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

# None marks an unusable unit, and [] one that the measure does not concern.
UnitValues: TypeAlias = list[float] | None


class Valued(NamedTuple):
    """A unit that has a value."""

    weight: float
    values: list[float]


class Block(Struct, frozen=True, omit_defaults=True):
    """A measure's values under one wording."""

    units: list[UnitValues]  # each one's values: None if it is unusable, and empty if it is not concerned
    wording: int = 0  # its number, from 0
    prompts: str = ""  # the fingerprint of the wording's opening prompts
    probabilities: list[float] | None = None  # by unit, where the units are exact
    allowed_mass: list[float | None] | None = None  # by unit, for scored answers
    # By reason, the places of units that are unusable though their answers are valid.
    excluded: dict[str, list[int]] = {}
    pooled: bool = False  # each value counts equally in the mean, and not each unit
    problems: list[list[str]] | None = None  # by unit: the problem that each of its values answers

    @property
    def exact(self) -> bool:
        return self.probabilities is not None

    @property
    def weights(self) -> list[float]:
        return self.probabilities or [1.0] * len(self.units)

    @property
    def reasons(self) -> dict[int, str]:
        """Why each excluded unit is, by its place."""
        return {place: reason for reason, places in self.excluded.items() for place in places}

    @property
    def has_value(self) -> bool:
        return any(compress(self.weights, self.units))

    @property
    def weight(self) -> int:
        """What it counts for among wordings: one if it is exact, and else the units, or pooled values, that it has."""
        if self.exact:
            return 1
        return sum(len(values) if self.pooled else 1 for values in self.units if values)

    @property
    def valued(self) -> list[Valued]:
        return [Valued(weight, values) for weight, values in zip(self.weights, self.units, strict=True) if values]

    @property
    def means(self) -> list[float]:
        """One number for each unit that has a value."""
        return [values[0] if len(values) == 1 else fmean(values) for values in self.units if values]

    @property
    def mean(self) -> float | None:
        """The weighted mean of those numbers; None if they weigh nothing."""
        weights = list(compress(self.weights, self.units))
        if self.pooled:
            weights = [unit.weight * len(unit.values) for unit in self.valued]
        return fmean(self.means, weights) if any(weights) else None


def by_reason(reasons: Mapping[int, str]) -> dict[str, list[int]]:
    """The inverse of `Block.reasons`."""
    places: dict[str, list[int]] = {}
    for place, reason in sorted(reasons.items()):
        places.setdefault(reason, []).append(place)
    return places


def as_one(blocks: Sequence[Block]) -> Block:
    units: list[UnitValues] = []
    reasons: dict[int, str] = {}
    for block in blocks:
        reasons |= {len(units) + place: reason for place, reason in block.reasons.items()}
        units += block.units
    probabilities = masses = problems = None
    if any(block.exact for block in blocks):
        wholes = [(fsum(block.weights) or 1) * len(blocks) for block in blocks]
        probabilities = [each / whole for block, whole in zip(blocks, wholes, strict=True) for each in block.weights]
    if any(block.allowed_mass for block in blocks):
        masses = [mass for block in blocks for mass in block.allowed_mass or [None] * len(block.units)]
    if any(block.problems is not None for block in blocks):
        problems = [each for block in blocks for each in block.problems or [[] for _ in block.units]]
    return replace(
        blocks[0],
        units=units,
        probabilities=probabilities,
        allowed_mass=masses,
        excluded=by_reason(reasons),
        problems=problems,
    )
