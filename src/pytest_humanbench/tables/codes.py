"""Answers that may be a tool's code for no answer, such as -9 or 99. Only the user can say, so we stop.

That holds for a usual code within the range that lies far from all other answers; for a number that SPSS or Stata
labels `Don't know` or `Refused` without declaring it missing; and, with `--share-of`, for any such answer that
would count as 0. `--missing` or `--valid` settles it.
"""

import re
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.errors import UsageError
from pytest_humanbench.tables.columns import Column, Columns, Mask
from pytest_humanbench.tables.filters import ValueKey, key_in, split_labels, value_key
from pytest_humanbench.tables.names import as_options, folded
from pytest_humanbench.tables.query import Query

_LARGE_CODES = (66, 77, 88, 96, 97, 98, 99, 666, 777, 888, 997, 998, 999, 7777, 8888, 9998, 9999, 99999)
_NEGATIVE_CODES = (-9, *(-code for code in _LARGE_CODES))
_EXCUSE = re.compile(
    r"(i )?(do ?n[o'’]?t|can ?n?[o'’]?t) (know|say|tell|answer|want).*|(i('d| would)? )?(prefer|rather) not.*|"
    r"not (sure|shown|seen|reached|available).*|no[ _-]?(opinion|resp\w*|answer|reply|data|key|choice)|"
    r"refused to.*|declined to.*|refusal|skip(ped)?|time[d]?[ _-]?out|too[ _-]slow|miss(ed|ing.*)?|unknown|unsure|"
    r"inapplicable|invalid|error|blank|empty|dk|dk/\w+|n/?r|k\. ?a|wei(ss)? nicht|ne sai[st] pas|no sabe.*|#\w+[!?]"
)
# With fewer answers, a gap between them shows nothing.
_FEWEST_ANSWERS = 10


def check_labels(
    table: Columns,
    column: Column,
    chosen: Collection[ValueKey],
    others: Mapping[ValueKey, str],
    vouched: Collection[ValueKey],
) -> None:
    """Stop at a label that `--share-of` would count as 0, though it may be no answer."""
    numbers = sorted(key for key in (*chosen, *others) if isinstance(key, float))
    has_words = any(isinstance(key, str) for key in chosen)
    for key, text in others.items():
        is_among_words = has_words and text[-1:].isdigit()
        is_code = isinstance(key, float) and (is_among_words or _stands_apart(key, numbers))
        if key not in vouched and (is_code or _is_excuse(column, text, len(others) > 1)):
            raise _doubt(table, column, text)


def check_value_labels(table: Columns, column: Column, query: Query, answered: Mask) -> None:
    """Stop at a number that SPSS or Stata labels `Don't know` or the like, without declaring it missing."""
    if query.share_of or not column.value_labels:
        return
    vouched = {key_in(column, label) for label in split_labels(query.valid, column)}
    texts = column.distinct(answered)
    for text in texts:
        if text in column.value_labels and value_key(text) not in vouched and _is_excuse(column, text, len(texts) > 2):
            raise _doubt(table, column, text)


def _is_excuse(column: Column, text: str, among_many: bool) -> bool:
    label = folded(column.value_labels.get(text, text)).removesuffix(".")
    # "Refused" is the other answer in an ultimatum game, and a code where there are more.
    return bool(_EXCUSE.fullmatch(label)) or (label in ("refused", "declined") and among_many)


def _stands_apart(number: float, numbers: list[float]) -> bool:
    """Whether a number lies off the run of a choice's options. Those may be centred on 0, as -1 and 1 are."""
    if number < 0:
        return -number not in numbers or (0 not in numbers and len(numbers) == 3)
    options = [each for each in numbers if 0 <= each < min(number, _LARGE_CODES[0])]
    highest = max(options, default=number)
    if number in _LARGE_CODES:
        return highest < number / 2
    return number in (7, 8, 9) and highest < number - 1 and highest <= 7 and len(options) == highest - min(options) + 1


def check_numbers(table: Columns, column: Column, query: Query, values: NDArray[np.float64]) -> None:
    """Stop at a usual code that the range lets through, if it lies far from all the other answers."""
    is_code = np.isin(values, (*_LARGE_CODES, *_NEGATIVE_CODES))
    answers = values[~is_code & ~np.isnan(values)]
    if not is_code.any() or answers.size < _FEWEST_ANSWERS:
        return
    vouched = set(map(value_key, split_labels(query.valid, column)))
    lowest, highest = answers.min(), answers.max()
    for code in np.unique(values[is_code]).tolist():
        is_far = abs(code) > 4 * max(highest, -lowest) > 0
        if code not in vouched and (is_far or code < 0 <= lowest):
            raise _doubt(table, column, f"{code:g}")


def _doubt(table: Columns, column: Column, text: str) -> UsageError:
    label = f" ({column.value_labels[text][:60]!r})" if text in column.value_labels else ""
    return UsageError(
        f"{table.path}: {text[:60]!r}{label} in column {column.name} may be a code for no answer. If so, add "
        f"{as_options('--missing', [text[:60]])}. If it is an answer, add {as_options('--valid', [text[:60]])}."
    )
