"""A CSV, TSV or xlsx file as a header and numbered rows of text."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

from pytest_humanbench.errors import UsageError, suggestion, unknown_name
from pytest_humanbench.files import read_bytes, text_encoding
from pytest_humanbench.tables.names import positions, round_positions

MAX_BYTES = 500 * 2**20
MAX_ROWS = 5_000_000
MAX_CELL_CHARACTERS = 2**20
MAX_TITLE_ROWS = 100

Row: TypeAlias = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    header_row: int
    rows: Iterator[Row]
    delimiter: str | None  # None in a workbook


def open_sheet(path: Path, wanted: Sequence[str], sheet: str | None, encoding: str | None) -> Sheet:
    """The header is the first row that names most of the `wanted` columns, whatever stands above it."""
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"PK\x03\x04"):
        return _open_workbook(path, data, wanted, sheet)
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS + MAX_TITLE_ROWS:
        raise too_many_rows(path)
    encoding = encoding or text_encoding(data)
    if encoding is None:
        raise _not_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    # On a tie the first wins, so that a lone column keeps its decimal commas.
    tops = {mark: list(islice(_text_rows(path, data, encoding, mark, False), MAX_TITLE_ROWS)) for mark in "\t;,|"}
    delimiter = max(tops, key=lambda mark: _best_header(tops[mark], wanted)[0])
    number, header = _header(path, tops[delimiter], wanted)
    titles = max((row for row, _ in tops[delimiter] if row < number), default=0)
    rows = _text_rows(path, data, encoding, delimiter, True, titles)
    return Sheet(header, number, islice(rows, 1, None), delimiter)


def too_many_rows(path: Path) -> UsageError:
    return UsageError(f"{path} has more than {MAX_ROWS:,} rows, the limit. Save the rows that you need, or a sample.")


def _not_text(path: Path) -> UsageError:
    return UsageError(
        f"{path} is not a CSV, TSV or xlsx file in UTF-8, UTF-16 or Windows-1252. "
        "Save it as one of these, without a password, or name its encoding with --encoding."
    )


def _text_rows(path: Path, data: bytes, encoding: str, delimiter: str, strict: bool, skip: int = 0) -> Iterator[Row]:
    """Rows are numbered by the line on which they end."""
    last = skip
    try:
        lines = islice(io.TextIOWrapper(io.BytesIO(data), encoding, newline=""), skip, None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        for cells in reader:
            last = skip + reader.line_num
            yield last, cells
    except csv.Error as error:
        if strict:
            raise UsageError(
                f"{path}, row {last + 1}: a quotation mark is unclosed or misplaced, or a cell is too long ({error}). "
                "Inside a quoted cell, write a quotation mark twice."
            ) from None
    except (UnicodeError, LookupError) as error:
        raise UsageError(f"{path} cannot be read as {encoding} ({error}). Name its encoding with --encoding.") from None


def _open_workbook(path: Path, data: bytes, wanted: Sequence[str], name: str | None) -> Sheet:
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > 4 * MAX_BYTES:
            raise UsageError(f"{path} unpacks to more than {4 * MAX_BYTES // 2**20:,} MB, the limit. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except UsageError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise _damaged(path, error) from None
    sheets = {sheet.title: _sheet_rows(path, sheet) for sheet in book.worksheets}
    if name is not None:
        titles = list(sheets)
        sheets = {titles[index]: sheets[titles[index]] for index in positions(name, titles)}
        if not sheets:
            raise unknown_name(f"sheet in {path}:", name, titles)
    tops = {title: list(islice(rows, MAX_TITLE_ROWS)) for title, rows in sheets.items()}
    fits = {title: _best_header(top, wanted)[0] for title, top in tops.items()}
    best = max(fits, key=fits.__getitem__, default="")
    number, header = _header(path, tops.get(best, []), wanted)
    if len(rivals := [title for title, fit in fits.items() if fit[0] == fits[best][0]]) > 1:
        raise UsageError(f"{path}: the sheets {', '.join(map(repr, rivals))} all fit. Choose one with --sheet.")
    rows = chain(tops[best][number:], sheets[best])
    width = len(header)  # A workbook leaves out a row's last cells if they are empty.
    return Sheet(header, number, ((row, (cells + [""] * width)[:width]) for row, cells in rows), None)


def _sheet_rows(path: Path, sheet: Any) -> Iterator[Row]:
    try:
        sheet.reset_dimensions()  # Some programs state a size that would cut the table short.
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            yield number, list(map(_cell_text, cells))
    except Exception as error:
        raise _damaged(path, error) from None


def _cell_text(cell: object) -> str:
    text = "" if cell is None else str(cell)
    # A stored 1.234 must not look like a number with a point between its thousands.
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." and text[-3:].isdigit() else text


def _damaged(path: Path, error: Exception) -> UsageError:
    return UsageError(f"{path} is not an xlsx workbook, or is damaged ({error}). Save it again as xlsx or CSV.")


def _best_header(top: Sequence[Row], wanted: Sequence[str]) -> tuple[tuple[int, int], Row]:
    """The likeliest header, after how many wanted names and how many cells it has."""

    def fit(cells: list[str]) -> tuple[int, int]:
        named = sum(bool(positions(name, cells) or round_positions(name, cells)) for name in wanted)
        return named, sum(bool(cell.strip()) for cell in cells)

    return max(((fit(row[1]), row) for row in top), key=lambda scored: scored[0], default=((0, 0), (0, [])))


def _header(path: Path, top: Sequence[Row], wanted: Sequence[str]) -> Row:
    (named, filled), row = _best_header(top, wanted)
    if not filled:
        raise UsageError(f"{path} is empty: it has no header in its first {MAX_TITLE_ROWS} rows.")
    if not named:
        names = [cell.strip()[:80] for cell in row[1] if cell.strip()]
        raise UsageError(f"{path} has no column {wanted[0]!r}. {suggestion(wanted[0], names)}")
    return row
