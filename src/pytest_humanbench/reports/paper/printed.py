"""A frame as it is printed: rounded, with each interval in one cell, and its remarks as numbered notes."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_humanbench.reports.text import finite, shorten

if TYPE_CHECKING:
    from pandas import DataFrame

NOTHING = "–"
INTERVAL = "interval"
_SOURCES = ("model", "people")
MOST_ROWS = 400
_LONGEST = 300
_TITLES = {
    "sd": "SD",
    "se": "SE",
    "amce": "AMCE",
    "d_people_sd": "d in people's SD",
    "rms_effect": "RMS effect",
    "partial_eta_squared": "partial η²",
    "epsilon": "ε",
    "valid_share": "valid share",
}

Record = Mapping[str, Any]


class PrintedRow(NamedTuple):
    heading: str  # stands above it, where it opens a group
    cells: list[str]


class PrintedTable(NamedTuple):
    header: list[str]
    rows: list[PrintedRow]
    is_text: list[bool]  # by column
    note: str


def printed(frame: "DataFrame", headings: Sequence[str], note: str) -> PrintedTable:
    records = records_of(frame)
    if len(records) > MOST_ROWS:
        records, note = records[:MOST_ROWS], f"The first {MOST_ROWS} of {len(records):,} rows. {note}"
    if records and all(row.get("source") in _SOURCES and isinstance(row.get("remark"), str) for row in records):
        records, shared = _without_shared(records)
        records, numbered = _with_numbered(records)
        note = " ".join([note, *shared, *numbered])
    names = [name for name in (records[0] if records else ()) if name not in headings]
    uppers = {name: upper for name in names if name.endswith("low") and (upper := f"{name[:-3]}high") in names}
    names = [name for name in names if name not in uppers.values() and any(_has(row, name) for row in records)]

    def shown(row: Record, name: str) -> str:
        return _interval(row[name], row[uppers[name]]) if name in uppers else _cell(name, row[name])

    rows = []
    for before, row in zip([None, *records], records, strict=False):
        cells = [shown(row, name) for name in names]
        is_new = before is None or any(before[name] != row[name] for name in headings)
        if not is_new and before and names[1:2] == ["source"] and before[names[0]] == row[names[0]]:
            cells[0] = ""
        rows.append(PrintedRow(": ".join(shown(row, name) for name in headings) if is_new else "", cells))
    header = [INTERVAL if name in uppers else _TITLES.get(name, name.replace("_", " ")) for name in names]
    is_text = [any(isinstance(row[name], str | list | tuple | dict) for row in records) for name in names]
    return PrintedTable(header, rows, is_text, note)


def with_intervals_below(table: PrintedTable) -> PrintedTable:
    """A narrower table, in which each interval stands under its estimate."""
    kept = [column for column, name in enumerate(table.header) if name != INTERVAL or not column]
    rows = []
    for row in table.rows:
        rows.append(row._replace(cells=[row.cells[column] for column in kept]))
        below = [
            row.cells[column + 1] if table.header[column + 1 : column + 2] == [INTERVAL] else "" for column in kept
        ]
        if set(below) - {"", NOTHING}:
            rows.append(PrintedRow("", below))
    return PrintedTable([table.header[each] for each in kept], rows, [table.is_text[each] for each in kept], table.note)


def records_of(frame: "DataFrame") -> list[Record]:
    """With None for every missing value."""
    plain = frame.astype(object).where(frame.notna(), None)
    return [dict(zip(map(str, frame.columns), row, strict=True)) for row in plain.to_numpy().tolist()]


def _without_shared(records: Sequence[Record]) -> tuple[list[Record], list[str]]:
    """A remark on all of one source's rows is said once, and rows that hold nothing else go."""
    kept, said = list(records), []
    for source in _SOURCES:
        own = [row for row in kept if row.get("source") == source]
        if own and len({row.get("remark") for row in own}) == 1 and (remark := own[0].get("remark")):
            said.append(f"{source.capitalize()}: {remark[:1].lower()}{remark[1:]}")
            is_empty = not any(isinstance(value, float) for row in own for value in row.values())
            kept = [row for row in kept if row["source"] != source or not is_empty]
            kept = [{**row, "remark": ""} if row["source"] == source else row for row in kept]
    return kept, said


def _with_numbered(records: Sequence[Record]) -> tuple[list[Record], list[str]]:
    """Each row with its remark's number beside its source."""
    remarks = dict.fromkeys(row["remark"] for row in records if row["remark"])
    marks = {remark: f"({number})" for number, remark in enumerate(remarks, 1)}
    marked: list[Record] = [
        {**row, "source": f"{row['source']} {marks.get(row['remark'], '')}".strip(), "remark": ""} for row in records
    ]
    return marked, [f"{mark} {remark}" for remark, mark in marks.items()]


def _has(row: Record, name: str) -> bool:
    return row[name] is not None and str(row[name]) != ""


def _interval(low: object, high: object) -> str:
    if finite(low) and finite(high):
        size = max(abs(low), abs(high))
        return f"[{_number(low, size)}, {_number(high, size)}]"
    return NOTHING if low is None and high is None else f"[{_cell('', low)}, {_cell('', high)}]"


def _cell(name: str, value: object) -> str:
    if value is None or str(value) == "":
        return NOTHING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}".replace("-", "−")
    if isinstance(value, Real):
        number = float(value)
        return _number(number) if name != "p" else "< .001" if number < 0.001 else f"{number:.3f}".removeprefix("0")
    if isinstance(value, list | tuple):
        return shorten(", ".join(_cell("", each) for each in value[:_LONGEST]), _LONGEST)
    return shorten(str(value), _LONGEST)


def _number(value: float, size: float = 0) -> str:
    """With the decimals that suit `size`, or else itself."""
    size = size or abs(value)
    if not math.isfinite(value) or size >= 1e9:
        return f"{value:.3g}".replace("-", "−")
    text = f"{abs(value):,.{0 if size >= 1000 else 1 if size >= 100 else 3 if 1e-9 < size < 0.1 else 2}f}"
    return "−" * (value < 0 and bool(text.strip("0."))) + text
