"""`plan`: the people, units and wordings that a study needs, and what they cost."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_humanbench.errors import UsageError, counted, unknown_name
from pytest_humanbench.findings.checks.least import ALPHA, LEAST_ALPHA, LEAST_EFFECT
from pytest_humanbench.options import MOST_WORDINGS
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.pilot.costs import cost_lines
from pytest_humanbench.pilot.estimands import Estimand, estimands
from pytest_humanbench.pilot.expectations import expectation
from pytest_humanbench.pilot.inputs import stored_run
from pytest_humanbench.pilot.record import track_record
from pytest_humanbench.pilot.showing import as_html
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.played import played_study, study_ids
from pytest_humanbench.settings import load_settings
from pytest_humanbench.stats.planning import (
    WORDINGS,
    Assumed,
    NeededSizes,
    model_for_effect,
    people_for_effect,
    sizes_for_margin,
)
from pytest_humanbench.studies.questionnaire.finding_parts import hypotheses
from pytest_humanbench.studies.questionnaire.reading import find_study
from pytest_humanbench.studies.questionnaire.study import Study

if TYPE_CHECKING:
    from pandas import DataFrame

_FEWEST_WORDINGS = 4


@dataclass(frozen=True)
class StudyPlan:
    """People and units are those of one condition. It shows itself as a table."""

    study: str
    quantity: str
    aim: str
    conditions: int  # of the whole study
    people: int
    units: int | None  # None: no number is enough
    wordings: int | None
    power: float | None  # of the model's verdict, if it is truly like people
    people_power: float | None  # for an effect: that people show it
    people_cost: float | None
    calls: int | None  # if every answer is sampled
    model_cost: Sequence[str]
    assumptions: Sequence[str]
    battery: Sequence[str]

    @property
    def title(self) -> str:
        return f"{self.study}: {self.aim} ({self.quantity})"

    @property
    def note(self) -> str:
        return " ".join([*self.assumptions, *self.battery])

    @cached_property
    def frame(self) -> "DataFrame":
        """A row for each quantity."""
        import pandas

        return pandas.DataFrame(self._rows(), columns=["quantity", "value"])

    def __str__(self) -> str:
        rows = [f"  {name:<14}{value}" for name, value in self._rows()]
        parts = [[self.title, *rows], self.model_cost, self.assumptions, self.battery]
        return "\n\n".join("\n".join(map(one_line, part)) for part in parts if part)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return as_html(self.title, (), self._rows(), [*self.model_cost, " ".join(self.assumptions), *self.battery])

    def _rows(self) -> Iterator[tuple[str, str]]:
        shown = "" if self.people_power is None else f"; {self.people_power:.0%} chance that they show it"
        yield "People", f"{self._in_all(self.people)}{shown}"
        yield "Their cost", "--person-cost gives it" if self.people_cost is None else f"{self.people_cost:,.2f}"
        if self.units is None:
            yield "Model units", "no number is enough: its wordings differ too much for so small an effect"
            return
        yield "Model units", f"{self._in_all(self.units)}; none with exact answers, which only add power"
        yield "Wordings", str(self.wordings)
        verdict = "equivalent" if self.people_power is None else "replicated"
        yield "Power", f"{self.power:.0%} chance of `{verdict}`, for a model that is truly like people"
        yield "Model calls", f"{self.calls:,} if sampled{'' if self.model_cost else '; --model gives their cost'}"

    def _in_all(self, size: int) -> str:
        each = f"{size:,} in each of {counted(self.conditions, 'condition')}, " * (self.conditions > 1)
        return f"{each}{size * self.conditions:,} in all"


def plan(
    study: str | os.PathLike[str],
    *,
    margin: float | None = None,
    effect: float | None = None,
    sd: float | None = None,
    finding: str | None = None,
    power: float = 0.8,
    wordings: int | None = None,
    wording_sd: float | None = None,
    run: Any = None,
    model: str | None = None,
    person_cost: float | None = None,
) -> StudyPlan:
    """The sizes that a study in TOML needs. Figures are in the answer's own units.

    margin: to show that a model is within this of people. Or effect: to show this effect in people, and in a model.
    sd: people's. By default that of the study's anchors; never a model's.
    finding: whose mean or difference is meant; by default the first difference.
    run: a Result or a run's folder. It gives the model's own spread, and its record in the study's domain.
    model, person_cost: for the cost of each side.
    """
    _check(
        margin=margin,
        effect=effect,
        sd=sd,
        power=power,
        wordings=wordings,
        wording_sd=wording_sd,
        person_cost=person_cost,
    )
    root = Path(load_settings({}, Path.cwd()).root)
    own = find_study(os.fspath(study), root)
    estimand, stored = _estimand(own, finding), None if run is None else stored_run(run)
    pilot = played_study(stored, own.id) if stored and own.id in study_ids(stored) else None
    expected = expectation(own, estimand, Anchors(root), pilot, sd, wording_sd)
    choices = [int(wordings)] if wordings else WORDINGS
    sizes: NeededSizes | None
    if margin:
        people, sizes = None, _for_margin(expected.assumed, margin, power, choices)
    else:
        people, sizes = _for_effect(expected.assumed, effect or 0, power, choices)
    count, games = (people or sizes or NeededSizes(0, 0, 0, 0)).people, list(own.games.values())
    return StudyPlan(
        study=own.id,
        quantity=estimand.name,
        aim=f"to show a model within ±{margin:g} of people" if margin else f"to show an effect of {effect:g}",
        conditions=len(games),
        people=count,
        units=sizes.units if sizes else None,
        wordings=sizes.wordings if sizes else None,
        power=sizes.power if sizes else None,
        people_power=people.power if people else None,
        people_cost=None if person_cost is None else float(person_cost) * count * len(games),
        calls=sizes.units * sum(len(game.questions) for game in games) if sizes else None,
        model_cost=cost_lines(model, games, sizes.units, sizes.wordings) if model and sizes else [],
        assumptions=[*expected.sources, "Recruit more for those who will be excluded."],
        battery=track_record(stored.results, own.domain) if stored else [],
    )


def _check(**numbers: Any) -> None:
    if (numbers["margin"] is None) == (numbers["effect"] is None):
        raise UsageError("A plan needs either --margin, to show that a model is like people, or --effect. Give one.")
    for name, value in numbers.items():
        may_be_zero = name in ("wording_sd", "person_cost")
        is_number = isinstance(value, Real) and not isinstance(value, bool) and isfinite(value)
        if value is not None and not (is_number and (value > 0 or (may_be_zero and value == 0))):
            raise UsageError(f"--{name.replace('_', '-')} is {value!r}. Give a number above 0.")
    if not 0.5 <= (numbers["power"] or 0) <= 0.99:
        raise UsageError(f"--power is {numbers['power']}. Give a chance from 0.5 to 0.99.")
    if numbers["wordings"] not in (None, *range(_FEWEST_WORDINGS, MOST_WORDINGS + 1)):
        raise UsageError(f"--wordings is {numbers['wordings']}. Give {_FEWEST_WORDINGS} to {MOST_WORDINGS}.")


def _estimand(study: Study, finding: str | None) -> Estimand:
    named = {each.name: each for each in hypotheses(study)}
    if finding is None:
        whole = [each for each in estimands(study) if each.concerns_all]
        if not whole:
            raise UsageError(f"{study.id} has no mean to plan for. Give it an item with a range or options.")
        return next((each for each in whole if each.kind == "difference"), whole[0])
    if (name := finding.removeprefix(f"{study.id}.")) not in named:
        raise unknown_name(f"finding of {study.id}:", finding, named)
    estimand = Estimand(named[name].quantity, len(study.games) > 1)
    if named[name].table.kind in ("distribution", "tracking", "subgroups") or not estimand.concerns_all:
        raise UsageError(f"{name} is no mean or difference of whole conditions, which a plan needs. Name another.")
    return estimand


def _for_margin(assumed: Assumed, margin: float, power: float, choices: Sequence[int]) -> NeededSizes:
    _check_within_range("--margin", margin, assumed)
    if not (sizes := sizes_for_margin(assumed, margin, power, choices)):
        raise UsageError(
            f"No number of people can show ±{margin:g} in {choices[-1]} wordings, whose SD is "
            f"{assumed.wording_sd:.3g}. Widen the margin, or measure that SD in a pilot and give it with --run."
        )
    return sizes


def _for_effect(
    assumed: Assumed, effect: float, power: float, choices: Sequence[int]
) -> tuple[NeededSizes, NeededSizes | None]:
    _check_within_range("--effect", effect, assumed)
    least = LEAST_EFFECT * assumed.width
    if not (people := people_for_effect(assumed, effect, least, (ALPHA, LEAST_ALPHA), power)):
        raise UsageError(f"A finding takes an effect under {least:.3g} for none. Plan for a larger one, or a --margin.")
    return people, model_for_effect(assumed, effect, min(least, effect / 2), ALPHA, people.people, power, choices)


def _check_within_range(option: str, size: float, assumed: Assumed) -> None:
    if size >= assumed.width:
        raise UsageError(f"{option} {size:g} is the answers' whole range or more. Give it in their own units.")
