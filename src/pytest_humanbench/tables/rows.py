"""Opening a file by what it holds, whatever its name ends in: z-Tree's `.xls` is text.

Cells are separated by commas, semicolons, tabs or bars, whichever gives a header with the wanted columns. Text is
UTF-8, UTF-16 with a byte-order mark, or else Windows-1252, unless `--encoding` names another. Of a workbook's
sheets, the one with the wanted columns is read.
"""

import csv
import io
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import read_bytes, text_encoding
from pytest_humanbench.tables import limits
from pytest_humanbench.tables.datasets import dataset_kind, open_dataset
from pytest_humanbench.tables.scans import distinct_cells
from pytest_humanbench.tables.sheets import Row, Sheet, Wanted, best_header, header_among
from pytest_humanbench.tables.workbooks import open_workbook
from pytest_humanbench.tables.ztree import is_ztree, open_ztree

_PART = 4 * 2**20


def open_sheet(path: Path, wanted: Wanted, sheet: str | None, encoding: str | None) -> Sheet:
    """The file's table. Its header is the first row that names most of the `wanted` columns."""
    data = read_bytes(path, limits.MAX_BYTES)
    if data.startswith(b"PK\x03\x04"):
        return open_workbook(path, data, wanted, sheet)
    if kind := dataset_kind(data):
        return open_dataset(path, data, kind, encoding)
    return _open_text(path, data, wanted, sheet, encoding)


def _open_text(path: Path, data: bytes, wanted: Wanted, sheet: str | None, stated: str | None) -> Sheet:
    lines = limits.checked_lines(path, data)
    encoding = stated or text_encoding(_telling_part(data))
    if encoding is None:
        raise _not_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_BYTES))
    tops = {}
    for mark in limits.DELIMITERS:
        tops[mark] = list(islice(_text_rows(path, data, encoding, mark, strict=False), limits.MAX_TITLE_ROWS))
    # On a tie the first wins, so that a lone column keeps its decimal commas.
    delimiter = max(tops, key=lambda mark: best_header(tops[mark], wanted).fit)
    if is_ztree(tops[delimiter]):
        return open_ztree(path, lambda: _text_rows(path, data, encoding, delimiter, strict=False), wanted, sheet)
    number, header = header_among(path, tops[delimiter], wanted)
    title_lines = max((row for row, _ in tops[delimiter] if row < number), default=0)
    rows = _text_rows(path, data, encoding, delimiter, strict=True, skip=title_lines)
    points_are_decimal = delimiter == "," or len(header) == 1
    distinct = partial(distinct_cells, data, encoding, delimiter)
    body = islice(rows, 1, None)
    return Sheet(path, header, number, body, delimiter, points_are_decimal, size=lines - number, distinct=distinct)


def _telling_part(data: bytes) -> bytes:
    """A few megabytes from where the file stops being ASCII. Decoded whole, it could take five times its size."""
    start = next((at for at in range(0, len(data), _PART) if not data[at : at + _PART].isascii()), 0)
    # After two ASCII bytes at an even place, no character is cut in any of the encodings.
    ends = range(start + 2 * _PART, start + 3 * _PART, 2)
    return data[start : next((end for end in ends if data[end - 2 : end].isascii()), None)]


def _not_text(path: Path) -> UsageError:
    return UsageError(
        f"{path} is not an xlsx, SPSS or Stata file, nor text in UTF-8, UTF-16 or Windows-1252. "
        "Save it as CSV or one of these, without a password, or name its encoding with --encoding."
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
