"""One condition of a study, as a game."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import starmap
from math import ceil, prod
from typing import Any, ClassVar, NamedTuple, TypeAlias

from pytest_humanbench.games.base import Game
from pytest_humanbench.games.records import Decision, MissingAnswer, Unit
from pytest_humanbench.games.table import Introduction, Seat, Table
from pytest_humanbench.games.wording import pool
from pytest_humanbench.studies.questionnaire.arrangements import shuffled, unravelled
from pytest_humanbench.studies.questionnaire.design import Condition
from pytest_humanbench.studies.questionnaire.items import CheckKind, Item
from pytest_humanbench.studies.questionnaire.materials import Materials, Occasion, in_balanced_order
from pytest_humanbench.studies.questionnaire.names import PARTICIPANT_ROW, PASSED, POSITION
from pytest_humanbench.studies.questionnaire.pages import Page, page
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
        arrangement, trials = tuple(self._arrangement(table)), self.materials.trials
        if isinstance(trials, DrawnTrials):
            course = self._course(arrangement, [trials.drawn(table.rng) for _ in range(trials.each)])
        else:
            course = _fixed_course(self, arrangement)
        sitting = _Sitting(self, table.seat(), course.intro, [course.intro])
        sitting.seat.system, sitting.seat.persona = course.system, course.persona
        for table.round, text, questions in course.scenes:
            if text is not None:
                sitting.show(text)
            for question in questions:
                await sitting.ask(question)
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

    def _course(self, arrangement: Sequence[int], drawn: Sequence[Problem] = ()) -> "_Course":
        materials = self.materials
        trial_set, level_order, item_order, option_order, participant = arrangement
        throughout = Occasion(self.group, participant=participant)
        rounds = [
            Occasion(self.group, within, trial, participant)
            for within in in_balanced_order(materials.design.within, level_order)
            for trial in drawn or self._trials(trial_set)
        ]
        names = self._item_order(item_order)

        def questions(occasion: Occasion, items: Iterable[Item]) -> list[_Question]:
            values, columns = materials.values(occasion), materials.columns(occasion)
            mark = self.language.sentences.decimal_mark
            return [(item, page(item, values, option_order, mark, self.keeps_letters), columns) for item in items]

        def once(when: str) -> _Scene:
            return None, None, questions(throughout, (item for item in self.items.values() if item.once == when))

        def in_round(number: int, occasion: Occasion) -> _Scene:
            asked, values = materials.items.asked(self.group, occasion.within), materials.values(occasion)
            text = "\n\n".join(filter(None, (words.filled(values) for words in (materials.text, self.group.text))))
            items = (asked[name] for name in names if name in asked)
            return number if len(rounds) > 1 else None, text, questions(occasion, items)

        scenes = [once("before"), *starmap(in_round, enumerate(rounds, 1)), once("after")]
        values = materials.values(throughout)
        return _Course(*self._introduction(values), materials.intro.filled(values), scenes)

    def _introduction(self, values: Mapping[str, str]) -> tuple[str | None, Introduction | None]:
        """The seat's system prompt, or else its persona."""
        materials = self.materials
        persona = materials.persona.filled(values)
        if materials.system:
            return "\n\n".join(filter(None, [materials.system.filled(values), persona])), None
        if materials.paid:
            return None, None
        return None, Introduction(pool("introduction", *self.language.ways("opening")), persona)

    def _trials(self, arrangement: int) -> list[Problem]:
        trials = self.materials.trials
        if not isinstance(trials, ListedTrials):
            return [Problem()]
        return [trials.trial(arrangement)] if self.variants else trials.met(arrangement)

    def _item_order(self, index: int) -> list[str]:
        rotated = self.materials.rotated(self.group)
        in_turn = iter(in_balanced_order(rotated, index))
        return [next(in_turn) if name in rotated else name for name, item in self.items.items() if not item.once]


def marks(item: Item, answer: Any) -> dict[str, bool]:
    """What is stored with a valid answer to an item that has correct ones."""
    return {PASSED: answer in item.correct} if item.correct else {}


# An item, its page, and the columns that are stored with its answer.
_Question: TypeAlias = tuple[Item, Page, Mapping[str, Any]]
# A round, its text, and its questions. Those that are asked once have neither round nor text.
_Scene: TypeAlias = tuple[int | None, str | None, list[_Question]]


class _Course(NamedTuple):
    """All that a participant is shown, whatever they answer."""

    system: str | None
    persona: Introduction | None
    intro: str
    scenes: list[_Scene]


@lru_cache(maxsize=256)  # each path of an exact cell takes the same one
def _fixed_course(game: Questionnaire, arrangement: tuple[int, ...]) -> _Course:
    return game._course(arrangement)


@dataclass
class _Sitting:
    """What one participant has read and answered. It only grows, so that each prompt extends the last."""

    game: Questionnaire
    seat: Seat
    intro: str
    paragraphs: list[str]
    text: str = ""
    asked: int = 0
    answered: int = 0

    def show(self, text: str) -> None:
        """Add the round's text, unless it is the one that was just read."""
        if not self.game.materials.earlier_answers:
            self.paragraphs = [self.intro, text]
        elif text != self.text:
            self.paragraphs.append(text)
        self.text = text

    async def ask(self, question: _Question) -> None:
        game, seat = self.game, self.seat
        item, shown, columns = question
        seat.rules = "\n\n".join(filter(None, self.paragraphs))
        self.asked += 1
        position = {POSITION: self.asked} if len(game.questions) > 1 else {}
        is_recalled = game.materials.earlier_answers and self.asked < len(game.questions)
        try:
            answer = await seat.ask(item.name, shown.text, shown.answer)
        except MissingAnswer:
            seat.note(**columns, **position)
            said = game.language.sentences.no_answer
        else:
            seat.note(**columns, **position, **marks(item, answer))
            said = game.language.sentences.earlier_answer.format(answer=shown.said(answer)) if is_recalled else ""
            self.answered += 1
        if is_recalled:
            self.paragraphs.append(f"{shown.text}\n{said}")
