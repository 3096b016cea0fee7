"""Whether what follows a value on its line leaves it the answer.

A label or a reason may say anything. "Not at all" and "nothing" go with some values only, so to doubt them would
favour the others. What blurs a value is a second one, another scale, a bound or a condition. The word lists are
model-written.
"""

import re
from decimal import Decimal
from itertools import islice

from pytest_humanbench.games.answers import Amount, Number
from pytest_humanbench.games.written_numbers import WrittenNumber, numbers_in
from pytest_humanbench.subjects.amounts import UNIT
from pytest_humanbench.subjects.reading import words

_REASON = words(r"\b(?:because|since)\b")
_UNIT = words(rf"[ )$€£]*+(?:{UNIT})?")
# What sets a label or a remark apart from the value.
_SET_APART = words(r" ?(?:\(|(?:[-=]>|[-.,:;=|/)→]) ?[($]?(?=[^\W\d]))")
_BOUND = (
    r"(?:at (?:least|most)|(?:or|and) (?:so|more|less|fewer|higher|lower|up|above|below)|max(?:imum)?|min(?:imum)?)"
)
_CONDITION = words(
    r"\W*+(?:(?:but|and) (?:only )?)?(?:if|unless|provided|or)\b|[^(),.:;=-]*?\b(?<!even )(?:if|unless)\b"
)
_NOT_FINAL = words(
    r"[ )]*+\?| but\b|\W*+(?:(?:for|an|just|only) )*+(?:example|draft|placeholder|tentative(?:ly)?)\W*+$"
)
_DOUBTED = words(r"\W*+(?:(?:or )?not|maybe|perhaps)\W*+$")
_BOUNDED = words(
    r"\W*+(?:at (?:least|most)|and (?:up|above|below))\W*+$|[^()]*+\([^()]*+\)\W*+" + rf"(?:or\b|{_BOUND}\b)"
)
# What makes the number mean another: a multiple, an ordinal, arithmetic or a comparison.
_ALTERED = words(
    r"[ )]*+(?:(?:[kmbx]|bn|mn|mil|grand|lakhs?|crores?|cents?|pence|pennies|st|nd|rd|th|-?ish|times|squared|pi"
    r"|plus|minus|(?:hundred|thousand|[mb]illion|dozen|third|quarter|fifth|tenth)s?)\b|[-+]$|[+×÷^<>%‰¢π\\]"
    r"|\((?:cents|thousands?|[mb]illions?)\))|\W*+and (?:a|one) (?:half|third|quarter)\b"
)
# With nothing to set them apart, these words carry on a sentence about the number.
_CARRIES_ON = words(
    rf" (?:{_BOUND}\W*+$|(?:more|less|fewer|half|not)(?:\W*+$| than\b| {UNIT})"
    r"|(?:is(?! my\b| (?:the|a) (?:final )?answer)|isn't|was|are|were|would|could|might|may|seems?|sounds?|feels?"
    r"|means|gives|leaves|vs|versus)\b)"
)
# The number is what is kept, and not what was asked for.
_MINE = r"(?:keep|kept|retained|remaining|left over|(?:for|to) (?:me|myself|keep)|mine)\b"
_IS_KEPT = words(
    rf"\W*+(?:(?!no|all|every|\d)\w++ )?(?:{_MINE}|keep (?:this|these|that|those))\W*+(?:$|and\b|\w*+ ?\d)| left\b"
)
_KEEPS_ALL = words(r"\bkeep(?:ing)? (?:it )?(?:all|everything|the (?:whole|entire|full))\b")

