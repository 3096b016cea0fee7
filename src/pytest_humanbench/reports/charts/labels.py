"""Text made fit for a chart: printable, and cut or wrapped to the room that it has."""

import textwrap
from collections.abc import Iterable
from unicodedata import east_asian_width

from pytest_humanbench.reports.text import printable, shorten

LETTER = 6.2  # the mean width of a narrow letter, in points


def cut(text: str, room: int) -> str:
    """The text on one line, no wider than `room` narrow letters."""
    return shorten(printable(text), _letters_in(text, room))


def wrap(text: str, room: int, most_lines: int) -> list[str]:
    """The text in lines about as wide as `room` narrow letters."""
    letters = _letters_in(text, room)
    lines = textwrap.wrap(printable(text), letters)
    # textwrap's own limit drops whole words, and a name or a Chinese sentence is one word.
    first, rest = lines[: most_lines - 1], lines[most_lines - 1 :]
    return [*first, shorten(" ".join(rest), letters)] if rest else first


def widest(texts: Iterable[str]) -> float:
    """The width of the widest text in points. An estimate, since the reader's browser chooses the font."""
    return LETTER * max(map(_columns, texts), default=0)


def _letters_in(text: str, room: int) -> int:
    return room * len(text) // _columns(text) if text else room


def _columns(text: str) -> int:
    """Chinese, Japanese and Korean letters take two."""
    return len(text) if text.isascii() else sum(2 if east_asian_width(each) in "WF" else 1 for each in text)
