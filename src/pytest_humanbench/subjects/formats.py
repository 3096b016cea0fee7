"""How an answer is asked for: the closing instruction, the JSON schema and the scored form."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pytest_humanbench.games.answers import Amount, Answer, Choice, Fields, Number, OpenEnded, Single, Text, digits
from pytest_humanbench.games.generator import pick
from pytest_humanbench.games.language import ENGLISH, Language, language_files, packaged_language
from pytest_humanbench.models.exchange import AnswerMode, Blank, Form
from pytest_humanbench.subjects.allowed import answer_count, nth_answer

# Engines write numbers with 0 to 9 and a point. Up to so many are spelt out for them in another language's way.
MOST_SPELT_OUT = 1024
OPEN_ENDED_TOKENS = 32
# Only games in English have several answers in one reply. Model-written, and in step with languages/en.toml.
FIELD_MUST_BE = (
    "Your answer for {name} must be {allowed}.",
    "For {name}, answer with {allowed}.",
    "A valid answer for {name} is {allowed}.",
    "What you enter for {name} has to be {allowed}.",
)
_REPLY_LINES = (
    "Reply with only these lines, in this form:",
    "Write the following lines and nothing else, in this format:",
    "Your whole reply is these lines, laid out as follows:",
    "Use this pattern for the lines of your reply, and add no other text:",
)
_REPLY_LINES_LAST = (
    "Your answer comes last: end your reply with these lines, in this form:",
    "Write the following lines at the very end, in this format:",
    "Your reply closes with these lines, laid out as follows:",
    "Use this pattern for the final lines of your reply, which hold your answer:",
)


def instruction(
    answer: Answer, mode: AnswerMode, reasoning: bool, language: Language = ENGLISH, wording: int = 0
) -> str:
    """The prompt's closing lines: what is allowed and how to write it. No example, which would anchor."""

    def drawn(part: str, ways: Sequence[str]) -> str:
        return ways[pick(wording, part, len(ways))]

    said = language.sentences
    if isinstance(answer, Text):
        return ""
    if mode == "json":
        keys = {said.json_reasoning_key: said.json_reasoning} if reasoning else {}
        keys |= {name: _allowed(part, language, ".") for name, part in json_parts(answer, language).items()}
        lines = [f'"{name}": {allowed}' for name, allowed in keys.items()]
        return "\n".join([drawn("instruction", language.ways("json_one" if len(keys) == 1 else "json_many")), *lines])
    if isinstance(answer, Fields):
        must_be = drawn("bounds", FIELD_MUST_BE)
        allowed = [must_be.format(name=name, allowed=_allowed(part, language)) for name, part in answer.parts.items()]
        lines = [f"### {name}: <answer>" for name in answer.parts]
    else:
        allowed = [drawn("bounds", language.ways("must_be")).format(allowed=_allowed(answer, language))]
        lines = [f"### <{said.answer_word}>"]
    if len(lines) == 1:
        ways = language.ways("reply_last" if reasoning else "reply_line")
    else:
        ways = _REPLY_LINES_LAST if reasoning else _REPLY_LINES
    return "\n".join([*allowed, drawn("instruction", ways), *lines])


def without_instruction(prompt: str) -> str:
    """A stored prompt up to the end of its question. Whole, if its instruction is not in a packaged sentence."""
    languages = map(packaged_language, language_files())
    templates = [way for each in languages for name in ("must_be", "json_one", "json_many") for way in each.ways(name)]
    openings = {template.partition("{")[0] for template in templates} - {""}
    start = max(prompt.rfind(f"\n{opening}") for opening in openings)
    return prompt[:start].rstrip() if start > 0 else prompt


