"""Find the numbers in a text, in digits or in English words."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORTH = {word: worth for worth, word in enumerate(f"zero {_ONES} {_TEENS}".split())}
_WORTH |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}

_ONE, _TEEN, _TEN = (rf"(?:{words.replace(' ', '|')})\b" for words in (_ONES, _TEENS, _TENS))
_BELOW_HUNDRED = rf"(?:{_TEN}(?:[- ]{_ONE})?|{_TEEN}|{_ONE})"
_BELOW_THOUSAND = rf"(?:(?:{_ONE}|a)[- ]hundred\b(?:(?: and)? {_BELOW_HUNDRED})?|{_BELOW_HUNDRED})"
# A whole number below a million.
IN_WORDS = rf"\b(?:zero\b|(?:{_BELOW_THOUSAND}|a) thousand\b(?:(?: and)? {_BELOW_THOUSAND})?|{_BELOW_THOUSAND})"
_IN_DIGITS = r"\d{1,3}(?:,\d{3}){1,9}+(?!\d)(?:\.\d++)?|\d++(?:\.\d++)?|(?<![\w.])\.\d++"
_WRITTEN = re.compile(rf"(?P<digits>{_IN_DIGITS})|{IN_WORDS}", re.IGNORECASE)
_MINUS = re.compile(r"(?<![\w)%-])-[$€£]?$")
_REACH = 48  # characters on each side


class WrittenNumber(NamedTuple):
    """A number, with the little text on each side that says what it counts."""

    value: Decimal
    in_words: bool
    before: str
    after: str


def value_of_words(words: str) -> int:
    """The number that text matching `IN_WORDS` stands for."""
    thousands = rest = 0
    for word in words.lower().replace("-", " ").split():
        if word == "thousand":
            thousands, rest = rest or 1, 0
        elif word == "hundred":
            rest = 100 * (rest or 1)
        else:
            rest += _WORTH.get(word, 0)
    return 1000 * thousands + rest


def numbers_in(text: str) -> Iterator[WrittenNumber]:
    """Each number in `text`. A hyphen that joins, as in "4-5", is no sign."""
    for match in _WRITTEN.finditer(text):
        start, end = match.span()
        before = text[max(0, start - _REACH) : start]
        digits = match["digits"]
        value = Decimal(digits.replace(",", "") if digits else value_of_words(match[0]))
        if minus := _MINUS.search(before):
            value, before = value.copy_negate(), before[: minus.start()]
        yield WrittenNumber(value, not digits, before.rstrip("$€£+"), text[end : end + _REACH])
