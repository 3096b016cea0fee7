"""Choosing rows: `game=dictator`, `city!=Athens,Muscat`, `round>=6`."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from pytest_humanbench.errors import UsageError, counted, suggestion
from pytest_humanbench.tables.columns import Column, Columns, Mask
from pytest_humanbench.tables.names import label_key
from pytest_humanbench.tables.numbers import Notation, read_numbers, readings
from pytest_humanbench.tables.roles import are_random_ids, names_person

ValueKey: TypeAlias = str | float

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FEW_ROWS = 10  # in no more, most texts may differ by chance
_YES_NO = {"yes": "1", "no": "0"}


@dataclass(frozen=True)
class Filter:
    column: str
    relation: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*(.+?)\s*(!=|<=|>=|==?|<|>)\s*(.*?)\s*", text, re.DOTALL)
        if not match or (match[2] in _ORDER and "." not in readings(match[3])[0]):
            raise UsageError(f"{text!r} is not a filter. Write COLUMN=VALUE, COLUMN!=A,B or 'COLUMN>=NUMBER'.")
        return cls(match[1], match[2].replace("==", "="), match[3])

    def __str__(self) -> str:
        return f"{self.column}{self.relation}{self.value}"

    def matches(self, table: Columns, rows: Mask, notation: Notation, must_occur: bool) -> Mask:
        """The rows that pass. With `must_occur`, a label that no row has is an error."""
        column = table[self.column]
        if self.relation in _ORDER:
            numbers = read_numbers(table, column, rows, notation)
            by_mark, _ = readings(self.value)
            return np.asarray(_ORDER[self.relation](numbers, by_mark["."]))
        found = rows_labelled(table, column, self.value, must_occur and self.relation == "=")
        return found if self.relation == "=" else ~found


def chosen_rows(table: Columns, where: Sequence[Filter], exclude: Sequence[Filter], notation: Notation) -> Mask:
    """The rows that pass every filter. A note says how many each one dropped."""
    rows = np.ones(table.row_numbers.size, dtype=bool)
    filters = [(each, True) for each in where] + [(each, False) for each in exclude]
    for each, keep in filters:
        dropped = rows & (each.matches(table, rows, notation, must_occur=keep) != keep)
        column = table[each.column]
        blank = int((dropped & column.rows_with(not text.strip() for text in column.texts)).sum())
        is_personal = each.relation not in _ORDER and _names_people(column)
        reason = f"by their {each.column}" if is_personal else f"{'without' if keep else 'with'} {each}"
        note = f"dropped {int(dropped.sum()):,} of {counted(int(rows.sum()), 'row')} {reason}"
        if blank:
            note += f" ({blank:,} of them with an empty cell there)"
        table.notes.append(note)
        rows &= ~dropped
        if not rows.any():
            raise UsageError(f"{table.path}: no row is left after the filter {each}.")
    return rows


def _names_people(column: Column) -> bool:
    """Notes reach anchors and papers, so they repeat no name, no id and no e-mail address."""
    texts = column.texts[:1000]
    is_distinct = 2 * len(column.texts) > column.codes.size > _FEW_ROWS
    return (
        is_distinct
        or names_person(column.name)
        or are_random_ids(texts)
        or 2 * sum("@" in text for text in texts) > len(texts)
    )


def rows_labelled(table: Columns, column: Column, labels: str, must_occur: bool) -> Mask:
    """The rows that hold one of the comma-separated labels. A mistyped label must not pass unseen."""
    keys = [value_key(text) for text in column.texts]
    present = set(keys)
    wanted = {label: key_in(column, label) for label in split_labels([labels], column)}
    for place, (label, key) in enumerate(wanted.items(), 1):
        if key not in present:
            hint = suggestion(label, {text.strip()[:60] for text in column.texts[:1000]})
            if must_occur:
                raise UsageError(f"{table.path}: no row has {label!r} in column {column.name}. {hint}")
            said = f"the filter's id number {place}" if _names_people(column) else repr(label)
            table.notes.append(f"no row has {said} in column {column.name}")
    chosen = set(wanted.values())
    return column.rows_with(key in chosen for key in keys)


def split_labels(lists: Sequence[str], column: Column) -> list[str]:
    """The labels in comma-separated lists. A list that is itself one of the column's labels stays whole."""
    labels = []
    for text in lists:
        is_list = "," in text and label_key(text) not in map(label_key, (*column.texts, *column.value_labels.values()))
        labels += text.split(",") if is_list else [text]
    return labels


def key_in(column: Column, label: str) -> ValueKey:
    """The key of the texts that a label stands for. A value's label in SPSS or Stata stands for its number."""
    codes = (code for code, name in column.value_labels.items() if label_key(name) == label_key(label))
    return value_key(next(codes, label))


def value_key(text: str) -> ValueKey:
    """A key that is the same for 1, 1.0, 1,00, TRUE and yes."""
    text = label_key(text)
    if len(text) > 15:  # Long ids would round to their neighbours.
        return text
    by_mark, _ = readings(_YES_NO.get(text, text))
    return next(iter(by_mark.values()), text)
