"""The questions of a study, each as one setting asks it, and the scores that are made of them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import exp, log, sqrt
from typing import Literal, TypeAlias

from pytest_humanbench.games.answers import Amount
from pytest_humanbench.studies.questionnaire.schema import Order, Transform
from pytest_humanbench.studies.questionnaire.selections import Value, Where
from pytest_humanbench.studies.questionnaire.texts import Words


@dataclass(frozen=True)
class Range:
    amount: Amount
    labels: Mapping[int | float, Words]  # by point, from the lowest
    quantity: bool = False  # its numbers mean something by themselves, so they cannot be turned round
    transform: Transform | None = None  # of the answers, before they are measured

    @property
    def bounds(self) -> tuple[float, float]:
        return float(self.amount.low), float(self.amount.high)


@dataclass(frozen=True)
class Options:
    texts: Mapping[str, Words]  # by key, in the declared order
    lettered: bool  # listed under neutral letters; otherwise each is answered by its own text
    bare: bool = False  # declared not to be described in the texts, whose order stays


@dataclass(frozen=True)
class FreeText:
    pass


Shape: TypeAlias = Range | Options | FreeText
CheckKind: TypeAlias = Literal["comprehension", "manipulation"]
_TRANSFORMS: Mapping[Transform, Callable[[float], float]] = {"sqrt": sqrt, "log": log}
_INVERSES: Mapping[Transform, Callable[[float], float]] = {"sqrt": lambda root: root**2, "log": exp}


@dataclass(frozen=True)
class Item:
    name: str
    question: Words
    shape: Shape
    reverse: bool = False
    counted: tuple[str, ...] = ()  # the options that count as 1, where a number is needed
    correct: tuple[Value, ...] = ()
    order: Order | None = None  # of its options, or the direction of its scale
    once: Literal["before", "after"] | None = None  # None: in every round
    check: CheckKind | None = None

    @property
    def counterbalanced(self) -> bool:
        return self.order == "counterbalanced"

    @property
    def texts(self) -> Iterator[Words]:
        yield self.question
        if isinstance(self.shape, Range):
            yield from self.shape.labels.values()
        if isinstance(self.shape, Options):
            yield from self.shape.texts.values()

    @property
    def bounds(self) -> tuple[float, float]:
        return self.shape.bounds if isinstance(self.shape, Range) else (0, 1)

    @property
    def point_bounds(self) -> tuple[float, float]:
        return (0, 1) if self.correct else self.measured_bounds

    @property
    def transform(self) -> Transform | None:
        return self.shape.transform if isinstance(self.shape, Range) else None

    @property
    def measured_bounds(self) -> tuple[float, float]:
        return self.measured(self.bounds[0]), self.measured(self.bounds[1])

    def measured(self, answer: float) -> float:
        return _TRANSFORMS[self.transform](answer) if self.transform else answer

    def unmeasured(self, measure: float) -> float:
        return _INVERSES[self.transform](measure) if self.transform else measure

    def points(self, answer: Value) -> float:
        """What an answer adds to a score: reversed if the item is; or 1 if it is counted or correct."""
        low, high = self.point_bounds
        ones = self.counted or self.correct
        points = float(answer in ones) if ones else self.measured(float(answer))
        return low + high - points if self.reverse else points


@dataclass(frozen=True)
class Score:
    name: str
    items: tuple[str, ...]
    summed: bool = False  # otherwise it is their mean


@dataclass(frozen=True)
class Check:
    """An item that tests the participant. It has correct answers, or else is expected higher in one part."""

    item: str
    kind: CheckKind
    higher: Where | None = None
    lower: Where | None = None
