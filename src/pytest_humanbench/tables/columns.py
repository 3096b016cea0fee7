"""The few columns that are needed, read in one pass. A wide table comes out long, with a row for each round.

`--column 'offer_*'` reads `offer_1`, `offer_2` and so on, and adds a column `round`. For oTree's
`pgg.1.player.offer`, `--column offer` is enough. To count the groups in which those players interacted, add `--unit
pgg.1.group.id_in_subsession`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress, count, islice
from operator import itemgetter
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.tables import limits
from pytest_humanbench.tables.names import ROUND, column_key, label_key, round_positions
from pytest_humanbench.tables.sheets import Row, Sheet
from pytest_humanbench.tables.summaries import closing_labels

Codes: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
# A name's position in the header, by round. A column that belongs to no round is under None.
Places: TypeAlias = dict[int | None, int]

_BATCH = 500
_MOST_CELLS_IN_TOP = 200_000
_MOST_ROWS_IN_TOP = 2_000
# A larger dictionary is slow to search, and a column with so many texts seldom repeats one.
_MOST_REMEMBERED = 20_000


@dataclass(frozen=True)
class Column:
    """Texts, and for each row which of them it holds. Only in a column of very many may a text be there twice."""

    name: str
    texts: list[str]
    codes: Codes
    value_labels: Mapping[str, str] = field(default_factory=dict)  # what SPSS or Stata calls a text

    def text(self, index: int) -> str:
        return self.texts[int(self.codes[index])].strip()

    def rows_with(self, by_text: Iterable[bool]) -> Mask:
        """The rows whose text is marked in `by_text`, which has an entry for each of `texts`."""
        return np.fromiter(by_text, bool, len(self.texts))[self.codes]

    def merged(self) -> Self:
        """The column with one code for all the spellings of a label."""
        # A million plain ids can differ only in case, which is quicker to undo.
        key = str.lower if re.fullmatch("[A-Za-z0-9_-]*", "".join(self.texts)) else label_key
        hashes = np.sort(np.fromiter(map(hash, map(key, self.texts)), np.int64, len(self.texts)))
        all_differ = np.diff(hashes).all()
        if all_differ:
            return self
        first: dict[str, int] = {}
        same = np.fromiter(map(first.setdefault, map(key, self.texts), count()), np.int64, len(self.texts))
        return replace(self, codes=same[self.codes])

    def distinct(self, rows: Mask) -> list[str]:
        """The texts that these rows hold, each once."""
        held = np.bincount(self.codes[rows]).tolist()
        return list(dict.fromkeys(map(str.strip, compress(self.texts, held))))


@dataclass
class Columns:
    path: Path
    by_name: dict[str, Column]
    row_numbers: Codes
    wide: bool
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> Column:
        return self.by_name[name]

    def refuse(self, rows: Mask, column: Column, problem: str) -> None:
        """Stop at the first of these rows, if there are any."""
        found = int(rows.sum())
        if not found:
            return
        index = int(rows.argmax())
        place = f"row {self.row_numbers[index]}"
        if self.wide:
            place += f", round {self[ROUND].text(index)}"
        others = f" The same goes for {counted(found - 1, 'more row')}." if found > 1 else ""
        raise UsageError(f"{self.path}, {place}, column {column.name}: {column.text(index)[:60]!r} {problem}{others}")


class _ColumnBuilder:
    """Gathers one name's cells, batch by batch, as codes for their texts."""

    def __init__(self, name: str, places: Places, sheet: Sheet) -> None:
        self.name = name
        self.value_labels = sheet.value_labels.get(sheet.header[next(iter(places.values()))], {})
        self.places = places
        self._codes: dict[int, list[Codes]] = {at: [] for at in places.values()}
        self._remembered: defaultdict[str, int] = defaultdict(count().__next__)  # a new text gets the next code
        self._forgotten: list[str] = []

    def add(self, rows: Sequence[list[str]]) -> None:
        for at, batches in self._codes.items():
            texts = map(itemgetter(at), rows)
            batches.append(np.fromiter(map(self._remembered.__getitem__, texts), np.int64, len(rows)))
            if len(self._remembered) > _MOST_REMEMBERED:
                self._forgotten += self._remembered
                self._remembered.clear()

    def column(self, rounds: int) -> Column:
        """The cells, round after round. A column that belongs to no round is repeated for each."""
        codes = np.concatenate([batch for batches in self._codes.values() for batch in batches])
        repeats = rounds if None in self.places else 1
        return Column(self.name, [*self._forgotten, *self._remembered], np.tile(codes, repeats), self.value_labels)


