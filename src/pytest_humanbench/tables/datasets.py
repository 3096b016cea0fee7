"""An SPSS or Stata file as rows of text. Values that it declares missing come out empty.

So do those labelled `No answer` or the like. In filters and conditions, a value's label stands for it too.
"""

import io
import re
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from pytest_humanbench.errors import UsageError
from pytest_humanbench.tables import limits
from pytest_humanbench.tables.sheets import Row, Sheet, cell_text

_SIGNATURES = {
    "SPSS": re.compile(rb"\$FL[23]"),
    # Before Stata 13: the format's number, the byte order, and the file's type.
    "Stata": re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01"),
}
_CELLS_AT_ONCE = 5_000_000


def dataset_kind(data: bytes) -> str | None:
    return next((kind for kind, signature in _SIGNATURES.items() if signature.match(data)), None)


def open_dataset(path: Path, data: bytes, kind: str, encoding: str | None) -> Sheet:
    import pyreadstat

    def read(**options: Any) -> Any:
        reader = pyreadstat.read_sav if kind == "SPSS" else pyreadstat.read_dta
        try:
            return reader(io.BytesIO(data), encoding=encoding, output_format="dict", **options)
        except Exception as error:  # ReadStat's own errors, and any from decoding its texts and dates
            raise UsageError(
                f"{path} is a damaged {kind} file, or has another encoding than it states ({error}). "
                "Save it again, or name its encoding with --encoding."
            ) from None

    _, about = read(metadataonly=True)
    size = about.number_rows or 0
    if size > limits.MAX_ROWS:
        raise limits.too_many(path, limits.MAX_ROWS, "rows")
    labels = {
        name: {_text(code): label for code, label in by_code.items()}
        for name, by_code in about.variable_value_labels.items()
    }
    titles = {name: title for name, title in about.column_names_to_labels.items() if title}
    return Sheet(path, about.column_names, 0, _rows(read, about), size=size, column_labels=titles, value_labels=labels)


def _rows(read: Callable[..., Any], about: Any) -> Iterator[Row]:
    """The cases, numbered from 1. They are read in parts, since a compressed file can hold very many."""
    step = max(1, _CELLS_AT_ONCE // max(1, len(about.column_names)))
    for start in count(0, step):
        columns, _ = read(row_offset=start, row_limit=step)
        texts = []
        for name in about.column_names:
            is_single = about.readstat_variable_types[name] == "float"
            texts.append(map(_single_text if is_single else _text, columns[name]))
        number = start
        for number, cells in enumerate(zip(*texts, strict=True), start + 1):
            # A case without any value is still a case, and no empty row.
            yield number, list(cells) if any(cells) else ["."] * len(cells)
        if number < start + step:
            return


def _text(value: object) -> str:
    if isinstance(value, float) and np.isnan(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return cell_text(value)


def _single_text(value: float | None) -> str:
    """Stata's default type has single precision, in which 0.1 would read as 0.10000000149."""
    return "" if value is None else _text(float(str(np.float32(value))))
