"""decisions.csv: a row for each decision of a run."""

import csv
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_humanbench.files import replacing
from pytest_humanbench.formats import damaged
from pytest_humanbench.games.records import Decision
from pytest_humanbench.lab.store import read_units
from pytest_humanbench.reports.text import spreadsheet
from pytest_humanbench.results.runs import CellRecord, Run

if TYPE_CHECKING:
    from pandas import DataFrame

DECISIONS = "decisions.csv"
_TEXT = ("game", "condition", "perturbation", "question", "status", "value")
COLUMNS = ("game", "condition", "perturbation", "unit", "seat", "round", "question", "status", "value")


def write_decisions(run: Run) -> None:
    """Write the file in two passes over the store, one cell in memory at a time. The first finds the columns."""
    own = list(dict.fromkeys(name for _, _, decision in _decisions(run) for name in decision.columns))
    with (
        replacing(run.folder / DECISIONS) as draft,
        draft.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.writer(file)
        writer.writerow([*COLUMNS, *(_cell(f"game_{name}" if name in COLUMNS else name) for name in own)])
        for cell, unit, decision in _decisions(run):
            place = (cell.game, cell.condition, cell.perturbation, unit, decision.seat, decision.round)
            row = (
                *place,
                decision.question,
                decision.status,
                decision.value,
                *map(decision.columns.get, own),
            )
            writer.writerow([_cell(value) if isinstance(value, str | list) else value for value in row])


def _decisions(run: Run) -> Iterator[tuple[CellRecord, int, Decision]]:
    for cell in run.results.cells:
        for unit in read_units(run.folder, cell.id, cell.units):
            for decision in unit.decisions:
                yield cell, unit.number, decision


def _cell(value: str | list[Any]) -> str:
    return spreadsheet(value if isinstance(value, str) else " ".join(map(str, value)))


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
