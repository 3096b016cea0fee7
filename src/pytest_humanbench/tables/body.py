"""The rows under a header that hold data: not more header, not empty, and not a mark for the file's end.

Title rows, a repeated header, a closing total, mean or SD, and the further header rows of Qualtrics, SoSci Survey
and SurveyMonkey are skipped, with a note. A row with more or fewer cells than the header is an error.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.tables.names import MISSING, folded, squeezed
from pytest_humanbench.tables.sheets import Row, Sheet

_LOOKED_AT = 30
_MOST_FURTHER_HEADERS = 2
_NUMBER_OR_DATE = re.compile(r"[-+−$€£ ]*[.,]?\d[\d.,:/ t+z-]*([ap]m.*|[%€])?")
_SURVEYMONKEY = {"response", "open-ended response"}
_END_MARKS = {"end of file", "eof"}


def with_data_rows(sheet: Sheet, may_guess: bool = True) -> Sheet:
    """The sheet with only its rows of data, all equally wide. The others are counted in its `skipped`.

    Without `may_guess`, a row that only looks like more header is an error: for callers that print no notes.
    """
    top = list(islice(sheet.rows, _LOOKED_AT))
    filled = [row for row in top if "".join(row[1]).strip() and row[1] != sheet.header]
    further = filled[: _further_headers(sheet.header, [cells for _, cells in filled])] if sheet.header_row else []
    sheet.skipped["further header row"] += len(further)
    headers = [cells for _, cells in further]
    if further and not (may_guess or _has_import_ids(headers[-1])):
        raise UsageError(
            f"{sheet.path}, row {further[0][0]} looks like a second header. Delete it, or move it down if it is none."
        )
    rows = chain((row for row in top if row not in further), sheet.rows)
    subheader = headers[0][: len(sheet.header)] if headers else ()
    return replace(sheet, rows=_data_rows(sheet, rows, [sheet.header, *headers]), subheader=subheader)


def _further_headers(header: Sequence[str], top: Sequence[Sequence[str]]) -> int:
    """How many of the first rows describe the columns, as survey tools add the questions and their own ids."""
    for at, cells in enumerate(top[:_MOST_FURTHER_HEADERS], 1):
        if _has_import_ids(cells):
            return at
    found = 0
    while found < min(_MOST_FURTHER_HEADERS, len(top) - 1) and _describes(header, top[found], top[found + 1 :]):
        found += 1
    return found


def _has_import_ids(cells: Sequence[str]) -> bool:
    return any(cell.startswith('{"ImportId"') for cell in cells)


def _describes(header: Sequence[str], cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row is unlike the data below it in every cell, and shows in some that it is a header."""
    echoes = False
    over_numbers = set()
    for at, (name, cell) in enumerate(zip(header, cells, strict=False)):
        text = folded(cell)
        if text in MISSING:
            continue
        column = {folded(row[at]) for row in below if at < len(row)} - MISSING
        if text in column or _NUMBER_OR_DATE.fullmatch(text):
            return False
        echoes |= squeezed(text) == squeezed(name) or text in _SURVEYMONKEY
        numbers = sum(bool(_NUMBER_OR_DATE.fullmatch(each)) for each in column)
        if numbers and len(column) - numbers < _MOST_FURTHER_HEADERS:
            over_numbers.add(text)
    # One word among numbers may be a person's answer, and so may the same word throughout.
    return echoes or len(over_numbers) > 1 or any(text.endswith("?") for text in over_numbers)


def _data_rows(sheet: Sheet, rows: Iterator[Row], headers: Sequence[list[str]]) -> Iterator[Row]:
    header, skipped, width = sheet.header, sheet.skipped, None
    named = max((at for at, name in enumerate(header, 1) if name.strip()), default=0)
    telling_starts = {"", *_END_MARKS, *(cells[0].strip().lower() for cells in headers if cells)}
    plain_width = None
    for row in rows:
        cells = row[1]
        if len(cells) == plain_width and cells[0].strip().lower() not in telling_starts:  # nearly every row
            yield row
            continue
        text = "".join(cells).strip()
        if not text:
            skipped["empty row"] += 1
        elif cells in headers:
            skipped["repeated header"] += 1
        elif text.lower() in _END_MARKS:
            skipped["end-of-file mark"] += 1
        else:
            # Rows may end in a delimiter that the header lacks, or the reverse, if they all do.
            if width is None and named <= len(cells) <= len(header) + 1:
                width = len(cells)
                plain_width = width if width <= len(header) else None
            if len(cells) != width or (width > len(header) and cells[-1].strip()):
                raise _ragged(sheet, row, width)
            yield row


def _ragged(sheet: Sheet, row: Row, width: int | None) -> UsageError:
    number, cells = row
    expected, has = len(sheet.header), "the header has"
    if width and len(cells) == expected:
        expected, has = width, "the rows above have"
    fix = f"Put a cell that holds {sheet.delimiter!r} in quotes" if len(cells) > expected else "Complete or delete it"
    return UsageError(f"{sheet.path}, row {number} has {counted(len(cells), 'cell')}, but {has} {expected}. {fix}.")
