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
        return np.fromiter(by_text, bool, len(self.texts))[self.codes]

    def merged(self) -> Self:
        """With the spellings of each label made one."""
        first: dict[str, int] = {}
        # A million plain ids can differ only in case, which is quicker to undo.
        key = str.lower if re.fullmatch("[A-Za-z0-9_-]*", "".join(self.texts)) else label_key
        hashes = np.sort(np.fromiter(map(hash, map(key, self.texts)), np.int64, len(self.texts)))
        if np.diff(hashes).all():
            return self
        same = np.fromiter(map(first.setdefault, map(key, self.texts), count()), np.int64, len(self.texts))
        return type(self)(self.name, self.texts, same[self.codes])

    def distinct(self, rows: Mask) -> list[str]:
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
        if found := int(rows.sum()):
            index = int(rows.argmax())
            place = f"row {self.row_numbers[index]}" + (f", round {self[ROUND].text(index)}" if self.wide else "")
            others = f" The same goes for {counted(found - 1, 'more row')}." if found > 1 else ""
            raise UsageError(
                f"{self.path}, {place}, column {column.name}: {column.text(index)[:60]!r} {problem}{others}"
            )


def read_columns(path: Path, sheet: Sheet, names: Sequence[str]) -> Columns:
    """The first name is the answer's. If it stands for a column a round, there is also a column `round`."""
    places = {names[0]: _places(path, sheet, names[0])}
    rounds = [round for round in places[names[0]] if round is not None]
    for name in names[1:]:
        if not (rounds and column_key(name) == ROUND):
            places[name] = _places(path, sheet, name)
            if None not in places[name] and list(places[name]) != (rounds or list(places[name])[:1]):
                raise UsageError(f"{path}: {name!r} has other rounds than {names[0]!r}. Name one column in full.")

    books: dict[str, defaultdict[str, int]] = {name: defaultdict(count().__next__) for name in places}
    parts: dict[tuple[str, int], list[Codes]] = {(name, at): [] for name in places for at in places[name].values()}
    numbers: list[Codes] = []
    skipped: Counter[str] = Counter()
    texts: dict[str, list[str]] = {name: [] for name in places}
    for batch in _batches(_data_rows(path, sheet, skipped), skipped):
        if len(numbers) * _BATCH * max(1, len(rounds)) >= MAX_ROWS:
            raise too_many_rows(path)
        row_numbers, cells = zip(*batch, strict=True)
        numbers.append(np.array(row_numbers))
        for (name, at), codes in parts.items():
            codes.append(np.fromiter(map(books[name].__getitem__, map(itemgetter(at), cells)), np.int64, len(batch)))
            if len(books[name]) > _MOST_REMEMBERED:
                texts[name] += books[name]
                books[name].clear()
    if not numbers:
        raise UsageError(f"{path} has no rows under its header in row {sheet.header_row}.")

    def stacked(pieces: list[Codes], repeated: bool) -> Codes:
        return np.tile(np.concatenate(pieces), max(1, len(rounds)) if repeated else 1)

    by_name = {
        name: Column(
            name,
            [*texts[name], *books[name]],
            stacked([codes for at in ats.values() for codes in parts[name, at]], None in ats),
        )
        for name, ats in places.items()
    }
    if rounds:
        by_round = Column(ROUND, list(map(str, rounds)), np.repeat(np.arange(len(rounds)), sum(map(len, numbers))))
        by_name |= {name: by_round for name in (ROUND, *names) if name not in places}
    notes = [f"skipped {counted(number, what)}" for what, number in skipped.items() if number]
    if sheet.header_row > 1:
        notes.insert(0, f"the header is in row {sheet.header_row}")
    if rounds:
        first = sheet.header[places[names[0]][rounds[0]]]
        notes.append(f"read {counted(len(rounds), 'round')} from {first} on, each as a row of its own")
    return Columns(path, by_name, stacked(numbers, True), bool(rounds), notes)


def _places(path: Path, sheet: Sheet, name: str) -> dict[int | None, int]:
    """Where a name's column is, by round. A column that belongs to no round is under None."""
    found = [(None, at) for at in positions(name, sheet.header)] or round_positions(name, sheet.header)
    if not found:
        names = filter(None, map(str.strip, sheet.header))
        raise UsageError(f"{path} has no column {name!r} in row {sheet.header_row}. {suggestion(name, names)}")
    places: dict[int | None, int] = {}
    for round, at in found:
        if (other := places.setdefault(round, at)) != at:
            raise UsageError(
                f"{path}, row {sheet.header_row}: {name!r} could be column {other + 1} ({sheet.header[other]}) or "
                f"{at + 1} ({sheet.header[at]}). Rename one, or give the name in full, with * for a round's number."
            )
    return places


def _data_rows(path: Path, sheet: Sheet, skipped: Counter[str]) -> Iterator[Row]:
    header, width = sheet.header, None
    named = max(at for at, name in enumerate(header, 1) if name.strip())
    top = list(islice(sheet.rows, 2))
    for at, (_, cells) in enumerate(top, 1):
        if any(cell.startswith('{"ImportId"') for cell in cells):
            skipped["Qualtrics header row"], top = at, top[at:]
            break
    for row in chain(top, sheet.rows):
        cells = row[1]
        if not (cells and cells[0].strip()) and not "".join(cells).strip():
            skipped["empty row"] += 1
        elif cells == header:
            skipped["repeated header"] += 1
        else:
            # Rows may end in a delimiter that the header lacks, or the reverse, if they all do.
            if width is None and len(cells) >= named:
                width = len(cells) if len(cells) <= len(header) + 1 else None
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
    """All rows but a total or a mean under the table, which is nobody's answer."""
    last = list(islice(rows, _BATCH))
    while len(following := list(islice(rows, _BATCH))) == _BATCH:
        yield last
        last = following
    last += following
    labels = [folded(next(filter(str.strip, cells))) for _, cells in last[-_MOST_SUMMARY_ROWS - 1 :]]
    # A label that repeats is a condition's.
    while len(labels) > 1 and _SUMMARY.fullmatch(label := labels.pop()) and label not in labels:
        skipped[f"closing {label!r} row"] += 1
        last.pop()
    yield from filter(None, (last[:_BATCH], last[_BATCH:]))