@dataclass(frozen=True)
class DataRows:
    """A sheet's rows of data. Their top shows which columns are worth reading in full."""

    sheet: Sheet
    top: dict[str, Sequence[str]]  # the first cells of each column whose name stands once
    batches: Iterator[list[Row]]

    @classmethod
    def of(cls, sheet: Sheet) -> Self:
        batches = _batches(sheet.rows, sheet.skipped)
        size = min(_MOST_ROWS_IN_TOP, _MOST_CELLS_IN_TOP // len(sheet.header))
        first = list(islice(batches, -(-size // _BATCH) or 1))
        if not first:
            raise UsageError(f"{sheet.path} has no rows under its header.")
        columns = zip(*(cells for _, cells in chain(*first)), strict=True)
        # Qualtrics once called its own columns V1 to V10, and named them in the second row.
        names = [
            sheet.subheader[at] if re.fullmatch(r"V\d+", name) and at < len(sheet.subheader) else name
            for at, name in enumerate(sheet.header)
        ]
        uses = Counter(names)
        top = {name: cells for name, cells in zip(names, columns, strict=False) if uses[name] == 1}
        return cls(sheet, dict(top), chain(first, batches))


def combined(parts: Iterable[Codes]) -> Codes:
    """A code for each combination of the parts' codes, counted from 0."""
    first, *others = parts
    _, codes = np.unique(first, return_inverse=True)
    for part in others:
        product = codes * (part.max(initial=0) + 1) + part
        _, codes = np.unique(product, return_inverse=True)  # numbered afresh, or the next product could overflow
    return codes


def how_many(*parts: Codes) -> int:
    """How many different combinations the parts' codes have."""
    return int(combined(parts).max(initial=-1)) + 1


def read_columns(body: DataRows, names: Sequence[str]) -> Columns:
    """The named columns. The first is the answer's: if it stands for a column a round, `round` is added."""
    sheet, path = body.sheet, body.sheet.path
    answer_places = _places(sheet, names[0])
    rounds = [round for round in answer_places if round is not None]
    builders = [_ColumnBuilder(names[0], answer_places, sheet)]
    for name in names[1:]:
        if rounds and column_key(name) == ROUND:
            continue
        places = _places(sheet, name)
        same_rounds = list(places) == rounds if rounds else len(places) == 1
        if None not in places and not same_rounds:
            raise UsageError(f"{path}: {name!r} has other rounds than {names[0]!r}. Name one column in full.")
        builders.append(_ColumnBuilder(name, places, sheet))

    copies = max(1, len(rounds))  # of each row in the long table
    _check_size(path, sheet.size, len(sheet.header), copies)
    numbers: list[Codes] = []
    for batch in body.batches:
        _check_size(path, len(numbers) * _BATCH + len(batch), len(sheet.header), copies)
        batch_numbers, cells = zip(*batch, strict=True)
        numbers.append(np.array(batch_numbers))
        for builder in builders:
            builder.add(cells)

    by_name = {builder.name: builder.column(copies) for builder in builders}
    notes = [f"the header is in row {sheet.header_row}"] if sheet.header_row > 1 else []
    notes += [f"skipped {counted(number, what)}" for what, number in sheet.skipped.items() if number]
    if rounds:
        rows_a_round = sum(map(len, numbers))
        by_round = Column(ROUND, list(map(str, rounds)), np.repeat(np.arange(len(rounds)), rows_a_round))
        by_name |= {name: by_round for name in (ROUND, *names) if name not in by_name}
        first = sheet.header[answer_places[rounds[0]]]
        notes.append(f"read {counted(len(rounds), 'round')} from {first} on, each as a row of its own")
    return Columns(path, by_name, np.tile(np.concatenate(numbers), copies), bool(rounds), notes)


def _check_size(path: Path, rows: int, width: int, rounds: int) -> None:
    if width > limits.MAX_COLUMNS:
        raise limits.too_many(path, limits.MAX_COLUMNS, "columns")
    if rounds > limits.MAX_ROUNDS:
        raise limits.too_many(path, limits.MAX_ROUNDS, "rounds")
    if rows * rounds > limits.MAX_ROWS:
        raise limits.too_many(path, limits.MAX_ROWS, "rows")


def _places(sheet: Sheet, name: str) -> Places:
    """Where the name's column is, or its column of each round."""
    found = [(None, at) for at in sheet.find(name)] or round_positions(name, sheet.header)
    places: Places = {}
    for round, at in found:
        other = places.setdefault(round, at)
        if other != at:
            raise UsageError(
                f"{sheet.path}: {name!r} could be column {other + 1} ({sheet.header[other]}) or "
                f"{at + 1} ({sheet.header[at]}). Rename one, or give the name in full, with * for a round's number."
            )
    return places


def _batches(rows: Iterator[Row], skipped: Counter[str]) -> Iterator[list[Row]]:
    """The rows in batches, but for a total or a mean under the table, which is nobody's answer."""
    last = list(islice(rows, _BATCH))
    while len(following := list(islice(rows, _BATCH))) == _BATCH:
        yield last
        last = following
    last += following
    for label in closing_labels([cells for _, cells in last]) if last else ():
        skipped[f"closing {label!r} row"] += 1
        last.pop()
    yield from filter(None, (last[:_BATCH], last[_BATCH:]))
