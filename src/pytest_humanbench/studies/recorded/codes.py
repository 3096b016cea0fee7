"""What `--codes` says: how a table writes an item's answers or a factor's levels.

A scale's points are read as numbers, as the study's labels, or as both (`5 - Somewhat agree`). Otherwise, say
`--codes fair:0..6` or `--codes fair:Neutral=4`. Options and levels are read by their keys or texts, and never from
a bare number without `--codes response:1..4` (in the study's order) or `--codes owner:0=person,1=firm`.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.studies.questionnaire.items import Options, Range
from pytest_humanbench.studies.questionnaire.names import under
from pytest_humanbench.studies.recorded.codebook import Codebook
from pytest_humanbench.tables.filters import ValueKey, value_key

_RUN = re.compile(r"\s*(-?\d{1,15}(?:\.\d+)?)\s*\.\.\s*(-?\d{1,15}(?:\.\d+)?)\s*")
_MOST_LISTED = 1_000


@dataclass
class Codes:
    meanings: dict[ValueKey, str] = field(default_factory=dict)  # an option's key, a level, or a point of the scale
    ends: tuple[float, float] | None = None  # the numbers that stand for a range's lowest and highest
    is_complete: bool = False  # whether a text that it lacks is no answer

    def __bool__(self) -> bool:
        return bool(self.meanings or self.ends)

    def meaning(self, text: str) -> str | None:
        return self.meanings.get(value_key(text))


def read_codes(given: Sequence[str], book: Codebook) -> dict[str, Codes]:
    """By item and by factor. A score's name stands for its items."""
    codes = {name: Codes() for name in (*book.items, *book.levels)}
    for text in given:
        names, _, written = text.partition(":")
        with under(f"--codes {text!r}"):
            if not written.strip():
                raise UsageError("Write NAME:CODES, as in fair:0..6, choice:1,2 or frame:0=gain,1=loss.")
            for name in map(str.strip, names.split(",")):
                if name not in codes and name not in book.scores:
                    raise unknown_name("item, score or factor", name, [*codes, *book.scores])
                for each in book.scores[name].items if name in book.scores else [name]:
                    _add(codes[each], each, written, book)
    return codes


def _add(codes: Codes, name: str, written: str, book: Codebook) -> None:
    shape = book.items[name].shape if name in book.items else None
    run = _RUN.fullmatch(written)
    if run and isinstance(shape, Range):
        codes.ends = float(run[1]), float(run[2])
        low, high = shape.bounds
        if abs(abs(codes.ends[1] - codes.ends[0]) - (high - low)) > 1e-9:
            raise UsageError(f"{name} runs from {low:g} to {high:g}, which is another width. Change one of them.")
        return
    entries = _counted(run[1], run[2]) if run else next(csv.reader([" ".join(written.split())], skipinitialspace=True))
    if all("=" in entry for entry in entries):
        pairs = [(code, meaning.strip()) for code, _, meaning in (entry.rpartition("=") for entry in entries)]
    else:
        meanings = _in_order(name, book)
        if len(entries) != len(meanings):
            raise UsageError(
                f"It lists {len(entries)} codes, but {name} has {len(meanings)} values. List one for each, in the "
                "study's order, or write each as CODE=MEANING."
            )
        pairs, codes.is_complete = list(zip(entries, meanings, strict=True)), True
    for code, meaning in pairs:
        if isinstance(shape, Options) and meaning not in shape.texts:
            raise unknown_name(f"option of {name}:", meaning, shape.texts)
        if isinstance(shape, Range) and not _is_point(meaning, shape):
            raise UsageError(f"{meaning!r} is no point of {name}. Write the table's text first, as in Neutral=4.")
        if codes.meanings.setdefault(value_key(code), meaning) != meaning:
            raise UsageError(f"{code!r} has two meanings. Give it one.")


def _counted(first: str, last: str) -> list[str]:
    start, end = int(float(first)), int(float(last))
    step = 1 if end >= start else -1
    return [str(number) for number in range(start, end + step, step)[:_MOST_LISTED]]


def _in_order(name: str, book: Codebook) -> Sequence[str]:
    if name not in book.items:
        return book.levels[name]
    shape = book.items[name].shape
    if isinstance(shape, Range):
        return _counted(*map(str, shape.bounds))
    return list(shape.texts) if isinstance(shape, Options) else []


def _is_point(text: str, shape: Range) -> bool:
    low, high = shape.bounds
    return bool(re.fullmatch(r"[-+]?\d+(\.\d+)?", text)) and low <= float(text) <= high