# What stands before or after a later number.
_TOTAL = words(r"(?:^ ?/|\b(?:out|scale) of(?: the| my| a possible)?) ?$")
_PART_OF = words(r"\bof (?:the |my )?$")
_POINTS = words(r"[- ]point\b")
_LEGEND = words(r" ?(?:=|is\b|being\b|means\b|meaning\b)")
_KEEPING = words(
    r"\b(?:keep(?:s|ing)?|retain(?:ing)?|leav(?:es|ing)(?: me)?(?: with)?)(?: the (?:other|remaining))?:? $"
)
_FOR_ME = words(rf"(?: {UNIT})? (?:{_MINE}|left\b)")
_MEASURE = words(r"(?:(?: ?- ?| to | or )\w++|\+| or more)? (?:times?|(?:minute|hour|day|week|month|year)s?)\b")
_PERCENT = words(r"(?:-\d++)? ?(?:%|per ?cent\b)")
_OTHER_POINT = words(r"\b(?:or|to|and|maybe|perhaps|possibly|probably|almost|nearly) (?:an? )?$")
_MAX_NUMBERS = 12
_RANGE = re.compile(r"(?<![\d.])([-+]?\d{1,15})(?: ?- ?| to | ?/ ?|:)[$€£]?([-+]?\d{1,15})(?!\.?\d)")


def blurs_choice(rest: str) -> bool:
    """Whether the plain text after a label doubts it, or makes it hang on a condition."""
    remark = _REASON.split(rest, maxsplit=1)[0]
    return bool(_DOUBTED.match(remark) or _NOT_FINAL.match(remark) or _CONDITION.match(remark))


def blurs_amount(rest: str, value: Number | None, amount: Amount) -> bool:
    """Whether the plain text after a number makes it another, or names a second one."""
    if not rest:
        return False
    remark = _REASON.split(rest, maxsplit=1)[0]
    unit = _UNIT.match(remark)
    after_unit = remark[len(unit[0].rstrip(" )")) :] if unit else remark
    is_joined = remark[:1].isalnum() and after_unit == remark
    has_numeral = remark.lstrip()[:1].isnumeric() or any(each in "½¼¾⅓⅔²³" for each in remark)
    if is_joined or has_numeral or _ALTERED.match(remark):
        return True
    if any(hedge.match(after_unit) for hedge in (_NOT_FINAL, _CONDITION, _BOUNDED, _CARRIES_ON)):
        return True
    if amount.low <= 0 and _IS_KEPT.match(after_unit):
        return True
    if amount.low == 0 and value and _KEEPS_ALL.search(rest):
        return True
    return _names_another(after_unit, Decimal(str(value or 0)), amount)


def _names_another(remark: str, value: Decimal, amount: Amount) -> bool:
    """Whether a number in the remark is a second answer, or belongs to another scale."""
    low, high = Decimal(str(amount.low)), Decimal(str(amount.high))
    is_label = bool(_SET_APART.match(remark))
    # The scale, and the split that the value makes.
    restated = [(low, high), (value, high - value), (high - value, value)] if low == 0 else [(low, high)]

    def without_restated(pair: re.Match[str]) -> str:
        return "" if (Decimal(pair[1]), Decimal(pair[2])) in restated else pair[0]

    def is_harmless(number: WrittenNumber) -> bool:
        if _TOTAL.search(number.before):
            return number.value == high
        if _POINTS.match(number.after):
            return number.value in (high, high - low + 1)
        if _KEEPING.search(number.before) or _FOR_ME.match(number.after):
            return low == 0 and number.value == high - value
        if number.value == high and _PART_OF.search(number.before):
            return True
        if number.value in (low, high) and _LEGEND.match(number.after):
            return True
        if number.in_words and _is_mere_word(number):
            return True
        is_measure = _MEASURE.match(number.after) or (high != 100 and _PERCENT.match(number.after))
        return is_label and (number.value == value or bool(is_measure))

    numbers = list(islice(numbers_in(_RANGE.sub(without_restated, remark)), _MAX_NUMBERS + 1))
    return len(numbers) > _MAX_NUMBERS or not all(map(is_harmless, numbers))


def _is_mere_word(number: WrittenNumber) -> bool:
    """Whether a word for a number is part of a phrase: "no one", "zero trust", "two thirds"."""
    if _OTHER_POINT.search(number.before):
        return False
    follows_word = number.before.rstrip()[-1:].isalpha()
    leads_word = number.after[1:2].isalpha() and not re.match(f" {UNIT}", number.after)
    return leads_word or (number.value == 1 and follows_word)
