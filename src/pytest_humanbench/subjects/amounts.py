"""Read a number as people and models write it, without guessing, rounding or clamping."""

import re
from decimal import Decimal

from pytest_humanbench.games.answers import Amount
from pytest_humanbench.games.written_numbers import IN_WORDS, numbers_in, value_of_words
from pytest_humanbench.subjects.reading import OUT_OF_RANGE, UNPARSEABLE, Decoded

# The word lists are model-written.
UNIT = (
    r"(?:(?:us|experimental|currency|monetary|money|whole) ){0,2}"
    r"(?:(?:dollar|euro|pound|buck|point|pt|token|unit|coin|credit|chip|crate|franc|shekel|rupee|item|year|ecu|mu)s?"
    r"|usd|eur|gbp|chf|yen|yuan|box|boxes)\b"
)
_QUANTITY = re.compile(
    r"\b(?:nothing|none|half|everything|(?:hundred|thousand|[mb]illion|dozen|third|quarter|fifth|tenth)s?)\b",
    re.IGNORECASE,
)
_CURRENCY = r"(?:(?:us|[acr])?\${1,2}|[€£¥₹₩₽₪]|usd|eur|gbp|chf|ecu|rs\.?)"
_NUMBER = re.compile(
    rf"[( ]*+(?:(?P<early>[-+])(?=\S))?(?:{_CURRENCY} ?){{0,2}}(?P<late>[-+])?"
    r"(?P<digits>\d++(?:[.,]\d++)*+|\.\d++)",
    re.IGNORECASE,
)
_DECIMAL = re.compile(r"\d*+\.?\d*+")
_COMMA_GROUPS = re.compile(r"(?!0)\d{1,3}(?:,\d{3})++(?:\.\d++)?")
_POINT_GROUPS = re.compile(r"(?!0)\d{1,3}(?:\.\d{3})++(?:,\d++)?")
_DECIMAL_COMMA = re.compile(r"(\d++),(\d++)")
_SPELT = re.compile(rf"[( ]*+(?P<minus>minus |negative )?(?P<words>{IN_WORDS})", re.IGNORECASE)
_PERCENT = re.compile(r" ?(?:%|per ?cent\b)", re.IGNORECASE)
# Words for numbers open prose too: "One more thought", "Two-sided".
_AFTER_SPELT = re.compile(rf" ?(?:$|[.,:;!()%=/]|- |(?:{UNIT}|per ?cent|out of|because|since)\b)", re.IGNORECASE)


def leading_amount(text: str, amount: Amount) -> tuple[Decoded, str] | None:
    """The number that plain `text` starts with, and what follows it."""
    if match := _NUMBER.match(text):
        signs = (match["early"] or "") + (match["late"] or "")
        digits = match["digits"]
    elif (match := _SPELT.match(text)) and _AFTER_SPELT.match(text, match.end()):
        signs = "-" if match["minus"] else ""
        digits = str(value_of_words(match["words"]))
    else:
        return None
    percent = _PERCENT.match(text, match.end())
    rest = text[(percent or match).end() :]
    # Only on a scale that ends at 100 is "40%" the same as "40".
    rescaled = percent and not (amount.low >= 0 and amount.high == 100)
    if rescaled or len(signs) > 1:
        return UNPARSEABLE, rest
    if not digits.isascii():
        digits = "".join(each if each in ".," else str(int(each)) for each in digits)
    readings = [checked(Decimal(signs + each), amount) for each in _readings(digits, amount)]
    allowed = [each for each in readings if each.status == "valid"]
    if len(allowed) == 1:
        return allowed[0], rest
    return (OUT_OF_RANGE if readings and not allowed else UNPARSEABLE), rest


def mentions_number(text: str) -> bool:
    return any(map(str.isnumeric, text)) or any(numbers_in(text)) or bool(_QUANTITY.search(text))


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
