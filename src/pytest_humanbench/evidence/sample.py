"""A played cell, and the measures that findings take from it."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import fsum, isfinite
from random import Random
from statistics import fmean
from typing import Any, TypeAlias

from msgspec.structs import replace

from pytest_humanbench.errors import unknown_name
from pytest_humanbench.evidence.blocks import Block, UnitValues, by_reason
from pytest_humanbench.evidence.counting import note_counting
from pytest_humanbench.evidence.measures import Bounds, Measure, NeedsDraws
from pytest_humanbench.games.base import Game
from pytest_humanbench.games.generator import unit_wording
from pytest_humanbench.games.records import Decision, MissingAnswer, Unit
from pytest_humanbench.games.table import derive_seed

# The plainest effect needs this many units, so what rests on no test (a class, a rank) does too.
FEWEST_UNITS = 7

# For each unit, the decisions that a measure rests on; None where the unit is unusable.
Chosen: TypeAlias = list[list[Decision] | None]
# So many units may be unusable, so a question that no more of them meet cannot spoil a measure.
_RARELY_MET = 0.2


class Excluded(Exception):
    """Raised by a statistic to exclude its unit, with the reason. The unit counts against the valid share."""


@dataclass(frozen=True)
class Sample:
    """The units of one cell, complete or not, in the order of their wordings."""

    cell: str
    game: Game  # as played, with the perturbation's parameters
    played: Sequence[Unit]  # sampled, or exact and weighted
    prompts: Sequence[str] = ()  # each wording's fingerprint
    measured: dict[object, Measure] = dataclasses.field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "played", sorted(self.played, key=lambda unit: unit.wording))

    @property
    def exact(self) -> bool:
        return any(unit.probability is not None for unit in self.played)

    @property
    def units(self) -> Sequence[Unit]:
        """The units, for code that counts each once."""
        if self.exact:
            raise NeedsDraws(f"Counting units one by one needs sampled units, and those of {self.cell} are exact.")
        note_counting(len({unit.wording for unit in self.played}))
        return self.played

    def drawn(self, count: int, run_seed: int) -> "Sample":
        """This sample, with `count` draws in place of exact units."""
        return dataclasses.replace(self, played=drawn_units(self.played, count, self.cell, run_seed))

    def answers(self, question: str, *, by_design: str = "", **where: Any) -> Measure:
        """The numbers answered. `where` picks decisions by round, seat or the game's own columns.

        A unit that has no such decision counts against the valid share, unless `by_design` says why it should not.
        """
        chosen = self._select(question, where)
        numbers = _values(chosen, lambda decision: decision.number)
        spans = [each.bounds for made in chosen for each in made or () if each.bounds]
        bounds = (min(low for low, _ in spans), max(high for _, high in spans)) if spans else None
        return self._picked(_key(question, where), numbers, chosen, by_design, bounds)

    def choices(self, question: str, *, by_design: str = "", **where: Any) -> Measure:
        """The answers as they were given, on a nominal scale."""
        chosen = self._select(question, where)
        given = {each.value for made in chosen for each in made or () if each.value is not None}
        options = sorted(given, key=str)
        places: dict[object, float] = {option: float(place) for place, option in enumerate(options)}
        units = _values(chosen, lambda decision: places[decision.value])
        return replace(self._picked(_key(question, where), units, chosen, by_design), options=options)

    def share(self, question: str, *values: object, by_design: str = "", **where: Any) -> Measure:
        """1 for each answer that is one of `values`, and 0 for any other."""
        key = _key(f"share of {question} = {' or '.join(map(str, values))}", where)
        return replace(self.choices(question, by_design=by_design, **where).share(*values), key=key, label=key)

    def paths(self, question: str, *values: object, **where: Any) -> Measure:
        """Each unit's mean answer round by round, or its share of `values` if any are given."""
        flat = self.share(question, *values, **where) if values else self.answers(question, **where)

        def by_round(made: list[Decision] | None, numbers: UnitValues) -> UnitValues:
            if made is None or numbers is None:
                return None
            rounds: dict[int | None, list[float]] = {}
            for decision, number in zip(made, numbers, strict=True):
                rounds.setdefault(decision.round, []).append(number)
            return [fmean(each) for each in rounds.values()]

        return flat.with_units(map(by_round, self._select(question, where), flat.units))

    def by_problem(self, column: str, question: str, *values: object, **where: Any) -> Measure:
        """The share of `values`, or the numbers answered, each with the problem that `column` says it answers."""
        flat = self.share(question, *values, **where) if values else self.answers(question, **where)
        self._check_names(question, [column])
        chosen = self._select(question, where)
        return flat.with_problems([str(each[column]) for each in made or ()] for made in chosen)

    def per_unit(
        self,
        label: str,
        statistic: Callable[[Unit], float | Sequence[float] | None],
        bounds: Bounds | None = None,
        *,
        key: str | None = None,
        among: Callable[[Unit], bool] | None = None,
        by_design: str = "",
        pooled: bool = False,
    ) -> Measure:
        """A statistic of each complete unit: a number, several, or None or NaN where it is undefined.

        key: what baselines know the measure by; by default its label.
        among: picks the units that it concerns.
        by_design: why it does not concern those that `among` leaves out, or else those whose statistic is undefined.
            Without it they count against the valid share.
        pooled: each number counts equally in the mean, and not each unit.
        """

        def values(unit: Unit) -> UnitValues | Excluded:
            try:
                if among and not among(unit):
                    return [] if by_design else Excluded("left out by `among`")
                if not unit.complete:
                    return None
                found = statistic(unit)
            except MissingAnswer:
                return None
            except Excluded as excluded:
                return excluded
            numbers = () if found is None else found if isinstance(found, Iterable) else [found]
            finite = [float(number) for number in numbers if isfinite(number)]
            return finite if finite or (by_design and not among) else Excluded("the statistic is undefined")

        chosen: Chosen = [unit.decisions for unit in self.played]
        measure = self._measure(key or label, list(map(values, self.played)), chosen, bounds)
        blocks = [replace(block, pooled=pooled) for block in measure.blocks]
        return replace(measure, label=label, blocks=blocks, keyed_by_label=not key, by_design=by_design)

    def _picked(
        self, key: str, values: Sequence[UnitValues], chosen: Chosen, by_design: str, bounds: Bounds | None = None
    ) -> Measure:
        absent = Excluded("no such decision was made")
        kept = [absent if each == [] and not by_design else each for each in values]
        return replace(self._measure(key, kept, chosen, bounds), by_design=by_design)

    def _select(self, question: str, where: dict[str, Any]) -> Chosen:
        def select(unit: Unit) -> list[Decision] | None:
            try:
                return unit.select(question, **where) if unit.complete else None
            except MissingAnswer:
                return None

        chosen = [select(unit) for unit in self.played]
        if all(decisions == [] for decisions in chosen):
            self._check_names(question, where)
        return chosen

    def _check_names(self, question: str, where: Iterable[str]) -> None:
        """Refuse a mistyped name, which would read as a finding that fails."""
        made = [each for unit in self.played for each in unit.decisions]
        columns = {"round", "seat"}.union(*(each.columns for each in made))
        questions = {name for each in made for name in (each.question, each.question.partition(".")[0])}
        if question not in questions:
            raise unknown_name(f"question in {self.game.id}:", question, questions)
        for name in set(where) - columns:
            raise unknown_name(f"column in {self.game.id}:", name, columns)

    def _measure(
        self, key: str, values: Sequence[UnitValues | Excluded], chosen: Chosen, bounds: Bounds | None = None
    ) -> Measure:
        blocks = []
        rows = zip(self.played, values, map(_allowed_mass, chosen), strict=True)
        for wording, in_wording in groupby(rows, key=lambda row: row[0].wording):
            units, own_values, masses = zip(*in_wording, strict=True)
            reasons = {place: str(each) for place, each in enumerate(own_values) if isinstance(each, Excluded)}
            is_exact = any(unit.probability is not None for unit in units)
            is_scored = any(mass is not None for mass in masses)
            block = Block(
                units=[None if isinstance(each, Excluded) else each for each in own_values],
                excluded=by_reason(reasons),
                wording=wording,
                prompts=self.prompts[wording] if self.prompts else "",
                probabilities=[unit.weight for unit in units] if is_exact else None,
                allowed_mass=list(masses) if is_scored else None,
            )
            blocks.append(block)
        return Measure(self.cell, key, key, blocks, bounds, weakest_mass=_weakest_mass(self.played, chosen))


