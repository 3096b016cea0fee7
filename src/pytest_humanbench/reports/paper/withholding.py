"""The parts of a study whose people's figures are withheld, given all that its tables could show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pytest_humanbench.reports.paper.small_groups import Kinds, Respondents, withheld_groups
from pytest_humanbench.studies.questionnaire.measures import Outcome, answer_columns
from pytest_humanbench.studies.questionnaire.names import CONDITION
from pytest_humanbench.studies.questionnaire.study import Selection, Study


class PeoplesFigure(NamedTuple):
    source: str
    outcome: Outcome
    part: Selection
    size: int


def withheld_parts(figures: Iterable[PeoplesFigure], study: Study) -> set[tuple[str, object]]:
    """Each as its outcome's name and its part's key. A group is withheld in every table alike."""
    columns = picking_columns(study)
    by_outcome: defaultdict[str, list[tuple[Selection, Respondents]]] = defaultdict(list)
    for source, outcome, part, size in (each for each in figures if each.size):
        traits = {name: values for name, values in part.where.items() if name in columns}
        where = {CONDITION: tuple(game.name for game in part.games), **traits}
        by_outcome[outcome.name].append((part, Respondents(where, size, (source, without(part, columns).key[1]))))
    withheld: set[tuple[str, object]] = set()
    for name, own in by_outcome.items():
        groups = [group for _, group in own]
        if used := {column for group in groups for column in group.where} - {CONDITION}:
            withheld |= {(name, own[at][0].key) for at in withheld_groups(groups, _kinds(study, used))}
    return withheld


def picking_columns(study: Study) -> set[str]:
    """Those that pick people by who they are or by another answer, and not by the design."""
    people = study.materials.participants
    return {*(people.values if people else ()), *answer_columns(study.materials)}


def without(part: Selection, columns: set[str]) -> Selection:
    return Selection(part.games, {name: values for name, values in part.where.items() if name not in columns})


def _kinds(study: Study, used: set[str]) -> Iterator[Kinds]:
    """Traits go together as in the table of participants, so that a state lies within its country."""
    yield [{CONDITION: name} for name in study.games]
    for name, values in answer_columns(study.materials).items():
        if name in used:
            yield [{name: value} for value in values]
    if people := study.materials.participants:
        rows = map(people.columns, range(len(people)))
        yield list(map(dict, {frozenset(cell for cell in row.items() if cell[0] in used) for row in rows}))
