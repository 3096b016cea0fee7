"""Users' and models' text stays text, wherever it is shown."""

import math
import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import TypeGuard

from pytest_humanbench.output import inert

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|(?<=\w):(?=//)|(?<=www)\.|@")
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def one_line(text: str) -> str:
    """No control characters, so that the text cannot drive a terminal or start a CI command."""
    return inert(_CONTROL.sub(" ", text))


def markdown(text: str) -> str:
    escaped = one_line(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKDOWN.sub(lambda match: "\\" + match[0], escaped)


def spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return "'" + text if formula and not _NUMBER.fullmatch(text) else text


def finite(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and math.isfinite(value)


def percent(share: float) -> str:
    """Rounded down, so that a share never seems to reach a limit, or the whole, that it misses."""
    return f"{math.floor(100 * share + 1e-9)}%"


def printable(text: str) -> str:
    """The text on one line, without the characters that XML cannot hold."""
    return _NOT_XML.sub(" ", one_line(text))


def xml(text: object) -> str:
    return escape(printable(str(text)))


def shorten(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: letters - 1] + "…"


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Unpadded, since one long cell would widen every row of the file."""
    cells = ([markdown(str(cell)) for cell in row] for row in (headers, *rows))
    head, *body = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([head, "|---" * len(headers) + "|", *body])
