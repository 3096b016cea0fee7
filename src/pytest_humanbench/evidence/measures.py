"""A measure: one figure, or several, from each unit of a cell."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, compress, islice, repeat
from math import isclose, nan
from operator import is_
from statistics import fmean
from typing import TypeAlias, cast

from msgspec import Struct
from msgspec.structs import replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.blocks import Block, UnitValues, Valued, as_one, by_reason
from pytest_humanbench.evidence.counting import note_counting

Bounds: TypeAlias = tuple[float, float]


class NeedsDraws(UsageError):
    """A method that counts each unit once was given exact ones. A finding is then called again, on draws from them."""


def _summed(operand: "Operand", start: object) -> "Operand":
    """`sum` starts from 0."""
    return operand if start == 0 else _combined(operand, cast("Operand", start), 1)


def _times(operand: "Operand", factor: float) -> "Operand":
    if not isinstance(factor, int | float) or not factor:
        raise UsageError("A measure is multiplied or divided only by a number other than 0. Use sample.per_unit.")
    return of_terms([Term(term.weight * factor, term.measure) for term in terms_of(operand)])


def _divided(operand: "Operand", divisor: float) -> "Operand":
    return _times(operand, 1 / divisor if isinstance(divisor, int | float) and divisor else 0)


class Measure(Struct, frozen=True, omit_defaults=True):
    """Values by unit, in a block for each wording. Measures add and subtract.

    The scale is nominal if there are `options`, and a value is then a place among them.

    `a - b`, `a + b`, `a / 2` and `mean_of(a, b)` can be asserted on like one measure. Those of one condition are
    joined unit by unit, unless `by_design` sets different units aside in each.
    """

    cell: str
    key: str  # names it from run to run
    label: str  # names it to readers
    blocks: list[Block]  # one for each wording
    bounds: Bounds | None = None  # the lowest and the highest possible value
    options: list[int | float | str] | None = None  # of a nominal scale
    keyed_by_label: bool = False  # its author gave no key, so rewording the label changes that too
    by_design: str = ""  # why it does not concern the units that have no value
    answer_width: float | None = None  # of the answers' range, if it is a sum or a difference of them
    weakest_mass: float | None = None  # the least allowed mass of a question, if it rests on several

    @classmethod
    def of(cls, cell: str, key: str, units: list[UnitValues], bounds: Bounds | None = None) -> "Measure":
        """A measure of sampled units in one wording."""
        return cls(cell, key, key, [Block(units)], bounds)

    @property
    def units(self) -> list[UnitValues]:
        """Those of every block, in the sample's order."""
        return list(chain.from_iterable(block.units for block in self.blocks))

    @property
    def groups(self) -> list[list[float]]:
        """The values of each sampled unit that has any."""
        self.require_draws("Counting units one by one")
        return [values for block in self.blocks for values in block.units if values]

    @property
    def means(self) -> list[float]:
        """One number for each sampled unit that has a value."""
        self.require_draws("Counting units one by one")
        return [mean for block in self.blocks for mean in block.means]

    @property
    def valued(self) -> list[Valued]:
        """Each unit that has a value, sampled or exact, with its weight."""
        return [unit for block in self.blocks for unit in block.valued]

    @property
    def size(self) -> int:
        """How many units, or exact paths, have a value."""
        return sum(bool(values) for block in self.blocks for values in block.units)

    @property
    def mean(self) -> float:
        """The mean of the units' means; NaN without any. Exact wordings weigh equally, and sampled units do."""
        means = [(mean, block.weight) for block in self.blocks if (mean := block.mean) is not None]
        if len(means) < 2:
            return means[0][0] if means else nan
        return fmean(*zip(*means, strict=True))

    @property
    def mean_paths(self) -> dict[int, list[float]]:
        """For `sample.paths`: in each wording that has a usable unit, the weighted mean round by round."""
        found = {}
        for block in self.blocks:
            if units := block.valued:
                weights, paths = zip(*units, strict=True)
                found[block.wording] = [fmean(values, weights) for values in zip(*paths, strict=True)]
        return found

    @property
    def exact(self) -> bool:
        return all(block.exact for block in self.blocks)

    @property
    def valid_share(self) -> float:
        """The usable units' share of the weight of those that the measure concerns."""
        units, weights = self.units, list(chain.from_iterable(block.weights for block in self.blocks))
        usable = sum(compress(weights, units))
        lost = sum(compress(weights, map(is_, units, repeat(None))))
        return usable / (usable + lost) if lost else float(bool(units))

    @property
    def mean_allowed_mass(self) -> float | None:
        """The probability that allowed answers held; None unless the answers were scored."""
        masses, weights = [], []
        for block in self.blocks:
            for mass, weight in zip(block.allowed_mass or (), block.weights, strict=False):
                if mass is not None:
                    masses.append(mass)
                    weights.append(weight)
        return round(fmean(masses, weights), 4) if any(weights) else None

    @property
    def least_allowed_mass(self) -> float | None:
        """That of its weakest question, which the others must not hide."""
        return self.mean_allowed_mass if self.weakest_mass is None else self.weakest_mass

    @property
    def is_one_sample(self) -> bool:
        """Whether the units are independent draws: sampled, and in one wording."""
        return len(self.blocks) == 1 and not (self.blocks[0].exact or self.pooled)

    @property
    def pooled(self) -> bool:
        return any(block.pooled for block in self.blocks)

    @property
    def width(self) -> float | None:
        """Of the range of the answers that it rests on."""
        return self.answer_width or (self.bounds[1] - self.bounds[0] if self.bounds else None)

    def require_draws(self, purpose: str) -> None:
        """Refuse a method that counts each unit once, where it would take exact paths for units."""
        if any(block.exact for block in self.blocks):
            raise NeedsDraws(f"{purpose} needs sampled units, and those of {self.label} are exact.")
        note_counting(len(self.blocks))

    def require_numbers(self) -> None:
        if self.options is not None:
            raise UsageError(f"The answers to {self.label} are options, which have no mean. Take .share(OPTION).")

    def in_one_block(self) -> "Measure":
        """This measure as if in one wording. Sampled units stay in order; exact wordings weigh equally.

        Whatever is computed from it speaks of these wordings alone, and does not cover their spread.
        """
        return self if len(self.blocks) == 1 else replace(self, blocks=[as_one(self.blocks)])

    def with_units(self, units: Iterable[UnitValues]) -> "Measure":
        """This measure with other values for the same units."""
        remaining = iter(units)
        blocks = [replace(block, units=list(islice(remaining, len(block.units)))) for block in self.blocks]
        return replace(self, blocks=blocks)

    def with_problems(self, problems: Iterable[list[str]]) -> "Measure":
        """This measure with, for each unit, the problem that each of its values answers."""
        remaining = iter(problems)
        blocks = [replace(block, problems=list(islice(remaining, len(block.units)))) for block in self.blocks]
        return replace(self.renamed(lambda name: f"{name}, by problem"), blocks=blocks)

    def renamed(self, name: Callable[..., str], *others: "Measure") -> "Measure":
        """This measure under the name that `name` makes of its own and the others', as its key and as its label."""
        parts = (self, *others)
        return replace(
            self,
            key=name(*(part.key for part in parts)),
            label=name(*(part.label for part in parts)),
            keyed_by_label=any(part.keyed_by_label for part in parts),
        )

    def share(self, *values: object) -> "Measure":
        """1 for each answer that is one of `values`, and 0 for any other."""

        def counts(value: float) -> float:
            answer = value if self.options is None else self.options[int(value)]
            return float(answer in values)

        counted = self.with_units(unit and list(map(counts, unit)) for unit in self.units)
        named = counted.renamed(lambda name: f"share of {name} = {' or '.join(map(str, values))}")
        return replace(named, bounds=(0, 1), options=None)

    def on_options(self, options: Sequence[int | float | str]) -> "Measure":
        """This nominal measure with its values as places among `options`, which hold all of its own."""
        places = [float(list(map(str, options)).index(str(option))) for option in self.options or ()]
        placed = self.with_units(unit and [places[int(value)] for value in unit] for unit in self.units)
        return replace(placed, options=list(options))

    def __add__(self, other: "Operand") -> "Operand":
        return _combined(self, other, 1)

    def __sub__(self, other: "Operand") -> "Operand":
        return _combined(self, other, -1)

    __radd__, __mul__, __rmul__, __truediv__ = _summed, _times, _times, _divided


