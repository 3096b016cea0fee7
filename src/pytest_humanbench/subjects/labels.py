"""Read a choice's label as people and models write it."""

import re
from functools import lru_cache

from pytest_humanbench.games.answers import Choice
from pytest_humanbench.subjects.reading import UNPARSEABLE, Decoded, plain

_KIND = re.compile(r"[( $]*+(?:(?:option|choice|action|strategy|lottery|the) [( ]*+)?", re.IGNORECASE)
# What may follow a label. Any other word makes it prose: "No idea", "A fair split".
_AFTER_LABEL = re.compile(r"[ )$]*+(?:$|[.,;:!?#(]|- |[^\w\s'-]++$|(?:because|since|is my|it is)\b)|\) ", re.IGNORECASE)
_AFTER_WORD = re.compile(r" (?:the|this|that|it|their|his|her|with|as|offer|option|again)\b", re.IGNORECASE)
_AFTER_LETTER_IN_PROSE = re.compile(r"\.\w|, (?!because|since|as )", re.IGNORECASE)


def exact_label(text: str, choice: Choice) -> Decoded | None:
    """The option whose label is all of `text`, decoration included."""
    folded = text.strip().casefold()
    for option in choice.options:
        if option.label.strip().casefold() == folded:
            return Decoded("valid", option)
    return None


def leading_label(text: str, choice: Choice) -> tuple[Decoded, str] | None:
    """The option that plain `text` starts with, and what follows it."""
    labels, pattern = _compiled(tuple(option.label for option in choice.options))
    kind = _KIND.match(text)
    after_brackets = len(text) - len(text.lstrip("( $"))
    after_kind = kind.end() if kind else 0
    match = pattern.match(text) or pattern.match(text, after_brackets) or pattern.match(text, after_kind)
    if not match:
        return None
    index, rest = _position(match), text[match.end() :]
    is_letter = len(match[0]) == 1
    is_ambiguous = labels.count(labels[index]) > 1 or _mentioned(rest, choice) - {index}
    if is_ambiguous:
        return None if is_letter and _is_prose(rest) else (UNPARSEABLE, rest)
    if is_letter and _AFTER_LETTER_IN_PROSE.match(rest):
        return None
    if _AFTER_LABEL.match(rest) or (not is_letter and _AFTER_WORD.match(rest)):
        return Decoded("valid", choice.options[index]), rest
    return None


def mentions_label(text: str, choice: Choice) -> bool:
    return bool(_mentioned(text, choice))


def _position(match: re.Match[str]) -> int:
    """The position of the option that `_compiled`'s pattern matched."""
    return int(str(match.lastgroup).removeprefix("n"))


def _is_prose(rest: str) -> bool:
    return bool(re.match(r" (?!or\b|and\b)\w\w", rest, re.IGNORECASE))


def _mentioned(text: str, choice: Choice) -> set[int]:
    """The positions of the options named in `text`. The words "a" and "I" name none."""
    _, pattern = _compiled(tuple(option.label for option in choice.options))
    return {
        _position(match)
        for match in pattern.finditer(text)
        if not (match[0] in ("a", "I") and _is_prose(text[match.end() : match.end() + 5]))
    }


@lru_cache(maxsize=512)
def _compiled(labels: tuple[str, ...]) -> tuple[list[str], re.Pattern[str]]:
    """The plain labels, and a pattern that prefers the longest and names each group by its position."""
    bare = [plain(label).rstrip(".").lower() for label in labels]
    spelt = [re.escape(label) or "(?!)" for label in bare]
    if all(re.fullmatch(r"option \w+", label) for label in bare):
        spelt = [f"(?:option )?{label.removeprefix('option ')}" for label in bare]
    longest_first = sorted(range(len(bare)), key=lambda at: -len(bare[at]))
    groups = "|".join(f"(?P<n{at}>{spelt[at]})" for at in longest_first)
    return bare, re.compile(rf"(?<![\w'])(?:{groups})(?![\w']|(?<=\d)[.,]\d)", re.IGNORECASE)
