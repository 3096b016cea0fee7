"""The few columns that are needed, read in one pass. A wide table comes out long, with a row for each round."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, count, islice
from operator import itemgetter
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.errors import UsageError, counted, suggestion
from pytest_humanbench.tables.names import ROUND, column_key, folded, label_key, positions, round_positions
from pytest_humanbench.tables.rows import MAX_ROWS, Row, Sheet, too_many_rows

Codes: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
# A name's position in the header, by round. A column that belongs to no round is under None.
Places: TypeAlias = dict[int | None, int]

_BATCH = 500
# A larger dictionary is slow to search, and a column with so many texts seldom repeats one.
_MOST_REMEMBERED = 20_000
_SUMMARY = re.compile(r"((grand |sub ?)?totals?|sum|mean|average|median|sd|std\.? ?dev\.?):?")
_MOST_SUMMARY_ROWS = 5


@dataclass(frozen=True)
class Column:
    """Texts, and for each row which of them it holds. Only in a column of very many may a text be there twice."""

    name: str
    texts: list[str]
    codes: Codes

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
        return type(self)(self.name, self.texts, same[self.codes])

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

    def __init__(self, name: str, places: Places) -> None:
        self.name = name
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
        return Column(self.name, [*self._forgotten, *self._remembered], np.tile(codes, repeats))


def read_columns(path: Path, sheet: Sheet, names: Sequence[str]) -> Columns:
    """The named columns. The first is the answer's: if it stands for a column a round, `round` is added."""
    answer_places = _places(path, sheet, names[0])
    rounds = [round for round in answer_places if round is not None]
    builders = [_ColumnBuilder(names[0], answer_places)]
    for name in names[1:]:
        if rounds and column_key(name) == ROUND:
            continue
        places = _places(path, sheet, name)
        same_rounds = list(places) == rounds if rounds else len(places) == 1
        if None not in places and not same_rounds:
            raise UsageError(f"{path}: {name!r} has other rounds than {names[0]!r}. Name one column in full.")
        builders.append(_ColumnBuilder(name, places))

    copies = max(1, len(rounds))  # of each row in the long table
    numbers: list[Codes] = []
    skipped: Counter[str] = Counter()
    for batch in _batches(_data_rows(path, sheet, skipped), skipped):
        if len(numbers) * _BATCH * copies >= MAX_ROWS:
            raise too_many_rows(path)
        batch_numbers, cells = zip(*batch, strict=True)
        numbers.append(np.array(batch_numbers))
        for builder in builders:
            builder.add(cells)
    if not numbers:
        raise UsageError(f"{path} has no rows under its header in row {sheet.header_row}.")

    by_name = {builder.name: builder.column(copies) for builder in builders}
    notes = [f"the header is in row {sheet.header_row}"] if sheet.header_row > 1 else []
    notes += [f"skipped {counted(number, what)}" for what, number in skipped.items() if number]
    if rounds:
        rows_a_round = sum(map(len, numbers))
        by_round = Column(ROUND, list(map(str, rounds)), np.repeat(np.arange(len(rounds)), rows_a_round))
        by_name |= {name: by_round for name in (ROUND, *names) if name not in by_name}
        first = sheet.header[answer_places[rounds[0]]]
        notes.append(f"read {counted(len(rounds), 'round')} from {first} on, each as a row of its own")
    return Columns(path, by_name, np.tile(np.concatenate(numbers), copies), bool(rounds), notes)


def _places(path: Path, sheet: Sheet, name: str) -> Places:
    """Where the name's column is, or its column of each round."""
    found = [(None, at) for at in positions(name, sheet.header)] or round_positions(name, sheet.header)
    if not found:
        names = filter(None, map(str.strip, sheet.header))
        raise UsageError(f"{path} has no column {name!r} in row {sheet.header_row}. {suggestion(name, names)}")
    places: Places = {}
    for round, at in found:
        other = places.setdefault(round, at)
        if other != at:
            raise UsageError(
                f"{path}, row {sheet.header_row}: {name!r} could be column {other + 1} ({sheet.header[other]}) or "
                f"{at + 1} ({sheet.header[at]}). Rename one, or give the name in full, with * for a round's number."
            )
    return places


def _data_rows(path: Path, sheet: Sheet, skipped: Counter[str]) -> Iterator[Row]:
    """The rows that hold data, all equally wide. The others are counted in `skipped`."""
    header, width = sheet.header, None
    named = max(at for at, name in enumerate(header, 1) if name.strip())
    top = list(islice(sheet.rows, 2))
    for at, (_, cells) in enumerate(top, 1):
        if any(cell.startswith('{"ImportId"') for cell in cells):
            skipped["Qualtrics header row"] = at
            top = top[at:]
            break
    for row in chain(top, sheet.rows):
        cells = row[1]
        starts_filled = cells and cells[0].strip()  # which spares nearly every row the join
        if not starts_filled and not "".join(cells).strip():
            skipped["empty row"] += 1
        elif cells == header:
            skipped["repeated header"] += 1
        else:
            # Rows may end in a delimiter that the header lacks, or the reverse, if they all do.
            if width is None and named <= len(cells) <= len(header) + 1:
                width = len(cells)
            if len(cells) != width or (width > len(header) and cells[-1].strip()):
                raise _ragged(path, sheet, row, width)
            yield row


def _ragged(path: Path, sheet: Sheet, row: Row, width: int | None) -> UsageError:
    number, cells = row
    expected, has = len(sheet.header), "the header has"
    if width and len(cells) == expected:
        expected, has = width, "the rows above have"
    fix = f"Put a cell that holds {sheet.delimiter!r} in quotes" if len(cells) > expected else "Complete or delete it"
    return UsageError(f"{path}, row {number} has {counted(len(cells), 'cell')}, but {has} {expected}. {fix}.")


def _batches(rows: Iterator[Row], skipped: Counter[str]) -> Iterator[list[Row]]:
    """The rows in batches, but for a total or a mean under the table, which is nobody's answer."""
    last = list(islice(rows, _BATCH))
    while len(following := list(islice(rows, _BATCH))) == _BATCH:
        yield last
        last = following
    last += following
    labels = [folded(next(filter(str.strip, cells))) for _, cells in last[-_MOST_SUMMARY_ROWS - 1 :]]
    while len(labels) > 1:
        label = labels.pop()
        if not _SUMMARY.fullmatch(label) or label in labels:  # A label that repeats is a condition's.
            break
        skipped[f"closing {label!r} row"] += 1
        last.pop()
    yield from filter(None, (last[:_BATCH], last[_BATCH:]))