def sizes_text(*arms: Measure) -> str:
    """What a figure rests on, for messages."""
    if all(arm.exact for arm in arms):
        return "exact"
    sizes = ["exact" if arm.exact else f"{arm.size:,}" for arm in arms]
    if sizes[2:] and len(set(sizes)) == 1:
        return f"n = {sizes[0]} in each of {len(sizes)}"
    return f"n = {' and '.join(sizes)}"


@dataclass(frozen=True)
class Term:
    """A measure, added (1), subtracted (-1), or with some other weight."""

    weight: float
    measure: Measure


@dataclass(frozen=True)
class Combination:
    """A weighted sum of measures that are not paired, as for a main effect or an interaction."""

    terms: tuple[Term, ...]

    def __add__(self, other: "Operand") -> "Operand":
        return _combined(self, other, 1)

    def __sub__(self, other: "Operand") -> "Operand":
        return _combined(self, other, -1)

    __radd__, __mul__, __rmul__, __truediv__ = _summed, _times, _times, _divided


Operand: TypeAlias = Measure | Combination


def terms_of(operand: Operand) -> Sequence[Term]:
    """One term for each cell, or for each of the parts of a cell that the design sets apart."""
    if isinstance(operand, Combination):
        return operand.terms
    if not isinstance(operand, Measure):
        raise UsageError(f"A measure is needed, such as sample.answers(QUESTION), and not {type(operand).__name__}.")
    return [Term(1, operand)]


