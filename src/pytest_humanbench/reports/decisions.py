"""decisions.csv and probabilities.csv: a row for each decision of a run, and for each on an exact path."""

import csv
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import lru_cache
from io import BytesIO
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TextIO

import msgspec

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
_LINE_END = csv.excel.lineterminator
_key = msgspec.json.Encoder().encode  # unlike a tuple, it tells 1 from 1.0 and takes lists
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
        self._file, self._own = file, list(dict.fromkeys(own))
        self._writer = csv.writer(SimpleNamespace(write=str))  # `writerow` returns what `write` does
        headings = (f"game_{name}" if name in columns else name for name in self._own)
        file.write(self._fields(*columns, *headings) + _LINE_END)

    def add(self, cell: CellRecord, units: Iterable[Unit]) -> None:
        names = self._fields(cell.game, cell.condition, cell.perturbation)
        # Thousands of paths share their answers and their hundred further fields, which are slow to write out.
        answers: dict[bytes, str] = {}
        endings: dict[bytes, str] = {}
        for unit in units:
            # Each wording is equally likely, so that all of a cell's paths add up to 1.
            probability = "" if unit.probability is None else f",{unit.probability / cell.wordings}"
            for each in unit.decisions:
                answer = (each.seat, each.round, each.question, each.status, each.value)
                mass = [each.allowed_mass] if probability else []
                if (said := _key(answer)) not in answers:
                    answers[said] = self._fields(*answer)
                if (rest := _key((mass, each.columns))) not in endings:
                    endings[rest] = self._fields(0, *mass, *map(each.columns.get, self._own))[1:] + _LINE_END
                self._file.write(f"{names},{unit.number},{answers[said]},{unit.wording}{probability}{endings[rest]}")

    def _fields(self, *values: object) -> str:
        line: str = self._writer.writerow(None if value is None else _cell(value) for value in values)
        return line.removesuffix(_LINE_END)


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
