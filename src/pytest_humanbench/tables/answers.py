"""From a file and the user's choices to answers by unit, with every row that is left out counted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.tables.columns import Codes, Columns, Mask, read_columns
from pytest_humanbench.tables.filters import Filter, rows_labelled
from pytest_humanbench.tables.names import ROUND, column_key, folded, label_key, positions
from pytest_humanbench.tables.numbers import Notation, read_numbers
from pytest_humanbench.tables.rows import open_sheet

MAX_CONDITIONS = 50

# A run's own decisions.csv, whose units are numbered afresh in each cell.
_CELL = ("game", "condition", "perturbation")
_DECISIONS = (*_CELL, "unit", "question", "status")
# Columns whose names suggest that rows are unlike each other, or come from the same person.
_KINDS = (*_CELL, "question", "treatment", "arm", "role", "model", "finished", "distributionchannel")
_IDS = ("unit", "participant", "participant_id", "participant.code", "subject", "subject_id", "player_id", "id")


@dataclass(frozen=True)
class Query:
    path: Path
    column: str
    range: tuple[float, float]
    divide_by: str | None = None  # a column or a number
    share_of: str | None = None
    unit: Sequence[str] = ()
    by: str | None = None
    round: str | None = None
    where: Sequence[Filter] = ()
    exclude: Sequence[Filter] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Answers:
    """One entry for each chosen row. Units are bare numbers: the file's ids go no further than this."""

    values: NDArray[np.float64]  # NaN where there is no answer
    units: Codes
    rounds: NDArray[np.float64] | None = None
    conditions: dict[str, Mask] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def answered(self) -> Mask:
        return ~np.isnan(self.values)

    def only(self, rows: Mask) -> Self:
        return type(self)(self.values[rows], self.units[rows], None if self.rounds is None else self.rounds[rows])

    def by_unit(self) -> tuple[NDArray[np.float64], Codes]:
        """The answers given, unit after unit, and how many each unit gave."""
        given = self.only(self.answered)
        lengths = np.bincount(given.units)
        return given.values[np.argsort(given.units, kind="stable")], lengths[lengths > 0]

    def groups(self) -> list[list[float]]:
        """The answers given, as a list for each unit."""
        values, lengths = self.by_unit()
        if values.size == lengths.size:
            return [[value] for value in values.tolist()]
        flat, ends = values.tolist(), np.cumsum(lengths).tolist()
        return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def unit_means(self) -> NDArray[np.float64]:
        values, lengths = self.by_unit()
        if not values.size:
            return values
        starts = np.cumsum(lengths) - lengths
        return np.asarray(np.add.reduceat(values, starts) / lengths)


def read_answers(query: Query) -> Answers:
    """The answers in the rows that the query chooses, with a note on all that was left out or assumed."""
    named = _named_columns(query)
    sheet = open_sheet(query.path, named or [query.column], query.sheet, query.encoding)
    is_run = all(positions(name, sheet.header) for name in _DECISIONS)
    watched = _watched_columns(query, sheet.header, is_run)
    names = [query.column, *named, *watched, *(_DECISIONS if is_run else ())]
    table = read_columns(query.path, sheet, list(dict.fromkeys(names)))
    notation = Notation(
        decimal=query.decimal,
        points_are_decimal=sheet.delimiter == "," or (sheet.delimiter is not None and len(sheet.header) == 1),
        missing={folded(text) for text in query.missing},
        percent=0.01 if query.range[1] <= 1 and not query.divide_by else 1,
    )
    rows = _chosen_rows(table, query, notation)
    _check_pooling(table, query, rows, watched, is_run)
    if is_run:
        units = _units(table, rows, [*_CELL, *(query.unit or ["unit"])], notation)
        rows, failed = _with_failures(table, rows, units)
    else:
        units = _units(table, rows, query.unit, notation)
        failed = np.zeros_like(rows)
    values = _values(table, query, rows & ~failed, notation)
    conditions = _conditions(table, query.by, rows) if query.by else {}
    round_column = ROUND if table.wide else query.round
    rounds = _rounds(table, round_column, rows, notation) if round_column else None
    chosen = Answers(values, units, rounds).only(rows)
    return replace(chosen, conditions=conditions, notes=[f"{query.path}: {note}" for note in table.notes])


