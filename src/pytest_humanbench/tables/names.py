"""Matching the names that users type with those in a file."""

import re
import unicodedata
from collections.abc import Sequence

ROUND = "round"


def folded(text: str) -> str:
    """The text without what people do not see as a difference: letter case, stray spaces, invisible characters."""
    if not text.isascii():
        text = re.sub("[\u200b-\u200f\u2060\ufeff]", "", unicodedata.normalize("NFKC", text))
    return " ".join(text.casefold().split())


def label_key(text: str) -> str:
    """A key that is the same for `Gain`, `gain.` and ` GAIN`, and for `1` and `1.0`."""
    return folded(text).removesuffix(".0").removesuffix(".")


def column_key(name: str) -> str:
    """A key that is the same for `Subject ID`, `subject-id` and `subject_id`."""
    return re.sub("[ _-]+", "_", folded(name))


def positions(name: str, header: Sequence[str]) -> list[int]:
    """The columns with exactly this name, or else those that differ only in how it is typed."""
    key = column_key(name)
    exact = [index for index, cell in enumerate(header) if cell == name]
    return exact or [index for index, cell in enumerate(header) if key and column_key(cell) == key]


def round_positions(name: str, header: Sequence[str]) -> list[tuple[int, int]]:
    """The (round, column) pairs of a wide table: `*` stands for the round, and oTree's prefix may be left out."""
    before, star, after = map(re.escape, column_key(name).partition("*"))
    starred = rf"{before}(\d{{1,6}}){after}"
    from_otree = rf"\w+\.(\d{{1,6}})\.(?:player|group)\.{before}"
    pattern = re.compile(starred if star else from_otree)
    matches = ((pattern.fullmatch(column_key(cell)), index) for index, cell in enumerate(header))
    return sorted((int(match[1]), index) for match, index in matches if match)
