"""All that a study shows to participants, and the course that one of them takes through it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import lcm
from typing import TypeVar

from pytest_humanbench.studies.questionnaire.arrangements import balanced_order, balanced_orders
from pytest_humanbench.studies.questionnaire.design import Condition, Factorial, Levels
from pytest_humanbench.studies.questionnaire.item_tables import Items
from pytest_humanbench.studies.questionnaire.items import Item, Options
from pytest_humanbench.studies.questionnaire.rows import Rows
from pytest_humanbench.studies.questionnaire.selections import Value
from pytest_humanbench.studies.questionnaire.texts import Words
from pytest_humanbench.studies.questionnaire.trials import Problem, Trials

T = TypeVar("T")


@dataclass(frozen=True)
class Occasion:
    """Who is asked, about what: it fills the texts, and is stored with each answer."""

    condition: Condition
    within: Levels = field(default_factory=dict)
    trial: Problem = field(default_factory=Problem)
    participant: int | None = None  # a row of the table, from 0


@dataclass(frozen=True, eq=False)
class Materials:
    design: Factorial
    items: Items
    intro: Words
    text: Words
    system: Words | None
    trials: Trials | None
    participants: Rows | None
    persona: Words
    paid: bool
    earlier_answers: bool
    items_counterbalanced: bool
    within_counterbalanced: bool
    unstored: Collection[str] = ()  # columns of the participants that the study does not use, such as names

    @property
    def rounds(self) -> int:
        return len(self.design.within) * (self.trials.each if self.trials else 1)

    def items_of(self, condition: Condition) -> Mapping[str, Item]:
        """Those that the condition asks in any round, each in one of its forms, in the declared order."""
        asked = {
            name: item for within in self.design.within for name, item in self.items.asked(condition, within).items()
        }
        return {name: asked[name] for name in condition.item_names or self.items.forms if name in asked}

    def questions(self, condition: Condition) -> Iterator[Item]:
        """An item for each question that a participant is asked."""
        yield from (item for item in self.items_of(condition).values() if item.once)
        for within in self.design.within:
            for item in self.items.asked(condition, within).values():
                yield from [item] * (0 if item.once else self.trials.each if self.trials else 1)

    def rotated(self, condition: Condition) -> Sequence[str]:
        """The items whose order is counterbalanced. Checks, and those that are asked once, keep their places."""
        items = self.items_of(condition).values() if self.items_counterbalanced else ()
        return [item.name for item in items if not (item.once or item.check)]

    def dimensions(self, condition: Condition) -> list[int]:
        """How many there are of: sets of trials; orders of levels, of items and of options; and participants."""
        option_orders = (
            balanced_orders(len(item.shape.texts)) if isinstance(item.shape, Options) else 2
            for item in self.questions(condition)
            if item.counterbalanced
        )
        return [
            self.trials.arrangements if self.trials else 1,
            balanced_orders(len(self.design.within)) if self.within_counterbalanced else 1,
            balanced_orders(len(self.rotated(condition))) or 1,
            lcm(*option_orders),
            len(self.participants) if self.participants else 1,
        ]

    def values(self, occasion: Occasion) -> dict[str, str]:
        """What fills each placeholder. A level's text may itself use the tables, and the factors above its own."""
        values = dict(occasion.trial.texts)
        if self.participants and occasion.participant is not None:
            values |= self.participants.texts(occasion.participant)
        levels = {**occasion.condition.levels, **occasion.within}
        for name, factor in self.design.factors.items():
            for placeholder, words in factor.levels[levels[name]].items() if name in levels else ():
                if all(each in values for phrasing in words.phrasings for each in phrasing.placeholders):
                    values[placeholder] = words.filled(values)
        return values

    def columns(self, occasion: Occasion) -> dict[str, Value]:
        """What decisions store of an occasion."""
        columns: dict[str, Value] = {**occasion.condition.levels, **occasion.within, **occasion.trial.columns}
        if self.participants and occasion.participant is not None:
            own = self.participants.columns(occasion.participant)
            columns |= {name: value for name, value in own.items() if name not in self.unstored}
        return columns


def in_balanced_order(things: Sequence[T], index: int) -> list[T]:
    return [things[place] for place in balanced_order(len(things), index)] if things else []
