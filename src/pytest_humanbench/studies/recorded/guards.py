"""Answers that can be read, but perhaps not as they were meant. Only the user can say, so we stop.

That holds for a scale that seems to be numbered from elsewhere, and for a reversed item that rises with the rest of
its score or is named like `greedy_r`. `--codes greedy:7..1` says that it is reversed already. Answers that fit both
numberings are read by the study's, with a note. A score is always computed from its items.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from statistics import fmean
from typing import TypeAlias

import numpy as np

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.stats.replication import positive_slope
from pytest_humanbench.studies.questionnaire.items import Item, Options, Range, Score
from pytest_humanbench.studies.questionnaire.recorded import Recorded
from pytest_humanbench.studies.recorded.cells import VALID, Cells, Seen
from pytest_humanbench.studies.recorded.labels import key_of, labels_of
from pytest_humanbench.studies.recorded.slots import tokens
from pytest_humanbench.tables import codes
from pytest_humanbench.tables.filters import value_key
from pytest_humanbench.tables.names import as_options, shown
from pytest_humanbench.tables.query import Query

# The answers of some people, and how many they are.
Alike: TypeAlias = tuple[Sequence[Recorded], int]

# A range with more points is an amount, which no tool numbers afresh.
_MOST_POINTS = 21
_TURNED = re.compile(r"r|rc|rev|reversed?|recoded?|inv|inverted|umgepolt")
# A reversed item runs against the rest of its score. One that clearly runs with them may have been turned already.
_CLEAR_CORRELATION, _CLEAR_P = 0.2, 0.01


@dataclass(frozen=True)
class Guards:
    cells: Cells
    query: Query
    allows_invalid: bool  # to count against the valid share. An anchor is made of answers that are all understood

    def check(self) -> None:
        for name in self.cells.tally:
            item = self.cells.book.items[name]
            for seen in self.cells.of(name, "doubtful"):
                raise self._unclear(item, seen, seen.reading.doubt)
            if isinstance(item.shape, Range):
                self._check_numbers(item, item.shape)
            self._check_invalid(item)

    def _place(self, seen: Seen) -> str:
        label = seen.heading.value_labels.get(seen.text)
        text = f"{seen.text[:60]!r}{f' ({label[:60]!r})' if label else ''}"
        return f"{self.query.path}, row {self.cells.first_rows[seen]}, column {seen.heading}: {text}"

    def _unclear(self, item: Item, seen: Seen, problem: str) -> UsageError:
        if isinstance(item.shape, Options):
            count = len(item.shape.texts)
            pair = f"{item.name}:{seen.text[:60]}=OPTION"
            fix = f"{as_options('--codes', [pair])}, or list a code for each of {', '.join(item.shape.texts)} in that "
            fix += f"order, as in {as_options('--codes', [f'{item.name}:1..{count}'])}"
        else:
            low, high = item.bounds
            fix = f"{as_options('--codes', [f'{item.name}:{seen.text[:60]}=POINT'])}; or give the numbers that stand "
            fix += f"for {low:g} and {high:g}, as in {as_options('--codes', [f'{item.name}:{low:g}..{high:g}'])}; or "
            fix += "add the labels to the study"
        return UsageError(
            f"{self._place(seen)} {problem}. Say what it means with {fix}. "
            f"If it means no answer, add {as_options('--missing', [seen.text[:60]])}."
        )

    def _check_invalid(self, item: Item) -> None:
        invalid = self.cells.of(item.name, "unknown", "out_of_range")
        for seen in invalid:
            if not self.allows_invalid or self._may_be_an_answer(item, seen):
                low, high = item.bounds
                what = f"point of {item.name}, {low:g} to {high:g}" if isinstance(item.shape, Range) else None
                raise self._unclear(item, seen, f"is no {what or f'option of {item.name}'}")
        tally = self.cells.tally[item.name]
        for kind, found in (("invalid", invalid), ("missing", self.cells.of(item.name, "missing"))):
            if found:
                texts = sorted({seen.text for seen in found} - {""})
                answers = counted(sum(tally[seen] for seen in found), f"{kind} answer")
                self.cells.table.notes.append(f"{item.name} has {answers}{f' ({shown(texts)})' if texts else ''}")

    def _may_be_an_answer(self, item: Item, seen: Seen) -> bool:
        """Whether an unknown text could be the table's way to write an answer that the column seems to lack."""
        shape = item.shape
        if seen.reading.way != "unknown" or (isinstance(shape, Range) and not _is_scale(shape) and not shape.labels):
            return False
        given = {each.reading.value for each in self.cells.of(item.name, *VALID) if each.heading is seen.heading}
        possible = len(shape.texts) if isinstance(shape, Options) else item.bounds[1] - item.bounds[0] + 1
        labels = labels_of(item, {}, self.cells.codes[item.name]).index
        if get_close_matches(key_of(seen.text)[:200], labels, cutoff=0.75):
            return True
        is_code = value_key(seen.text) in range(-1, int(possible) + 1)
        return len(given) < possible and (is_code or not self.cells.is_plain)

    def _check_numbers(self, item: Item, shape: Range) -> None:
        cells, numbers = self.cells, self.cells.of(item.name, "number")
        for heading in {seen.heading: None for seen in numbers}:
            own = [seen for seen in numbers if seen.heading is heading]
            column = cells.table[heading.column]
            texts = {seen.text for seen in own}
            codes.check_value_labels(
                cells.table, column, self.query, column.rows_with(t in texts for t in column.texts)
            )
            # Ten of each are enough for that check.
            repeats = [min(cells.tally[item.name][seen], 10) for seen in own]
            codes.check_numbers(cells.table, column, self.query, np.repeat(_values(own), repeats))
        between = [seen for seen in numbers if round(_values([seen])[0], shape.amount.decimals) != seen.reading.value]
        if between and shape.labels and _is_scale(shape) and not cells.is_plain:
            raise self._unclear(item, between[0], f"lies between two points of {item.name}")
        if between:
            cells.table.notes.append(f"{item.name} has finer answers than the study allows, such as {between[0].text}")
        if numbers and not cells.codes[item.name]:
            self._check_name(item, numbers)
        if _is_scale(shape) and not cells.codes[item.name]:
            self._check_shift(item)

    def _check_name(self, item: Item, numbers: Sequence[Seen]) -> None:
        for heading in {seen.heading: None for seen in numbers}:
            words = [*tokens(heading.name)[-1:], *tokens(heading.name)[:1], *tokens(heading.title)[-1:]]
            if any(_TURNED.fullmatch(word) and word not in tokens(item.name) for word in words):
                raise self._turned(item, f"the column {heading} is named like one that was reversed")

    def _turned(self, item: Item, sign: str) -> UsageError:
        low, high = item.bounds
        turned, as_asked = (as_options("--codes", [f"{item.name}:{a:g}..{b:g}"]) for a, b in ((high, low), (low, high)))
        return UsageError(
            f"{self.query.path}: {sign}. If the table holds {item.name} reversed already, add {turned}. "
            f"If it holds it as it was answered, add {as_asked}."
        )

    def _check_shift(self, item: Item) -> None:
        """Stop at a scale that may be numbered from 0, from 1 or around 0, where the study numbers it otherwise."""
        cells, (low, high) = self.cells, item.bounds
        numbers = cells.of(item.name, "number", "out_of_range")
        alike = [name for name in cells.tally if _has_bounds(cells.book.items[name], low, high)]
        told = {min(ends) for name in alike if (ends := cells.codes[name].ends)}
        labelled = {seen.reading.value for seen in cells.of(item.name, "label")}
        # With labels at its ends only, a shifted scale has a bare number where a label should be.
        twice = [seen for seen in numbers if seen.reading.value in (low, high)] if labelled >= {low, high} else []
        starts = [start for start in sorted({0, 1, (low - high) / 2, *told} - {low}) if not start % 1]

        def fit(found: Iterable[Seen], start: float) -> bool:
            return all(start <= each <= start + high - low for each in _values(found))

        for start in starts:
            outside = [seen for seen in cells.of(item.name, "out_of_range") if fit([seen], start)]
            if numbers and fit(cells.of(item.name, "number"), start) and (outside or twice or start in told):
                raise UsageError(
                    f"{self._place([*outside, *twice, *numbers][0])} and the other answers to {item.name} fit a scale "
                    f"from {start:g} to {start + high - low:g}, but the study's runs from {low:g} to {high:g}. If the "
                    f"table numbers it so, add {_numbered(item, start)}. If not, add {_numbered(item, low)}."
                )
        everything = [seen for name in alike for seen in cells.of(name, *VALID)]
        for start in [each for each in starts if each >= 0 and fit(everything, each) and numbers and not labelled][:1]:
            cells.table.notes.append(
                f"read {item.name} as {low:g} to {high:g}, though its answers also fit {start:g} to "
                f"{start + high - low:g}; if the table numbers it so, add {_numbered(item, start)}"
            )

    def check_directions(self, people: Sequence[Alike]) -> None:
        """Stop at a reversed item whose numbers rise with the other items of its score."""
        cells = self.cells
        for score in cells.book.scores.values():
            plain: list[str] = []
            turned: list[str] = []
            for name in score.items:
                forms = cells.book.forms(name)
                if isinstance(forms[0].shape, Range) and len({each.reverse for each in forms}) == 1:
                    (turned if forms[0].reverse else plain).append(name)
            for name in turned:
                if cells.of(name, "number") and not cells.codes[name]:
                    self._check_direction(cells.book.items[name], score, list(_pairs(people, name, plain)))

    def _check_direction(self, item: Item, score: Score, pairs: Sequence[tuple[float, float]]) -> None:
        own, rest = ([pair[side] for pair in pairs] for side in (0, 1))
        if len(set(own)) < 2 or len(set(rest)) < 2:
            return
        correlation = float(np.corrcoef(own, rest)[0, 1])
        sign = f"{item.name} counts in reverse, but rises with the rest of {score.name} (r = {correlation:.2f})"
        if correlation > _CLEAR_CORRELATION and positive_slope(rest, own).p_value < _CLEAR_P:
            raise self._turned(item, sign)
        if correlation > 0:
            turned = as_options("--codes", [f"{item.name}:{item.bounds[1]:g}..{item.bounds[0]:g}"])
            self.cells.table.notes.append(
                f"{sign}; it is read as answered, and {turned} says that it is reversed already"
            )


def _pairs(people: Iterable[Alike], item: str, others: Sequence[str]) -> Iterator[tuple[float, float]]:
    """Each person's mean answer to the item, and to the others."""
    for answers, size in people:
        values = defaultdict(list)
        for answer in answers:
            if answer.value is not None and (answer.item == item or answer.item in others):
                values[answer.item == item].append(float(answer.value))
        if len(values) == 2:
            yield from [(fmean(values[True]), fmean(values[False]))] * size


def _numbered(item: Item, start: float) -> str:
    """The option that says from where a table numbers the item."""
    low, high = item.bounds
    return as_options("--codes", [f"{item.name}:{start:g}..{start + high - low:g}"])


def _values(found: Iterable[Seen]) -> list[float]:
    return [float(seen.reading.value or 0) for seen in found]


def _is_scale(shape: Range) -> bool:
    return not shape.amount.decimals and shape.bounds[1] - shape.bounds[0] < _MOST_POINTS


def _has_bounds(item: Item, low: float, high: float) -> bool:
    return isinstance(item.shape, Range) and item.bounds == (low, high)
