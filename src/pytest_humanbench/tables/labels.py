"""Answers that are saved as labels: a choice, the points of a scale, or the list of keys that were pressed."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.errors import UsageError
from pytest_humanbench.tables.codes import check_labels
from pytest_humanbench.tables.columns import Column, Columns, Mask
from pytest_humanbench.tables.filters import ValueKey, key_in, split_labels, value_key
from pytest_humanbench.tables.names import UNANSWERED, as_options, folded, label_key, shown
from pytest_humanbench.tables.numbers import Notation
from pytest_humanbench.tables.query import Query
from pytest_humanbench.tables.sheets import cell_text

_LONGEST_LIST = 10_000


@dataclass(frozen=True)
class ShareLabels:
    """The labels that a table's `--share-of` rests on, each by its key."""

    query: Query
    chosen: Mapping[ValueKey, str]  # which count as 1
    occurs: bool  # whether any of those is in the column
    others: Mapping[ValueKey, str]  # which count as 0
    vouched: Collection[ValueKey]  # by --valid
    is_run: bool


def plain_answers(table: Columns, query: Query, rows: Mask, notation: Notation) -> Column:
    """The answer's column with a list's item in place of the list, and with nothing for a code labelled as none."""
    column = table[query.column]
    unanswered = {code for code, label in column.value_labels.items() if folded(label) in UNANSWERED}
    if not unanswered and "[" not in "".join(column.texts):
        return column
    texts = ["" if text in unanswered or notation.is_missing(text) else text for text in column.texts]
    items = [_items(text) for text in texts]
    if not query.list_item:
        several = rows & column.rows_with(len(set(each)) > 1 for each in items)
        table.refuse(several, column, "holds several answers. Add --list-item first or --list-item last.")
    return replace(column, texts=[each[-1 if query.list_item == "last" else 0] for each in items])


def _items(text: str) -> list[str]:
    """The items of a list as Python or JSON writes it. Any other text is its own one item."""
    if not re.fullmatch(r"\[.*\]", text.strip()) or len(text) > _LONGEST_LIST:
        return [text]
    try:
        return [cell_text(item) for item in ast.literal_eval(text.strip())] or [""]
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return [item.strip() for item in text.strip()[1:-1].split(",")]


def with_scale_points(column: Column, query: Query) -> Column:
    """The column with its point on the scale in place of each label that `--labels` lists."""
    labels = split_labels(query.labels, column)
    stated = [re.fullmatch(r"(.+)=\s*(-?\d+(?:\.\d+)?)\s*", label) for label in labels]
    low, high = query.range
    if all(stated):
        points = [(each[1], float(each[2])) for each in stated if each]
    elif len(labels) == high - low + 1:
        points = [(label, low + step) for step, label in enumerate(labels)]
    else:
        raise UsageError(
            f"--labels lists {len(labels)} labels, which are not the whole numbers from {low:g} to {high:g}. List one "
            "for each, lowest first, or give each its number, as in --labels 'Never=0,Always=10'."
        )
    by_key = {label_key(label): cell_text(point) for label, point in points}
    if len(by_key) < len(points):
        raise UsageError("--labels lists a label twice. Give each label one point of the scale.")
    return replace(column, texts=[by_key.get(label_key(text), text) for text in column.texts])


def read_shares(
    table: Columns, column: Column, query: Query, rows: Mask, notation: Notation, is_run: bool
) -> tuple[NDArray[np.float64], ShareLabels]:
    """1 for each row with a chosen label, NaN for no answer, and 0 for any other answer."""
    chosen = {key_in(column, label): label for label in split_labels(query.share_of, column)}
    vouched = {key_in(column, label) for label in split_labels(query.valid, column)}
    none = {key_in(column, text) for text in query.missing}
    keys = [value_key(text) for text in column.texts]
    is_one = column.rows_with(key in chosen for key in keys)
    is_vouched = column.rows_with(key in vouched for key in keys)
    is_none = (notation.missing_rows(column) & ~is_vouched) | column.rows_with(key in none for key in keys)
    others = {value_key(text): text for text in column.distinct(rows & ~is_one & ~is_none)}
    if not is_run:  # whose valid answers are all options of the game
        check_labels(table, column, chosen, others, vouched)
    if not is_one.any():
        table.notes.append(f"no row has {shown(list(chosen.values()))} in column {column.name}")
    values = np.where(is_one, 1.0, np.where(is_none, np.nan, 0))
    return values, ShareLabels(query, chosen, bool(is_one.any()), others, vouched, is_run)


def check_shares(tables: Sequence[ShareLabels]) -> None:
    """Stop unless the tables' labels match, since a label that is spelt otherwise would count as 0."""
    if len(tables) == 2 and tables[0].chosen.keys() == tables[1].chosen.keys():
        _check_pair(*tables)
        return
    for each in tables:
        # A model that always takes one of a game's options is common, and its run cannot misspell them.
        always_one_option = each.is_run and len(each.others) == 1
        if not each.occurs and not always_one_option and each.others.keys() - each.vouched:
            raise _never_chosen([each])


def _check_pair(one: ShareLabels, other: ShareLabels) -> None:
    vouched = {*one.vouched, *other.vouched}
    others = {**one.others, **other.others}
    if not (one.occurs or other.occurs) and others.keys() - vouched:
        raise _never_chosen([one, other])
    unshared = {key: others[key] for key in (one.others.keys() ^ other.others.keys()) - vouched}
    if not unshared or len(others) == 1:
        return
    is_nested = one.others.keys() <= other.others.keys() or other.others.keys() <= one.others.keys()
    shares_labels = is_nested or one.others.keys() & other.others.keys()
    # Survey tools write 0 for a question that was passed over.
    if shares_labels and 0 not in unshared and _form_a_series([*one.chosen, *others]):
        return
    labels = sorted(unshared.values())
    raise UsageError(
        f"The tables' labels do not match: besides {shown(list(one.chosen.values()))}, {one.query.path} has "
        f"{_others(one)} and {other.query.path} has {_others(other)}. Add to --share-of any that mean the same, and "
        f"name with --missing any that mean no answer. If they are other answers, add {_vouching(labels)}."
    )


def _form_a_series(keys: Sequence[ValueKey]) -> bool:
    """Whether the labels are options that follow each other, such as 1, 2, 3 or Option A, Option B."""
    numbers = [key for key in keys if isinstance(key, float)]
    texts = [key for key in keys if isinstance(key, str) and key]
    if not numbers and len({text[:-1] for text in texts}) == 1:
        numbers = [ord(text[-1]) for text in texts]
    steps = {after - before for before, after in pairwise(sorted(numbers))}
    return len(numbers) == len(keys) and len(steps) == 1


def _others(labels: ShareLabels) -> str:
    return shown(sorted(labels.others.values())) or "none"


def _vouching(labels: Sequence[str]) -> str:
    return as_options("--valid", [label[:60] for label in labels[:12]])


def _never_chosen(tables: Sequence[ShareLabels]) -> UsageError:
    files = " or ".join(str(each.query.path) for each in tables)
    others = sorted({label for each in tables for label in each.others.values()})
    return UsageError(
        f"No row of {files} has {shown(list(tables[0].chosen.values()))}, only {shown(others)}. Correct --share-of, "
        f"or if nobody gave that answer, add {_vouching(others)}."
    )
