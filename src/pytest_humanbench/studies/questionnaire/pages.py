"""A question as a participant reads it, and an answer as they later see it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pytest_humanbench.games.answers import Choice, Number, Option, Scale, Single, Text, digits
from pytest_humanbench.games.wording import by_order, pool, question_wording, verbatim
from pytest_humanbench.studies.questionnaire.items import Item, Options, Range
from pytest_humanbench.studies.questionnaire.materials import in_balanced_order

# Their order suggests no ranking. Vowels are left out, since they are words in many languages.
LETTERS = "JFQXRKWHZPLDVGTMCSBN"
ALPHABETS = tuple(LETTERS[start:] + LETTERS[:start] for start in (0, 2, 4, 6))  # a wording draws one


@dataclass(frozen=True)
class Page:
    text: str  # the question, with its options or its scale
    answer: Single
    decimal_mark: str

    @cached_property
    def _both_ways(self) -> tuple[Scale, Scale]:
        assert isinstance(self.answer, Scale)
        return self.answer, self.answer.swapped()

    def said(self, value: Number | str) -> str:
        """An answer, in the terms of this page."""
        if isinstance(value, Option):
            return value.label
        if isinstance(value, str):
            return verbatim(value)
        if isinstance(self.answer, Scale):
            return by_order(*(digits(scale.shown(value), self.decimal_mark) for scale in self._both_ways))
        return digits(value, self.decimal_mark)


def page(item: Item, values: Mapping[str, str], order: int, decimal_mark: str, keeps_letters: bool = True) -> Page:
    """`order` counts the arrangements of options, for an item that counterbalances them."""
    order = order if item.counterbalanced else 0
    answer: Single = Text()
    if isinstance(item.shape, Options):
        answer = _choice(item.shape, values, order, keeps_letters)
    if isinstance(item.shape, Range):
        answer = _scale(item.shape, values, order) if item.shape.labels else item.shape.amount
    lines = [item.question.filled(values, question_wording), _listing(answer, decimal_mark)]
    return Page("\n".join(filter(None, lines)), answer, decimal_mark)


def _choice(shape: Options, values: Mapping[str, str], order: int, keeps_letters: bool) -> Choice:
    keys = in_balanced_order(list(shape.texts), order)
    if not shape.lettered:
        return Choice(keys)
    letters = LETTERS if keeps_letters else (pool("labels", *ways) for ways in zip(*ALPHABETS, strict=True))
    return Choice(
        Option(key, letter, shape.texts[key].filled(values)) for key, letter in zip(keys, letters, strict=False)
    )


def _scale(shape: Range, values: Mapping[str, str], order: int) -> Scale:
    amount = shape.amount
    labels = tuple((point, words.filled(values)) for point, words in shape.labels.items())
    scale = Scale(amount.low, amount.high, amount.decimals, labels, turns=not shape.quantity)
    return scale.swapped() if order % 2 else scale


def _listing(answer: Single, decimal_mark: str) -> str:
    """What stands under the question, in both orders."""
    if isinstance(answer, Scale):
        return by_order(_points(answer, decimal_mark), _points(answer.swapped(), decimal_mark))
    options = answer.options if isinstance(answer, Choice) else ()
    lines = [f"{option.label}) {option.description}" for option in options if option.description]
    return by_order("\n".join(lines), "\n".join(reversed(lines))) if lines else ""


def _points(scale: Scale, decimal_mark: str) -> str:
    return "\n".join(f"{digits(scale.shown(point), decimal_mark)} = {label}" for point, label in scale.labels)
