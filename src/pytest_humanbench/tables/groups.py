"""A group's answer, which an export repeats in each member's row, and numbers that start afresh in each session.

Where the answer is an oTree `group.` field, groups are counted, unless they are formed anew between rounds. Other
groups whose members all have the same answer need `--unit` or `--independent-rows`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.tables import roles, ztree
from pytest_humanbench.tables.columns import Codes, Columns, Mask, combined, how_many
from pytest_humanbench.tables.names import ROUND, as_options, column_key, round_positions
from pytest_humanbench.tables.sheets import Sheet
from pytest_humanbench.tables.units import INDEPENDENT, Clue

_SESSION = "session.code"
_MEMBER = "participant.code"
_ROUND_NUMBER = "subsession.round_number"
_NUMBERED_BY_SESSION = {
    **dict.fromkeys((_SESSION, "session_code"), re.compile(r".*id_in_(sub)?session")),
    ztree.SESSION: re.compile("subject|group"),
}
# Fewer groups may agree within themselves by chance.
_FEWEST_GROUPS = 8


@dataclass(frozen=True)
class GroupField:
    """The columns that go with a field of oTree's `Group`."""

    group: list[str]  # which tell groups apart
    member: list[str]
    round: list[str]

    @property
    def columns(self) -> list[str]:
        return [*self.group, *self.member, *self.round]


def group_field(sheet: Sheet, answer: str) -> GroupField | None:
    """What goes with the answer, if it is a field of oTree's `Group`."""
    exact = sheet.find(answer)
    places = exact or [at for _, at in round_positions(answer, sheet.header)]
    found = re.fullmatch(r"(?:(\w+)[._](\d+)[._])?group([._])\w+", column_key(sheet.header[places[0]]))
    if not found:
        return None
    app, round, mark = found.groups()

    def present(*names: str) -> list[str]:
        # R and Stata write oTree's points as underscores.
        return [*filter(sheet.has, (name.replace(".", mark) for name in names))]

    prefix = f"{app}.{round if exact else '*'}." if app else ""
    number = f"{prefix}group.id_in_subsession"
    if not present(number):
        return None
    return GroupField(present(_SESSION, number), present(_MEMBER), present(_ROUND_NUMBER) if exact else [ROUND])


def with_session(sheet: Sheet, unit: Sequence[str]) -> list[str]:
    """The unit's columns, with the session's if the export is known to number them afresh in each."""
    for session, numbered in _NUMBERED_BY_SESSION.items():
        if session not in unit and any(map(numbered.fullmatch, map(column_key, unit))) and sheet.find(session):
            return [session, *unit]
    return list(unit)


def once_a_group(table: Columns, field: GroupField, answered: Mask, units: Codes | None) -> tuple[Codes, Mask]:
    """Each row's unit, which is its group unless `units` says otherwise, and the rows that repeat a group's answer."""
    groups = combined(table[name].merged().codes for name in field.group)
    decisions = combined([groups, *(table[name].codes for name in field.round)])
    if units is None:
        members = table[field.member[0]].merged().codes if field.member else table.row_numbers
        if how_many(members[answered], groups[answered]) > how_many(members[answered]):
            session = field.group[0] if len(field.group) > 1 else _SESSION
            one_round = f", or keep one round with --where {field.round[0]}=1" if field.round else ""
            raise UsageError(
                f"{table.path}: groups are formed anew between rounds, so they are not independent. Add --unit "
                f"{session}, or the column of matching groups{one_round}."
            )
        units = groups
    elif how_many(decisions[answered], units[answered]) > how_many(decisions[answered]):
        raise UsageError(
            f"{table.path}: the answer is a group's, and --unit would count it once for each member. Leave that "
            f"out, or use {as_options('--unit', field.group)}."
        )
    places = np.flatnonzero(answered)
    _, first = np.unique(decisions[places], return_index=True)
    copies = answered.copy()
    copies[places[first]] = False
    table.notes.append(
        f"counted {counted(how_many(groups[answered]), 'group')} by {' and '.join(field.group)}, and each "
        "group's answer once"
    )
    return units, copies


def check_shared_answers(table: Columns, clues: Sequence[Clue], answers: NDArray[np.float64]) -> None:
    """Stop if, in a table of no known layout, all the members of each group have the same answer."""
    if table.wide:
        return
    _, values = np.unique(answers, return_inverse=True)
    sessions = [clue for clue in clues if roles.names_session(clue.name)]
    rounds = [clue.codes for clue in clues if roles.names_round(clue.name)]
    for group in (clue for clue in clues if roles.names_group(clue.name) and clue.repeats):
        telling = [*filter(group.is_split_by, sessions), group]
        decisions = combined([*(clue.codes for clue in telling), *rounds])
        number = how_many(decisions)
        is_shared = _FEWEST_GROUPS <= number <= values.size / 1.5 and how_many(decisions, values) == number
        if is_shared and np.sort(np.bincount(values))[-1] < 0.8 * values.size:  # not just because all agree
            options = as_options("--unit", [clue.name for clue in telling])
            raise UsageError(
                f"{table.path}: all the rows of each {group.name} have the same answer, so a group's answer may count "
                f"once for each member. If so, add {options}. {INDEPENDENT}"
            )
