"""The conditions that `--by` names. Several columns are crossed: each combination is a condition."""

from collections.abc import Mapping, Sequence

import numpy as np

from pytest_humanbench.errors import UsageError
from pytest_humanbench.tables import limits
from pytest_humanbench.tables.columns import Codes, Column, Columns, DataRows, Mask, combined
from pytest_humanbench.tables.names import label_key, positions
from pytest_humanbench.tables.query import Query


def check_top(body: DataRows, query: Query) -> None:
    """Refuse too many conditions before a long table is read, if its top has them and no filter can drop them."""
    names = list(body.top)
    columns = [body.top[names[at]] for name in query.by for at in positions(name, names)]
    if not (query.where or query.exclude or query.rename):
        check_number(query, len(set(zip(*(map(label_key, cells) for cells in columns), strict=True))))


def read_conditions(table: Columns, query: Query, rows: Mask, picks: Codes) -> tuple[dict[str, Mask], dict[str, str]]:
    """For each condition's name, which of the picked rows have it; and its name without SPSS's or Stata's labels."""
    columns = [table[name].merged() for name in query.by]
    for column in columns:
        blank = rows & column.rows_with(not text.strip() for text in column.texts)
        table.refuse(blank, column, "names no condition. Fill it in, or exclude the row.")
    renamed = _renamed(query.rename)
    cells = combined(column.codes[picks] for column in columns)
    _, firsts = np.unique(cells, return_index=True)
    check_number(query, firsts.size)
    conditions: dict[str, Mask] = {}
    unlabelled = {}
    for cell, row in enumerate(picks[firsts].tolist()):
        name = ", ".join(_level(column, row, renamed) for column in columns)
        name = renamed.get(name, name)
        conditions[name] = conditions.get(name, False) | (cells == cell)
        unlabelled[name] = ", ".join(label_key(column.text(row)) for column in columns)
    return conditions, unlabelled


def _level(column: Column, row: int, renamed: Mapping[str, str]) -> str:
    text = column.text(row)
    label = label_key(column.value_labels.get(text, text))
    return renamed.get(label_key(text)) or renamed.get(label, label)


def _renamed(pairs: Sequence[str]) -> dict[str, str]:
    renamed: dict[str, str] = {}
    for pair in pairs:
        old, _, new = map(label_key, pair.rpartition("="))
        if not (old and new) or renamed.setdefault(old, new) != new:
            raise UsageError(f"--rename {pair!r} must give a condition one new name, as in --rename control=baseline.")
    return renamed


def check_number(query: Query, conditions: int) -> None:
    if conditions > limits.MAX_CONDITIONS:
        raise UsageError(
            f"{query.path} has {conditions:,} or more different values of {' and '.join(query.by)}, and the limit is "
            f"{limits.MAX_CONDITIONS} conditions. Name the column of conditions, or filter the rows."
        )