def _named_columns(query: Query) -> list[str]:
    """The columns that the query names, with the answer's first."""
    divisor = query.divide_by if query.divide_by and _constant(query.divide_by) is None else None
    filtered = [each.column for each in (*query.where, *query.exclude)]
    return [name for name in (query.column, divisor, *query.unit, query.by, query.round, *filtered) if name]


def _watched_columns(query: Query, header: Sequence[str], is_run: bool) -> list[str]:
    """The columns that could show that unlike rows are pooled, or that one person counts as many."""
    if is_run:
        telling = [name for name in _KINDS if name in _DECISIONS]
    elif query.unit:
        telling = [*_KINDS]
    else:
        telling = [*_KINDS, *_IDS]
    return [name for name in telling if len(positions(name, header)) == 1]


def _constant(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _chosen_rows(table: Columns, query: Query, notation: Notation) -> Mask:
    """The rows that pass every filter. A note says how many each one dropped."""
    rows = np.ones(table.row_numbers.size, dtype=bool)
    filters = [(each, True) for each in query.where] + [(each, False) for each in query.exclude]
    for each, keep in filters:
        dropped = rows & (each.matches(table, rows, notation, must_occur=keep) != keep)
        column = table[each.column]
        blank = int((dropped & column.rows_with(not text.strip() for text in column.texts)).sum())
        reason = f"without {each}" if keep else f"with {each}"
        note = f"dropped {int(dropped.sum()):,} of {counted(int(rows.sum()), 'row')} {reason}"
        if blank:
            note += f" ({blank:,} of them with an empty cell there)"
        table.notes.append(note)
        rows &= ~dropped
        if not rows.any():
            raise UsageError(f"{query.path}: no row is left after the filter {each}.")
    return rows


def _check_pooling(table: Columns, query: Query, rows: Mask, watched: Sequence[str], is_run: bool) -> None:
    """Note ids that repeat and unlike rows that are pooled. In a run's decisions, pooling is an error."""
    chosen = {column_key(name) for name in (query.column, query.by or "", *(each.column for each in query.where))}
    for name in watched:
        found = table[name].merged().distinct(rows) if name in _KINDS else table[name].distinct(rows)
        if name in _IDS:
            rows_in_file = np.unique(table.row_numbers[rows]).size if table.wide else rows.sum()
            if len(found) < rows_in_file:
                table.notes.append(
                    f"{name} repeats, yet each row counts as independent, which overstates the evidence "
                    f"if these are the same people; if so, add --unit {name}"
                )
        elif len(found) > 1 and name not in chosen:
            listed = ", ".join(repr(text[:40]) for text in found[:8]) + (", ..." if len(found) > 8 else "")
            if is_run:
                raise UsageError(
                    f"{query.path} holds more than one {name}: {listed}. Choose one with a filter such as "
                    f"--sample-where {name}={found[0]}, or list several there, with commas, to pool them."
                )
            table.notes.append(f"rows that differ in {name} are pooled ({listed}); a filter or --by keeps them apart")


def _units(table: Columns, rows: Mask, names: Sequence[str], notation: Notation) -> Codes:
    """A number for each row's unit, which the named columns tell together. Without any, each row is a unit."""
    units = np.zeros_like(table.row_numbers) if names else table.row_numbers
    for name in names:
        column = table[name]
        if name not in _CELL:
            unnamed = rows & notation.missing_rows(column)
            table.refuse(unnamed, column, "names no unit. Fill it in, or exclude the row.")
        units = units * len(column.texts) + column.merged().codes
        _, units = np.unique(units, return_inverse=True)  # numbered afresh, or the next product could overflow
    return units


def _with_failures(table: Columns, rows: Mask, units: Codes) -> tuple[Mask, Mask]:
    """The chosen rows with those that ended a unit before them, and which of all these are in spoilt units.

    As in a run, an invalid answer spoils its unit.
    """
    invalid = table["status"].rows_with(folded(text) != "valid" for text in table["status"].texts)
    cells = _units(table, rows, _CELL, Notation())
    ended = invalid & np.isin(cells, cells[rows]) & ~np.isin(units, units[rows])
    rows = rows | ended
    failed = rows & np.isin(units, units[rows & invalid])
    if failed.any():
        statuses = ", ".join(table["status"].distinct(rows & invalid))
        spoilt = counted(np.unique(units[failed]).size, "unit")
        table.notes.append(f"dropped {counted(int(failed.sum()), 'row')} of {spoilt} with invalid answers ({statuses})")
    return rows, failed


def _values(table: Columns, query: Query, rows: Mask, notation: Notation) -> NDArray[np.float64]:
    """Each row's answer, divided as asked and within the range. NaN where there is none, and outside `rows`."""
    column = table[query.column]
    if query.share_of is None:
        values = read_numbers(table, column, rows, notation)
    else:
        chosen = rows_labelled(table, column, query.share_of, must_occur=False)
        values = np.where(chosen, 1.0, np.where(notation.missing_rows(column), np.nan, 0))
    values[~rows] = np.nan
    absent = rows & np.isnan(values)
    if absent.any():
        spellings = ", ".join(repr(text) if text else "empty" for text in sorted(set(column.distinct(absent)))[:8])
        table.notes.append(
            f"dropped {counted(int(absent.sum()), 'row')} without an answer in {column.name} ({spellings}), "
            f"the first in row {table.row_numbers[absent].min()}"
        )
    divided = ""
    if query.divide_by:
        values = _divided(table, values, query.divide_by, notation)
        divided = f"divided by {query.divide_by} "
    low, high = query.range
    rounding = 1e-9 * (high - low)
    table.refuse(
        (values < low - rounding) | (values > high + rounding),
        column,
        f"{divided}is outside the range {low:g} to {high:g}. Correct it or --range, or if it means no answer, "
        "add --missing.",
    )
    return np.clip(values, low, high)


def _divided(table: Columns, values: NDArray[np.float64], by: str, notation: Notation) -> NDArray[np.float64]:
    """The values divided by a number, or each by its own row of a column."""
    constant = _constant(by)
    if constant is not None:
        if not 0 < abs(constant) < np.inf:
            raise UsageError(f"Answers cannot be divided by {by}. Name a column, or another number.")
        return values / constant
    given = ~np.isnan(values)
    divisors = read_numbers(table, table[by], given, notation)
    unfit = given & ~(np.abs(divisors) > 0)
    table.refuse(unfit, table[by], "cannot divide an answer. Correct it, or exclude the row.")
    return values / np.where(given, divisors, 1)


def _rounds(table: Columns, name: str, rows: Mask, notation: Notation) -> NDArray[np.float64]:
    rounds = read_numbers(table, table[name], rows, replace(notation, missing=()))
    table.refuse(rows & np.isnan(rounds), table[name], "is no round. Fill it in, or exclude the row.")
    return rounds


def _conditions(table: Columns, name: str, rows: Mask) -> dict[str, Mask]:
    """For each condition's label, which of the chosen rows have it."""
    column = table[name].merged()
    blank = rows & column.rows_with(not text.strip() for text in column.texts)
    table.refuse(blank, column, "names no condition. Fill it in, or exclude the row.")
    codes = np.unique(column.codes[rows])
    if codes.size > MAX_CONDITIONS:
        raise UsageError(
            f"{table.path}: column {name} has {codes.size:,} different values, and the limit is {MAX_CONDITIONS} "
            "conditions. Name the column of conditions, or filter the rows."
        )
    return {label_key(column.texts[code]): column.codes[rows] == code for code in codes}
