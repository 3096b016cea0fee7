"""One condition of a study, as a game."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, prod
from typing import Any, ClassVar

from pytest_humanbench.games.base import Game
from pytest_humanbench.games.records import Decision, MissingAnswer, Unit
from pytest_humanbench.games.table import Introduction, Seat, Table
from pytest_humanbench.games.wording import pool
from pytest_humanbench.studies.questionnaire.arrangements import shuffled, unravelled
from pytest_humanbench.studies.questionnaire.design import Condition
from pytest_humanbench.studies.questionnaire.items import CheckKind, Item
from pytest_humanbench.studies.questionnaire.materials import Materials, Occasion, in_balanced_order
from pytest_humanbench.studies.questionnaire.names import PARTICIPANT_ROW, PASSED, POSITION
from pytest_humanbench.studies.questionnaire.pages import page
from pytest_humanbench.studies.questionnaire.swaps import unswapped
from pytest_humanbench.studies.questionnaire.trials import DrawnTrials, ListedTrials, Problem
from pytest_humanbench.subjects.published import Literature


@dataclass(frozen=True)
class Questionnaire(Game):
    """One participant reads the texts and answers the items. Each study has a subclass, which holds its materials."""

    materials: ClassVar[Materials]
    keeps_letters: ClassVar[bool]  # of the options, in every wording
    literature: ClassVar[Literature]

    name: str
    digest: str  # of the study's file and tables, so that two studies never compare equal

    @property
    def condition(self) -> str:
        return self.name

    @property
    def group(self) -> Condition:
        return self.materials.design.conditions[self.name]

    @cached_property
    def items(self) -> Mapping[str, Item]:
        return self.materials.items_of(self.group)

    @cached_property
    def questions(self) -> Sequence[Item]:
        return list(self.materials.questions(self.group))

    @cached_property
    def dimensions(self) -> Sequence[int]:
        return self.materials.dimensions(self.group)

    @property
    def unswapped(self) -> str:
        return unswapped(self.materials, self.group)

    @property
    def fewest_units(self) -> int:
        """A family's problems are each met twice, since likeness needs their noise."""
        trials = self.materials.trials
        rows = ceil(len(trials.rows) / trials.each) if isinstance(trials, ListedTrials) else 1
        return rows * (2 if self.variants else 1)

    def fixed_questions(self) -> int:
        return len(self.questions)

    async def play(self, table: Table) -> None:
        materials = self.materials
        trial_set, level_order, item_order, option_order, participant = self._arrangement(table)
        throughout = Occasion(self.group, participant=participant)
        trials = self._trials(table, trial_set)
        rounds = [
            Occasion(self.group, within, trial, participant)
            for within in in_balanced_order(materials.design.within, level_order)
            for trial in trials
        ]
        names = self._item_order(item_order)
        sitting = _Sitting(self, table.seat(), option_order)
        sitting.begin(throughout)
        await sitting.ask(throughout, (item for item in self.items.values() if item.once == "before"))
        for number, occasion in enumerate(rounds, 1):
            table.round = number if len(rounds) > 1 else None
            asked = materials.items.asked(self.group, occasion.within)
            sitting.show(occasion)
            await sitting.ask(occasion, (asked[name] for name in names if name in asked))
        table.round = None
        await sitting.ask(throughout, (item for item in self.items.values() if item.once == "after"))
        if not sitting.answered:
            raise MissingAnswer

    def item_behind(self, decision: Decision) -> Item:
        """The item in the form in which this decision met it."""
        if (item := self.items[decision.question]).once:
            return item
        within = {name: decision[name] for name in self.materials.design.within[0]}
        return self.materials.items.asked(self.group, within)[decision.question]

    def failed_checks(self, unit: Unit, kind: CheckKind) -> list[str]:
        """The checks of this kind that the unit answered wrongly. An invalid answer is not counted as a wrong one."""
        names = [name for name, item in self.items.items() if item.check == kind]
        wrong = (each for each in unit.decisions if each.question in names and each.columns.get(PASSED) is False)
        return list(dict.fromkeys(each.question for each in wrong))

    def _arrangement(self, table: Table) -> list[int]:
        """A place in each of the dimensions. A family's first is the row that it is dealt, and the last is a person."""
        people = self.materials.participants
        dealt = [table.deal(self.dimensions[0])] if self.variants else []
        crossed = self.dimensions[len(dealt) : -1 if people and people.counts else None]
        index = table.counterbalance(count) if (count := prod(crossed)) > 1 else 0
        places = [*dealt, *unravelled(index, crossed)]
        if people and people.counts:
            return [*places, table.apportion(people.counts)]
        return [*places[:-1], shuffled(len(people), PARTICIPANT_ROW)[places[-1]]] if people else places

    def _trials(self, table: Table, arrangement: int) -> list[Problem]:
        trials = self.materials.trials
        if self.variants and isinstance(trials, ListedTrials):
            return [trials.trial(arrangement)]
        if isinstance(trials, DrawnTrials):
            return [trials.drawn(table.rng) for _ in range(trials.each)]
        return trials.met(arrangement) if trials else [Problem()]

    def _item_order(self, index: int) -> list[str]:
        rotated = self.materials.rotated(self.group)
        in_turn = iter(in_balanced_order(rotated, index))
        return [next(in_turn) if name in rotated else name for name, item in self.items.items() if not item.once]


