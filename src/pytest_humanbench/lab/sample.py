"""A played cell, and the unit-level measures that findings take from it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any

from msgspec import Struct

from pytest_humanbench.errors import RunFailure, unknown_name
from pytest_humanbench.games.base import Game
from pytest_humanbench.games.records import Decision, MissingAnswer, Unit
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.store import read_units, units_path


class Measure(Struct, frozen=True, omit_defaults=True):
    """Values by unit, in the cell's order. None marks an unusable unit, and [] one without a value."""

    label: str
    cell: str
    units: list[list[float] | None]
    bounds: tuple[float, float] | None = None
    allowed_mass: list[float | None] | None = None  # by unit, for scored answers

    @property
    def groups(self) -> list[list[float]]:
        return [values for values in self.units if values]

    @property
    def means(self) -> list[float]:
        """One number for each unit that has a value."""
        return [fmean(values) for values in self.groups]

    @property
    def valid_share(self) -> float:
        return sum(values is not None for values in self.units) / len(self.units)

    @property
    def mean_allowed_mass(self) -> float | None:
        return _mean_mass(self.allowed_mass or ())


@dataclass(frozen=True)
class Sample:
    """The units of one cell, complete or not."""

    cell: str
    game: Game  # as played, with the perturbation's parameters
    units: Sequence[Unit]

    def answers(self, question: str, **where: Any) -> Measure:
        """The numbers answered. `where` picks decisions by round, seat or the game's own columns."""
        chosen = self._select(question, where)
        spans = [each.bounds for decisions in chosen for each in decisions or () if each.bounds]
        bounds = (min(low for low, _ in spans), max(high for _, high in spans)) if spans else None
        return self._measure(_label(question, where), chosen, lambda made: [each.number for each in made], bounds)

    def share(self, question: str, *values: object, **where: Any) -> Measure:
        """1 for each answer that is one of `values`, and 0 for any other."""
        label = _label(f"share of {question} = {' or '.join(map(str, values))}", where)
        chosen = self._select(question, where)
        return self._measure(label, chosen, lambda made: [float(each.value in values) for each in made], (0, 1))

    def paths(self, question: str, *values: object, **where: Any) -> Measure:
        """Each unit's mean answer round by round, or its share of `values` if any are given."""
        flat = self.share(question, *values, **where) if values else self.answers(question, **where)

        def by_round(made: list[Decision]) -> list[float]:
            rounds: dict[int | None, list[float]] = {}
            for each in made:
                rounds.setdefault(each.round, []).append(each.value in values if values else each.number)
            return [fmean(numbers) for numbers in rounds.values()]

        return self._measure(flat.label, self._select(question, where), by_round, flat.bounds)

    def per_unit(
        self,
        label: str,
        statistic: Callable[[Unit], float | Sequence[float] | None],
        bounds: tuple[float, float] | None = None,
    ) -> Measure:
        """A statistic of each complete unit: a number, several, or None or NaN where it is undefined."""

        def values(unit: Unit) -> list[float] | None:
            try:
                found = statistic(unit) if unit.complete else None
            except MissingAnswer:
                return None
            if found is None:
                return [] if unit.complete else None
            return [float(each) for each in (found if isinstance(found, Iterable) else [found]) if isfinite(each)]

        masses = _masses([unit.decisions for unit in self.units])
        return Measure(label, self.cell, [values(unit) for unit in self.units], bounds, masses)

    def _select(self, question: str, where: dict[str, Any]) -> list[list[Decision] | None]:
        def select(unit: Unit) -> list[Decision] | None:
            try:
                return unit.select(question, **where) if unit.complete else None
            except MissingAnswer:
                return None

        chosen = [select(unit) for unit in self.units]
        if all(decisions == [] for decisions in chosen):
            self._check_names(question, where)
        return chosen

    def _check_names(self, question: str, where: Iterable[str]) -> None:
        """A mistyped name must not read as a finding that fails."""
        made = [each for unit in self.units for each in unit.decisions]
        columns = {"round", "seat"}.union(*(each.columns for each in made))
        questions = {name for each in made for name in (each.question, each.question.partition(".")[0])}
        if question not in questions:
            raise unknown_name(f"question in {self.game.id}:", question, questions)
        for name in set(where) - columns:
            raise unknown_name(f"column in {self.game.id}:", name, columns)

    def _measure(
        self,
        label: str,
        chosen: list[list[Decision] | None],
        values: Callable[[list[Decision]], list[float]],
        bounds: tuple[float, float] | None,
    ) -> Measure:
        units = [None if decisions is None else values(decisions) for decisions in chosen]
        return Measure(label, self.cell, units, bounds, _masses(chosen))


def _label(name: str, where: dict[str, Any]) -> str:
    return ", ".join([name, *(f"{key} {value}".replace("_", " ") for key, value in where.items())])


def _mean_mass(masses: Iterable[float | None]) -> float | None:
    known = [mass for mass in masses if mass is not None]
    return round(fmean(known), 4) if known else None


def _masses(chosen: Sequence[Sequence[Decision] | None]) -> list[float | None] | None:
    masses = [_mean_mass(each.allowed_mass for each in decisions or ()) for decisions in chosen]
    return masses if any(mass is not None for mass in masses) else None


def load_sample(folder: Path, cell: Cell, units: int) -> Sample:
    stored = read_units(folder, cell.id, units)
    if len(stored) < units:
        raise RunFailure(f"{units_path(folder, cell.id)} holds {len(stored)} of its {units} units.")
    return Sample(cell.id, cell.played_game, stored)
