"""Tables with a row for each answer and how many gave it, as papers and R's `table()` report them.

Each answer once, beside a column of whole numbers, needs `--count` or `--independent-rows`. Percentages do not say
how many people answered, so add a column of counts.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pytest_humanbench.errors import UsageError
from pytest_humanbench.tables import limits, roles
from pytest_humanbench.tables.columns import Codes, Columns, DataRows, Mask
from pytest_humanbench.tables.filters import ValueKey, value_key
from pytest_humanbench.tables.names import MISSING, as_options, folded, positions, words
from pytest_humanbench.tables.numbers import Notation, read_numbers, readings
from pytest_humanbench.tables.query import Query
from pytest_humanbench.tables.units import INDEPENDENT

_COUNT_WORD = re.compile(
    "n+|f|counts?|cnt|freq\\w*|fréquence|frecuencia|num|number|total|tally|size|weights?|wt|obs|nobs|observations|"
    "cases|people|persons|participants|subjects|respondents|responses|votes|anzahl|häufigkeit|effectifs?|aantal"
)
_SHARE_WORD = re.compile(
    "percent\\w*|pct|perc|prop|proportion|prob|probabilit\\w*|share|prozent|cum|cumul\\w*|rel|relative"
)
_WHOLE = re.compile(r"\d{1,12}(\.0+)?|\d{1,3}([,.'’ ]\d{3})+")
# A column that sorts rows into cells has at most this many values a row. With two answers a cell, it is a half.
_MOST_CELLS = 0.7
_SMALL = 12


def read_counts(table: Columns, name: str, rows: Mask, notation: Notation) -> Codes:
    """How many people each of the chosen rows stands for, and 0 for any other row."""
    column = table[name]
    shares = rows & column.rows_with("%" in text for text in column.texts)
    # As a count, 1.000 is more likely a thousand.
    numbers = read_numbers(table, column, rows & ~shares, replace(notation, points_are_decimal=False, missing=()))
    unfit = rows & (shares | ~(numbers >= 0) | (numbers != np.floor(numbers)))
    table.refuse(unfit, column, "is no count. Give a whole number of people, 0 or more, or exclude the row.")
    counts = np.where(rows, numbers, 0)
    if counts.max() > limits.MAX_ROWS or counts.sum() > limits.MAX_ROWS:
        raise UsageError(
            f"{table.path}: the counts in {name} add up to more than {limits.MAX_ROWS:,}, the limit. "
            "Check that --count names the right column, or filter the rows."
        )
    return counts.astype(np.int64)


def check_for_counts(body: DataRows, query: Query) -> None:
    """Stop at a table in which no cell of the design has an answer twice, and a column could say how many gave it."""
    places = body.sheet.find(query.column)
    if not places or any(_tells_people_apart(name, cells) for name, cells in body.top.items()):
        return
    answer = body.sheet.header[places[0]]
    answers = list(map(_answer_key, body.top.get(answer, ())))
    if len(answers) < 2:
        return
    others = {name: cells for name, cells in body.top.items() if name != answer}
    in_use = [*query.unit, *query.by, query.divide_by or answer, query.round or answer]
    free = [name for name in others if not positions(name, in_use)]
    shares = [name for name in free if _are_shares(name, others, answers)]
    candidates = [name for name in free if name not in shares and _could_count(name, others[name])]
    for name in sorted(candidates, key=_names_count, reverse=True)[:_SMALL]:
        if _are_counts(name, others, answers):
            raise UsageError(
                f"{query.path} has a row for each answer, so {name!r} may say how many gave it. If so, add "
                f"{as_options('--count', [name])}. {INDEPENDENT}"
            )
    if shares:
        raise UsageError(
            f"{query.path} has a row for each answer, so {shares[0]!r} may say what share gave it, but not of how "
            f"many. If so, add a column with the number of people, and name it with --count. {INDEPENDENT}"
        )


def _answer_key(text: str) -> ValueKey:
    """The answer as a number, however many digits it has, or else as a label."""
    by_mark, _ = readings(text)
    return next(iter(by_mark.values()), folded(text))


def _tells_people_apart(name: str, cells: Sequence[str]) -> bool:
    is_id = roles.names_person(name) or roles.are_random_ids(cells[:_SMALL])
    return is_id and not _names_count(name) and len(set(cells)) == len(cells)


def _names_count(name: str) -> bool:
    is_numbering = roles.names_person(name) or roles.names_step(name)
    return name.strip() == "#" or (any(map(_COUNT_WORD.fullmatch, words(name))) and not is_numbering)


def _could_count(name: str, cells: Sequence[str]) -> bool:
    texts = [text for text in map(folded, cells) if text not in MISSING]
    whole = sum(bool(_WHOLE.fullmatch(text)) for text in texts)
    # A column that is named as counts may have a slip in it.
    if whole < (0.75 if _names_count(name) else 1) * len(texts):
        return False
    numbers = [key for key in map(value_key, texts) if isinstance(key, float)]
    if max(numbers, default=0) < 2:
        return False
    if _names_count(name):
        return True
    is_known = roles.names_person(name) or roles.ends_as_id(name) or roles.names_something_shared(name)
    is_trait = roles.names_trait(name) or roles.names_step(name)
    steps = {after - before for before, after in pairwise(numbers)}
    is_numbering = steps <= {0, 1} or (len(steps) == 1 and len(numbers) > 2)
    return bool(name.strip()) and not (is_known or is_trait or is_numbering) and sum(numbers) >= 3 * len(numbers)


def _cells(name: str, others: Mapping[str, Sequence[str]], answers: Sequence[ValueKey]) -> list[list[int]]:
    """The rows of each cell of the design. There are none if a cell has an answer twice."""
    most = _MOST_CELLS * len(answers)
    design = [cells for other, cells in others.items() if other != name and _sorts_rows(other, cells, most)]
    rows_by_cell = defaultdict(list)
    for row in range(len(answers)):
        rows_by_cell[tuple(cells[row] for cells in design)].append(row)
    cells = list(rows_by_cell.values())
    if len(cells) > most or any(len({answers[row] for row in rows}) < len(rows) for rows in cells):
        return []
    return cells


def _are_shares(name: str, others: Mapping[str, Sequence[str]], answers: Sequence[ValueKey]) -> bool:
    """Whether a column is named as shares, and adds up to a whole in each cell."""
    if not (_names_share(name) or others[name][0].endswith("%")):
        return False
    shares = [key if isinstance(key, float) else 0 for key in map(_answer_key, others[name])]
    totals = [sum(shares[row] for row in rows) for rows in _cells(name, others, answers)]
    return bool(totals) and any(np.allclose(totals, whole, rtol=0.03) for whole in (1, 100))


def _names_share(name: str) -> bool:
    return "%" in name or any(map(_SHARE_WORD.fullmatch, words(name)))


def _are_counts(name: str, others: Mapping[str, Sequence[str]], answers: Sequence[ValueKey]) -> bool:
    cells = _cells(name, others, answers)
    if not cells:
        return False
    # Measured finely enough, people's answers all differ too. But they come in no order, and on no grid.
    counts = list(map(value_key, others[name]))
    is_ordered = any(all(_in_order([keys[row] for row in rows]) for rows in cells) for keys in (answers, counts))
    numbers = sorted({answer for answer in answers if isinstance(answer, float)})
    steps = [round(after - before, 9) for before, after in pairwise(numbers)]
    on_a_grid = not steps or (numbers[-1] - numbers[0]) <= 2 * len(steps) * min(steps)
    if _names_count(name):
        return is_ordered or on_a_grid or max(map(len, cells)) <= _SMALL
    return is_ordered and on_a_grid


def _sorts_rows(name: str, cells: Sequence[str], most: float) -> bool:
    is_tally = _names_count(name) or _names_share(name)
    return not is_tally and len(set(cells)) <= most


def _in_order(keys: Sequence[ValueKey]) -> bool:
    numbers = [key for key in keys if isinstance(key, float)]
    return numbers in (sorted(numbers), sorted(numbers, reverse=True))
