"""Whether a reply bears out a judge's reading. This can reject a reading, but never makes one.

The word lists are model-written.
"""

import re
from collections.abc import Iterator
from math import isclose

from pytest_humanbench.games.written_numbers import IN_WORDS, value_of_words

_CLOSE = 0.01  # replies round
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "cents": 0.01, "grams": 1e-3, "g": 1e-3, "ml": 1e-3}
_NUMBER = re.compile(
    rf"(?:(?P<digits>\d{{1,3}}(?:,\d{{3}})++(?:\.\d+)?|\d++(?:\.\d+)?|\.\d+)|(?P<words>{IN_WORDS}))"
    rf"(?: ?(?:(?P<percent>\\?%|per ?cent)|(?P<scale>{'|'.join(_SCALES)})\b))?"
)
_PAIR = re.compile(r"(?<![\d.])(\d{1,3}) ?[/:–-] ?(\d{1,3})(?!\.?\d)")
_SHARES = {
    r"\b(?:hal(?:f|ves)|equal(?:ly)?|evenly|even (?:split|division)|fifty.fifty)\b|½": 1 / 2,
    r"\b(?:a|one|two).thirds?\b|[⅓⅔]": 1 / 3,
    r"\bquarters?\b|[¼¾]": 1 / 4,
}
_LIST_NUMBER = re.compile(r"^[ \t*#]*+\d{1,2}[.)] ", re.MULTILINE)

_VERB = r"\b(?:keep|kept|retain|tak|giv|gave|pass|send|donat|hand|offer|assign|allocat|transfer|get|receiv|leav)\w{0,4}"
_NEAR = r"(?: [^\s.!?:]{1,30}+){0,3}? [^\w\s]{0,8}"
_OWNER = r"(?:(?:to|for|with) (?:me|myself|them|(?:an|the )other)|mine|yours|theirs)\b"
_WHOLE = r"(?:all|everything|nothing|none|anything|entire|entirety|whole|full)\b"
_ALL_OR_NOTHING = re.compile(
    rf"{_VERB}{_NEAR}{_WHOLE}|{_VERB}(?: them| you| it)?(?: the| my)? \W{{0,8}}TOTAL"
    rf"|\b(?:{_WHOLE}|TOTAL){_NEAR}{_OWNER}"
    r"|\b(?:me|myself|you|participant)\W{0,8}:\W{0,8}TOTAL|\b(?:keep|giv|pass|donat)\w{0,4} it\b"
)

# Who is said to get a part. "You" is left out, since a reply may address either side.
_ME = r"(?:me|myself)\b"
_THEM = (
    r"(?:them|him|her|(?:the |an)other(?: (?:person|participant|player|party))?"
    r"|the (?:recipient|responder|receiver|stranger))\b"
)
_I = r"(?:\bi(?:'ll|'d| will| would)?(?: (?:choose|decide|like|prefer|propose) to){0,2}|\band|,)(?: just| only)?"
_ABOUT = r"(?: (?:the|remaining|other|just|only|about|exactly))* [$€£]?$"
_BEFORE_KEPT = re.compile(rf"(?:{_I} (?:keep|retain)(?:ing)?|\bgiv(?:e|ing) {_ME}|(?:^|\n)\W*+(?:for )?{_ME}:){_ABOUT}")
_BEFORE_GIVEN = re.compile(
    rf"(?:{_I} (?:giv|offer|send|pass|donat|transfer)(?:e|ing)?(?: away| on| {_THEM})?"
    rf"|\b{_THEM}(?: would| will| should)? (?:gets?|receives?)|(?:^|\n)\W*+(?:for )?(?:{_THEM}|other \w++):){_ABOUT}"
)
_GOOD = r"(?: (?!and\b)[a-z]++(?: of \w++)?)?"
_AFTER_KEPT = re.compile(rf"{_GOOD} (?:to|for) {_ME}")
_AFTER_GIVEN = re.compile(rf"{_GOOD} (?:to|for) {_THEM}")
_OF_A_PART = re.compile(r" ?[/:-]\d|[- ](?:half|third|quarter|fifth|tenth)| (?:more|less|extra|milli|sat|cent\b)")
_KEEPS_ALL = re.compile(rf"{_I} (?:keep(?:ing)? (?:it all|everything|all of it)|giv(?:e|ing)(?: {_THEM})? nothing)\b")
_GIVES_ALL = re.compile(rf"{_I} (?:keep(?:ing)? nothing|giv(?:e|ing)(?: {_THEM})? (?:it all|everything|all of it))\b")
_HALVES = re.compile(
    rf"{_I} (?:(?:keep|give) half\b|(?:split|divide|share)(?: \S{{1,30}}){{0,4}} (?:equally|evenly)\b)"
)
_WEIGHS = re.compile(r"\b(?:if|could|might|may|can|option|alternatively|or|than|not|example|instead of)\b|n't")
_TURN = re.compile(r"\b(?:but|so|however|therefore)\b|;")
_RECONSIDERS = re.compile(r"\b(?:actually|on reflection|second thoughts?|instead\b(?! of)|final|in the end)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s++|\n")
_DECORATION = str.maketrans("’", "'", "*_[]`\\")
_CLOSING = 20_000  # characters, at the end of a reply, in which its decision is looked for
_REACH = 80  # characters before a number


