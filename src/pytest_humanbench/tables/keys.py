"""Answers inside a cell: jsPsych saves all of a survey trial's as one JSON object. A key then names a column.

Write it as `gift` or `response.gift`, also for a matrix question. Trials without the answer's key are passed over.
This does not work with `--study`.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from pytest_humanbench.errors import UsageError, suggestion
from pytest_humanbench.tables.limits import MAX_TITLE_ROWS
from pytest_humanbench.tables.names import column_key, positions
from pytest_humanbench.tables.sheets import Row, Sheet, cell_text

_USUAL_COLUMNS = ("response", "responses")


def with_keys(sheet: Sheet, wanted: Sequence[str]) -> Sheet:
    """The sheet with a column for each wanted name that it lacks, as `gift` or `response.gift` names a key.

    If the answer, which is the first, is such a key, rows without it are other trials and are passed over.
    """
    keys = [name for name in dict.fromkeys(wanted) if not sheet.has(name)]
    if not keys:
        return sheet
    top = list(islice(sheet.rows, MAX_TITLE_ROWS))
    holders = {at for _, cells in top for at, cell in enumerate(cells) if cell.startswith("{")}
    holders.update(at for name in _USUAL_COLUMNS for at in positions(name, sheet.header))
    if not holders:
        raise _no_column(sheet, keys[0], ())
    rows = _unpacked(sheet, chain(top, sheet.rows), sorted(holders), keys, is_answer=keys[0] == wanted[0])
    return replace(sheet, header=[*sheet.header, *keys], rows=rows, distinct=None)


def _unpacked(
    sheet: Sheet, rows: Iterator[Row], holders: Sequence[int], keys: Sequence[str], is_answer: bool
) -> Iterator[Row]:
    width = len(sheet.header)
    sources: dict[str, str] = {}  # each key's name in full
    offered: set[str] = set()
    for number, cells in rows:
        cells = (cells + [""] * width)[:width]
        found: dict[str, tuple[str, str]] = {}
        for at in holders:
            for name, value in _entries(_object(sheet, number, cells[at], keys)):
                offered.add(name)
                in_full = f"{sheet.header[at].strip()}.{name}"
                for key in keys:
                    if column_key(key) in map(column_key, (name, in_full, name.rpartition(".")[2])):
                        _check_source(sheet, key, found.setdefault(key, (in_full, _text(value)))[0], in_full)
        if is_answer and keys[0] not in found:
            sheet.skipped["other trial"] += 1
            continue
        for key, (in_full, _) in found.items():
            _check_source(sheet, key, sources.setdefault(key, in_full), in_full)
        yield number, cells + [found[key][1] if key in found else "" for key in keys]
    for key in keys:
        if key not in sources:
            raise _no_column(sheet, key, sorted(offered - set(keys)))


def _object(sheet: Sheet, number: int, cell: str, keys: Sequence[str]) -> dict[str, object]:
    """The cell's JSON object, or an empty one. A broken one is an error if it could hold a wanted key."""
    if not cell.startswith("{"):
        return {}
    try:
        return dict(json.loads(cell))
    except (ValueError, RecursionError):
        if any(key.rpartition(".")[2].casefold() in cell.casefold() for key in keys):
            raise UsageError(
                f"{sheet.path}, row {number}: {cell[:60]!r} is not valid JSON. Correct or delete the row."
            ) from None
        return {}


def _entries(found: dict[str, object]) -> Iterator[tuple[str, object]]:
    """The object's keys, and as `matrix.row` those of an object in it, which is how a matrix question is saved."""
    for name, value in found.items():
        yield name, value
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", each) for inner, each in value.items())


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else cell_text(value).strip()


def _check_source(sheet: Sheet, key: str, one: str, other: str) -> None:
    if column_key(one) != column_key(other):
        raise UsageError(f"{sheet.path}: {key!r} could be {one!r} or {other!r}. Give the name in full.")


def _no_column(sheet: Sheet, name: str, keys: Sequence[str]) -> UsageError:
    names = [cell.strip()[:80] for cell in (*sheet.header, *keys) if cell.strip()]
    return UsageError(f"{sheet.path} has no column {name!r}. {suggestion(name, names)}")
