"""decisions.csv and probabilities.csv: a row for each decision of a run, and for each on an exact path."""

import csv
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import lru_cache
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from pytest_humanbench.evidence.sample import drawn_units
from pytest_humanbench.files import replacing
from pytest_humanbench.formats import damaged
from pytest_humanbench.games.records import Unit
from pytest_humanbench.lab.store import read_units
from pytest_humanbench.reports.text import spreadsheet
from pytest_humanbench.results.runs import CellRecord, Run

if TYPE_CHECKING:
    from pandas import DataFrame

DECISIONS = "decisions.csv"
PROBABILITIES = "probabilities.csv"
_OF_PATHS = ("probability", "allowed_mass")
_TEXT = ("game", "condition", "perturbation", "question", "status", "value")
COLUMNS = ("game", "condition", "perturbation", "unit", "seat", "round", "question", "status", "value", "wording")
_as_text = lru_cache(maxsize=1024)(spreadsheet)


def write_decisions(run: Run) -> None:
    """Write decisions.csv, and probabilities.csv if any cell is exact.

    Each unit of the first counts once, as any analysis expects, so an exact cell stands in it as draws.
    """
    cells, seed = run.results.cells, run.results.seed

    def stored(cell: CellRecord) -> Sequence[Unit]:
        return read_units(run.folder, cell.id, cell.stored_units)

    # Two passes over the store, with one cell in memory at a time. The first finds the games' columns.
    own = {cell.id: _columns_in(stored(cell)) for cell in cells}
    exact = [cell for cell in cells if cell.paths]
    with ExitStack() as files:

        def table(name: str, columns: Sequence[str], held: Iterable[CellRecord]) -> _Table:
            draft = files.enter_context(replacing(run.folder / name))
            file = files.enter_context(draft.open("w", newline="", encoding="utf-8"))
            return _Table(file, columns, chain.from_iterable(own[cell.id] for cell in held))

        decisions = table(DECISIONS, COLUMNS, cells)
        paths = table(PROBABILITIES, (*COLUMNS, *_OF_PATHS), exact) if exact else None
        for cell in cells:
            units = stored(cell)
            decisions.add(cell, drawn_units(units, cell.units, cell.id, seed))
            if paths and cell.paths:
                paths.add(cell, units)


def _columns_in(units: Iterable[Unit]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(each.columns for unit in units for each in unit.decisions)))


class _Table:
    """Our columns, and then the games' own."""

    def __init__(self, file: TextIO, columns: Sequence[str], own: Iterable[str]) -> None:
        self._places = {name: place for place, name in enumerate(dict.fromkeys(own), len(columns))}
        self._writer = csv.writer(file)
        headings = (f"game_{name}" if name in columns else name for name in self._places)
        self._writer.writerow([*columns, *map(_cell, headings)])

    def add(self, cell: CellRecord, units: Iterable[Unit]) -> None:
        names = [_cell(name) for name in (cell.game, cell.condition, cell.perturbation)]
        blanks = [None] * len(self._places)
        for unit in units:
            for each in unit.decisions:
                answer = (_cell(each.question), each.status, _cell(each.value), unit.wording)
                # Each wording is equally likely, so that all of a cell's paths add up to 1.
                of_path = () if unit.probability is None else (unit.probability / cell.wordings, each.allowed_mass)
                row = [*names, unit.number, each.seat, each.round, *answer, *of_path, *blanks]
                for name, value in each.columns.items():
                    row[self._places[name]] = _cell(value)
                self._writer.writerow(row)


def _cell(value: Any) -> Any:
    if type(value) is list:
        value = " ".join(map(str, value))
    return _as_text(value) if type(value) is str else value


def decisions_frame(content: bytes, path: Path) -> "DataFrame":
    """The file's content as a frame, in which an answer that is a number is one, also beside answers that are text."""
    import pandas

    try:
        # Only an empty cell is missing: "None" and "NA" may be answers.
        frame = pandas.read_csv(
            BytesIO(content), dtype=dict.fromkeys(_TEXT, str), keep_default_na=False, na_values=[""], low_memory=False
        )
    except ValueError as error:
        raise damaged(path, error) from None
    numbers = pandas.to_numeric(frame["value"], errors="coerce")
    is_text = numbers.isna() & frame["value"].notna()
    frame["value"] = frame["value"].astype(object).where(is_text, numbers) if is_text.any() else numbers
    return frame
