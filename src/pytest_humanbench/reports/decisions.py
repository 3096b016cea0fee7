"""decisions.csv: a row for each decision of a run."""

import csv
from collections.abc import Iterator
from typing import Any

from pytest_humanbench.files import replacing
from pytest_humanbench.games.records import Decision
from pytest_humanbench.lab.store import read_units
from pytest_humanbench.reports.text import spreadsheet
from pytest_humanbench.verdicts.runs import CellRecord, Run

COLUMNS = ("game", "condition", "perturbation", "unit", "seat", "round", "question", "status", "value")


def write_decisions(run: Run) -> None:
    """Two passes over the store, one cell in memory at a time: the first finds the games' own columns."""
    own = list(dict.fromkeys(name for _, _, decision in _decisions(run) for name in decision.columns))
    with (
        replacing(run.folder / "decisions.csv") as draft,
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