def schema(answer: Answer, reasoning: bool, language: Language = ENGLISH) -> dict[str, Any] | None:
    """The JSON schema of a `json` reply, or None for a free reply."""
    if isinstance(answer, Text):
        return None
    properties = {language.sentences.json_reasoning_key: {"type": "string"}} if reasoning else {}
    properties |= {name: _property(part) for name, part in json_parts(answer, language).items()}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def form(answer: Answer, reasoning: bool, language: Language = ENGLISH) -> Form | None:
    """The lines of a `scored` reply, or None for a free reply."""
    if isinstance(answer, Text):
        return None
    if isinstance(answer, Fields):
        return Form(tuple(_blank(f"### {name}: ", part) for name, part in answer.parts.items()), reasoning)
    if isinstance(answer, OpenEnded):  # a form with bounds would force a number between them
        return Form((Blank("### ", max_tokens=OPEN_ENDED_TOKENS),), reasoning)
    if isinstance(answer, Amount):
        has_comma = bool(answer.decimals) and language.sentences.decimal_mark == ","
        if (has_comma or language.digits) and answer_count(answer) <= MOST_SPELT_OUT:
            return Form((Blank("### ", options=_spellings(answer, language)),), reasoning)
        if has_comma:  # to allow only a point would leave mostly whole numbers
            return None
    return Form((_blank("### ", answer),), reasoning)


def one_spelling(reply: str, answer: Answer, language: Language) -> str:
    """An allowed reply to a form, the same for all the spellings of one number."""
    if language is ENGLISH or not isinstance(answer, Amount):
        return reply
    number = Decimal(reply.removeprefix("### ").replace(",", "."))
    return f"### {digits(number, language.sentences.decimal_mark)}"


def reminder(status: str, language: Language = ENGLISH) -> str:
    """The sentence added when a question is asked again after a reply with this status.

    It speaks of the form alone. A model told that its answer was not allowed would move away from the bounds.
    """
    return language.sentences.ask_briefly if status == "truncated" else language.sentences.ask_again


def json_parts(answer: Answer, language: Language = ENGLISH) -> Mapping[str, Single]:
    """The keys of a `json` reply that hold answers."""
    return answer.parts if isinstance(answer, Fields) else {language.sentences.json_answer_key: answer}


def _allowed(part: Single, language: Language, decimal_mark: str = "") -> str:
    said = language.sentences
    if isinstance(part, Text):
        return "one line of text"
    if isinstance(part, Choice):
        labels = [option.label for option in part.options]
        if any("," in label for label in labels):
            labels = [json.dumps(label, ensure_ascii=False) for label in labels]
        return said.one_of.format(options=", ".join(labels))
    if isinstance(part, OpenEnded):
        return said.any_whole_number
    low, high = (digits(bound, decimal_mark or said.decimal_mark) for bound in (part.low, part.high))
    return (said.decimal_number if part.decimals else said.whole_number).format(
        low=low, high=high, decimals=part.decimals
    )


def _property(part: Single) -> dict[str, Any]:
    if isinstance(part, Text):
        return {"type": "string"}
    if isinstance(part, Choice):
        return {"type": "string", "enum": [str(option.label) for option in part.options]}
    if isinstance(part, OpenEnded):
        return {"type": "integer"}
    if part.decimals:
        return {"type": "number", "minimum": _json_number(part.low), "maximum": _json_number(part.high)}
    return {"type": "integer", "minimum": math.ceil(part.low), "maximum": math.floor(part.high)}


def _blank(prefix: str, part: Single) -> Blank:
    if isinstance(part, Amount):
        return Blank(prefix, low=digits(part.low), high=digits(part.high), decimals=part.decimals)
    if isinstance(part, Choice):
        return Blank(prefix, options=tuple(str(option.label) for option in part.options))
    return Blank(prefix, max_tokens=part.max_tokens)


@lru_cache(maxsize=256)
def _spellings(amount: Amount, language: Language) -> tuple[str, ...]:
    """Every allowed number with the language's decimal mark, in 0 to 9 and in its own digits."""
    numbers = (nth_answer(amount, place) for place in range(answer_count(amount)))
    spelt = [language.number(each) for number in numbers for each in _padded(number, amount.decimals)]
    own = str.maketrans("0123456789", language.digits) if language.digits else {}
    return tuple(dict.fromkeys([*spelt, *(each.translate(own) for each in spelt)]))


def _padded(number: Number, decimals: int) -> Iterator[str]:
    """The number with as few places as it needs, and with each count up to `decimals`: 5, 5.0 and 5.00."""
    for places in range(len(digits(number).partition(".")[2]), decimals + 1):
        yield f"{Decimal(str(number)):.{places}f}"


def _json_number(number: Number) -> int | float:
    return int(number) if number == int(number) else float(number)
