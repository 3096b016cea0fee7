"""Which rows are one person's. Counting a person's trials as people would overstate the evidence.

Without `--unit`, people are counted by a column that can only be their id. Where a column may be one, we stop.

`PROLIFIC_PID`, `workerId`, `participant.code` and `subject` are such ids, unless their numbers may restart or some
rows lack them. `--unit` or `--independent-rows` settles any other column that repeats as an id does. Repeat
`--unit` where ids restart, as in `--unit session --unit group`.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.tables import roles
from pytest_humanbench.tables.columns import Codes, Column, Columns, Mask, combined, how_many
from pytest_humanbench.tables.names import as_options, squeezed
from pytest_humanbench.tables.numbers import Notation

INDEPENDENT = "If each row is another person's, add --independent-rows."

# With fewer values, a column of unknown name is more likely one of conditions.
_FEWEST_PEOPLE = 5
# The same, where nothing but the pattern of its rows speaks for an id.
_FEWEST_BY_PATTERN = 8
_MOST_UNKNOWN_COLUMNS = 20
_MOST_SHUFFLED_TRIALS = 50
_IDS_LOOKED_AT = 200
_MEASURE_OR_DATE = r"-\d+|-?\d*[.,]\d*[1-9]0*|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"


def telling_columns(top: Mapping[str, Sequence[str]]) -> list[str]:
    """The columns that could show whose each row is, judged by their names and first cells."""
    by_name = (roles.names_person, roles.names_vague_id, roles.names_step, roles.names_group, roles.names_session)
    known = [name for name in top if any(says(name) for says in by_name)]
    others = [name for name in top if name.strip() and name not in known]
    id_like = [name for name in others if _looks_like_id(name, top[name][:_IDS_LOOKED_AT])]
    has_steps = any(map(roles.names_step, known))
    repeating = [name for name in others if has_steps and 1 < len(set(top[name])) <= len(top[name]) / 2]
    patterned = [name for name in others if _could_be_any_id(name, top[name]) and _has_pattern(top[name])]
    return known + list(dict.fromkeys(id_like + patterned + repeating))[:_MOST_UNKNOWN_COLUMNS]


def _could_be_any_id(name: str, texts: Sequence[str]) -> bool:
    is_known = roles.names_something_shared(name) or roles.names_trait(name) or roles.names_group(name)
    is_measured = any(re.fullmatch(_MEASURE_OR_DATE, text) for text in texts[:_IDS_LOOKED_AT])
    return not (is_known or is_measured or roles.names_session(name))


def _has_pattern(texts: Sequence[str]) -> bool:
    """Whether the first cells repeat in runs, or all about equally often."""
    rows = Counter(texts).values()
    is_balanced = len(rows) >= _FEWEST_BY_PATTERN and min(rows) >= 0.8 * max(rows)
    return 1 < len(rows) <= len(texts) / 2 and (is_balanced or len(list(groupby(texts))) == len(rows))


def _looks_like_id(name: str, texts: Sequence[str]) -> bool:
    if roles.names_something_shared(name):
        return False
    return roles.ends_as_id(name) or roles.are_random_ids(texts) or roles.are_numbered_people(texts)


def named_units(table: Columns, rows: Mask, names: Sequence[str], notation: Notation) -> Codes:
    """A number for each row's unit, which the named columns tell together."""
    for name in names:
        unnamed = rows & notation.missing_rows(table[name])
        table.refuse(unnamed, table[name], "names no unit. Fill it in, or exclude the row.")
    return combined(table[name].merged().codes for name in names)


class Clue:
    """A column as it is in the rows that hold an answer."""

    def __init__(self, column: Column, answered: Codes, notation: Notation) -> None:
        self.name = column.name
        self.column = column.merged()
        self.codes = self.column.codes[answered]
        blank = notation.missing_rows(column)[answered]
        self.has_blanks = bool(blank.any())
        self._rows_by_code = np.bincount(self.codes[~blank])
        self.values = int(np.count_nonzero(self._rows_by_code))
        self.repeats = bool((self._rows_by_code > 1).any())
        self.mostly_repeats = 1 < self.values <= self.codes.size / 2

    @cached_property
    def texts(self) -> list[str]:
        codes = np.flatnonzero(self._rows_by_code)[:_IDS_LOOKED_AT]
        return [self.column.texts[code].strip() for code in codes]

    @property
    def are_words(self) -> bool:
        return not any(letter.isdigit() for text in self.texts for letter in text)

    @property
    def stays_together(self) -> bool:
        """Whether the rows of each value follow each other."""
        return int(np.count_nonzero(np.diff(self.codes))) + 1 == self.values

    @property
    def is_balanced(self) -> bool:
        """Whether each value has about as many rows."""
        rows = self._rows_by_code[self._rows_by_code > 0]
        return bool(rows.min() >= 0.8 * rows.max())

    def is_split_by(self, other: "Clue") -> bool:
        return how_many(self.codes, other.codes) > how_many(self.codes)


def clues_in(table: Columns, names: Sequence[str], answered: Mask, notation: Notation) -> list[Clue]:
    """The named columns where there is an answer. A wide table's row counts once, not once a round."""
    places = np.flatnonzero(answered)
    if table.wide:
        _, first = np.unique(table.row_numbers[places], return_index=True)
        places = places[first]
    return [Clue(table[name], places, notation) for name in names if places.size]