def supports(reply: str, kept: float, given: float) -> bool:
    """True if the reply names either part, and the reading agrees with it wherever it says who gets what."""
    text = _LIST_NUMBER.sub("", reply.lower())
    total = kept + given
    stated = _settled_shares(text[-_CLOSING:].translate(_DECORATION), total)
    if stated and not any(abs(share - kept / total) <= 2 * _CLOSE for share in stated):
        return False
    return _names_a_part(text, kept, given)


def _names_a_part(text: str, kept: float, given: float) -> bool:
    """Whether the text names either part, as an amount or as a share."""
    total, smaller = kept + given, min(kept, given)
    amounts = [_value(number) for number in _NUMBER.finditer(text) if not number["percent"]]
    if any(abs(min(share, 1 - share) - smaller / total) <= _CLOSE for share in _shares(text)):
        return True
    if smaller:
        return any(isclose(amount, part, rel_tol=_CLOSE) for amount in amounts for part in (kept, given))
    # Most replies repeat the total, so all or nothing takes more than that.
    marked = _NUMBER.sub(lambda found: "TOTAL" if isclose(_value(found), total, rel_tol=_CLOSE) else found[0], text)
    return 0 in amounts or bool(_ALL_OR_NOTHING.search(marked))


def _settled_shares(text: str, total: float) -> list[float]:
    """The shares kept that the text states since it last changed its mind, less those that it only weighs."""
    settled: list[float] = []
    for sentence in _SENTENCE_END.split(text):
        if _RECONSIDERS.search(sentence):
            settled.clear()
        for clause in _TURN.split(sentence):
            # A reason or a contrast may follow the decision: "I give 3, as I do not need it all".
            decision = _WEIGHS.split(clause, maxsplit=1)[0]
            settled += _shares_kept(decision, total)
    return settled


def _shares_kept(sentence: str, total: float) -> Iterator[float]:
    """The share that the writer keeps, by each part that a sentence assigns to a side."""
    if _KEEPS_ALL.search(sentence):
        yield 1
    if _GIVES_ALL.search(sentence):
        yield 0
    if _HALVES.search(sentence):
        yield 1 / 2
    for number in _NUMBER.finditer(sentence):
        before = sentence[max(0, number.start() - _REACH) : number.start()]
        share = _value(number) / (100 if number["percent"] else total)
        is_vague = number["words"] == "one" or before.endswith(("/", "of ", "of $", "of the ", "of the $"))
        if share > 1 + _CLOSE or is_vague or _OF_A_PART.match(sentence, number.end()):
            continue
        if _AFTER_KEPT.match(sentence, number.end()):
            yield share
        elif _AFTER_GIVEN.match(sentence, number.end()) or _BEFORE_GIVEN.search(before):
            yield 1 - share
        elif _BEFORE_KEPT.search(before):
            yield share


def _value(number: re.Match[str]) -> float:
    value = value_of_words(number["words"]) if number["words"] else float(number["digits"].replace(",", ""))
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
