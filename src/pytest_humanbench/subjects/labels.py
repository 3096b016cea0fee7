"""Read a choice's label as people and models write it."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pytest_humanbench.games.answers import Choice, Option
from pytest_humanbench.subjects.reading import UNPARSEABLE, Decoded, plain

_KIND = re.compile(r"[( $]*+(?:(?:option|choice|action|strategy|lottery|the) [( ]*+)?", re.IGNORECASE)
# What may follow a label. Any other word makes it prose: "No idea", "A fair split".
_AFTER_LABEL = re.compile(
    r"[ )$]{0,8}+(?:$|[.,;:!?#(]|- |[^\w\s'-]{1,16}+$|(?:because|since|is my|it is|instead)\b)|\) ", re.IGNORECASE
)
_AFTER_WORD = re.compile(r" (?:the|this|that|it|their|his|her|with|as|offer|option|again)\b", re.IGNORECASE)
_AFTER_LETTER_IN_PROSE = re.compile(r"\.\w|, (?!because|since|as )", re.IGNORECASE)
_AS_ALTERNATIVE = re.compile(
    r"(?:^|[^\w\s']|\b(?:or|and|vs|versus|then|else|otherwise|maybe|perhaps|possibly|probably))"
    r" ?(?:(?:option|choice) )?$",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w++")
_REACH = 24  # characters before a label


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
    alternatives = {option for option, before in named_options(rest, choice) if _AS_ALTERNATIVE.search(before)}
    is_ambiguous = labels.count(labels[index]) > 1 or alternatives - {choice.options[index]}
    if is_ambiguous or (rest and _rewords_another(text, labels, index)):
        return None if is_letter and _is_prose(rest) else (UNPARSEABLE, rest)
    if is_letter and _AFTER_LETTER_IN_PROSE.match(rest):
        return None
    return (Decoded("valid", choice.options[index]), rest) if _stands_as_label(match) else None


def named_options(text: str, choice: Choice) -> Iterator[tuple[Option, str]]:
    """Each option that plain `text` names as one, with the words before it. "No doubt" and "a bet" name none."""
    _, pattern = _compiled(tuple(option.label for option in choice.options))
    for match in filter(_stands_as_label, pattern.finditer(text)):
        yield choice.options[_position(match)], text[max(0, match.start() - _REACH) : match.start()]


def mentions_label(text: str, choice: Choice) -> bool:
    """Whether `text` holds an option's label, even as a word in prose. The words "a" and "I" are none."""
    _, pattern = _compiled(tuple(option.label for option in choice.options))
    return any(
        not (match[0] in ("a", "I") and _is_prose(text[match.end() : match.end() + 5]))
        for match in pattern.finditer(text)
    )


def _rewords_another(text: str, labels: list[str], index: int) -> bool:
    """Whether `text` has just the words of another label, as "Agree (strongly)" has of "Strongly agree"."""
    said = sorted(_WORD.findall(text.lower()))
    spelt = [sorted(_WORD.findall(label)) for label in labels]
    return said != spelt[index] and said in spelt


def _stands_as_label(match: re.Match[str]) -> bool:
    """Whether what follows a label leaves it one."""
    is_word = len(match[0]) > 1
    text, end = match.string, match.end()
    return bool(_AFTER_LABEL.match(text, end) or (is_word and _AFTER_WORD.match(text, end)))


def _position(match: re.Match[str]) -> int:
    """The position of the option that `_compiled`'s pattern matched."""
    return int(str(match.lastgroup).removeprefix("n"))


def _is_prose(rest: str) -> bool:
    return bool(re.match(r" (?!or\b|and\b)\w\w", rest, re.IGNORECASE))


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
