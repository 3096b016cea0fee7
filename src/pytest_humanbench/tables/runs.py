"""A run's own tables: decisions.csv, whose units count once each, and probabilities.csv, whose units are paths.

If the chosen rows hold several games, conditions, perturbations or questions, `compare` stops and lists them; to
pool some, name them in a filter. Rounds are pooled within a unit. A unit counts against the valid share if a chosen
answer is invalid, or if it has an invalid answer and none of the chosen rows. Paths are read as a distribution with
no sampling error, and never as people's answers.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.errors import UsageError
from pytest_humanbench.tables.columns import Codes, Columns, combined, how_many
from pytest_humanbench.tables.names import positions
from pytest_humanbench.tables.numbers import Notation, read_numbers, readings
from pytest_humanbench.tables.query import Query

# Units are numbered afresh in each cell.
CELL = ("game", "condition", "perturbation")
DECISIONS = (*CELL, "unit", "question", "status")
PROBABILITY, ALLOWED_MASS = "probability", "allowed_mass"
WORDING = "wording"
# Enough for a spreadsheet that saved only the digits that it showed.
_ROUNDING = 0.002


def is_run(header: Sequence[str]) -> bool:
    return all(positions(name, header) for name in DECISIONS)


def weighing_columns(header: Sequence[str]) -> list[str]:
    """Those of probabilities.csv that the header has."""
    return [name for name in (PROBABILITY, ALLOWED_MASS) if positions(name, header)]


def wording_column(header: Sequence[str]) -> list[str]:
    return [WORDING] if len(positions(WORDING, header)) == 1 else []


def unit_wordings(table: Columns) -> Codes | None:
    """For each row the wording of its unit. None for a file of format 1, where a column of that name is a game's."""
    if WORDING not in table.by_name:
        return None
    column = table[WORDING]
    texts = [text.strip() for text in column.texts]
    if "0" not in texts or not all(re.fullmatch("[0-9]{1,3}", text) for text in texts):
        return None
    return np.array(list(map(int, texts)), dtype=np.int64)[column.codes]


def within_wordings(table: Columns, probabilities: NDArray[np.float64], wordings: Codes) -> NDArray[np.float64]:
    """The paths' probabilities given their wordings, which the file weighs equally."""
    cell_of_row = cells(table)
    _, firsts = np.unique(combined([cell_of_row, wordings]), return_index=True)
    return np.asarray(probabilities * np.bincount(cell_of_row[firsts])[cell_of_row])


def cells(table: Columns) -> Codes:
    return combined(table[name].merged().codes for name in CELL)


def path_probabilities(table: Columns, query: Query, notation: Notation) -> NDArray[np.float64] | None:
    """For each row the probability of its path; None if the units were drawn.

    A game may have a column `probability` of its own. That of paths stands beside `allowed_mass`, and adds up to 1.
    """
    if PROBABILITY not in table.by_name:
        return None
    column, is_certain = table[PROBABILITY], ALLOWED_MASS in table.by_name
    if not (is_certain or all(readings(text)[0] for text in column.texts)):
        return None
    every_row = np.ones(table.row_numbers.size, dtype=bool)
    chances = read_numbers(table, column, every_row, replace(notation, missing=(), percent=0.01))
    cell_of_row = cells(table)
    paths = combined([cell_of_row, table["unit"].merged().codes])
    _, firsts = np.unique(paths, return_index=True)
    totals = np.bincount(cell_of_row[firsts], chances[firsts])
    is_whole = np.abs(totals - 1) <= _ROUNDING
    if not is_certain and not (is_whole.all() and how_many(paths, column.codes) == firsts.size):
        return None
    if query.count or query.unit or query.independent_rows:
        raise UsageError(
            f"{table.path} holds an exact run's paths, which are weighted by their probability without any option. "
            "Leave out --count, --unit and --independent-rows for it."
        )
    is_unfit = ~((chances >= 0) & (chances <= 1)) | (chances != chances[firsts][paths])
    table.refuse(is_unfit, column, "is not the probability of its path. Use the file as the run wrote it.")
    if not is_whole.all():
        row = int(np.argmin(is_whole[cell_of_row]))
        raise UsageError(
            f"{table.path}: the paths of {'.'.join(table[name].text(row) for name in CELL)} have a probability of "
            f"{totals[cell_of_row[row]]:.4g} together, not 1. Use the whole file, and choose rows with --where."
        )
    return chances