def marks(item: Item, answer: Any) -> dict[str, bool]:
    """What is stored with a valid answer to an item that has correct ones."""
    return {PASSED: answer in item.correct} if item.correct else {}


@dataclass
class _Sitting:
    """What one participant has read and answered. It only grows, so that each prompt extends the last."""

    game: Questionnaire
    seat: Seat
    option_order: int
    paragraphs: list[str] = field(default_factory=list)
    intro: str = ""
    text: str = ""
    asked: int = 0
    answered: int = 0

    def begin(self, occasion: Occasion) -> None:
        materials = self.game.materials
        values = materials.values(occasion)
        persona = materials.persona.filled(values)
        if materials.system:
            self.seat.system = "\n\n".join(filter(None, [materials.system.filled(values), persona]))
        elif not materials.paid:
            self.seat.persona = Introduction(pool("introduction", *self.game.language.ways("opening")), persona)
        self.intro = materials.intro.filled(values)
        self.paragraphs = [self.intro]

    def show(self, occasion: Occasion) -> None:
        """Add the round's text, unless it is the one that was just read."""
        materials = self.game.materials
        values = materials.values(occasion)
        text = "\n\n".join(filter(None, (words.filled(values) for words in (materials.text, occasion.condition.text))))
        if not materials.earlier_answers:
            self.paragraphs = [self.intro, text]
        elif text != self.text:
            self.paragraphs.append(text)
        self.text = text

    async def ask(self, occasion: Occasion, items: Iterable[Item]) -> None:
        materials, sentences, seat = self.game.materials, self.game.language.sentences, self.seat
        values, columns = materials.values(occasion), materials.columns(occasion)
        for item in items:
            shown = page(item, values, self.option_order, sentences.decimal_mark, self.game.keeps_letters)
            seat.rules = "\n\n".join(filter(None, self.paragraphs))
            self.asked += 1
            position = {POSITION: self.asked} if len(self.game.questions) > 1 else {}
            try:
                answer = await seat.ask(item.name, shown.text, shown.answer)
            except MissingAnswer:
                seat.note(**columns, **position)
                said = sentences.no_answer
            else:
                seat.note(**columns, **position, **marks(item, answer))
                said = sentences.earlier_answer.format(answer=shown.said(answer))
                self.answered += 1
            if materials.earlier_answers:
                self.paragraphs.append(f"{shown.text}\n{said}")
