"""What a study measures: an item, the share of some of its options, or a score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean
from typing import Any

from msgspec import structs

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.measures import Bounds, Measure
from pytest_humanbench.evidence.sample import Excluded, Sample
from pytest_humanbench.games.records import Decision, MissingAnswer, Unit
from pytest_humanbench.studies.questionnaire.game import Questionnaire
from pytest_humanbench.studies.questionnaire.item_tables import MOST_SCALE_POINTS
from pytest_humanbench.studies.questionnaire.items import Item, Options, Range, Score
from pytest_humanbench.studies.questionnaire.materials import Materials
from pytest_humanbench.studies.questionnaire.names import CONDITION, PASSED, TRIAL_ROW
from pytest_humanbench.studies.questionnaire.selections import Value, Where, matches
from pytest_humanbench.studies.questionnaire.trials import DrawnTrials
from pytest_humanbench.tables.names import column_key

# Of exact answers. Participants who are picked by a rarer answer count as none.
RAREST_GROUP = 0.01


@dataclass(frozen=True)
class Outcome:
    """An item or a score, which gives a `Measure` of any of the study's samples."""

    name: str
    items: Sequence[Item]  # one, unless it is a score
    score: Score | None = None
    counted: tuple[str, ...] = ()  # the options whose share it is
    scale: bool = False  # its options count as 1, 2, 3...
    passing: bool = False  # it is the share of correct answers
    of_profiles: bool = False  # a conjoint's marginal mean: whether each profile that `where` picks was chosen

    @property
    def options(self) -> list[str] | None:
        """The keys in their declared order, if it is nominal."""
        shape = self.items[0].shape
        gives_numbers = self.score or self.counted or self.scale or self.passing or self.of_profiles
        return list(shape.texts) if isinstance(shape, Options) and not gives_numbers else None

    @property
    def option_keys(self) -> list[str]:
        """Those of its item, however they are counted."""
        shape = self.items[0].shape
        return list(shape.texts) if isinstance(shape, Options) else []

    @property
    def bounds(self) -> Bounds | None:
        if self.options:
            return None
        if self.passing:
            return 0, 1
        if self.scale:
            return 1, len(self.option_keys)
        if not self.score:
            return self.items[0].measured_bounds
        lows, highs = zip(*(item.point_bounds for item in self.items), strict=True)
        return (sum(lows), sum(highs)) if self.score.summed else (lows[0], highs[0])

    def nominal(self) -> "Outcome":
        """The options as they were chosen, whichever of them the item counts."""
        is_item = self.name == self.items[0].name
        return replace(self, counted=(), scale=False, score=None if is_item else self.score)

    def as_scale(self) -> "Outcome":
        """Its options as 1, 2, 3... in their declared order."""
        if not self.option_keys or self.name != self.items[0].name:
            raise UsageError("Only an item with options takes scale = true. Delete it, or name another measure.")
        return replace(self, counted=(), score=None, scale=True)

    def is_asked_in(self, game: Questionnaire) -> bool:
        return self.items[0].name in game.items

    def key(self, where: Where) -> str:
        """Users' baselines hold these, so the form cannot change without a migration."""
        name = f"share of {self.name} = {' or '.join(self.counted)}" if self.counted else self.name
        if self.items[0].transform and not (self.score or self.passing):
            name = f"{self.items[0].transform} of {name}"
        name += " as a scale" * self.scale + " answered correctly" * self.passing + " of a profile" * self.of_profiles
        return f"{name}, {_named(where)}" if where else name

    def measure(self, sample: Sample, where: Where) -> Measure:
        """Each unit's values, one for each round that `where` picks.

        A unit is unusable if one of those answers is invalid, or if it did not pass a comprehension check.
        """
        # A study's findings and contrasts ask for the same few measures, of thousands of paths.
        asked = (self.key(where), self.score is None, repr(where))
        if asked not in sample.measured:
            sample.measured[asked] = self._measure(sample, where)
        return sample.measured[asked]

    def _measure(self, sample: Sample, where: Where) -> Measure:
        game = sample.game
        assert isinstance(game, Questionnaire)
        checks = [name for name, item in game.items.items() if item.check == "comprehension" and name != self.name]
        varying = {column: where[column] for column in where if column in varying_columns(game.materials)}
        answered = [name for name in varying if name in answer_columns(game.materials)]

        def values(unit: Unit) -> list[float]:
            for name in checks:
                unit.select(name)
            for failed in game.failed_checks(unit, "comprehension") if checks else ():
                if failed in checks:
                    raise Excluded(f"failed the comprehension check {failed}")
            return self.values(game, unit, where)

        def is_concerned(unit: Unit) -> bool:
            if not all(map(unit.select, answered)):
                raise MissingAnswer
            return any(self._picked(game, unit, each, varying) for each in unit.decisions)

        measure = sample.per_unit(
            self.key(where),
            values,
            self.bounds,
            key=self.key(where),
            among=is_concerned if varying else None,
            by_design=_not_concerned(game.materials, varying),
            pooled=not varying.keys() <= personal_columns(game.materials),
        )
        if varying.keys() & answer_columns(game.materials) and _is_vanishing(measure):
            measure = measure.with_units(unit and [] for unit in measure.units)
        return structs.replace(measure, options=self.options and list(self.options))

    def by_trial(self, sample: Sample, where: Where) -> Measure:
        """Its measure, with the row of the trials table that each value answers."""
        game = sample.game
        assert isinstance(game, Questionnaire)
        rounds = (self._rounds(game, unit, where) for unit in sample.played)
        rows = ([str(decisions[0][TRIAL_ROW]) for decisions in each] for each in rounds)
        return self.measure(sample, where).with_problems(rows)

    def values(self, game: Questionnaire, unit: Unit, where: Where) -> list[float]:
        """One for each round that `where` picks. Raises MissingAnswer if an answer that they need is invalid."""
        rounds = self._rounds(game, unit, where)
        if not rounds:
            raise MissingAnswer
        if self.of_profiles:
            chosen = ((_answers(made, 1)[0], self._picked(game, unit, made[0], where)) for made in rounds)
            return [float(column_key(str(key)) == column_key(each)) for key, picked in chosen for each in picked]
        return [self._value(game, decisions) for decisions in rounds]

    def _rounds(self, game: Questionnaire, unit: Unit, where: Where) -> list[list[Decision]]:
        names = {item.name for item in self.items}
        rounds: dict[int | None, list[Decision]] = {}
        for decision in unit.decisions:
            if decision.question in names and self._picked(game, unit, decision, where):
                rounds.setdefault(decision.round, []).append(decision)
        return list(rounds.values())

    def _picked(self, game: Questionnaire, unit: Unit, decision: Decision, where: Where) -> list[str]:
        """The decision's profiles that `where` picks. One that is not about profiles has a nameless one."""
        if not (where or self.of_profiles):
            return [""]
        trials = game.materials.trials
        known = decision.columns
        if picking := where.keys() & answer_columns(game.materials):
            known = known | {each.question: each.value for each in unit.decisions if each.question in picking}
        if not (self.of_profiles and isinstance(trials, DrawnTrials)):
            return [""] if matches(where, known) else []

        def columns(profile: str) -> dict[str, Any]:
            own = {name: decision.columns.get(trials.column(profile, name)) for name in trials.attributes}
            return known | own

        return [profile for profile in trials.profiles if matches(where, columns(profile))]

    def _value(self, game: Questionnaire, decisions: Sequence[Decision]) -> float:
        answers = _answers(decisions, len(self.items))
        if self.score:
            points = [game.item_behind(each).points(answer) for each, answer in zip(decisions, answers, strict=True)]
            return sum(points) if self.score.summed else fmean(points)
        if self.passing:
            return float(decisions[0][PASSED])
        if self.counted:
            return float(answers[0] in self.counted)
        if self.option_keys:
            return float(self.option_keys.index(str(answers[0])) + self.scale)
        return self.items[0].measured(float(answers[0]))