def drawn_units(units: Sequence[Unit], count: int, cell: str, run_seed: int) -> Sequence[Unit]:
    """`count` units drawn from a cell's exact ones by their probabilities, and spread evenly over its wordings.

    Sampled units are left as they are.
    """
    if all(unit.probability is None for unit in units):
        return units
    rng = Random(derive_seed(run_seed, cell, "draws"))
    by_wording: dict[int, list[Unit]] = {}
    for unit in units:
        by_wording.setdefault(unit.wording, []).append(unit)
    places = [unit_wording(number, len(by_wording)) for number in range(1, count + 1)]
    draws = [
        iter(rng.choices(paths, [unit.weight for unit in paths], k=places.count(place)))
        for place, paths in enumerate(by_wording.values())
    ]
    picked = [next(draws[place]) for place in places]
    return [replace(unit, number=number, probability=None) for number, unit in enumerate(picked, 1)]


def _key(name: str, where: dict[str, Any]) -> str:
    """A measure's key. Users' baselines hold these, so the form cannot change without a migration."""
    return ", ".join([name, *(f"{column} {value}".replace("_", " ") for column, value in where.items())])


def _values(chosen: Chosen, value: Callable[[Decision], float]) -> list[UnitValues]:
    return [None if decisions is None else list(map(value, decisions)) for decisions in chosen]


def _allowed_mass(decisions: Sequence[Decision] | None) -> float | None:
    masses = [each.allowed_mass for each in decisions or () if each.allowed_mass is not None]
    return round(fsum(masses) / len(masses), 4) if masses else None


def _weakest_mass(units: Sequence[Unit], chosen: Chosen) -> float | None:
    """The least of the questions' mean allowed masses; None unless several were scored."""
    scored = {each.question for made in chosen for each in made or () if each.allowed_mass is not None}
    if len(scored) < 2:
        return None
    masses: dict[str, list[float]] = {}
    weights: dict[str, list[float]] = {}
    for unit, decisions in zip(units, chosen, strict=True):
        by_question: dict[str, list[float]] = {}
        for each in decisions or ():
            if each.allowed_mass is not None:
                by_question.setdefault(each.question, []).append(each.allowed_mass)
        for question, own in by_question.items():
            masses.setdefault(question, []).append(fsum(own) / len(own))
            weights.setdefault(question, []).append(unit.weight)
    least_weight = _RARELY_MET * sum(unit.weight for unit in units)
    common = [fmean(masses[question], met) for question, met in weights.items() if sum(met) > least_weight]
    return round(min(common), 4) if common else None
