"""Numbers as people and spreadsheets write them. The decimal mark is never guessed.

`$2.50`, `2,50 €`, `1 250`, `1,250.75`, `(3)`, `2E-1` and `TRUE` are numbers. `25%` is 0.25 if the range ends at 1
or below and nothing is divided, and otherwise 25. `1,250` needs `--decimal`, unless other numbers in the column
show the mark. So does `1.250`, except in a comma-separated file or a file of one column. An empty cell, `NA`,
`null`, `.`, `-` and the like are no answer. An answer that is outside the range or is no number is an error, and so
is a column that mixes currencies.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import compress
from math import isfinite, nan

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.tables.columns import Column, Columns, Mask
from pytest_humanbench.tables.names import MISSING, folded

_TRUTH = {"true": 1.0, "false": 0.0}
# Nearly every cell: a number that cannot also be one with a point between its thousands.
_PLAIN = re.compile(r"-?(?:0\.[0-9]+|[0-9]{1,99}(?:\.(?:[0-9]{4,}|[0-9]{1,2})|))")
_SYMBOL = r"(?:us|[acr])?\$|[€£¥₹₩₽₺₪¢%]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|kr|zł|ecu|points?|tokens?"
_WRITTEN = re.compile(
    rf"'?(?P<sign>[-+]?) ?(?P<before>{_SYMBOL})? ?(?P<inner>[-+]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,'’ ]*[\d.,])?)(?P<exponent>e[-+]?\d+)? ?(?P<after>{_SYMBOL})?"
)
_BY_MARK = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}'’ ]\d{{3}})+|[1-9]\d?(?:{re.escape(other)}\d\d)+{re.escape(other)}\d{{3}})"
        rf"(?:{re.escape(mark)}(\d*))?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Notation:
    decimal: str | None = None  # as the user states it
    points_are_decimal: bool = True  # what the kind of file implies, where a column has no decimal comma
    missing: Collection[str] = ()
    percent: float = 1.0  # what 1% is worth

    def is_missing(self, text: str) -> bool:
        text = folded(text)
        return text in MISSING or text in self.missing

    def missing_rows(self, column: Column) -> Mask:
        if self.missing or not "".join(column.texts).isascii():
            return column.rows_with(map(self.is_missing, column.texts))
        # The same test, at a speed for a million ids.
        return column.rows_with(map(MISSING.__contains__, map(str.lower, map(str.strip, column.texts))))


def readings(text: str) -> tuple[dict[str, float], str]:
    """The number that a text is under each decimal mark that fits it, and its currency or per cent sign."""
    text = re.sub("[−–]", "-", folded(text))
    if text in _TRUTH:
        return dict.fromkeys(_BY_MARK, _TRUTH[text]), ""
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1]
    match = _WRITTEN.fullmatch(text)
    if not match or (match["sign"] and match["inner"]) or (match["before"] and match["after"]):
        return {}, ""
    sign, exponent = match["sign"] or match["inner"], match["exponent"] or ""
    found = {}
    for mark, pattern in _BY_MARK.items():
        if parts := pattern.fullmatch(match["digits"]):
            whole = "".join(filter(str.isdecimal, parts[1]))
            value = float(f"{sign}0{whole}.{parts[2] or 0}{exponent}")
            if isfinite(value):
                found[mark] = value
    return found, match["before"] or match["after"] or ""


@dataclass
class _ColumnNumbers:
    """What a column's texts say. A text is known by its code, which is its place in `values`."""

    values: NDArray[np.float64]  # NaN unless the text is one number under any decimal mark
    marks: set[str] = field(default_factory=set)  # the decimal marks that some text proves
    ambiguous: dict[int, dict[str, float]] = field(default_factory=dict)  # the number under each mark
    unreadable: list[int] = field(default_factory=list)
    symbols: dict[str, list[int]] = field(default_factory=dict)  # the texts with each currency or per cent sign


def read_numbers(
    table: Columns, column: Column, rows: Mask, notation: Notation, advice: str = "Correct it"
) -> NDArray[np.float64]:
    """A number for each row, NaN where it is missing. Only the chosen `rows` must be readable."""

    def having(codes: Collection[int]) -> Mask:
        return rows & np.isin(column.codes, list(codes))

    numbers = _read_texts(column.texts, notation)
    values = numbers.values
    problem = f"is not a number. {advice}, or if it means no answer, add --missing."
    table.refuse(having(numbers.unreadable), column, problem)

    unsure = []
    for code, by_mark in numbers.ambiguous.items():
        mark = _decimal_mark(column.texts[code], numbers.marks, notation)
        if mark:
            values[code] = by_mark[mark]
        else:
            unsure.append(code)
    problem = "could have a decimal mark or a thousands separator. Add --decimal point or --decimal comma."
    table.refuse(having(unsure), column, problem)

    symbols = numbers.symbols
    used = [symbol for symbol, codes in symbols.items() if having(codes).any()]
    for other in used[1:]:
        table.refuse(having(symbols[other]), column, f"is in {other}, but other rows in {used[0]}. Use one unit.")
    if used == ["%"]:
        bare = rows & ~having(symbols["%"]) & (np.abs(values[column.codes]) > 0)
        table.refuse(bare, column, "has no per cent sign, but other rows do. Write them all alike.")
        values *= notation.percent
        table.notes.append(f"read 50% in {column.name} as {50 * notation.percent:g}")

    # A code for no answer is the same code when written as -99.0.
    no_answer = [value for text in notation.missing for value in readings(text)[0].values()]
    values[np.isin(values, no_answer)] = nan
    return values[column.codes]


def _read_texts(texts: list[str], notation: Notation) -> _ColumnNumbers:
    """Each text read on its own: the plain numbers all at once, for speed, and then the rest."""
    numbers = _ColumnNumbers(np.full(len(texts), nan))
    plain = np.fromiter(map(bool, map(_PLAIN.fullmatch, texts)), bool, len(texts))
    plain_texts = list(compress(texts, plain.tolist()))
    numbers.values[plain] = np.fromiter(map(float, plain_texts), np.float64, len(plain_texts))
    if any("." in text for text in plain_texts):
        numbers.marks.add(".")
    for code in np.flatnonzero(~plain).tolist():
        if notation.is_missing(texts[code]):
            continue
        by_mark, symbol = readings(texts[code])
        if symbol:
            numbers.symbols.setdefault(symbol.removesuffix("s"), []).append(code)
        if not by_mark:
            numbers.unreadable.append(code)
        elif len(set(by_mark.values())) > 1:
            numbers.ambiguous[code] = by_mark
        else:
            numbers.values[code] = next(iter(by_mark.values()))
            if len(by_mark) == 1:
                numbers.marks.update(by_mark)
    return numbers


def _decimal_mark(text: str, proven: Collection[str], notation: Notation) -> str | None:
    """The decimal mark of a text such as 1.250: the user's, the column's or the file's. None if nothing tells."""
    if notation.decimal:
        return notation.decimal
    if len(proven) == 1:
        return next(iter(proven))
    if not proven and notation.points_are_decimal and "." in text:
        return "."
    return None
