"""A study as it is loaded, and the parts of it that a finding can name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.studies.questionnaire.design import DesignFactor
from pytest_humanbench.studies.questionnaire.finding_schema import FindingTable, PeopleTable
from pytest_humanbench.studies.questionnaire.game import Questionnaire
from pytest_humanbench.studies.questionnaire.items import Check, FreeText, Item, Options, Score
from pytest_humanbench.studies.questionnaire.materials import Materials
from pytest_humanbench.studies.questionnaire.measures import Outcome
from pytest_humanbench.studies.questionnaire.names import CONDITION
from pytest_humanbench.studies.questionnaire.selections import Pickable, Selector, Value, Where, matches


@dataclass(frozen=True)
class Selection:
    """Some conditions, and within each the decisions whose columns match."""

    games: tuple[Questionnaire, ...]
    where: Where

    @property
    def key(self) -> tuple[object, object]:
        return tuple(game.name for game in self.games), tuple(sorted(self.where.items()))


@dataclass(frozen=True, eq=False)
class Study:
    id: str
    path: Path
    description: str
    domain: str
    materials: Materials
    games: Mapping[str, Questionnaire]  # by condition
    scores: Mapping[str, Score]
    checks: Mapping[str, Check]
    findings: Mapping[str, FindingTable]
    people: PeopleTable | None = None

    @property
    def factors(self) -> Mapping[str, DesignFactor]:
        return self.materials.design.factors

    @cached_property
    def items(self) -> Mapping[str, Item]:
        return {name: self.materials.items.overall(name) for name in self.materials.items.forms}

    @cached_property
    def pickable(self) -> Pickable:
        columns: dict[str, set[Value]] = {}
        for table in (self.materials.trials, self.materials.participants):
            columns |= table.values if table else {}
        return Pickable(self.materials.design.pickable.levels, columns)

    def select(self, selector: Selector | None) -> Selection:
        """The part of the design that a selector names; with None, all of it."""
        return self.selected(self.pickable.where(selector))

    def selected(self, where: Where) -> Selection:
        between = {CONDITION, *(name for name, factor in self.factors.items() if not factor.within)}
        of_cells = {name: values for name, values in where.items() if name in between}
        games = tuple(game for game in self.games.values() if matches(of_cells, game.group.setting({})))
        if not games:
            named = ", ".join(f"{name} = {' or '.join(map(str, values))}" for name, values in of_cells.items())
            raise UsageError(f"No condition has {named}. List one under [conditions], or name other levels.")
        return Selection(games, {name: values for name, values in where.items() if name not in between})

    def outcome(self, name: str | None, option: str | Sequence[str] | None = None) -> Outcome:
        """An item or a score; with None, the only item that is no check. `option` makes it the share of those."""
        name = name or self._only_item()
        if name not in self.items and name not in self.scores:
            raise unknown_name("item or score", name, [*self.items, *self.scores])
        score = self.scores.get(name)
        items = [self.items[each] for each in (score.items if score else [name])]
        shape = items[0].shape
        if isinstance(shape, FreeText):
            raise UsageError(f"The item {name} is free text, which gives no number. Name another measure.")
        counted = (option,) if isinstance(option, str) else tuple(option or ())
        if score or not isinstance(shape, Options):
            if counted:
                raise UsageError(f"{name} has no options. Delete option.")
            return Outcome(name, items, score)
        for key in counted:
            if key not in shape.texts:
                raise unknown_name(f"option of {name}:", key, shape.texts)
        if not counted and len({form.counted for form in self.materials.items.forms[name]}) > 1:
            return Outcome(name, items, Score(name, (name,)))
        return Outcome(name, items, counted=counted or items[0].counted)

    def _only_item(self) -> str:
        names = [name for name, item in self.items.items() if not (item.check or isinstance(item.shape, FreeText))]
        if len(names) != 1:
            raise UsageError(f"It needs a measure, one of: {', '.join([*names, *self.scores])}.")
        return names[0]
