"""The typed, bounded answers that a game can ask for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self, TypeAlias

Number: TypeAlias = int | float | Decimal


def digits(number: Number, decimal_mark: str = ".") -> str:
    """The number with no exponent and no trailing zeros."""
    if type(number) is int:
        return str(number)
    text = format(Decimal(str(number)), "f")
    return text.rstrip("0").rstrip(".").replace(".", decimal_mark) if "." in text else text


@dataclass(frozen=True)
class Amount:
    """A number from `low` to `high`, both included, with at most `decimals` places.

    It is answered as an int when `decimals` is 0, as a Decimal when `high` is one, and otherwise as a float.
    """

    low: Number
    high: Number
    decimals: int = 0

    def __post_init__(self) -> None:
        if not self.low <= self.high:
            raise ValueError(f"Amount needs low <= high, got {self.low} and {self.high}")

    def typed(self, number: Decimal) -> Number:
        if not self.decimals:
            return int(number)
        return number if isinstance(self.high, Decimal) else float(number)


@dataclass(frozen=True)
class OpenEnded(Amount):
    """A whole number whose bounds the participant is not told, since they would anchor. They only filter answers."""


@dataclass(frozen=True)
class Scale(Amount):
    """An amount with labelled points. Its value is always in the declared direction, however it was shown."""

    labels: tuple[tuple[Number, str], ...] = ()  # by value, in the order shown
    turns: bool = True  # whether its labels can change their numbers, which those of a quantity cannot
    turned: bool = False

    def swapped(self) -> Self:
        """The scale from its other end."""
        return replace(self, labels=self.labels[::-1], turned=self.turns and not self.turned)

    def shown(self, value: Number) -> Number:
        """The number that stands for a value, which is also the value that a number stands for."""
        if not self.turned:
            return value
        return self.typed(Decimal(str(self.low)) + Decimal(str(self.high)) - Decimal(str(value)))


class Option(str):
    """A choice's value: equal to its key, and shown to participants as its label."""

    label: str
    description: str  # what the prompt lists under the label, and a reply may repeat

    def __new__(cls, key: str, label: str | None = None, description: str = "") -> Self:
        option = super().__new__(cls, key)
        option.label = key if label is None else label
        option.description = description
        return option

    def __format__(self, spec: str) -> str:
        return format(self.label, spec)


@dataclass(frozen=True, init=False)
class Choice:
    """One of several options, given as labels or as a mapping from key to label."""

    options: tuple[Option, ...]

    def __init__(self, options: Iterable[str] | Mapping[str, str]) -> None:
        if isinstance(options, Mapping):
            listed = tuple(Option(key, label) for key, label in options.items())
        else:
            listed = tuple(each if isinstance(each, Option) else Option(each) for each in options)
        if len(listed) < 2 or len({option.label.casefold() for option in listed}) < len(listed):
            raise ValueError("Choice needs at least two options, with labels that differ")
        object.__setattr__(self, "options", listed)

    def __getitem__(self, key: str) -> Option:
        return self.options[self.options.index(key)]


@dataclass(frozen=True)
class Text:
    """Free text: the whole reply, or one line of it inside `Fields`."""

    max_tokens: int = 300


Single: TypeAlias = Amount | Choice | Text


@dataclass(frozen=True)
class Fields:
    """Several named answers in one reply; answered as a dict."""

    parts: Mapping[str, Single]


Answer: TypeAlias = Single | Fields
