"""Numbers as people and spreadsheets write them. The decimal mark is never guessed."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress
from math import isfinite, nan

import numpy as np
from numpy.typing import NDArray

from pytest_humanbench.tables.columns import Column, Columns, Mask
from pytest_humanbench.tables.names import folded

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "#null!", "\\n", "none", "nil", "missing"}
    | {".", "-", "--", "–", "—", "?"}
)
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
    found = {}
    for mark, pattern in _BY_MARK.items():
        if parts := pattern.fullmatch(match["digits"]):
            whole = "".join(filter(str.isdecimal, parts[1]))
            found[mark] = float(f"{match['sign'] or match['inner']}0{whole}.{parts[2] or 0}{match['exponent'] or ''}")
    return {mark: value for mark, value in found.items() if isfinite(value)}, match["before"] or match["after"] or ""


def read_numbers(table: Columns, column: Column, rows: Mask, notation: Notation) -> NDArray[np.float64]:
    """A number for each row, NaN where it is missing. Only the chosen `rows` must be readable."""
    values = np.full(len(column.texts), nan)
    either: dict[int, dict[str, float]] = {}
    unreadable, marks = [], set()
    symbols: dict[str, list[int]] = {}
    plain = np.fromiter(map(bool, map(_PLAIN.fullmatch, column.texts)), bool, len(column.texts))
    plain_texts = list(compress(column.texts, plain.tolist()))
    values[plain] = np.fromiter(map(float, plain_texts), np.float64, len(plain_texts))
    if any("." in text for text in plain_texts):
        marks.add(".")
    for code in np.flatnonzero(~plain).tolist():
        if not notation.is_missing(text := column.texts[code]):
            found, symbol = readings(text)
            if symbol:
                symbols.setdefault(symbol.removesuffix("s"), []).append(code)
            if not found:
                unreadable.append(code)
            elif len(set(found.values())) > 1:
                either[code] = found
            else:
                values[code] = next(iter(found.values()))
                marks.update(found if len(found) == 1 else ())

    def having(codes: Collection[int]) -> Mask:
        return rows & np.isin(column.codes, list(codes))

    table.refuse(having(unreadable), column, "is not a number. Correct it, or if it means no answer, add --missing.")
    decimal = notation.decimal or (marks.copy().pop() if len(marks) == 1 else None)
    unsure = []
    for code, found in either.items():
        usual = not marks and notation.points_are_decimal and "." in column.texts[code]
        if decimal or usual:
            values[code] = found[decimal or "."]
        else:
            unsure.append(code)
    problem = "could have a decimal mark or a thousands separator. Add --decimal point or --decimal comma."
    table.refuse(having(unsure), column, problem)

    used = [symbol for symbol, codes in symbols.items() if having(codes).any()]
    for other in used[1:]:
        table.refuse(having(symbols[other]), column, f"is in {other}, but other rows in {used[0]}. Use one unit.")
    if used == ["%"]:
        bare = rows & ~having(symbols["%"]) & (np.abs(values[column.codes]) > 0)
        table.refuse(bare, column, "has no per cent sign, but other rows do. Write them all alike.")
        values *= notation.percent
        table.notes.append(f"read 50% in {column.name} as {50 * notation.percent:g}")
    # A code for no answer is the same code when written as -99.0.
    values[np.isin(values, [value for text in notation.missing for value in readings(text)[0].values()])] = nan
    return values[column.codes]
