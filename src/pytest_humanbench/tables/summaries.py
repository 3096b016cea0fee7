"""Totals and means under a table, which are nobody's answers."""

import re
from collections.abc import Sequence

import numpy as np

from pytest_humanbench.tables.names import folded

_LABEL = re.compile(
    r"(grand |sub ?)?totals?|sum|mean|average|avg|median|sd|std\.? ?dev\.?|stdev|standard (deviation|error)|variance|"
    "minimum|maximum|summe|gesamt|mittelwert|durchschnitt|standardabweichung|moyenne|promedio"
)
# These are also a sex, a country or a name, so they count only under ids that have digits.
_SHORT_LABEL = re.compile("m|mw|mdn|n|count|se|sem|std|var|min|max")
_NUMBER = re.compile(r"-?\d{1,15}(?:[.,](\d{1,20}))?")
_MOST_ROWS = 8


def is_closing_label(text: str) -> bool:
    return bool(_LABEL.fullmatch(text.rstrip(":= ")))


def closing_labels(rows: Sequence[Sequence[str]]) -> list[str]:
    """A label for each of the last rows that sums up those above it."""
    labels = [folded(next(filter(str.strip, cells))).rstrip(":= ") for cells in rows[-_MOST_ROWS - 1 :]]
    is_numbered = bool(re.search(r"\d", rows[0][0]))
    found = []
    while len(labels) > 1:
        label = labels.pop()
        is_summary = is_closing_label(label) or (is_numbered and _SHORT_LABEL.fullmatch(label))
        if not is_summary or label in labels:  # A label that repeats is a condition's.
            break
        found.append(label)
    return found or ["summary"] * _unlabelled(rows)


def _unlabelled(rows: Sequence[Sequence[str]]) -> int:
    """How many last rows lack the first cell that all others have, and hold only their columns' statistics."""
    end = next((at for at, cells in enumerate(rows) if not cells[0].strip()), len(rows))
    closing = rows[end:]
    if end < 3 or len(closing) > _MOST_ROWS:
        return 0
    filled = ((at, cell.strip()) for cells in closing for at, cell in enumerate(cells) if cell.strip())
    return len(closing) * all(_is_statistic(text, [cells[at].strip() for cells in rows[:end]]) for at, text in filled)


def _is_statistic(text: str, column: Sequence[str]) -> bool:
    numbers = np.array([float(cell.replace(",", ".")) for cell in column if _NUMBER.fullmatch(cell)])
    written = _NUMBER.fullmatch(text)
    if not written or numbers.size < 3 or text in column:
        return False
    # A whole number may be near the mean by chance.
    rounding = 1e-9 + (0.5 * 10 ** -len(written[1]) if written[1] else 0)
    statistics = (numbers.mean(), numbers.sum(), numbers.std(), numbers.std(ddof=1))
    return any(abs(float(text.replace(",", ".")) - each) <= rounding for each in statistics)
