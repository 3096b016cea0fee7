"""A table of trials or of participants: a row for each, whose cells fill the texts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Self

import msgspec

from pytest_humanbench.errors import UsageError
from pytest_humanbench.games.populations import population
from pytest_humanbench.games.wording import verbatim
from pytest_humanbench.studies.questionnaire.names import OWN_COLUMNS
from pytest_humanbench.studies.questionnaire.selections import Value, typed
from pytest_humanbench.tables.body import with_data_rows
from pytest_humanbench.tables.limits import too_many
from pytest_humanbench.tables.names import column_key
from pytest_humanbench.tables.rows import open_sheet
from pytest_humanbench.tables.summaries import closing_labels

MAX_ROWS = 50_000
MAX_COLUMNS = 200
MAX_BYTES = 50 * 2**20
_PADDED = re.compile(r"-?\d+\.\d{3}0")


@dataclass(frozen=True, eq=False)
class Rows:
    path: Path
    header: Sequence[str]
    cells: Sequence[Sequence[str]]  # by row, as they are written
    lines: Sequence[int]  # each row's number in its file
    row_column: str  # under which decisions store a row's number, from 1
    points_are_decimal: bool
    counts: Sequence[int] | None = None  # of a population: how many people each row stands for

    @classmethod
    def of_population(cls, name: str, row_column: str) -> Self:
        """A row for each kind of person."""
        people = population(name)
        cells = [values for values, _ in people.kinds]
        return cls(Path(name), people.traits, cells, range(1, len(cells) + 1), row_column, True, people.counts)

    @classmethod
    def read(cls, path: Path, sheet_name: str | None, wanted: Sequence[str], row_column: str) -> Self:
        """`wanted` are names that it may hold, by which its header and its sheet are found."""
        if path.is_file() and path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is larger than {MAX_BYTES // 2**20} MB, the limit. Save only what you need.")
        sheet = with_data_rows(open_sheet(path, wanted, sheet_name, None), may_guess=False)
        named = {place: name.strip() for place, name in enumerate(sheet.header) if name.strip()}
        if len(named) > MAX_COLUMNS:
            raise too_many(path, MAX_COLUMNS, "columns")
        _check_header(path, list(named.values()))
        rows = list(islice(sheet.rows, MAX_ROWS + 1))
        if len(rows) > MAX_ROWS:
            raise too_many(path, MAX_ROWS, "rows")
        if len(named) == 1 and sheet.skipped["repeated header"]:
            raise UsageError(f"{path} has a row that reads like its header. Delete it, or rename the column.")
        if not rows:
            raise UsageError(f"{path} has no rows under its header. Add some.")
        if closing_labels([row for _, row in rows]):
            raise UsageError(
                f"{path}, row {rows[-1][0]} looks like a total or a mean. Delete it, or move it up if it is none."
            )
        is_text = sheet.delimiter is not None
        cells = [[_cell(row[place], is_text) for place in named] for _, row in rows]
        return cls(path, list(named.values()), cells, [line for line, _ in rows], row_column, sheet.points_are_decimal)

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def placeholders(self) -> Sequence[str]:
        return list(map(column_key, self.header))

    @cached_property
    def digest(self) -> str:
        """Of its content, however the file was saved."""
        by_column = dict(zip(self.placeholders, zip(*self.cells, strict=True), strict=True))
        content = [by_column, self.counts] if self.counts else by_column
        return sha256(msgspec.json.encode(content, order="sorted")).hexdigest()[:16]

    @cached_property
    def values(self) -> Mapping[str, set[Value]]:
        """What each of the columns in `columns` holds."""
        own = {name: {typed(row[place]) for row in self.cells} for place, name in enumerate(self.header)}
        return {self.row_column: set(range(1, len(self) + 1)), **own}

    def texts(self, row: int) -> dict[str, str]:
        """What a row, from 0, fills placeholders with."""
        return dict(zip(self.placeholders, map(verbatim, self.cells[row]), strict=True))

    def columns(self, row: int) -> dict[str, Value]:
        """What decisions store of a row, from 0."""
        return {self.row_column: row + 1, **dict(zip(self.header, map(typed, self.cells[row]), strict=True))}

    def check_filled(self, placeholder: str) -> None:
        place = self.placeholders.index(placeholder)
        for line, row in zip(self.lines, self.cells, strict=True):
            if not row[place]:
                raise UsageError(
                    f"{self.path}, row {line} has nothing under {self.header[place]}, which a text needs. "
                    "Fill the cell, or delete the row."
                )


def _check_header(path: Path, names: Sequence[str]) -> None:
    keys = list(map(column_key, names))
    for name, key in zip(names, keys, strict=True):
        if key in OWN_COLUMNS:
            raise UsageError(f"{path}: the name {name!r} is reserved for a column of decisions.csv. Rename the column.")
        if keys.count(key) > 1:
            raise UsageError(f"{path} has two columns named {name!r}. Rename one.")


def _cell(cell: str, is_text: bool) -> str:
    # A workbook's 0.125 is read as 0.1250, which nobody typed.
    if not is_text and _PADDED.fullmatch(cell):
        return cell[:-1]
    return re.sub(r"\r\n?", "\n", cell).strip()