def measures_of(operand: Operand) -> list[Measure]:
    return [term.measure for term in terms_of(operand)]


def mean_of(*measures: Operand) -> Operand:
    """The measures' mean, in which each counts equally, however many units it has."""
    if not measures:
        raise UsageError("mean_of needs at least one measure.")
    shares = [_times(each, 1 / len(measures)) for each in measures]
    return reduce(lambda left, right: _combined(left, right, 1), shares)


def is_mean(operand: Operand) -> bool:
    """Whether it is a level, on its measures' own scale."""
    weights = [term.weight for term in terms_of(operand)]
    return min(weights) > 0 and isclose(sum(weights), 1)


def of_terms(terms: Sequence[Term]) -> Operand:
    return terms[0].measure if len(terms) == 1 and terms[0].weight == 1 else Combination(tuple(terms))


def _combined(left: Operand, right: Operand, sign: int) -> Operand:
    if not isinstance(right, Measure | Combination):
        raise UsageError(f"Only measures add and subtract, not {right!r}. Compare a measure with the number instead.")
    terms = list(terms_of(left))
    for term in terms_of(right):
        weight = sign * term.weight
        for place, earlier in enumerate(terms):
            if _are_paired(earlier.measure, term.measure):
                joined = _unit_by_unit(earlier.measure, term.measure, weight / earlier.weight)
                terms[place] = Term(earlier.weight, joined)
                break
        else:
            terms.append(Term(weight, term.measure))
    return of_terms(terms)


def _are_paired(first: Measure, second: Measure) -> bool:
    """Whether they speak of the same units. It follows from the finding alone, so that it is alike in every run."""
    are_apart = first.by_design and second.by_design and first.by_design != second.by_design
    return first.cell == second.cell and not (are_apart or first.pooled or second.pooled)


def _unit_by_unit(first: Measure, second: Measure, factor: float) -> Measure:
    """Each unit's mean of `first`, plus `factor` times its mean of `second`."""
    first.require_numbers()
    second.require_numbers()

    def join(own: UnitValues, other: UnitValues) -> UnitValues:
        if own is None or other is None:
            return None
        return [fmean(own) + factor * fmean(other)] if own and other else []

    bounds = None
    if first.bounds and second.bounds:
        low, high = sorted(factor * bound for bound in second.bounds)
        bounds = first.bounds[0] + low, first.bounds[1] + high
    operator = ("plus" if factor > 0 else "minus") + ("" if isclose(abs(factor), 1) else f" {abs(factor):.4g} times")
    joined = first.with_units(map(join, first.units, second.units))
    blocks = [
        replace(own, excluded=by_reason(other.reasons | own.reasons), problems=None)
        for own, other in zip(joined.blocks, second.blocks, strict=True)
    ]
    masses = [mass for each in (first, second) if (mass := each.least_allowed_mass) is not None]
    return replace(
        joined.renamed(lambda a, b: f"({a}) {operator} ({b})", second),
        blocks=blocks,
        bounds=bounds,
        by_design=first.by_design or second.by_design,
        answer_width=max(first.width, second.width) if first.width and second.width else None,
        weakest_mass=min(masses, default=None),
    )
