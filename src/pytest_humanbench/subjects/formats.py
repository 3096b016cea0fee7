"""How an answer is asked for: the closing instruction, the JSON schema and the scored form."""

import json
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pytest_humanbench.games.answers import Amount, Answer, Choice, Fields, Number, Single, Text
from pytest_humanbench.models.exchange import AnswerMode, Blank, Form

_ASK_AGAIN = "Your last reply could not be read; please answer in exactly the format asked for."
_ASK_BRIEFLY = "Your last reply was cut off; please answer more briefly, in the format asked for."


def instruction(answer: Answer, mode: AnswerMode, reasoning: bool) -> str:
    """The prompt's closing lines: what is allowed and how to write it. No example, which would anchor."""
    if isinstance(answer, Text):
        return ""
    if mode == "json":
        keys = {"reasoning": "your reasoning, as a string"} if reasoning else {}
        keys |= {name: _allowed(part) for name, part in json_parts(answer).items()}
        opening = "this key" if len(keys) == 1 else "these keys, in this order"
        lines = [f'"{name}": {allowed}' for name, allowed in keys.items()]
        return "\n".join([f"Reply with only one JSON object, with {opening}:", *lines])
    if isinstance(answer, Fields):
        allowed = [f"Your answer for {name} must be {_allowed(part)}." for name, part in answer.parts.items()]
        lines = [f"### {name}: <answer>" for name in answer.parts]
    else:
        allowed = [f"Your answer must be {_allowed(answer)}."]
        lines = ["### <answer>"]
    shape = "one line in this form" if len(lines) == 1 else "these lines, in this form"
    how = f"Your answer comes last: end your reply with {shape}:" if reasoning else f"Reply with only {shape}:"
    return "\n".join([*allowed, how, *lines])


def schema(answer: Answer, reasoning: bool) -> dict[str, Any] | None:
    """The JSON schema of a `json` reply, or None for a free reply."""
    if isinstance(answer, Text):
        return None
    properties = {"reasoning": {"type": "string"}} if reasoning else {}
    properties |= {name: _property(part) for name, part in json_parts(answer).items()}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def form(answer: Answer, reasoning: bool) -> Form | None:
    """The lines of a `scored` reply, or None for a free reply."""
    if isinstance(answer, Text):
        return None
    if isinstance(answer, Fields):
        return Form(tuple(_blank(f"### {name}: ", part) for name, part in answer.parts.items()), reasoning)
    return Form((_blank("### ", answer),), reasoning)


def reminder(status: str) -> str:
    """The sentence added when a question is asked again after a reply with this status.

    It speaks of the form alone. A model told that its answer was not allowed would move away from the bounds.
    """
    return _ASK_BRIEFLY if status == "truncated" else _ASK_AGAIN


def json_parts(answer: Answer) -> Mapping[str, Single]:
    """The keys of a `json` reply that hold answers."""
    return answer.parts if isinstance(answer, Fields) else {"answer": answer}


def _allowed(part: Single) -> str:
    if isinstance(part, Text):
        return "one line of text"
    if isinstance(part, Choice):
        labels = [option.label for option in part.options]
        if any("," in label for label in labels):
            labels = [json.dumps(label, ensure_ascii=False) for label in labels]
        return "one of: " + ", ".join(labels)
    span = f"from {_digits(part.low)} to {_digits(part.high)}"
    if part.decimals:
        return f"a number {span} with at most {part.decimals} decimal places"
    return f"a whole number {span}"


def _property(part: Single) -> dict[str, Any]:
    if isinstance(part, Text):
        return {"type": "string"}
    if isinstance(part, Choice):
        return {"type": "string", "enum": [str(option.label) for option in part.options]}
    if part.decimals:
        return {"type": "number", "minimum": _json_number(part.low), "maximum": _json_number(part.high)}
    return {"type": "integer", "minimum": math.ceil(part.low), "maximum": math.floor(part.high)}


def _blank(prefix: str, part: Single) -> Blank:
    if isinstance(part, Amount):
        return Blank(prefix, low=_digits(part.low), high=_digits(part.high), decimals=part.decimals)
    if isinstance(part, Choice):
        return Blank(prefix, options=tuple(str(option.label) for option in part.options))
    return Blank(prefix, max_tokens=part.max_tokens)


def _digits(number: Number) -> str:
    """The number with no exponent and no trailing zeros."""
    text = format(Decimal(str(number)), "f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def _json_number(number: Number) -> int | float:
    return int(number) if number == int(number) else float(number)