def found_units(table: Columns, clues: Sequence[Clue], by: Sequence[Clue], answer: Clue) -> Codes:
    """A number for each row's person: by their id if one repeats, and otherwise by the row."""
    steps = [clue for clue in clues if roles.names_step(clue.name) and clue.mostly_repeats and not table.wide]
    settings = [clue for clue in clues if roles.names_session(clue.name) or roles.names_group(clue.name)]
    people = [clue for clue in clues if _is_of_people(clue)]
    certain = [clue for clue in people if clue.repeats and _is_certain(clue, steps, settings)]
    if certain:
        chosen = min(certain, key=lambda clue: clue.values)
        table.notes.append(f"counted {counted(chosen.values, 'unit')} by {chosen.name}, which repeats")
        return chosen.column.codes
    if any(clue.values == clue.codes.size for clue in people):
        return table.row_numbers

    conditions = [clue.codes for clue in by]
    for clue in (*people, *(each for each in clues if _may_be_of_people(each, steps, conditions))):
        # Each condition is judged alone, so an id that comes once in each adds no false evidence.
        if clue.repeats and how_many(clue.codes, *conditions) < clue.codes.size:
            raise _repeated_id(table, clue, settings)
    for clue in clues:
        if _repeats_like_an_id(clue, answer) and how_many(clue.codes, *conditions) < clue.codes.size:
            raise _repeated_id(table, clue, settings)
    for step in steps:
        designs = [clue.codes for clue in clues if clue.values < _FEWEST_PEOPLE]
        is_shared = how_many(step.codes, *conditions, *designs) <= step.codes.size / 2
        if roles.names_round(step.name) and step.is_balanced and is_shared:
            raise _repeated_rounds(table, step)
    return table.row_numbers


def _is_of_people(clue: Clue) -> bool:
    if not roles.names_person(clue.name):
        return False
    # Words may be a student's subject, or say that a participant is human.
    return not clue.are_words or (clue.values > 2 and (squeezed(clue.name) != "subject" or clue.is_balanced))


def _is_certain(clue: Clue, steps: Sequence[Clue], settings: Sequence[Clue]) -> bool:
    """Whether equal ids must be one person's. Numbers may start afresh in each session, or in each joined file."""
    if clue.has_blanks or clue.values < 3:
        return False
    if roles.are_random_ids(clue.texts) or _once_a_step(clue, steps, ()):
        return True
    if clue.are_words or clue.values < _FEWEST_PEOPLE:
        return False
    return clue.stays_together and not any(map(clue.is_split_by, settings))


def _once_a_step(clue: Clue, steps: Sequence[Clue], conditions: Sequence[Codes]) -> bool:
    """Whether each of the column's values has one row in each trial, as a person has."""
    others = (step for step in steps if step is not clue)
    return any(how_many(clue.codes, step.codes, *conditions) == clue.codes.size for step in others)


def _may_be_of_people(clue: Clue, steps: Sequence[Clue], conditions: Sequence[Codes]) -> bool:
    """Whether a column that is not named after people behaves like their id."""
    if clue.values < 3 or not clue.repeats or roles.names_step(clue.name):
        return False
    is_shared = roles.names_something_shared(clue.name)
    if roles.names_vague_id(clue.name) or (not is_shared and roles.are_random_ids(clue.texts)):
        return True
    if clue.values < _FEWEST_PEOPLE or not clue.mostly_repeats:
        return False
    is_setting = roles.names_session(clue.name) or roles.names_group(clue.name)
    if (is_setting or not is_shared) and _once_a_step(clue, steps, conditions):
        return True
    return _looks_like_id(clue.name, clue.texts) and (clue.stays_together or clue.is_balanced)


def _repeats_like_an_id(clue: Clue, answer: Clue) -> bool:
    """Whether a column of any name has many values whose rows come in runs, or equally often."""
    if clue.values < _FEWEST_BY_PATTERN or not clue.mostly_repeats or roles.names_step(clue.name):
        return False
    # In a large table, a random draw among a few values is balanced too.
    is_even = clue.is_balanced and clue.codes.size <= _MOST_SHUFFLED_TRIALS * clue.values
    if not (_could_be_any_id(clue.name, clue.texts) and (clue.stays_together or is_even)):
        return False
    # What was kept is only another way to write what was given.
    return clue.is_split_by(answer) or answer.is_split_by(clue)


def _repeated_id(table: Columns, clue: Clue, settings: Sequence[Clue]) -> UsageError:
    restarts = [each.name for each in settings if clue.is_split_by(each)][:1]
    afresh = ""
    if restarts:
        afresh = f", or {as_options('--unit', [*restarts, clue.name])} if its values start afresh in each {restarts[0]}"
    blanks = f" Rows without one need {as_options('--exclude', [f'{clue.name}='])}." if clue.has_blanks else ""
    return UsageError(
        f"{table.path}: {clue.name} has {counted(clue.values, 'value')} in {counted(clue.codes.size, 'row')}, so one "
        f"person may count as many. If it tells people or groups apart, add {as_options('--unit', [clue.name])}"
        f"{afresh}.{blanks} {INDEPENDENT}"
    )


def _repeated_rounds(table: Columns, step: Clue) -> UsageError:
    one = as_options("--where", [f"{step.name}={step.texts[0]}"])
    return UsageError(
        f"{table.path} has rows for {step.values:,} values of {step.name}, so one person may count as many. Name the "
        f"columns that tell people or groups apart with --unit, or keep one value with {one}. {INDEPENDENT}"
    )
