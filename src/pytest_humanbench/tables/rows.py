"""A CSV, TSV or xlsx file as a header and numbered rows of text."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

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


class _HeaderFit(NamedTuple):
    named: int  # how many of the wanted columns a row names
    filled: int  # how many of its cells hold text


class _HeaderGuess(NamedTuple):
    fit: _HeaderFit
    row: Row


def open_sheet(path: Path, wanted: Sequence[str], sheet: str | None, encoding: str | None) -> Sheet:
    """The file's table. Its header is the first row that names most of the `wanted` columns."""
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"PK\x03\x04"):
        return _open_workbook(path, data, wanted, sheet)
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS + MAX_TITLE_ROWS:
        raise too_many_rows(path)
    encoding = encoding or text_encoding(data)
    if encoding is None:
        raise _not_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    tops = {}
    for mark in "\t;,|":
        tops[mark] = list(islice(_text_rows(path, data, encoding, mark, strict=False), MAX_TITLE_ROWS))
    # On a tie the first wins, so that a lone column keeps its decimal commas.
    delimiter = max(tops, key=lambda mark: _best_header(tops[mark], wanted).fit)
    number, header = _header(path, tops[delimiter], wanted)
    title_lines = max((row for row, _ in tops[delimiter] if row < number), default=0)
    rows = _text_rows(path, data, encoding, delimiter, strict=True, skip=title_lines)
    return Sheet(header, number, islice(rows, 1, None), delimiter)


def too_many_rows(path: Path) -> UsageError:
    return UsageError(f"{path} has more than {MAX_ROWS:,} rows, the limit. Save the rows that you need, or a sample.")


def _not_text(path: Path) -> UsageError:
    return UsageError(
        f"{path} is not a CSV, TSV or xlsx file in UTF-8, UTF-16 or Windows-1252. "
        "Save it as one of these, without a password, or name its encoding with --encoding."
    )


def _text_rows(path: Path, data: bytes, encoding: str, delimiter: str, strict: bool, skip: int = 0) -> Iterator[Row]:
    """The rows after the first `skip` lines, each numbered by the line on which it ends."""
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


def _load_workbook(path: Path, data: bytes) -> Any:
    import openpyxl

    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > 4 * MAX_BYTES:
            raise UsageError(f"{path} unpacks to more than {4 * MAX_BYTES // 2**20:,} MB, the limit. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except UsageError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise _damaged(path, error) from None


def _open_workbook(path: Path, data: bytes, wanted: Sequence[str], name: str | None) -> Sheet:
    """The sheet with this name, or else the one that has most of the `wanted` columns."""
    sheets = {sheet.title: _sheet_rows(path, sheet) for sheet in _load_workbook(path, data).worksheets}
    if name is not None:
        titles = list(sheets)
        sheets = {titles[index]: sheets[titles[index]] for index in positions(name, titles)}
        if not sheets:
            raise unknown_name(f"sheet in {path}:", name, titles)
    tops = {title: list(islice(rows, MAX_TITLE_ROWS)) for title, rows in sheets.items()}
    fits = {title: _best_header(top, wanted).fit for title, top in tops.items()}
    best = max(fits, key=fits.__getitem__, default="")
    number, header = _header(path, tops.get(best, []), wanted)
    rivals = [title for title, fit in fits.items() if fit.named == fits[best].named]
    if len(rivals) > 1:
        raise UsageError(f"{path}: the sheets {', '.join(map(repr, rivals))} all fit. Choose one with --sheet.")
    rows = chain(tops[best][number:], sheets[best])
    width = len(header)  # A workbook leaves out a row's last cells if they are empty.
    padded = ((row, (cells + [""] * width)[:width]) for row, cells in rows)
    return Sheet(header, number, padded, None)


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
    has_three_places = isinstance(cell, float) and text[-4:-3] == "." and text[-3:].isdigit()
    return text + "0" if has_three_places else text


def _damaged(path: Path, error: Exception) -> UsageError:
    return UsageError(f"{path} is not an xlsx workbook, or is damaged ({error}). Save it again as xlsx or CSV.")


def _best_header(top: Sequence[Row], wanted: Sequence[str]) -> _HeaderGuess:
    """The first of the rows that fit best as the header."""

    def guess(row: Row) -> _HeaderGuess:
        _, cells = row
        named = sum(bool(positions(name, cells) or round_positions(name, cells)) for name in wanted)
        filled = sum(bool(cell.strip()) for cell in cells)
        return _HeaderGuess(_HeaderFit(named, filled), row)

    nothing = _HeaderGuess(_HeaderFit(0, 0), (0, []))
    return max(map(guess, top), key=lambda each: each.fit, default=nothing)


def _header(path: Path, top: Sequence[Row], wanted: Sequence[str]) -> Row:
    (named, filled), row = _best_header(top, wanted)
    if not filled:
        raise UsageError(f"{path} is empty: it has no header in its first {MAX_TITLE_ROWS} rows.")
    if not named:
        names = [cell.strip()[:80] for cell in row[1] if cell.strip()]
        raise UsageError(f"{path} has no column {wanted[0]!r}. {suggestion(wanted[0], names)}")
    return row
