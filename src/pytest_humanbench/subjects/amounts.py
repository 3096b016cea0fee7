"""Read a number as people and models write it, without guessing, rounding or clamping."""

import re
from decimal import Decimal

from pytest_humanbench.games.answers import Amount
from pytest_humanbench.subjects.reading import OUT_OF_RANGE, UNPARSEABLE, Decoded

_CURRENCY = r"(?:(?:us|[acr])?\${1,2}|[€£¥₹₩₽₪]|usd|eur|gbp|chf|ecu|rs\.?)"
_NUMBER = re.compile(
    rf"[( ]*+(?:(?P<early>[-+])(?=\S))?(?:{_CURRENCY} ?){{0,2}}(?P<late>[-+])?"
    r"(?P<digits>\d++(?:[.,]\d++)*+|\.\d++)(?P<percent> ?(?:%|per ?cent\b))?",
    re.IGNORECASE,
)
_DECIMAL = re.compile(r"\d*+\.?\d*+")
_COMMA_GROUPS = re.compile(r"(?!0)\d{1,3}(?:,\d{3})++(?:\.\d++)?")
_POINT_GROUPS = re.compile(r"(?!0)\d{1,3}(?:\.\d{3})++(?:,\d++)?")
_DECIMAL_COMMA = re.compile(r"(\d++),(\d++)")
_OUT_OF = re.compile(r"\(?\bout of (?:the |my )?[$€£]?(\d{1,15})\b(?![.,]\d)", re.IGNORECASE)
_KEPT = re.compile(
    r"(?:[(,;.] ?|- |\band )(?:and )?(?:i(?:'ll| will| would)? keep|keeping) (?:the (?:other|remaining) )?"
    r"[$€£]?(\d{1,15})\b(?![.,]\d)(?: (?:dollars|points|tokens))?(?: for myself)?\)?\.?$",
    re.IGNORECASE,
)

# The word lists are model-written.
_NUMBER_WORD = re.compile(
    r"\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|nothing|none"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|(?:hundred|thousand|[mb]illion|dozen|third|quarter|fifth|tenth)s?|half)\b",
    re.IGNORECASE,
)
# The number may be what is kept, and not what was asked for.
_IS_KEPT = re.compile(r"\W*+(?:\w++ )?(?:keep|kept|retained|remaining|left)\W*+$", re.IGNORECASE)
_KEEPS_ALL = re.compile(r"\bkeep(?:ing)? (?:it )?(?:all|everything|the (?:whole|entire|full))\b", re.IGNORECASE)
# What would make the number mean another: a scale, an ordinal, arithmetic or a bound.
_ALTERED = re.compile(
    r"[ )]*+(?:(?:[kmbx]|bn|mn|mil|grand|lakhs?|crores?|cents?|pence|pennies|st|nd|rd|th|-?ish|times|squared"
    r"|pi|plus|minus)\b|[-+]$|[+×÷^=<>/%‰¢π\\])",
    re.IGNORECASE,
)


def leading_amount(text: str, amount: Amount) -> tuple[Decoded, str] | None:
    """The number that plain `text` starts with, and what follows it."""
    match = _NUMBER.match(text)
    if not match:
        return None
    rest = _without_restatement(text[match.end() :], match["digits"], amount)
    # Only on a scale that ends at 100 is "40%" the same as "40".
    rescaled = match["percent"] and not (amount.low >= 0 and amount.high == 100)
    two_signs = match["early"] and match["late"]
    if rescaled or two_signs or _ALTERED.match(rest) or mentions_number(rest):
        return UNPARSEABLE, rest
    is_zero = not match["digits"].strip("0.")
    if _IS_KEPT.match(rest) or (_KEEPS_ALL.search(rest) and not is_zero):
        return UNPARSEABLE, rest
    sign = match["early"] or match["late"] or ""
    digits = match["digits"]
    if not digits.isascii():
        digits = "".join(each if each in ".," else str(int(each)) for each in digits)
    readings = [checked(Decimal(sign + each), amount) for each in _readings(digits, amount)]
    allowed = [each for each in readings if each.status == "valid"]
    if len(allowed) == 1:
        return allowed[0], rest
    return (OUT_OF_RANGE if readings and not allowed else UNPARSEABLE), rest


def _without_restatement(rest: str, digits: str, amount: Amount) -> str:
    """What follows a number, less the parts that only say it again: "40 out of 100 (I keep 60)"."""
    total = _OUT_OF.search(rest)
    if total and int(total[1]) == amount.high:
        rest = rest[: total.start()] + rest[total.end() :]
    kept = _KEPT.search(rest) if amount.low == 0 else None
    if kept and digits == f"{amount.high - int(kept[1]):g}":
        rest = rest[: kept.start()].rstrip()
    return rest


def mentions_number(text: str) -> bool:
    return any(map(str.isnumeric, text)) or bool(_NUMBER_WORD.search(text))


def checked(number: Decimal, amount: Amount) -> Decoded:
    """The finite `number` as the amount's value, if it is within the bounds and has no extra places."""
    if not Decimal(str(amount.low)) <= number <= Decimal(str(amount.high)):
        return OUT_OF_RANGE
    if not number:
        return Decoded("valid", amount.typed(Decimal(0)))  # never minus zero
    _, digits, exponent = number.as_tuple()
    extra = -int(exponent) - amount.decimals
    if extra > 0 and any(digits[-extra:]):
        return OUT_OF_RANGE
    return Decoded("valid", amount.typed(number))


def _readings(digits: str, amount: Amount) -> list[str]:
    """Every number that digits with commas and points could stand for."""
    readings = []
    if _DECIMAL.fullmatch(digits):
        readings.append(digits)
        # "1.000" could be a thousand, but that alone never makes "1.234" an allowed whole number.
        doubtful = amount.decimals < 3 and checked(Decimal(digits), amount).status == "valid"
        if not doubtful:
            return readings
    if _POINT_GROUPS.fullmatch(digits):
        readings.append(digits.replace(".", "").replace(",", "."))
    if _COMMA_GROUPS.fullmatch(digits):
        readings.append(digits.replace(",", ""))
    pair = _DECIMAL_COMMA.fullmatch(digits)
    if pair and len(pair[2]) <= amount.decimals:
        is_split = len(pair[1]) < 16 and int(pair[1]) + int(pair[2]) == amount.high  # "40,60" of 100
        if not is_split:
            readings.append(digits.replace(",", "."))
    return readings
