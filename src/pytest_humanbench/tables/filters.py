"""Choosing rows: `game=dictator`, `city!=Athens,Muscat`, `round>=6`."""

import operator
import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from pytest_humanbench.errors import UsageError, suggestion
from pytest_humanbench.tables.columns import Column, Columns, Mask
from pytest_humanbench.tables.names import label_key
from pytest_humanbench.tables.numbers import Notation, read_numbers, readings

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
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


def rows_labelled(table: Columns, column: Column, labels: str, must_occur: bool) -> Mask:
    """The rows that hold one of the comma-separated labels. A mistyped label must not pass unseen."""
    keys = [_key(text) for text in column.texts]
    present = set(keys)
    is_list = "," in labels and label_key(labels) not in map(label_key, column.texts)
    wanted = labels.split(",") if is_list else [labels]
    for label in wanted:
        if _key(label) not in present:
            hint = suggestion(label, {text.strip()[:60] for text in column.texts[:1000]})
            if must_occur:
                raise UsageError(f"{table.path}: no row has {label!r} in column {column.name}. {hint}")
            table.notes.append(f"no row has {label!r} in column {column.name}")
    chosen = set(map(_key, wanted))
    return column.rows_with(key in chosen for key in keys)


def _key(text: str) -> str | float:
    """A key that is the same for 1, 1.0, 1,00, TRUE and yes."""
    text = label_key(text)
    if len(text) > 15:  # Long ids would round to their neighbours.
        return text
    by_mark, _ = readings(_YES_NO.get(text, text))
    return next(iter(by_mark.values()), text)
