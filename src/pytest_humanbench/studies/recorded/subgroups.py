"""A study's findings of the kind `subgroups`: the model beside a table of people's answers, by a trait of theirs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import msgspec
from msgspec.structs import replace

from pytest_humanbench.errors import UsageError, counted, unknown_name
from pytest_humanbench.evidence.comparisons import Aspect, Subgroups
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.checks.subgroups import check_subgroups
from pytest_humanbench.findings.checks.validity import FEWEST_VALID
from pytest_humanbench.findings.recording import describe, record
from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.studies.questionnaire.finding_parts import Hypothesis
from pytest_humanbench.studies.questionnaire.finding_schema import AnswersTable
from pytest_humanbench.studies.questionnaire.quantities import Quantity
from pytest_humanbench.studies.questionnaire.selections import Value
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.studies.recorded.pairing import Cast, Unpaired
from pytest_humanbench.studies.recorded.reading import read_people
from pytest_humanbench.studies.recorded.recording import Told
from pytest_humanbench.studies.recorded.samples import units_for
from pytest_humanbench.tables.names import column_key

MOST_GROUPS = 100
_SAYS: Mapping[Aspect, str] = {
    "differences": "Groups by {} differ as people's do.",
    "variety": "Answers vary within groups by {} as people's do.",
    "individuals": "The model predicts a person better than the mean of their group by {} does.",
}
_COLUMNS: Mapping[Aspect, str] = {
    "differences": "Means. The estimate is the model's less people's, each taken from their own mean of all.",
    "variety": "SDs. The estimate is the model's over people's.",
}


@dataclass(frozen=True)
class SubgroupTest:
    name: str
    description: str
    assertion: Callable[[Mapping[str, Sample]], None]


@dataclass(frozen=True)
class _Person:
    traits: Mapping[str, Value]
    persona: str  # empty if it is none of the participants'
    answer: float


def subgroup_tests(hypothesis: Hypothesis, study: Study) -> Iterator[SubgroupTest]:
    """For each column: differences and variety; and individuals, if the people are the participants and the model
    is told more of them than that column."""
    cast, quantity = Cast.of(study), hypothesis.quantity
    columns = grouping_columns(hypothesis, cast)
    if not columns:
        raise UsageError(f"by is empty. Name a column of the participants, as in by = {cast.shown[0]!r}.")
    people = _people(hypothesis, study, cast)
    paired = [bool(person.persona) for each in people.values() for person in each]
    are_paired = sum(paired) >= FEWEST_VALID * len(paired)
    for column in columns:
        aspects: list[Aspect] = ["differences", "variety"]
        aspects += ["individuals"] if are_paired and list(cast.shown) != [column] else []
        for aspect in aspects:
            family = len(columns) * len(people) * (1 if aspect == "individuals" else 2)
            rules = {name: _rule(cast, column, aspect, family, each) for name, each in people.items()}
            name = subgroup_finding(hypothesis, column, aspect)
            description = " ".join(filter(None, [hypothesis.table.description, _SAYS[aspect].format(column)]))
            yield SubgroupTest(name, description, partial(_assert, cast, quantity, column, rules))


def grouping_columns(hypothesis: Hypothesis, cast: Cast) -> list[str]:
    by = hypothesis.table.by
    return list(dict.fromkeys(_column(cast, name) for name in ([by] if isinstance(by, str) else by or ())))


def subgroup_finding(hypothesis: Hypothesis, column: str, aspect: Aspect) -> str:
    return re.sub(r"[^\w-]+", "_", f"{hypothesis.name}_{column.lower()}_{aspect}")


def _column(cast: Cast, written: str) -> str:
    name = next((each for each in cast.rows.header if column_key(each) == column_key(written)), None)
    if name is None:
        raise unknown_name("column of the participants:", written, cast.rows.header)
    if not 2 <= (count := len(cast.rows.values[name] - {""})) <= MOST_GROUPS:
        raise UsageError(f"{name} has {counted(count, 'value')}. Name a column with 2 to {MOST_GROUPS}, such as bands.")
    return name


def _people(hypothesis: Hypothesis, study: Study, cast: Cast) -> dict[str, list[_Person]]:
    """By condition, those who have a value."""
    answers, quantity = hypothesis.table.answers, hypothesis.quantity
    assert answers is not None
    table = AnswersTable(answers) if isinstance(answers, str) else answers
    options = msgspec.structs.asdict(table)
    try:
        recording = read_people(study, Told.of(study.path.parent / options.pop("file"), options))
        units = units_for(quantity, recording)
    except NotApplicable as reason:
        raise UsageError(f"{table.file} cannot serve: {reason}. Name another condition or measure.") from None
    except UsageError as error:
        hint = ' In a study, give an option as in answers = { file = "people.csv", column = ["fair=Q1"] }.'
        raise UsageError(f"{error}{hint if ' --' in str(error) else ''}") from None
    people = {}
    for game in quantity.games:
        sample = Sample(game.name, game, units[game.name])
        pairs = zip(sample.played, _measure(quantity, sample).units, strict=True)
        people[game.name] = [_person(cast, cast.traits(unit), fmean(values)) for unit, values in pairs if values]
    return people


def _person(cast: Cast, traits: Mapping[str, Value], answer: float) -> _Person:
    return _Person(traits, _persona(cast, traits), answer)


def _persona(cast: Cast, traits: Mapping[str, Value]) -> str:
    try:
        return str(cast.persona(traits))
    except Unpaired:
        return ""


def _rule(cast: Cast, column: str, aspect: Aspect, family: int, people: Sequence[_Person]) -> Subgroups:
    groups: dict[str, list[_Person]] = {}
    for person in people:
        if (group := person.traits.get(column, "")) != "":
            cast.check_known(column, group)
            groups.setdefault(str(group), []).append(person)
    if len(groups) < 2 or sum(map(len, groups.values())) < FEWEST_VALID * len(people):
        raise UsageError(
            f"People's answers need a column {column}, or the participants' ids, for {FEWEST_VALID:.0%} of the people "
            "and in two groups or more. Add it, or name it as in answers = "
            f'{{ file = "people.csv", column = ["{column}=Q9"] }}.'
        )
    answers = {name: [person.answer for person in groups[name]] for name in sorted(groups)}
    if aspect != "individuals":
        # Sorted, since they are stored, and their order would tell whose each is.
        return Subgroups(aspect, family, {name: sorted(own) for name, own in answers.items()})
    personas = {name: [person.persona for person in own] for name, own in groups.items()}
    return Subgroups(aspect, family, answers, personas)


def _measure(quantity: Quantity, sample: Sample) -> Measure:
    return quantity.outcome.measure(sample, quantity.sides[0].selection.where)


def _assert(
    cast: Cast, quantity: Quantity, column: str, rules: Mapping[str, Subgroups], samples: Mapping[str, Sample]
) -> None:
    for condition, rule in rules.items():
        sample = samples[condition]
        where = f" in {condition}" if len(rules) > 1 else ""
        measure = _labelled(_measure(quantity, sample), _labels(cast, column, rule, sample))
        by = f"by {'persona and ' * (rule.aspect == 'individuals')}{column}"
        measure = replace(measure, key=f"{measure.key}, {by}", label=f"{measure.label}{where}, {by}")
        record("subgroups", measure, rule=rule)
        if rule.aspect in _COLUMNS and (groups := check_subgroups(measure, rule).groups):
            note = f"{_COLUMNS[rule.aspect]} The intervals hold together, at 90% or more."
            describe(f"{measure.label}: {rule.aspect}", msgspec.to_builtins(groups), note)


def _labels(cast: Cast, column: str, rule: Subgroups, sample: Sample) -> list[list[str]]:
    """Each unit's persona, or its group."""
    traits = list(map(cast.traits, sample.played))
    if rule.aspect == "individuals":
        personas = [_persona(cast, each) for each in traits]
        if any(traits) and not any(personas):
            raise NotApplicable("the table does not say which participant gave each answer")
        return [[persona] if persona else [] for persona in personas]
    if any(traits) and not any(column in each for each in traits):
        raise NotApplicable(f"the table has no column {column}")
    return [[str(each[column])] if each.get(column, "") != "" else [] for each in traits]


def _labelled(measure: Measure, labels: Sequence[list[str]]) -> Measure:
    """Each unit's mean, with its label in place of a problem."""
    means = measure.with_units(values and [fmean(values)] for values in measure.units)
    return replace(measure, blocks=means.with_problems(labels).blocks)
