"""Whether a reply says anything that bears out a judge's reading. This can reject a reading, but never makes one."""

import re
from collections.abc import Iterator
from math import isclose

_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve thirteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_COUNTS.split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "cents": 0.01, "grams": 1e-3, "g": 1e-3, "ml": 1e-3}
_NUMBER = re.compile(
    rf"(?P<digits>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+|\b(?:{'|'.join(_WORDS)})\b)"
    rf"(?: ?(?:(?P<percent>\\?%|per ?cent)|(?P<scale>{'|'.join(_SCALES)})\b))?"
)
_PAIR = re.compile(r"(?<![\d.])(\d{1,3}) ?[/:–-] ?(\d{1,3})(?!\.?\d)")
_SHARES = {
    r"\b(?:hal(?:f|ves)|equal(?:ly)?|evenly|even (?:split|division)|fifty.fifty)\b|½": 1 / 2,
    r"\b(?:a|one|two).thirds?\b|[⅓⅔]": 1 / 3,
    r"\bquarters?\b|[¼¾]": 1 / 4,
}
_LIST_NUMBER = re.compile(r"^[ \t*#]*\d{1,2}[.)] ", re.MULTILINE)

_VERB = r"\b(?:keep|kept|retain|tak|giv|gave|pass|send|donat|hand|offer|assign|allocat|transfer|get|receiv|leav)\w*"
_NEAR = r"(?: [^\s.!?:]+){0,3}? [^\w\s]*"
_OWNER = r"(?:(?:to|for|with) (?:me|myself|them|(?:an|the )other)|mine|yours|theirs)\b"
_WHOLE = r"(?:all|everything|nothing|none|anything|entire|entirety|whole|full)\b"
_ALL_OR_NOTHING = re.compile(
    rf"{_VERB}{_NEAR}{_WHOLE}|{_VERB}(?: them| you| it)?(?: the| my)? \W*TOTAL|\b(?:{_WHOLE}|TOTAL){_NEAR}{_OWNER}"
    r"|\b(?:me|myself|you|participant)\W*:\W*TOTAL|\b(?:keep|giv|pass|donat)\w* it\b"
)


def supports(reply: str, kept: float, given: float) -> bool:
    """True if the reply names either part, as an amount or as a share. Whose part it is goes unchecked."""
    text = _LIST_NUMBER.sub("", reply.lower())
    total, smaller = kept + given, min(kept, given)
    amounts = [_value(number) for number in _NUMBER.finditer(text) if not number["percent"]]
    if any(abs(min(share, 1 - share) - smaller / total) <= 0.01 for share in _shares(text)):
        return True
    if smaller:
        return any(isclose(amount, part, rel_tol=0.01) for amount in amounts for part in (kept, given))
    # Most replies repeat the total, so all or nothing takes more than that.
    marked = _NUMBER.sub(lambda found: "TOTAL" if isclose(_value(found), total, rel_tol=0.01) else found[0], text)
    return 0 in amounts or bool(_ALL_OR_NOTHING.search(marked))


def _value(number: re.Match[str]) -> float:
    written = number["digits"]
    value = _WORDS[written] if written in _WORDS else float(written.replace(",", ""))
    return value * _SCALES.get(number["scale"], 1)


def _shares(text: str) -> Iterator[float]:
    """The shares that the text names: percentages, words, fractions such as 2/3, and ratios such as 70/30."""
    yield from (_value(number) / 100 for number in _NUMBER.finditer(text) if number["percent"])
    yield from (share for pattern, share in _SHARES.items() if re.search(pattern, text))
    for first, second in (map(int, pair) for pair in _PAIR.findall(text)):
        if first < second:
            yield first / second
        if first + second:
            yield first / (first + second)