@cache
def answer_columns(materials: Materials) -> Mapping[str, set[Value]]:
    """The items by which participants can be picked, with their answers: choices and ratings that each gives once."""
    tables = filter(None, (materials.trials, materials.participants))
    taken = {CONDITION, *materials.design.factors, *(column for table in tables for column in table.values)}
    columns: dict[str, set[Value]] = {}
    for item in map(materials.items.overall, materials.items.forms):
        if column_key(item.name) in map(column_key, taken) or not (item.once or materials.rounds == 1):
            continue
        low, high = map(int, item.bounds)
        if isinstance(item.shape, Options):
            columns[item.name] = set(item.shape.texts)
        elif isinstance(item.shape, Range) and not item.shape.amount.decimals and high - low < MOST_SCALE_POINTS:
            columns[item.name] = set(range(low, high + 1))
    return columns


@cache
def personal_columns(materials: Materials) -> frozenset[str]:
    """The tables' columns, and the items, that have one value for each participant."""
    trials = materials.trials
    is_one_trial = trials and trials.each == 1 and not (isinstance(trials, DrawnTrials) and trials.profiles)
    tables = (materials.participants, trials if is_one_trial else None)
    return frozenset(column for table in tables if table for column in table.values).union(answer_columns(materials))


@cache
def varying_columns(materials: Materials) -> frozenset[str]:
    """The columns of which a participant may not meet every value."""
    trials = materials.trials
    if isinstance(trials, DrawnTrials):
        return personal_columns(materials) | {*trials.values, *trials.attributes}
    return personal_columns(materials) | set(trials.values if trials and trials.each < len(trials.rows) else ())


def _answers(decisions: Sequence[Decision], needed: int) -> list[Value]:
    answers = [each.value for each in decisions if each.status == "valid" and each.value is not None]
    if len(answers) < needed:
        raise MissingAnswer
    return answers


def _is_vanishing(measure: Measure) -> bool:
    """Whether it rests on exact paths that a sample would hardly ever hold."""
    whole = sum(sum(block.weights) for block in measure.blocks)
    return measure.exact and sum(unit.weight for unit in measure.valued) < RAREST_GROUP * whole


def _not_concerned(materials: Materials, varying: Where) -> str:
    """Why a measure sets some participants aside; empty if it concerns all."""
    answered = {name: values for name, values in varying.items() if name in answer_columns(materials)}
    given = {name: values for name, values in varying.items() if name not in answered}
    reasons = {"they were not given": given, "they did not answer": answered}
    return ", or ".join(f"{reason} {_named(where)}" for reason, where in reasons.items() if where)


def _named(where: Where) -> str:
    return ", ".join(f"{column} {' or '.join(map(str, values))}" for column, values in where.items())
